//! The few lines that close a run: what was found, where it is, and what went wrong.

use super::output::duration;
use super::prelude::*;
use flow::engine::present::{self, StageFinding};
use flow::engine::{End, Run, TaskId};
use indexmap::IndexMap;

/// More than this of one kind would bury the rest.
const MOST_SHOWN: usize = 6;

pub fn lines(graph: &Graph, findings: &[StageFinding], run: &Run, seconds: f64) -> Vec<String> {
    let mut lines = Vec::from_iter(findings.iter().map(StageFinding::to_string));
    let reasons = run
        .ends
        .iter()
        .filter_map(|(&task, end)| Some((task, end.stored()?.outcome.unavailable()?)));
    let reasons = reasons.filter(|&(_, reason)| {
        findings
            .iter()
            .all(|it| it.reason.as_deref() != Some(reason))
    });
    let reasons = grouped(graph, reasons, MOST_SHOWN);
    lines.extend(reasons.iter().map(|it| format!("Unavailable: {it}")));
    let total = run.summary.total;
    let mut counts = format!("{} ran, {} cached", total.ran, total.cached);
    for (count, name) in [(total.failed, "failed"), (total.skipped, "skipped")] {
        if count > 0 {
            counts += &format!(", {count} {name}");
        }
    }
    lines.push(format!(
        "{} in {}: {counts}.",
        counted(run.ends.len(), "task"),
        duration(seconds)
    ));
    lines.extend(
        graph
            .pipelines
            .iter()
            .map(|pipeline| format!("Results: {}", pipeline.out.display())),
    );
    lines.extend(written_reports(graph, run).map(|page| format!("Report: {}", page.display())));
    lines
}

/// Each task that reports on its pipeline, and where its page is published.
pub fn reports(graph: &Graph) -> impl Iterator<Item = (TaskId, PathBuf)> {
    graph.pipelines.iter().flat_map(move |pipeline| {
        let stages = pipeline.own_stages.iter().map(|&stage| &graph[stage]);
        let tasks = stages
            .filter(|stage| stage.publish && stage.op.reads_outline)
            .flat_map(|stage| &stage.tasks);
        tasks
            .filter(|task| pipeline.tasks.contains(task))
            .filter_map(move |&task| {
                let page = graph.output_names(task).next()?;
                Some((task, pipeline.out.join(graph.task_folder(task)).join(page)))
            })
    })
}

pub fn written_reports<'a>(graph: &'a Graph, run: &'a Run) -> impl Iterator<Item = PathBuf> + 'a {
    reports(graph).filter_map(|(task, page)| run.ends.get(&task)?.stored().map(|_| page))
}

/// Tells which files were moved or withdrawn, and what failed.
pub fn complain(graph: &Graph, run: &Run) {
    for (from, to) in &run.changes.set_aside {
        let (from, to) = (from.display(), to.display());
        warn(format!(
            "{from} was edited or is not itemflow's, so it was moved to {to}"
        ));
    }
    if let withdrawn @ [first, ..] = &run.changes.withdrawn[..] {
        warn(format!(
            "withdrew {} of an earlier run as out of date, such as {}; a complete run publishes every result",
            counted(withdrawn.len(), "file"),
            first.display()
        ));
    }
    let failures = run.ends.iter().filter_map(|(&task, end)| match end {
        End::Failed(message) => Some((task, message.as_str())),
        _ => None,
    });
    grouped(graph, failures, 5 * MOST_SHOWN)
        .iter()
        .for_each(fail);
    run.fault.iter().for_each(fail);
}

/// Each pipeline's findings. With several pipelines, a stage's name has its pipeline's in front.
pub fn findings(graph: &Graph, store: &Store, run: &Run) -> Vec<StageFinding> {
    let mut all = Vec::new();
    for pipeline in &graph.pipelines {
        for mut found in present::of_pipeline(graph, pipeline, store, &run.ends) {
            if graph.pipelines.len() > 1 {
                found.stage = format!("{}/{}", pipeline.name, found.stage);
            }
            all.push(found);
        }
    }
    all
}

/// One line per message, naming the first task that has it.
fn grouped<'a>(
    graph: &Graph,
    messages: impl Iterator<Item = (TaskId, &'a str)>,
    most: usize,
) -> Vec<String> {
    let mut groups: IndexMap<&str, (TaskId, usize)> = IndexMap::new();
    for (task, message) in messages {
        groups
            .entry(message)
            .and_modify(|(_, others)| *others += 1)
            .or_insert((task, 0));
    }
    let shown = groups
        .iter()
        .take(most)
        .map(|(message, &(task, others))| match others {
            0 => format!("{}: {message}", graph.task_name(task)),
            _ => format!(
                "{} and {}: {message}",
                graph.task_name(task),
                counted(others, "other task")
            ),
        });
    let hidden: usize = groups
        .values()
        .skip(most)
        .map(|(_, others)| others + 1)
        .sum();
    shown
        .chain((hidden > 0).then(|| format!("{} besides", counted(hidden, "task"))))
        .collect()
}
