//! An op's view of a task in the preflight: those of its inputs that are known before the long work,
//! and which tasks will make the others.

use super::memo::Memo;
use super::resolved::Resolved;
use crate::engine::{Binding, Format, Graph, Handle, Input, Source, TaskError, TaskId};
use crate::store::Store;
use std::fmt::Display;
use std::sync::Arc;

#[derive(Clone, Copy)]
pub struct PreflightTask<'a> {
    pub(crate) graph: &'a Graph,
    pub(crate) store: &'a Store,
    pub(crate) memo: &'a Memo,
    /// An input's one file, if it is known and can be read from `store`.
    pub(crate) file_of: &'a dyn Fn(&Binding) -> Option<Arc<Resolved>>,
    pub(crate) id: TaskId,
}

impl<'a> PreflightTask<'a> {
    /// An input's value, if it is known already.
    pub fn load<T: Format>(&self, input: &Input<T>) -> Result<Option<Arc<T>>, TaskError> {
        self.load_as(input)
    }

    /// As [`Self::load`], for an input that may have another format than `T`.
    pub fn load_as<T: Format>(&self, input: &dyn Handle) -> Result<Option<Arc<T>>, TaskError> {
        let binding = self.binding(input).filter(|it| takes::<T>(it));
        let Some(file) = binding.and_then(self.file_of) else {
            return Ok(None);
        };
        let damage = self.store.damage_found();
        match file.load(self.store, self.memo) {
            Err(_) if self.store.damage_found() > damage => Ok(None),
            loaded => loaded.map(Some),
        }
    }

    /// The task's first input that takes a `T`, whatever its op is.
    pub fn input_of<T: Format>(&self) -> Option<Input<T>> {
        let mut inputs = self.graph[self.id].inputs.iter();
        inputs.find_map(|(name, binding)| takes::<T>(binding).then(|| Input::named(name)))
    }

    /// See [`crate::engine::Op::items_from`].
    pub fn items_from(&self) -> Option<&'a dyn Handle> {
        self.graph[self.id].action.items_from()
    }

    /// The tasks that make an input's members, or none if any is a file.
    pub fn makers(&self, input: &dyn Handle) -> Vec<Self> {
        let maker = |(_, source): &(_, Source)| match source {
            Source::Output { task, .. } => Some(Self { id: *task, ..*self }),
            Source::External(_) => None,
        };
        let members = self.binding(input).into_iter().flat_map(|it| &it.members);
        Option::from_iter(members.map(maker)).unwrap_or_default()
    }

    /// A failure that names the file or task that an input comes from.
    pub fn blame(&self, input: &dyn Handle, problem: impl Display) -> TaskError {
        TaskError::failed(match self.binding(input).map(|it| &it.members[..]) {
            Some([(_, source)]) => format!("{}: {problem}", self.graph.describe(source)),
            _ => format!("`{}`: {problem}", input.name()),
        })
    }

    fn binding(&self, input: &dyn Handle) -> Option<&'a Binding> {
        self.graph[self.id].inputs.get(input.name())
    }
}

fn takes<T: Format>(binding: &Binding) -> bool {
    binding.format.is_some_and(|format| format.name == T::NAME)
}
