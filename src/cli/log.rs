//! `itemflow log`: lists past runs, or shows one.

use super::output::duration;
use super::prelude::*;
use flow::audit::{self, RunState, RunSummary};
use flow::store::{History, Labels, LoggedEnd, LoggedTask};
use serde::Serialize;

#[derive(clap::Args)]
pub struct LogArgs {
    /// A run's id, to see its tasks; or a pipeline's file or name, to list only its runs
    #[arg(value_name = "RUN")]
    name: Option<String>,
    /// List only this many of the latest runs
    #[arg(short = 'n', long, value_name = "N", default_value_t = 50)]
    last: usize,
    /// Print a JSON array of runs, each with its tasks
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct RunLine {
    #[serde(flatten)]
    summary: RunSummary,
    tasks: Vec<TaskLine>,
}

#[derive(Serialize)]
struct TaskLine {
    stage: String,
    labels: Labels,
    state: &'static str,
    /// How long it took, in this run or in the one that it is cached from.
    seconds: Option<f64>,
    /// Why it failed or is unavailable.
    message: Option<String>,
}

pub fn log(args: &LogArgs, cache: &CacheArgs) -> Result<Status, Refusal> {
    let store = cache.existing(args.name.as_deref().map(Path::new))?;
    let mut runs: Vec<History> = match &args.name {
        Some(name) => audit::runs_named(&store, name)?,
        None => store.histories().take(args.last).collect(),
    };
    runs.truncate(args.last);
    let with_tasks = args.json
        || args
            .name
            .as_ref()
            .is_some_and(|name| runs.iter().all(|run| run.id.as_str().ends_with(name)));
    let lines = runs.iter().rev().map(|run| RunLine {
        summary: RunSummary::of(&store, run),
        tasks: run
            .tasks
            .values()
            .filter(|_| with_tasks)
            .map(|task| task_line(&store, task))
            .collect(),
    });
    if args.json {
        say_json(&lines.collect::<Vec<_>>());
    } else {
        lines.for_each(|line| show(&line));
    }
    Ok(Status::Done)
}

fn task_line(store: &Store, task: &LoggedTask) -> TaskLine {
    let record = task.record().and_then(|id| store.record(id));
    let reason = record
        .as_ref()
        .and_then(|record| Some(format!("unavailable: {}", record.unavailable()?)));
    let (state, message) = match &task.end {
        LoggedEnd::Done {
            seconds: Some(_), ..
        } => ("ran", reason),
        LoggedEnd::Done { .. } => ("cached", reason),
        LoggedEnd::Failed(message) => ("failed", Some(message.clone())),
        LoggedEnd::Skipped => ("skipped", None),
    };
    let seconds = record.map(|record| store.seconds_of(&record));
    TaskLine {
        stage: task.title.clone(),
        labels: task.labels.clone(),
        state,
        seconds,
        message,
    }
}

fn show(RunLine { summary, tasks }: &RunLine) {
    let RunSummary {
        id,
        ran,
        cached,
        failed,
        ..
    } = summary;
    let state = match summary.state {
        RunState::Done => "done",
        RunState::Failed => "failed",
        RunState::Running => "running",
        RunState::Interrupted => "interrupted",
    };
    let (took, pinned) = (
        summary.seconds.map(duration).unwrap_or_default(),
        if summary.pinned { ", pinned" } else { "" },
    );
    say(format!(
        "{id}  {state:11} {took:>11}  {}: {ran} ran, {cached} cached, {failed} failed{pinned}",
        summary.pipelines.join(", ")
    ));
    for TaskLine {
        stage,
        labels,
        state,
        seconds,
        message,
    } in tasks
    {
        let seconds = seconds
            .map(|seconds| format!("{seconds:.3} s"))
            .unwrap_or_default();
        let message = message
            .as_ref()
            .map(|it| format!(": {}", it.lines().next().unwrap_or_default()))
            .unwrap_or_default();
        say(format!(
            "  {state:7} {seconds:>12}  {}{message}",
            labels.task_name(stage)
        ));
    }
}
