//! Does one job on a worker thread, and commits its result. Workers never open the index.

use super::{Done, Job, JobKind, resolve};
use crate::engine::op::memo::Memo;
use crate::engine::op::resolved::Inputs;
use crate::engine::op::task::Written;
use crate::engine::present::{self, Finished, Notes, Results};
use crate::engine::script::Program;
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
        self.commit(job, outcome, started.elapsed().as_secs_f64())
    }

    /// Does shards of one task together, on this many cores, and reports each with its seconds as it is committed.
    /// Returns those that have no result, since a fault cannot be laid to one of them until they are done alone.
    pub fn perform_together(
        &self,
        jobs: Vec<Job>,
        cores: usize,
        report: impl Fn(Job, Result<Done, String>, f64) + Sync,
    ) -> Vec<Job> {
        let pieces: Result<Vec<_>, _> = jobs.iter().map(|job| self.piece(job)).collect();
        let (Some(first), Ok(pieces)) = (jobs.first(), pieces) else {
            return jobs;
        };
        let (id, inputs, program) = (first.task, first.inputs.clone(), first.program.clone());
        let task = self.task(id, &inputs, program.as_ref(), &[]);
        let (mut jobs, mut since) = (Vec::from_iter(jobs.into_iter().map(Some)), Instant::now());
        let mut done = |at: usize, result: Result<Vec<u8>, TaskError>| {
            if let Ok(outcome) = result.and_then(|result| self.shard_outcome(&result))
                && let Some(job) = jobs.get_mut(at).and_then(Option::take)
            {
                let seconds = mem::replace(&mut since, Instant::now())
                    .elapsed()
                    .as_secs_f64()
                    * cores as f64;
                let done = self.commit(&job, outcome, seconds);
                report(job, done, seconds);
            }
        };
        let run = || self.graph[id].action.run_shards(&task, &pieces, &mut done);
        catch_unwind(AssertUnwindSafe(run)).ok();
        jobs.into_iter().flatten().collect()
    }

    fn commit(&self, job: &Job, outcome: Outcome, seconds: f64) -> Result<Done, String> {
        let mut record = Record::new(job.ingredients.clone(), outcome, seconds, self.run);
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
            .map(|shard| shard.outcome.output(SHARD_RESULT))
            .collect();
        let results = results.as_deref().unwrap_or_default();
        let task = self.task(job.task, &job.inputs, job.program.as_ref(), results);
        let blocked = resolve::blocking_reason(self.graph, job.task, &job.inputs)
            .or_else(|| shards.iter().find_map(|shard| shard.outcome.reason()));
        let ended = match blocked {
            Some(reason) => Err(TaskError::Unavailable(reason.clone())),
            None => self.call(job, &task),
        };
        match ended {
            Err(TaskError::Unavailable(reason)) => {
                Ok(Computed::Outcome(Outcome::Unavailable(reason)))
            }
            ended => ended,
        }
    }

    fn task<'a>(
        &'a self,
        id: TaskId,
        inputs: &'a Inputs,
        program: Option<&'a Program>,
        shard_results: &'a [Object],
    ) -> Task<'a> {
        Task {
            store: self.store,
            memo: &self.memo,
            device: self.device,
            graph: self.graph,
            id,
            program,
            inputs,
            shard_results,
            written: Default::default(),
        }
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
            let (labels, outcome) = (
                &Labels::default(),
                &Outcome::Outputs(outputs.clone().into_iter().collect()),
            );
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
        Ok(Outcome::Outputs(outputs.into_iter().collect()))
    }

    fn call(&self, job: &Job, task: &Task) -> Result<Computed, TaskError> {
        let (action, written) = (&self.graph[job.task].action, || {
            mem::take(&mut *task.written())
        });
        Ok(match job.kind {
            JobKind::Split => {
                action.split(task)?;
                let shards = written().shards.into_iter();
                let shards = shards.map(|(piece, cost)| self.shard(job, piece, cost));
                Computed::Split(shards.collect::<Result<_, _>>()?)
            }
            JobKind::Run(_) => {
                action.run(task)?;
                Computed::Outcome(self.complete(job.task, written())?)
            }
            JobKind::Shard { .. } => {
                let mut result = Err(TaskError::failed("the op gave no result for a shard"));
                action.run_shards(task, &[self.piece(job)?], &mut |_, only| result = only)?;
                Computed::Outcome(self.shard_outcome(&result?)?)
            }
        })
    }

    fn piece(&self, job: &Job) -> Result<Vec<u8>, TaskError> {
        match job.kind {
            JobKind::Shard { piece, .. } => Ok(self.store.get(piece.blake3)?),
            _ => Err(TaskError::failed("this job is no shard")),
        }
    }

    fn shard_outcome(&self, result: &[u8]) -> Result<Outcome, TaskError> {
        Ok(Outcome::Outputs(
            [(SHARD_RESULT.into(), self.store.put(result)?)].into(),
        ))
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
