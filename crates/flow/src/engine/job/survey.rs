//! Works out as much of a graph as the cache already holds, without computing or storing anything.

use super::{Job, resolve};
use crate::engine::sources::{Mode, Sources};
use crate::engine::{Graph, TaskId, TaskResult};
use crate::store::{Index, Ingredients, Key, Store, StoreError, StoredRecord};
use std::borrow::Borrow;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

/// Gives one task at a time, since all of them with their ingredients may not fit in memory.
pub trait Survey: Iterator<Item = Result<Surveyed, StoreError>> {}

impl<I: Iterator<Item = Result<Surveyed, StoreError>>> Survey for I {}

pub struct Surveyed {
    pub task: TaskId,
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

/// Each needed task, after those that it reads.
pub fn survey<'a>(graph: &'a Graph, store: &'a Store, index: &mut Index) -> impl Survey + use<'a> {
    let sources = Sources::resolve(graph, store, index, Mode::Plan);
    survey_of(graph, graph.needed(), sources, |key| store.find(key))
}

/// `wanted` holds all that its tasks read. `look_up` gives the record that is to stand for a key.
pub(crate) fn survey_of(
    graph: &Graph,
    wanted: BTreeSet<TaskId>,
    sources: impl Borrow<Sources>,
    look_up: impl Fn(Key) -> Option<StoredRecord>,
) -> impl Survey {
    let mut results: HashMap<TaskId, Arc<TaskResult>> = HashMap::new();
    wanted.into_iter().map(move |task| {
        let prepared = resolve::prepare(graph, sources.borrow(), task, |read| results.get(&read))?;
        let (ingredients, faults) = (prepared.ingredients.clone(), prepared.faults.clone());
        let job = prepared.into_job(graph, task).ok();
        let stored = job.as_ref().and_then(|job| look_up(job.key)).map(Arc::new);
        if let Some(stored) = stored
            .clone()
            .filter(|_| graph.readers(task).next().is_some())
        {
            results.insert(task, TaskResult::of(stored, graph)?);
        }
        Ok(Surveyed {
            task,
            ingredients,
            stored,
            faults,
            job,
        })
    })
}
