//! Chooses which of a stage's outputs the report carries as tables.

use crate::ops::prelude::*;
use crate::values::caveats::CAVEATS;
use indexmap::IndexMap;
use report::document::{CaptionedTable, Role};
use report::names::Names;
use std::collections::BTreeSet;

/// The bytes of a stage's main table, over all its tasks, and of any other, beyond which the page would be slow to open.
const LARGEST_MAIN: u64 = 2_000_000;
const LARGEST_OTHER: u64 = 150_000;

/// Each output that is not shown, and why.
type LeftOut = Vec<(String, String)>;

pub fn of(
    stage: StageView,
    is_result: bool,
    names: &mut Names,
) -> Result<(Vec<CaptionedTable>, LeftOut)> {
    let (mut shown, mut left_out) = (Vec::new(), Vec::new());
    for (file, size) in sizes(stage, is_result) {
        let output = stage.op.output(&file);
        let largest = if shown.is_empty() {
            LARGEST_MAIN
        } else {
            LARGEST_OTHER
        };
        if let Some(reason) = stage.withheld(&file) {
            left_out.push((file, reason.to_string()));
        } else if size > largest || output.is_some_and(|it| it.is_matrix) {
            left_out.push((file, "is too large to show".into()));
        } else if let Some(table) = stacked(stage, &file)? {
            let stem = file.rsplit_once('.').map_or(&*file, |(stem, _)| stem);
            let title = stage.description.as_ref().unwrap_or(&stage.name);
            shown.push(CaptionedTable {
                name: names.take(&match stem {
                    "table" => stage.name.clone(),
                    _ => format!("{}-{stem}", stage.name),
                }),
                title: if shown.is_empty() {
                    title.clone()
                } else {
                    format!("{title}: {stem}")
                },
                about: (output.filter(|_| !stage.op.passes_on))
                    .map_or("", |it| it.about)
                    .into(),
                roles: roles(stage, &file, &table)?,
                table,
            });
        } else {
            left_out.push((file, "does not read as a table".into()));
        }
    }
    Ok((shown, left_out))
}

/// The published CSV files with their sizes, in the op's order. A step on the way leads with its summary.
fn sizes(stage: StageView, is_result: bool) -> IndexMap<String, u64> {
    let mut sizes = IndexMap::<String, u64>::new();
    let tasks = stage.tasks.iter().filter(|_| stage.published);
    for (file, size) in tasks.flat_map(|task| task.outputs()) {
        if file.to_lowercase().ends_with(".csv")
            && stage.op.output(file).is_none_or(|it| it.published)
        {
            *sizes.entry(file.into()).or_default() += size;
        }
    }
    let position = |file: &str| stage.op.outputs.iter().position(|it| it.file == file);
    sizes.sort_by_cached_key(|file, _| (is_result || file != "summary.csv", position(file)));
    sizes
}

/// One output of every task, under the tasks' labels. `None` if it is not a table.
fn stacked(stage: StageView, file: &str) -> Result<Option<Table>> {
    let mut members = Vec::new();
    for task in stage.all_tasks() {
        let value = match task.unavailable() {
            Some(reason) => Err(reason.to_owned()),
            None if task.outputs().all(|(name, _)| name != file) => continue,
            None => match task.table(file) {
                Err(TaskError::Unavailable(_)) => return Ok(None),
                table => Ok(table?),
            },
        };
        let labels = if stage.is_revealed() {
            &task.unmasked_labels
        } else {
            &task.labels
        };
        members.push(Member {
            labels: labels.clone(),
            value,
        });
    }
    let mut table = stack(members).table;
    if table
        .rows()
        .iter()
        .all(|row| row.last().is_none_or(|reason| reason.text().is_empty()))
    {
        table.remove_column(UNAVAILABLE);
    }
    Ok(Some(table))
}

/// The first columns hold the labels of the stage's tasks, and of the tasks that those gathered.
fn roles(stage: StageView, file: &str, table: &Table) -> Result<Vec<Role>> {
    let (mut axes, mut names) = (BTreeSet::new(), BTreeSet::new());
    for task in stage.tasks.iter() {
        let members = task.ingredients().inputs.values().flatten();
        let labels = members.map(|it| &it.labels).chain([&task.labels]);
        axes.extend(labels.flat_map(|labels| labels.iter().map(|(axis, _)| axis)));
    }
    for task in stage.all_tasks() {
        names.extend(task.notes()?.name_columns.remove(file).unwrap_or_default());
        add_names_passed_on(task, &mut names)?;
    }
    let leading = table
        .columns()
        .iter()
        .take_while(|name| axes.contains(name.as_str()))
        .count();
    let role = |(at, name): (usize, &String)| match name {
        _ if at < leading => Role::Axis,
        name if names.contains(name) => Role::Name,
        name if CAVEATS.iter().any(|caveat| caveat.column == name) => Role::Caveat,
        _ => Role::Value,
    };
    Ok(table.columns().iter().enumerate().map(role).collect())
}

fn add_names_passed_on(task: TaskView, names: &mut BTreeSet<String>) -> Result<()> {
    for maker in task.makers().filter(|_| task.stage.op.passes_on) {
        names.extend(maker.notes()?.name_columns.into_values().flatten());
        add_names_passed_on(maker, names)?;
    }
    Ok(())
}
