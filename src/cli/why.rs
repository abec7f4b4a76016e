//! `itemflow why`: tells where a result came from.

use super::output::{duration, listed};
use super::prelude::*;
use flow::audit::{self, Lineage, TaskLineage};
use flow::store::{Content, LoggedSource, Origin, Outcome};
use indexmap::{IndexMap, IndexSet};
use std::collections::HashSet;

#[derive(clap::Args)]
pub struct WhyArgs {
    /// A published file, or a copy of one under any name
    file: PathBuf,
    /// Print every task and input as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn why(args: &WhyArgs, cache: &CacheArgs) -> Result<Status, Refusal> {
    let lineage = audit::why(&cache.existing(Some(&args.file))?, &args.file)?;
    if args.json {
        say_json(&lineage);
        return Ok(Status::Done);
    }
    let Lineage {
        path,
        pipeline,
        run,
        ..
    } = &lineage;
    let relation = if lineage.edited_from.is_some() {
        "has been EDITED since it was published as"
    } else {
        "is"
    };
    say(format!(
        "{} {relation} {path} of the pipeline {pipeline}, run {run}.",
        args.file.display()
    ));
    say(format!(
        "As published, its BLAKE3 hash is {}.",
        lineage.edited_from.unwrap_or(lineage.blake3)
    ));
    if !lineage.also_published.is_empty() {
        say(format!(
            "The same bytes were also published as {}.",
            listed(&lineage.also_published, 2)
        ));
    }
    say("");
    let mut stages: IndexMap<&str, Vec<&TaskLineage>> = IndexMap::new();
    lineage
        .tasks
        .values()
        .for_each(|task| stages.entry(&task.stage).or_default().push(task));
    let root = lineage
        .tasks
        .get(&lineage.task)
        .map(|task| Branch::Stage(&task.stage));
    let mut waiting: Vec<_> = root
        .into_iter()
        .map(|root| (root, String::new(), String::new()))
        .collect();
    let mut shown = HashSet::new();
    while let Some((branch, lead, indent)) = waiting.pop() {
        let (lines, children) = match branch {
            Branch::Source(id) => {
                let mut lines = lineage
                    .sources
                    .get(&id)
                    .map(describe_source)
                    .unwrap_or_default();
                if !shown.insert(branch) {
                    lines = lines
                        .iter()
                        .take(1)
                        .map(|name| format!("{name} (above)"))
                        .collect();
                }
                (lines, Vec::new())
            }
            Branch::Stage(stage) if !shown.insert(branch) => {
                (vec![format!("{stage} (above)")], Vec::new())
            }
            Branch::Stage(stage) => (
                describe_stage(stage, &stages[stage]),
                children(&lineage, &stages[stage]),
            ),
        };
        let rail = if children.is_empty() { "  " } else { "│ " };
        for (position, line) in lines.iter().enumerate() {
            say(if position == 0 {
                format!("{lead}{line}")
            } else {
                format!("{indent}{rail}{line}")
            });
        }
        for (from_last, (input, child)) in children.into_iter().rev().enumerate() {
            let (fork, below) = if from_last == 0 {
                ("└─", "   ")
            } else {
                ("├─", "│  ")
            };
            waiting.push((
                child,
                format!("{indent}{fork} {input}: "),
                format!("{indent}{below}"),
            ));
        }
    }
    Ok(Status::Done)
}

/// All of a stage's tasks in the lineage fold into one branch.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Branch<'a> {
    Stage(&'a str),
    Source(usize),
}

fn children<'a>(lineage: &'a Lineage, tasks: &[&'a TaskLineage]) -> Vec<(&'a str, Branch<'a>)> {
    let mut children = IndexSet::new();
    for (input, origins) in tasks.iter().flat_map(|task| &task.origins) {
        children.extend(origins.iter().filter_map(|origin| match origin {
            Origin::Task(id) => {
                Some((input.as_str(), Branch::Stage(&lineage.tasks.get(id)?.stage)))
            }
            Origin::Source(id) => Some((input.as_str(), Branch::Source(*id))),
        }));
    }
    children.into_iter().collect()
}

fn describe_stage(stage: &str, tasks: &[&TaskLineage]) -> Vec<String> {
    let distinct = |of: &dyn Fn(&TaskLineage) -> String| {
        listed(
            &Vec::from_iter(tasks.iter().map(|it| of(it)).collect::<IndexSet<_>>()),
            2,
        )
    };
    let name = match tasks {
        [only] => only.labels.task_name(stage),
        _ => format!("{stage}, {}", counted(tasks.len(), "task")),
    };
    let mut settings: IndexMap<&str, IndexSet<String>> = IndexMap::new();
    for task in tasks {
        let parameters = task
            .ingredients
            .parameters
            .iter()
            .map(|(name, value)| (name, value.to_string()));
        let tools = task.ingredients.tools.iter().map(|(name, text)| {
            (
                name,
                format!("{:.64}", text.lines().next().unwrap_or_default()),
            )
        });
        for (name, value) in parameters.chain(tools) {
            settings.entry(name).or_default().insert(value);
        }
    }
    let settings: Vec<String> = (settings.into_iter())
        .map(|(name, values)| match Vec::from_iter(values) {
            values if values.len() > 3 => format!("{name} = {} values", values.len()),
            values => format!("{name} = {}", values.join(" or ")),
        })
        .collect();
    let unavailable = tasks.iter().filter_map(|task| match &task.outcome {
        Outcome::Unavailable(reason) => Some(reason.to_string()),
        Outcome::Outputs(_) => None,
    });
    let unavailable: Vec<String> = unavailable.collect();
    let mut lines = vec![format!(
        "{name}, op {}",
        distinct(&|it| format!(
            "{} (revision {})",
            it.ingredients.op, it.ingredients.revision
        ))
    )];
    lines.extend((!settings.is_empty()).then(|| settings.join(", ")));
    lines.extend(
        unavailable
            .first()
            .map(|reason| format!("{} unavailable: {reason}", unavailable.len())),
    );
    let devices = tasks.iter().flat_map(|task| &task.devices);
    let devices = Vec::from_iter(devices.map(ToString::to_string).collect::<IndexSet<_>>());
    lines.extend((!devices.is_empty()).then(|| format!("its model ran on {}", devices.join(", "))));
    lines.push(format!(
        "computed in {} by itemflow {}, in run {}",
        duration(tasks.iter().map(|task| task.seconds).sum()),
        distinct(&|it| it.itemflow.clone()),
        distinct(&|it| format!("{} ({})", it.run, it.time)),
    ));
    lines
}

fn describe_source(source: &LoggedSource) -> Vec<String> {
    let name = source
        .revision
        .iter()
        .fold(source.name.clone(), |name, commit| {
            format!("{name}, revision {commit}")
        });
    let hashes = match &source.content {
        Content::File { blake3, .. } => vec![format!("blake3 {blake3}")],
        Content::Model(files) => files
            .iter()
            .map(|(file, hash)| format!("sha256 {hash} {file}"))
            .collect(),
        Content::Folder(_) | Content::Unavailable(_) => Vec::new(),
    };
    [name].into_iter().chain(hashes).collect()
}
