//! `itemflow diff`: shows how two pipelines or runs differ, stage by stage.

use super::prelude::*;
use super::study::Overrides;
use flow::audit::{self, Snapshot, StageDifference, TableChange};

const MOST_FILES: usize = 4;
const MOST_CELLS: usize = 3;

#[derive(clap::Args)]
pub struct DiffArgs {
    /// A pipeline file, or a run or pipeline name as `log` lists them
    a: String,
    /// Another
    b: String,
    /// These reach both pipeline files
    #[command(flatten)]
    overrides: Overrides,
    /// List every file, and each table's 200 largest moves
    #[arg(long)]
    all: bool,
    /// Print all of that as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn diff(args: &DiffArgs, cache: &CacheArgs) -> Result<Status, Refusal> {
    let store = match [&args.a, &args.b]
        .map(Path::new)
        .into_iter()
        .find(|path| path.is_file())
    {
        Some(pipeline) => cache.open(pipeline)?,
        None => cache.existing(None)?,
    };
    let difference = audit::diff(
        &store,
        &crate::ops::catalog(),
        &snapshot(&args.a, args, &store)?,
        &snapshot(&args.b, args, &store)?,
    );
    if args.json {
        say_json(&difference);
    } else if difference.stages.is_empty() {
        say("No difference.");
    } else {
        say(format!("A is {}, and B is {}.", args.a, args.b));
        for (side, findings) in [
            ("A", &difference.findings_only_in_a),
            ("B", &difference.findings_only_in_b),
        ] {
            findings
                .iter()
                .for_each(|it| say(format!("Only {side} finds: {it}")));
        }
        if !difference.first_diverge.is_empty() {
            say(format!(
                "They first diverge at: {}",
                difference.first_diverge.join(", ")
            ));
        }
        difference
            .stages
            .iter()
            .for_each(|(title, stage)| show_stage(title, stage, args.all));
    }
    Ok(Status::Done)
}

fn snapshot(name: &str, args: &DiffArgs, store: &Store) -> Result<Snapshot, Refusal> {
    if Path::new(name).is_file() {
        return Ok(Snapshot::of_pipeline(
            &args.overrides.graph(&[PathBuf::from(name)])?,
            store,
        )?);
    }
    Ok(Snapshot::of_run(
        &audit::chosen_run(store, Some(name))?,
        store,
    ))
}

fn show_stage(title: &str, stage: &StageDifference, all: bool) {
    let counts = [
        (stage.only_in_a, "only in A"),
        (stage.only_in_b, "only in B"),
        (stage.not_run, "not run yet on one side"),
    ];
    let counts = counts
        .iter()
        .filter(|it| it.0 > 0)
        .map(|(count, state)| format!("{} {state}", counted(*count, "task")));
    let changes = stage.changes.iter().map(ToString::to_string);
    let notes: Vec<String> = changes.chain(counts).collect();
    say(format!(
        "{title}: {}",
        if notes.is_empty() {
            "results moved".into()
        } else {
            notes.join("; ")
        }
    ));
    let most = |limit: usize| if all { usize::MAX } else { limit };
    for (path, table) in stage.tables.iter().take(most(MOST_FILES)) {
        say(format!("  {path}: {}", describe_table(table)));
        for cell in table.cells.iter().take(most(MOST_CELLS)) {
            let place = if cell.row.is_empty() {
                cell.column.clone()
            } else {
                format!("{}, {}", cell.row, cell.column)
            };
            say(match cell.by {
                Some(by) => format!(
                    "    {place}: {} → {} ({}{})",
                    rounded(&cell.a),
                    rounded(&cell.b),
                    if by > 0.0 { "+" } else { "" },
                    significant(by)
                ),
                None => format!("    {place}: {:?} → {:?}", cell.a, cell.b),
            });
        }
    }
    let others = most(MOST_FILES.saturating_sub(stage.tables.len()));
    stage
        .others
        .iter()
        .take(others)
        .for_each(|(path, note)| say(format!("  {path}: {note}")));
    let hidden = (stage.tables.len() + stage.others.len()).saturating_sub(most(MOST_FILES));
    if hidden > 0 {
        say(format!(
            "  … and {}; --all lists them",
            counted(hidden, "more file")
        ));
    }
}

fn describe_table(table: &TableChange) -> String {
    let mut parts = vec![format!(
        "{} of {} moved{}",
        table.cells_moved,
        counted(table.cells_compared, "cell"),
        if table.is_aligned {
            ", with B's factors aligned to A's"
        } else {
            ""
        }
    )];
    for (side, rows, columns) in [
        ("A", table.rows_only_in_a, &table.columns_only_in_a),
        ("B", table.rows_only_in_b, &table.columns_only_in_b),
    ] {
        parts.extend((rows > 0).then(|| format!("{} only in {side}", counted(rows, "row"))));
        parts.extend(
            (!columns.is_empty()).then(|| format!("only {side} has {}", columns.join(", "))),
        );
    }
    parts.join("; ")
}

fn rounded(number: &str) -> String {
    number.parse().map_or(number.into(), significant)
}

/// To six significant digits.
fn significant(number: f64) -> String {
    let rounded: f64 = format!("{number:.5e}").parse().unwrap_or(number);
    if rounded != 0.0 && rounded.abs() < 1e-4 {
        format!("{rounded:e}")
    } else {
        rounded.to_string()
    }
}
