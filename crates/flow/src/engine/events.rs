//! What the engine tells whoever is watching.

use super::{TaskId, TaskResult};
use crate::store::RecordId;
use std::sync::Arc;

/// How a task ended.
#[derive(Clone)]
pub enum End {
    /// It has outputs, or is unavailable.
    Done(Arc<TaskResult>),
    Failed(String),
    /// Something that it reads failed.
    Skipped,
}

impl End {
    pub fn stored(&self) -> Option<&Arc<TaskResult>> {
        match self {
            Self::Done(stored) => Some(stored),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Event<'a> {
    /// A pass over the graph begins. A further one follows only after damage was found.
    Pass,
    /// A task, or one of its shards, has been given a thread.
    Started(TaskId),
    /// A task has queued shards, of this estimated cost in all.
    Split {
        task: TaskId,
        shards: usize,
        cost: f64,
    },
    ShardDone {
        task: TaskId,
        cost: f64,
        seconds: f64,
    },
    /// A shard has its result, from this run or an earlier one.
    ShardKnown(RecordId),
    /// `seconds` is how long the task ran, if it did.
    Ended {
        task: TaskId,
        end: &'a End,
        seconds: Option<f64>,
    },
    /// How many of the run's jobs on a cluster are in each state.
    Queue { running: usize, pending: usize },
    /// Nothing has happened for a moment.
    Tick,
}

pub trait Listener {
    fn notify(&mut self, event: Event<'_>);
}
