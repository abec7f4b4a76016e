//! Does one job on a worker thread, and commits its result. Workers never open the index.

use super::{Done, Job, JobKind, resolve};
use crate::engine::op::memo::Memo;
use crate::engine::op::task::Written;
use crate::engine::present::{self, Finished, Notes, Results};
use crate::engine::sources::models::{devices, drop_replaced_overrides};
use crate::engine::{Graph, Labels, Output, Task, TaskError, TaskId};
use crate::store::{Ingredients, Object, Outcome, Record, RunId, Store};
use base::device::Device;
use std::any::Any;
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

/// The one output of a shard.
const SHARD_RESULT: &str = "result";

/// What a job came to, before it is committed.
pub enum Computed {
    Split(Vec<Job>),
    Outcome(Outcome),
}

pub struct Worker<'a> {
    pub graph: &'a Graph,
    pub store: &'a Store,
    pub run: &'a RunId,
    pub memo: Memo,
    pub device: Device,
}

impl Worker<'_> {
    pub fn perform(&self, job: &Job) -> Result<Done, String> {
        let started = Instant::now();
        let outcome = match self.compute(job)? {
            Computed::Split(shards) => return Ok(Done::Split(shards)),
            Computed::Outcome(outcome) => outcome,
        };
        let mut record = Record::new(
            job.ingredients.clone(),
            outcome,
            started.elapsed().as_secs_f64(),
            self.run,
        );
        record.shards = job.shards().iter().map(|shard| shard.id).collect();
        record.devices = devices(&job.ingredients, job.shards(), self.device);
        let stored = self
            .store
            .add_record(job.key, record)
            .map_err(|error| error.to_string())?;
        Ok(Done::Recorded(Arc::new(stored)))
    }

    /// A panic is one more way to fail: the other tasks go on.
    pub fn compute(&self, job: &Job) -> Result<Computed, String> {
        match catch_unwind(AssertUnwindSafe(|| self.attempt(job))) {
            Ok(result) => result.map_err(TaskError::into_message),
            Err(panic) => Err(format!(
                "a bug in itemflow, please report it: {}",
                panic_text(&*panic)
            )),
        }
    }

    fn attempt(&self, job: &Job) -> Result<Computed, TaskError> {
        let shards = job.shards();
        let results: Option<Vec<Object>> = shards
            .iter()
            .map(|shard| shard.record.output(SHARD_RESULT))
            .collect();
        let task = Task {
            store: self.store,
            memo: &self.memo,
            device: self.device,
            graph: self.graph,
            id: job.task,
            program: job.program.as_ref(),
            inputs: &job.inputs,
            shard_results: results.as_deref().unwrap_or_default(),
            written: Default::default(),
        };
        let blocked = resolve::blocking_reason(self.graph, job.task, &job.inputs)
            .or_else(|| shards.iter().find_map(|shard| shard.record.reason()));
        let ended = match blocked {
            Some(reason) => Err(TaskError::Unavailable(reason.clone())),
            None => self.call(job, &task),
        };
        let written = mem::take(&mut *task.written());
        let outcome = match (ended, &job.kind) {
            (Ok(()), JobKind::Split) => {
                let shards = written
                    .shards
                    .into_iter()
                    .map(|(piece, cost)| self.shard(job, piece, cost));
                return Ok(Computed::Split(shards.collect::<Result<_, _>>()?));
            }
            (Ok(()), JobKind::Shard { .. }) => Outcome::Outputs(written.outputs),
            (Ok(()), JobKind::Run(_)) => self.complete(job.task, written)?,
            (Err(TaskError::Unavailable(reason)), _) => Outcome::Unavailable(reason),
            (Err(failure), _) => return Err(failure),
        };
        Ok(Computed::Outcome(outcome))
    }

    /// Adds the outputs that the engine writes for any op: its notes, and its findings as text.
    fn complete(&self, task: TaskId, written: Written) -> Result<Outcome, TaskError> {
        let Written {
            mut outputs, notes, ..
        } = written;
        if notes != Notes::default() {
            outputs.insert(
                Notes::FILE.into(),
                self.store.put(&serde_json::to_vec(&notes)?)?,
            );
        }
        let (op, file) = (&self.graph.stage_of(task).op, Output::FINDINGS.file);
        if op.output(file).is_some() {
            let (labels, outcome) = (&Labels::default(), &Outcome::Outputs(outputs.clone()));
            let results = Results {
                store: self.store,
                tasks: vec![Finished { labels, outcome }],
                is_final: false,
            };
            let text = present::as_text(&present::of_stage(op, &results)?);
            if !text.is_empty() {
                outputs.insert(file.into(), self.store.put(text.as_bytes())?);
            }
        }
        Ok(Outcome::Outputs(outputs))
    }

    fn call(&self, job: &Job, task: &Task) -> Result<(), TaskError> {
        let action = &self.graph[job.task].action;
        match job.kind {
            JobKind::Split => action.split(task),
            JobKind::Run(_) => action.run(task),
            JobKind::Shard { piece, .. } => {
                let result = action.run_shard(task, &self.store.get(piece.blake3)?)?;
                task.written()
                    .outputs
                    .insert(SHARD_RESULT.into(), self.store.put(&result)?);
                Ok(())
            }
        }
    }

    /// A shard's key leaves out the inputs that it cannot read, so other tasks can share it.
    fn shard(&self, whole: &Job, piece: Object, cost: f64) -> Result<Job, TaskError> {
        let readable = self
            .graph
            .stage_of(whole.task)
            .op
            .shard_inputs
            .unwrap_or_default();
        let mut inputs = whole.inputs.clone();
        inputs.retain(|name, _| readable.contains(&name.as_str()));
        let mut ingredients = Ingredients {
            shard: Some(piece.blake3),
            ..whole.ingredients.clone()
        };
        ingredients
            .inputs
            .retain(|name, _| inputs.contains_key(name));
        drop_replaced_overrides(&mut ingredients);
        let (key, kind) = (ingredients.key()?, JobKind::Shard { piece, cost });
        Ok(Job {
            task: whole.task,
            key,
            ingredients,
            inputs,
            program: whole.program.clone(),
            kind,
        })
    }
}

fn panic_text(panic: &(dyn Any + Send)) -> &str {
    let owned = panic.downcast_ref::<String>().map(String::as_str);
    owned
        .or_else(|| panic.downcast_ref::<&str>().copied())
        .unwrap_or("a panic")
}
