//! Works out as much of a graph as the cache already holds, without computing or storing anything.

use super::{Job, resolve};
use crate::engine::sources::{Mode, Sources};
use crate::engine::{Graph, TaskId};
use crate::store::{Index, Ingredients, Key, Store, StoreError, StoredRecord};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub struct Surveyed {
    /// Without the inputs that are not yet known.
    pub ingredients: Ingredients,
    pub stored: Option<Arc<StoredRecord>>,
    /// What is wrong with its files or programs.
    pub faults: Vec<String>,
    pub(crate) job: Option<Job>,
}

impl Surveyed {
    /// `None` while an input is not known.
    pub fn key(&self) -> Option<Key> {
        self.job.as_ref().map(|job| job.key)
    }
}

pub fn survey(
    graph: &Graph,
    store: &Store,
    index: &mut Index,
) -> Result<BTreeMap<TaskId, Surveyed>, StoreError> {
    let sources = Sources::resolve(graph, store, index, Mode::Plan);
    survey_of(graph, graph.needed(), &sources, |key| store.find(key))
}

/// `wanted` holds all that its tasks read. `look_up` gives the record that is to stand for a key.
pub(crate) fn survey_of(
    graph: &Graph,
    wanted: BTreeSet<TaskId>,
    sources: &Sources,
    look_up: impl Fn(Key) -> Option<StoredRecord>,
) -> Result<BTreeMap<TaskId, Surveyed>, StoreError> {
    let mut tasks: BTreeMap<TaskId, Surveyed> = BTreeMap::new();
    for task in wanted {
        let prepared = resolve::prepare(graph, sources, task, |read| {
            tasks.get(&read)?.stored.as_ref()
        })?;
        let (ingredients, faults) = (prepared.ingredients.clone(), prepared.faults.clone());
        let job = prepared.into_job(graph, task).ok();
        let stored = job.as_ref().and_then(|job| look_up(job.key)).map(Arc::new);
        tasks.insert(
            task,
            Surveyed {
                ingredients,
                stored,
                faults,
                job,
            },
        );
    }
    Ok(tasks)
}
