//! The order in which ready jobs start.

use crate::engine::job::{Job, JobKind};
use crate::engine::{Graph, TaskId};
use crate::store::Key;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// Tasks cheaper than this go first of all: they read users' files, so faults show at once.
const INSTANT_SECONDS: f64 = 0.01;

/// Past this many, a job is made again when its turn comes, rather than held with all its ingredients.
const MOST_HELD: usize = 256;

enum Queued {
    Held(Box<Job>),
    Dropped(TaskId, Key),
}

/// Otherwise the job at the head of the longest chain goes first, so that no core idles at the end.
pub struct Queue<'a> {
    graph: &'a Graph,
    /// Per task, the estimated seconds of the longest chain that waits for it.
    chain_after: Vec<f64>,
    jobs: BTreeMap<(Reverse<u64>, usize), Queued>,
    arrivals: usize,
}

impl<'a> Queue<'a> {
    pub fn new(graph: &'a Graph, needed: &BTreeSet<TaskId>) -> Self {
        let mut chain_after = vec![0.0_f64; graph.task_count()];
        for &task in needed.iter().rev() {
            let chain = chain_after[task.index()] + graph[task].action.cost();
            for read in graph.reads(task) {
                chain_after[read.index()] = chain_after[read.index()].max(chain);
            }
        }
        Self {
            graph,
            chain_after,
            jobs: BTreeMap::new(),
            arrivals: 0,
        }
    }

    pub fn push(&mut self, job: Job) {
        let seconds = match (&job.kind, self.graph[job.task].action.cost()) {
            // A task's shards stay side by side, to be taken together.
            (JobKind::Shard { .. }, whole) => self.chain_after[job.task.index()] + whole,
            (JobKind::Split, _) | (_, ..INSTANT_SECONDS) => f64::INFINITY,
            (JobKind::Run(_), cost) => self.chain_after[job.task.index()] + cost,
        };
        self.arrivals += 1;
        let is_plain = matches!(job.kind, JobKind::Run(_))
            && self.graph.stage_of(job.task).op.shard_inputs.is_none();
        let queued = match is_plain && self.jobs.len() >= MOST_HELD {
            true => Queued::Dropped(job.task, job.key),
            false => Queued::Held(job.into()),
        };
        self.jobs
            .insert((Reverse((seconds * 1e6) as u64), self.arrivals), queued);
    }

    /// Makes the first job again if it was dropped. If that fails, it leaves the queue and this gives its key.
    pub fn restore_first(&mut self, remake: impl FnOnce(TaskId) -> Option<Job>) -> Result<(), Key> {
        if let Some(mut first) = self.jobs.first_entry()
            && let Queued::Dropped(task, key) = *first.get()
        {
            let Some(job) = remake(task) else {
                first.remove();
                return Err(key);
            };
            first.insert(Queued::Held(job.into()));
        }
        Ok(())
    }

    /// The first job, if it is held.
    pub fn peek(&self) -> Option<&Job> {
        match self.jobs.first_key_value()? {
            (_, Queued::Held(job)) => Some(job),
            _ => None,
        }
    }

    /// Takes the job that [`Queue::peek`] shows.
    pub fn pop(&mut self) -> Option<Job> {
        match self.jobs.pop_first()? {
            (_, Queued::Held(job)) => Some(*job),
            _ => None,
        }
    }
}
