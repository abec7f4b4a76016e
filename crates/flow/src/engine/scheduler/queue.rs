//! The order in which ready jobs start.

use crate::engine::job::{Job, JobKind};
use crate::engine::{Graph, TaskId};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// Tasks cheaper than this go first of all: they read users' files, so faults show at once.
const INSTANT_SECONDS: f64 = 0.01;

/// Otherwise the job at the head of the longest chain goes first, so that no core idles at the end.
pub struct Queue<'a> {
    graph: &'a Graph,
    /// Per task, the estimated seconds of the longest chain that waits for it.
    chain_after: Vec<f64>,
    jobs: BTreeMap<(Reverse<u64>, usize), Job>,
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
        self.jobs
            .insert((Reverse((seconds * 1e6) as u64), self.arrivals), job);
    }

    pub fn peek(&self) -> Option<&Job> {
        self.jobs.first_key_value().map(|(_, job)| job)
    }

    pub fn pop(&mut self) -> Option<Job> {
        self.jobs.pop_first().map(|(_, job)| job)
    }
}
