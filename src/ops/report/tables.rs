//! Chooses which of a stage's outputs the report carries as tables.

use super::study::Stage;
use crate::data::summarise::UNAVAILABLE;
use flow::engine::Halt;
use indexmap::IndexMap;
use report::document::Exhibit;
use tables::table::Table;

/// The bytes of a stage's main table, over all its tasks, and of any other, beyond which the page would be slow to open.
const LARGEST_MAIN: u64 = 2_000_000;
const LARGEST_OTHER: u64 = 150_000;
/// Formats of matrices, which are for programs rather than readers.
const MATRICES: [&str; 2] = ["scores", "vectors"];

/// Each output that is not shown, and why.
type LeftOut = Vec<(String, &'static str)>;

pub fn of(stage: Stage) -> Result<(Vec<Exhibit>, LeftOut), Halt> {
    let (mut exhibits, mut left_out) = (Vec::new(), Vec::new());
    for (file, size) in sizes(stage) {
        let output = stage.op.output(&file);
        let is_matrix = output
            .and_then(|it| it.format)
            .is_some_and(|format| MATRICES.contains(&format));
        let is_large = is_matrix
            || size
                > if exhibits.is_empty() {
                    LARGEST_MAIN
                } else {
                    LARGEST_OTHER
                };
        if let Some(reason) = stage
            .withheld(&file)
            .or(is_large.then_some("is too large to show"))
        {
            left_out.push((file, reason));
            continue;
        }
        let Some(stacked) = stage.stacked(&file)? else {
            left_out.push((file, "does not read as a table"));
            continue;
        };
        let stem = file.rsplit_once('.').map_or(&*file, |(stem, _)| stem);
        let name = stage.study.name(&if stem == "table" {
            stage.name.clone()
        } else {
            format!("{}-{stem}", stage.name)
        });
        let title = stage.description.as_ref().unwrap_or(&stage.name);
        exhibits.push(Exhibit {
            title: if exhibits.is_empty() {
                title.clone()
            } else {
                format!("{title}: {stem}")
            },
            about: output
                .filter(|_| !stage.op.passes_on)
                .map_or("", |it| it.about)
                .into(),
            axes: stacked.axes.max(gathered_axes(stage, &stacked.table)),
            table: without_empty_reasons(stacked.table),
            name,
        });
    }
    Ok((exhibits, left_out))
}

/// The published CSV files with their sizes, in the op's order, after any summary.
fn sizes(stage: Stage) -> IndexMap<String, u64> {
    let mut sizes = IndexMap::<String, u64>::new();
    for (file, size) in stage
        .tasks
        .iter()
        .filter(|_| stage.published)
        .flat_map(|task| task.outputs())
    {
        if file.to_lowercase().ends_with(".csv")
            && stage.op.output(file).is_none_or(|it| it.published)
        {
            *sizes.entry(file.into()).or_default() += size;
        }
    }
    let is_step = !stage.is_result();
    sizes.sort_by_cached_key(|file, _| {
        (
            !(is_step && file == "summary.csv"),
            stage.op.outputs.iter().position(|it| it.file == file),
        )
    });
    sizes
}

/// How many of a table's first columns are the labels of the tasks that the stage gathered.
pub fn gathered_axes(stage: Stage, table: &Table) -> usize {
    let is_axis = |name: &&String| {
        stage.tasks.iter().any(|task| {
            let mut members = task.ingredients().inputs.values().flatten();
            task.labels.get(name).is_some()
                || members.any(|member| member.labels.get(name).is_some())
        })
    };
    table.columns().iter().take_while(is_axis).count()
}

fn without_empty_reasons(table: Table) -> Table {
    let Some((_, kept)) = table
        .columns()
        .split_last()
        .filter(|(last, _)| *last == UNAVAILABLE)
    else {
        return table;
    };
    if table
        .rows()
        .iter()
        .any(|row| !row[kept.len()].text().is_empty())
    {
        return table;
    }
    let mut trimmed = Table::new(kept);
    table
        .rows()
        .iter()
        .for_each(|row| trimmed.push(row[..kept.len()].to_vec()));
    trimmed
}
