//! An op's whole view of the world while it runs: the inputs in its key, and a place for its outputs.

use super::input::{Handle, OneFile};
use super::memo::Memo;
use super::resolved::{Inputs, Place, Resolved};
use crate::engine::present::{Caveat, Notes, OUTLINE_INPUT, Outline};
use crate::engine::{
    Format, Gathered, Graph, Input, Labels, Model, Output, RawFiles, TaskError, TaskId,
};
use crate::store::{Content, Object, Store, is_below};
use base::device::Device;
use serde::de::DeserializeOwned;
use std::any::Any;
use std::collections::BTreeMap;
use std::fmt::{Debug, Display};
use std::io::{BufRead, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub struct Task<'a> {
    pub(crate) store: &'a Store,
    pub(crate) memo: &'a Memo,
    pub(crate) device: Device,
    pub(crate) graph: &'a Graph,
    pub(crate) id: TaskId,
    pub(crate) program: Option<&'a crate::engine::script::Program>,
    pub(crate) inputs: &'a Inputs,
    pub(crate) shard_results: &'a [Object],
    pub(crate) written: Mutex<Written>,
}

#[derive(Default)]
pub(crate) struct Written {
    pub outputs: BTreeMap<String, Object>,
    /// Each shard's piece of the work, and its estimated cost.
    pub shards: Vec<(Object, f64)>,
    pub notes: Notes,
}

/// Makes any error a failure that names the file or task that an input came from.
pub trait Blame<T> {
    fn blame(self, task: &Task, input: &impl Handle) -> Result<T, TaskError>;
}

impl<T, E: Display> Blame<T> for Result<T, E> {
    fn blame(self, task: &Task, input: &impl Handle) -> Result<T, TaskError> {
        self.map_err(|problem| task.blame(input, problem))
    }
}

/// One member of a gathered input.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Member<T> {
    /// Its labels on the axes that were gathered.
    pub labels: Labels,
    /// Its value, or the reason why it is unavailable.
    pub value: Result<T, String>,
}

impl<T> Member<T> {
    /// Another value under the same labels, or the same reason for having none.
    pub fn map<'a, U>(&'a self, convert: impl FnOnce(&'a T) -> U) -> Member<U> {
        Member {
            labels: self.labels.clone(),
            value: self.value.as_ref().map(convert).map_err(String::clone),
        }
    }
}

impl Task<'_> {
    /// Reads an input. Tasks that read the same bytes at about the same time share the value.
    pub fn load<T: Format>(&self, input: &Input<T>) -> Result<Arc<T>, TaskError> {
        let value = self.only(input)?.load::<T>(self.store, self.memo)?;
        self.note_caveats(&*value);
        Ok(value)
    }

    pub fn load_optional<T: Format>(
        &self,
        input: &Option<Input<T>>,
    ) -> Result<Option<Arc<T>>, TaskError> {
        input.as_ref().map(|input| self.load(input)).transpose()
    }

    /// Reads every member of a gathered input, in the order of their labels.
    pub fn gather<T: Format>(&self, input: &Gathered<T>) -> Result<Vec<Member<T>>, TaskError> {
        let members = self.members(input)?.iter().map(|(labels, member)| {
            let value = match &member.content {
                Content::Unavailable(reason) => Err(reason.to_string()),
                _ => Ok(member.decode::<T>(self.store)?),
            };
            value.iter().for_each(|value| self.note_caveats(value));
            Ok(Member {
                labels: labels.clone(),
                value,
            })
        });
        members.collect()
    }

    /// For each member in the order of [`Task::gather`], the cause of its being unavailable, if that is a `C`.
    pub fn causes<C: DeserializeOwned, T: Format>(
        &self,
        input: &Gathered<T>,
    ) -> Result<Vec<Option<C>>, TaskError> {
        let members = self.members(input)?.iter();
        let causes = members.map(|(_, member)| match &member.content {
            Content::Unavailable(reason) => reason.cause(),
            _ => None,
        });
        Ok(causes.collect())
    }

    /// Streams an input's bytes, with its extension, to `read`, whose failure gets the input's name in front.
    pub fn stream<R>(
        &self,
        input: &impl OneFile,
        read: impl FnOnce(&mut dyn BufRead, &str) -> Result<R, TaskError>,
    ) -> Result<R, TaskError> {
        self.only(input)?.stream(self.store, read)
    }

    /// As [`Task::stream`], for each file in turn.
    pub fn stream_each(
        &self,
        input: &RawFiles,
        mut read: impl FnMut(&mut dyn BufRead, &str) -> Result<(), TaskError>,
    ) -> Result<(), TaskError> {
        self.members(input)?
            .iter()
            .try_for_each(|(_, file)| file.stream(self.store, &mut read))
    }

    /// Loads a model once for all the tasks that use it in the same `form`, fetching it if need be.
    /// `inspect` gets its folder before the weights are there, and may refuse it.
    pub fn model<S, T: Any + Send + Sync>(
        &self,
        input: &Model,
        form: impl Debug,
        inspect: impl FnOnce(&Path, &hub::Overrides) -> Result<S, TaskError> + Send,
        load: impl FnOnce(S) -> Result<T, TaskError> + Send,
    ) -> Result<Arc<T>, TaskError> {
        let member = self.only(input)?;
        let (Place::Model(place), Content::Model(files)) = (&member.place, &member.content) else {
            return Err(self.blame(input, "this is not a model"));
        };
        self.memo.get(format!("{form:?} {files:?}"), || {
            let load = || place.load(self.store, files, inspect, load);
            // On a thread of its own, so that rayon cannot start a task here that waits for this model.
            let loaded = std::thread::scope(|scope| scope.spawn(load).join());
            loaded
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                .map_err(|cause| member.blame(cause))
        })
    }

    /// Where this run's models go. It is in no key, so it may change a result only by rounding.
    pub fn device(&self) -> Device {
        self.device
    }

    /// The graph, results and lineage of the task's pipeline, for an op that declares that it reads them.
    pub fn outline(&self) -> Result<&Outline, TaskError> {
        let input = self
            .inputs
            .get(OUTLINE_INPUT)
            .and_then(|members| members.first());
        match input.map(|(_, member)| &member.place) {
            Some(Place::Outline(outline)) => Ok(outline),
            _ => Err(TaskError::failed("the outline is not in this task's key")),
        }
    }

    /// A failure that names the file or task that an input came from.
    pub fn blame(&self, input: &impl Handle, problem: impl Display) -> TaskError {
        self.only(input).map_or_else(
            |cause| cause,
            |member| member.blame(TaskError::failed(problem)),
        )
    }

    pub fn save<T: Format>(&self, file: &str, value: &T) -> Result<(), TaskError> {
        self.note_caveats(value);
        // What is passed on was read as text, and says nothing of its columns.
        if !self.graph.stage_of(self.id).op.passes_on
            && let names = value.name_columns()
            && !names.is_empty()
        {
            self.written().notes.name_columns.insert(file.into(), names);
        }
        self.write(file, &value.write()?)
    }

    /// Keeps the typed result that the op's findings and figures are made from, as [`Output::KEPT`].
    /// The format holds NaN, and no names of fields, so serde's `flatten`, `untagged` and `skip` do not suit it.
    pub fn keep(&self, result: &impl serde::Serialize) -> Result<(), TaskError> {
        self.write(Output::KEPT.file, &postcard::to_stdvec(result)?)
    }

    /// Whether any value that the task has read or saved so far has this caveat.
    pub fn has_caveat(&self, caveat: Caveat) -> bool {
        self.written().notes.caveats.contains_key(caveat.column)
    }

    fn note_caveats(&self, value: &impl Format) {
        let caveats = value.caveats().into_iter();
        (self.written().notes.caveats)
            .extend(caveats.map(|it| (it.column.into(), it.sentence.into())));
    }

    pub fn write(&self, file: &str, bytes: &[u8]) -> Result<(), TaskError> {
        self.add_output(file, self.store.put(bytes)?)
    }

    /// Writes an output that is too large to hold in memory.
    pub fn write_stream(
        &self,
        file: &str,
        write: impl FnOnce(&mut dyn Write) -> Result<(), TaskError>,
    ) -> Result<(), TaskError> {
        self.add_output(file, self.store.put_stream(write)?)
    }

    /// Adds a piece of the work, with a guess at its seconds. Equal pieces are computed once, ever.
    pub fn add_shard(&self, shard: &[u8], cost: f64) -> Result<(), TaskError> {
        let object = self.store.put(shard)?;
        self.written().shards.push((object, cost));
        Ok(())
    }

    /// The shards' results, in the order in which they were added, read one at a time.
    pub fn shard_results(&self) -> impl Iterator<Item = Result<Vec<u8>, TaskError>> {
        self.shard_results
            .iter()
            .map(|result| Ok(self.store.get(result.blake3)?))
    }

    pub(crate) fn written(&self) -> MutexGuard<'_, Written> {
        self.written.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn add_output(&self, file: &str, object: Object) -> Result<(), TaskError> {
        let is_named = || self.graph.output_names(self.id).any(|name| name == file);
        if !(is_below(file) && self.graph.stage_of(self.id).op.output(file).is_some() || is_named())
        {
            return Err(TaskError::failed(format!(
                "the op declares no output {file}"
            )));
        }
        self.written().outputs.insert(file.to_owned(), object);
        Ok(())
    }

    fn members(&self, input: &impl Handle) -> Result<&[(Labels, Arc<Resolved>)], TaskError> {
        let members = self.inputs.get(input.name());
        Ok(members
            .ok_or_else(|| format!("the input `{}` is not in this task's key", input.name()))?)
    }

    fn only(&self, input: &impl Handle) -> Result<&Resolved, TaskError> {
        match self.members(input)? {
            [(_, member)] => Ok(member),
            _ => Err(TaskError::failed(format!(
                "the input `{}` must be one file",
                input.name()
            ))),
        }
    }
}
