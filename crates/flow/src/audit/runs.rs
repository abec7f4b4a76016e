//! Finds the runs that a user names, and sums each up.

use super::{AuditError, timestamp};
use crate::store::{History, LoggedEnd, Mark, RunId, Store};
use serde::Serialize;
use std::path::Path;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    Done,
    Failed,
    Running,
    Interrupted,
}

#[derive(Serialize)]
pub struct RunSummary {
    pub id: RunId,
    pub started: String,
    pub pipelines: Vec<String>,
    pub state: RunState,
    pub pinned: bool,
    pub seconds: Option<f64>,
    pub ran: usize,
    pub cached: usize,
    pub failed: usize,
}

impl RunSummary {
    pub fn of(store: &Store, history: &History) -> Self {
        let tasks = || history.tasks.values();
        let ran = tasks().filter(|task| task.seconds().is_some()).count();
        Self {
            id: history.id.clone(),
            started: timestamp(history.id.started()),
            pipelines: history
                .start
                .pipelines
                .iter()
                .map(|pipeline| pipeline.name.clone())
                .collect(),
            state: match history.end {
                Some(_) if history.succeeded() => RunState::Done,
                Some(_) => RunState::Failed,
                None if store.is_running(&history.id) => RunState::Running,
                None => RunState::Interrupted,
            },
            pinned: store.is_marked(&history.id, Mark::Pinned),
            seconds: history.end.as_ref().map(|end| end.seconds),
            ran,
            cached: tasks().filter(|task| task.record().is_some()).count() - ran,
            failed: tasks()
                .filter(|task| matches!(task.end, LoggedEnd::Failed(_)))
                .count(),
        }
    }
}

/// The runs, newest first, that `name` stands for: one run by its id or the id's last four
/// characters, or all those of a pipeline, by its file, its results folder or its name with any overrides.
pub fn runs_named(store: &Store, name: &str) -> Result<Vec<History>, AuditError> {
    let is_named = |id: &RunId| id.as_str() == name || id.as_str().rsplit('-').next() == Some(name);
    let ids: Vec<RunId> = store
        .runs()
        .into_iter()
        .map(|(id, _)| id)
        .filter(is_named)
        .collect();
    let file = store.logged_path(Path::new(name));
    let is_of = |history: &History| {
        history
            .start
            .pipelines
            .iter()
            .any(|it| it.name == name || it.file == file || it.out == file)
    };
    let runs: Vec<History> = match &ids[..] {
        [] => store
            .histories()
            .flat_map(History::by_pipeline)
            .filter(is_of)
            .collect(),
        [id] => store.history(id).into_iter().collect(),
        _ => {
            return Err(AuditError::Refused(format!(
                "several runs end in `{name}`; give the whole id"
            )));
        }
    };
    if runs.is_empty() {
        let cache = store.root().display();
        return Err(AuditError::Refused(format!(
            "the cache {cache} has no run of `{name}`; `itemflow log` lists its runs"
        )));
    }
    Ok(runs)
}

/// Of the runs named, or of all, the latest that is complete. For a file, one without overrides comes first.
pub fn chosen_run(store: &Store, name: Option<&str>) -> Result<History, AuditError> {
    let runs = name.map_or_else(
        || Ok(store.histories().collect()),
        |name| runs_named(store, name),
    )?;
    let stem = name.and_then(|name| Path::new(name).file_stem()?.to_str());
    let shortcomings = |run: &History| {
        let pipelines = || run.start.pipelines.iter();
        (
            !run.succeeded(),
            !pipelines().any(|it| Some(it.name.as_str()) == stem),
            pipelines().any(|it| it.partial),
        )
    };
    let nothing = || {
        AuditError::Refused(format!(
            "nothing has been run in the cache {}",
            store.root().display()
        ))
    };
    let chosen = runs
        .iter()
        .min_by_key(|run| shortcomings(run))
        .ok_or_else(nothing)?;
    if let Some(later) = runs
        .iter()
        .find(|run| run.id > chosen.id && !run.succeeded())
    {
        tracing::warn!(
            "taking run {}, since the later run {} did not complete",
            chosen.id,
            later.id
        );
    }
    Ok(chosen.clone())
}
