//! What is known of a task before the long work: its parameters, those of its inputs that are users'
//! files or preliminary results, and which tasks will make the others.

use super::resolve::{self, Place, Resolved};
use super::sources::Sources;
use super::worker::Worker;
use super::{Format, Source, TaskError, TaskId};
use crate::store::{Content, Store, StoredRecord};
use serde::de::DeserializeOwned;
use std::collections::HashMap;
use std::fmt::Display;
use std::sync::Arc;

/// Fails if the task is sure to. See [`super::Catalog::foreseeing`].
pub type Foresee = fn(&Preview) -> Result<(), TaskError>;

pub(super) struct Known<'a> {
    pub worker: &'a Worker<'a>,
    /// In a plan this is not the worker's store, and is only read.
    pub cache: &'a Store,
    pub sources: &'a Sources,
    pub records: &'a HashMap<TaskId, Arc<StoredRecord>>,
}

impl Known<'_> {
    /// Whether the worker can read an input, once it is copied from the cache if need be.
    pub fn fetch(&self, member: &Resolved) -> bool {
        let (Place::Cache, Content::File { blake3, .. }) = (&member.place, &member.content) else {
            return true;
        };
        let copy = |to: &mut dyn std::io::Write| {
            (self.cache).get_stream(*blake3, |from| std::io::copy(from, to))??;
            Ok::<_, TaskError>(())
        };
        self.worker.store.size_of(*blake3).is_some() || self.worker.store.put_stream(copy).is_ok()
    }
}

#[derive(Clone, Copy)]
pub struct Preview<'a> {
    known: &'a Known<'a>,
    task: TaskId,
}

impl<'a> Preview<'a> {
    pub(super) fn of(known: &'a Known<'a>, task: TaskId) -> Self {
        Self { known, task }
    }

    pub fn op(&self) -> &'static str {
        self.known.worker.graph.stage_of(self.task).op.name
    }

    /// Those of the task's parameters that `P` names.
    pub fn parameters<P: DeserializeOwned>(&self) -> Result<P, TaskError> {
        let action = &self.known.worker.graph[self.task].action;
        Ok(serde_json::from_value(action.parameters()?)?)
    }

    /// Whether the task has this input, and takes it as a `T`.
    pub fn takes<T: Format>(&self, input: &str) -> bool {
        let binding = self.known.worker.graph[self.task].inputs.get(input);
        binding.is_some_and(|it| it.format.is_some_and(|format| format.name == T::NAME))
    }

    /// An input's value, if it is one `T` and is known already.
    pub fn value<T: Format>(&self, input: &str) -> Result<Option<Arc<T>>, TaskError> {
        let Known { worker, .. } = self.known;
        let member = self.takes::<T>(input).then(|| self.member(input));
        let Some(member) = member.flatten().filter(|it| self.known.fetch(it)) else {
            return Ok(None);
        };
        let damage = worker.store.damage_found();
        match member.load(worker.store, &worker.memo) {
            Err(_) if worker.store.damage_found() > damage => Ok(None),
            loaded => loaded.map(Some),
        }
    }

    /// The tasks that make an input's members, or `None` if any is a file.
    pub fn makers(&self, input: &str) -> Option<Vec<Self>> {
        let maker = |(_, source): &(_, Source)| match source {
            Source::Output { task, .. } => Some(Self::of(self.known, *task)),
            Source::External(_) => None,
        };
        let binding = self.known.worker.graph[self.task].inputs.get(input)?;
        binding.members.iter().map(maker).collect()
    }

    /// A failure that names the file or task that an input comes from.
    pub fn blame(&self, input: &str, problem: impl Display) -> TaskError {
        let graph = self.known.worker.graph;
        let members = graph[self.task].inputs.get(input).map(|it| &it.members[..]);
        TaskError::failed(match members {
            Some([(_, source)]) => format!("{}: {problem}", graph.describe(source)),
            _ => format!("`{input}`: {problem}"),
        })
    }

    fn member(&self, input: &str) -> Option<Arc<Resolved>> {
        let Known {
            worker,
            sources,
            records,
            ..
        } = self.known;
        let binding = worker.graph[self.task].inputs.get(input)?;
        let members = resolve::members(worker.graph, sources, binding, |it| records.get(&it));
        match &members.ok()??[..] {
            [(_, only)] if matches!(only.content, Content::File { .. }) => Some(only.clone()),
            _ => None,
        }
    }
}
