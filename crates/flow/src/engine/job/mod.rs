//! A job is one piece of work with its key: a task, the splitting of a task, or a shard.

pub mod recompute;
pub mod resolve;
pub mod survey;
pub mod worker;

use super::op::resolved::Inputs;
use super::script::Program;
use super::{TaskId, TaskResult};
use crate::store::{Ingredients, Key, Object, StoredRecord};
use std::sync::Arc;

pub struct Job {
    pub task: TaskId,
    pub key: Key,
    pub ingredients: Ingredients,
    pub inputs: Inputs,
    pub program: Option<Program>,
    pub kind: JobKind,
}

pub enum JobKind {
    Split,
    Shard {
        piece: Object,
        cost: f64,
    },
    /// Runs the op, on its shards' results if it has any.
    Run(Vec<Arc<TaskResult>>),
}

pub enum Done {
    Split(Vec<Job>),
    Recorded(Arc<StoredRecord>),
}

impl Job {
    /// The guess at its seconds, if it is a shard.
    pub fn shard_cost(&self) -> Option<f64> {
        match self.kind {
            JobKind::Shard { cost, .. } => Some(cost),
            _ => None,
        }
    }

    fn shards(&self) -> &[Arc<TaskResult>] {
        if let JobKind::Run(shards) = &self.kind {
            shards
        } else {
            &[]
        }
    }
}
