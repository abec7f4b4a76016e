//! Makes a ready task's job, and finds whether the cache has its result.

use crate::engine::job::worker::Worker;
use crate::engine::job::{Job, resolve};
use crate::engine::sources::Sources;
use crate::engine::{End, Graph, TaskId, TaskResult};
use crate::store::{Digest, Key, Object, Outcome, Recall, RecordId};
use std::collections::BTreeMap;
use std::sync::Arc;

pub enum Lookup {
    Cached(Arc<TaskResult>),
    Missing(Box<Job>),
}

impl Lookup {
    pub fn of(job: Job, worker: &Worker, recall: &Recall) -> Self {
        find(job.key, worker, recall).map_or_else(|| Self::Missing(job.into()), Self::Cached)
    }
}

/// What is recalled of a record: its recipe, and each output's name, hash and size.
type Recalled<'a> = ([u8; 32], Vec<(&'a str, [u8; 32], u64)>);

/// As [`crate::store::Store::find`], without reading a plain record that is as it was at the last run.
pub fn find(
    key: Key,
    Worker { graph, store, .. }: &Worker,
    recall: &Recall,
) -> Option<Arc<TaskResult>> {
    if graph.has_outline() {
        return TaskResult::of(store.find(key)?, graph).ok();
    }
    let id = RecordId { key, generation: 0 };
    let (path, topic) = (store.record_path(id), key.0.as_bytes());
    let recalled = recall
        .get(topic, &path)
        .and_then(|it| postcard::from_bytes::<Recalled>(it).ok());
    if let Some((recipe, outputs)) = recalled {
        let output = |(name, hash, size): (&str, _, _)| {
            (
                name.into(),
                Object {
                    blake3: Digest::from_bytes(hash),
                    size,
                },
            )
        };
        let outcome = Outcome::Outputs(outputs.into_iter().map(output).collect());
        if outcome.outputs().all(|(_, &object)| store.has(object)) {
            let (recipe, (shards, devices, whole)) =
                (Digest::from_bytes(recipe), Default::default());
            return Some(Arc::new(TaskResult {
                id,
                outcome,
                shards,
                devices,
                recipe,
                whole,
            }));
        }
    }
    let file = path.metadata();
    let result = TaskResult::of(store.find(key)?, graph).ok()?;
    if let (Ok(file), Outcome::Outputs(outputs)) = (file, &result.outcome)
        && result.id == id
        && result.shards.is_empty()
        && result.devices.is_empty()
    {
        let outputs =
            (outputs.iter()).map(|(name, it)| (name.as_str(), *it.blake3.as_bytes(), it.size));
        let recalled: Recalled = (*result.recipe.as_bytes(), outputs.collect());
        if let Ok(bytes) = postcard::to_stdvec(&recalled) {
            recall.keep(topic, &file, &bytes);
        }
    }
    Some(result)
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
