//! Makes a ready task's job, and finds whether the cache has its result.

use crate::engine::job::{Job, resolve};
use crate::engine::sources::Sources;
use crate::engine::{End, Graph, TaskId, TaskResult};
use crate::store::Store;
use std::collections::BTreeMap;
use std::sync::Arc;

pub enum Lookup {
    Cached(Arc<TaskResult>),
    Missing(Box<Job>),
}

impl Lookup {
    pub fn of(job: Job, graph: &Graph, store: &Store) -> Self {
        let found = store.find(job.key).and_then(|it| TaskResult::of(it, graph).ok());
        found.map_or_else(|| Self::Missing(job.into()), Self::Cached)
    }
}

/// `None` if something that the task reads has no result.
pub fn job_for(
    graph: &Graph,
    sources: &Sources,
    ends: &BTreeMap<TaskId, End>,
    task: TaskId,
) -> Result<Option<Job>, String> {
    let record_of = |read| ends.get(&read)?.stored();
    if graph.reads(task).any(|read| record_of(read).is_none()) {
        return Ok(None);
    }
    let prepared =
        resolve::prepare(graph, sources, task, record_of).map_err(|it| it.to_string())?;
    prepared.into_job(graph, task).map(Some)
}
