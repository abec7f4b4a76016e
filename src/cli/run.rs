//! `itemflow run`: runs pipelines and publishes their results.

use super::closing;
use super::interrupt::stop_on_signals;
use super::output::BAR;
use super::prelude::*;
use super::progress::Progress;
use super::study::StudyArgs;
use flow::engine::slurm::{Canceller, Cluster};
use flow::engine::{self, RunOptions};
use std::time::Instant;

#[derive(clap::Args)]
pub struct RunArgs {
    #[command(flatten)]
    study: StudyArgs,
    /// Open the report in a browser at the end
    #[arg(long)]
    open: bool,
}

/// What `--json` prints.
#[derive(serde::Serialize)]
struct Ended<'a> {
    #[serde(flatten)]
    summary: &'a engine::Summary,
    findings: Vec<engine::present::StageFinding>,
    run: &'a flow::store::RunId,
    cache: String,
    /// Each pipeline's folder.
    results: Vec<String>,
    reports: Vec<String>,
}

pub fn run(asked: &RunArgs, cache: &CacheArgs) -> Result<Status, Refusal> {
    let args = &asked.study;
    let started = Instant::now();
    let (site, canceller) = (args.executor.site()?, Canceller::default());
    stop_on_signals(site.is_some().then(|| canceller.clone()));
    let (graph, pool) = (args.graph()?, args.pool()?);
    if asked.open && closing::reports(&graph).next().is_none() {
        let error = PipelineError::new("--open: this run makes no report");
        return Err(error.help("add `[stage.report]` with `op = \"report\"`, and name it in any `targets` or --only").into());
    }
    let store = cache.create(args.first())?;
    tracing::info!("the cache is {}", store.root().display());
    let options = RunOptions {
        pool: &pool,
        memory: args.executor.memory,
        cluster: site
            .map(|site| Cluster::connect(site, &store, canceller))
            .transpose()?,
        refresh_models: args.refresh_models,
        device: args.device,
        invocation: args.invocation(&store),
    };
    let ended = engine::run(
        &graph,
        &store,
        options,
        &mut Progress::new(&graph, pool.current_num_threads()),
    );
    BAR.finish_and_clear();
    let run = ended?;

    let findings = closing::findings(&graph, &store, &run);
    let lines = closing::lines(&graph, &findings, &run, started.elapsed().as_secs_f64());
    if args.json {
        lines.iter().for_each(tell);
        let whole = |path: &Path| flow::store::real_path(path).display().to_string();
        say_json(&Ended {
            summary: &run.summary,
            findings,
            run: &run.id,
            cache: whole(store.root()),
            results: graph.pipelines.iter().map(|it| whole(&it.out)).collect(),
            reports: closing::written_reports(&graph, &run)
                .map(|it| whole(&it))
                .collect(),
        });
    } else {
        lines.iter().for_each(say);
    }
    closing::complain(&graph, &run);
    for page in closing::written_reports(&graph, &run).filter(|_| asked.open) {
        if let Err(error) = std::path::absolute(&page).and_then(open::that_detached) {
            warn(format!(
                "no browser could be started ({error}); open {} yourself",
                page.display()
            ));
        }
    }
    let has_failed = run.summary.total.failed > 0 || run.fault.is_some();
    // The process is about to end, which frees a large graph at once.
    std::mem::forget((graph, run));
    Ok(if has_failed {
        Status::Failed
    } else {
        Status::Done
    })
}
