//! `itemflow results`: tells again what a run found, and lists its tables.

use super::prelude::*;
use super::published::{WhichRun, table_names};
use flow::engine::present::StageFinding;
use flow::store::RunId;
use indexmap::{IndexMap, IndexSet};

#[derive(clap::Args)]
pub struct ResultsArgs {
    #[command(flatten)]
    run: WhichRun,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// What `--json` prints. The paths are absolute.
#[derive(serde::Serialize)]
struct Overview<'a> {
    run: &'a RunId,
    pipeline: &'a str,
    cache: String,
    folder: String,
    report: Option<String>,
    findings: Vec<StageFinding>,
    tables: IndexMap<&'a String, IndexSet<&'a str>>,
    /// The findings and the places, as the terminal shows them.
    text: String,
}

pub fn results(args: &ResultsArgs, cache: &CacheArgs) -> Result<Status, Refusal> {
    let published = args.run.find(cache)?;
    let findings = published.findings();
    let folder = published.folder().display().to_string();
    let report = published.report().map(|page| page.display().to_string());
    let lines = (findings.iter().map(StageFinding::to_string))
        .chain([format!("Results: {folder}")])
        .chain(report.iter().map(|page| format!("Report: {page}")));
    let tables = (published.stages.iter()).map(|(stage, tasks)| (stage, table_names(tasks)));
    let overview = Overview {
        run: &published.history.id,
        pipeline: &published.pipeline.name,
        cache: published.store.root().display().to_string(),
        text: Vec::from_iter(lines).join("\n"),
        tables: tables.filter(|(_, names)| !names.is_empty()).collect(),
        folder,
        report,
        findings,
    };
    if args.json {
        say_json(&overview);
        return Ok(Status::Done);
    }
    say(format!("{}\nTables:", overview.text));
    for (stage, names) in overview.tables {
        say(format!("  {stage}: {}", Vec::from_iter(names).join(", ")));
    }
    Ok(Status::Done)
}
