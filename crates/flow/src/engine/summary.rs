//! Counts how a run's tasks ended.

use super::{End, Graph, TaskId};
use crate::store::Key;
use indexmap::IndexMap;
use serde::Serialize;
use std::collections::{BTreeMap, HashSet};

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Counts {
    pub ran: usize,
    pub cached: usize,
    pub failed: usize,
    pub skipped: usize,
    /// Among those that ran or were cached.
    pub unavailable: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shards_ran: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shards_cached: Option<usize>,
}

#[derive(Debug, Default, Serialize)]
pub struct Summary {
    #[serde(flatten)]
    pub total: Counts,
    pub stages: IndexMap<String, Counts>,
}

impl Summary {
    /// A key that ran counts as such for one task, whichever thread got to it, and as cached for the others.
    pub(super) fn of(graph: &Graph, ends: &BTreeMap<TaskId, End>, mut ran: HashSet<Key>) -> Self {
        let mut summary = Self::default();
        for &task in ends.keys() {
            summary
                .stages
                .entry(graph.stage_of(task).title.clone())
                .or_default();
        }
        let is_own = |task: TaskId| {
            graph
                .pipelines
                .iter()
                .any(|it| it.own_stages.contains(&graph[task].stage))
        };
        let (own, borrowed): (Vec<_>, Vec<_>) = ends.iter().partition(|(task, _)| is_own(**task));
        for (&task, end) in own.into_iter().chain(borrowed) {
            let stage = graph.stage_of(task);
            let counts = summary.stages.entry(stage.title.clone()).or_default();
            let did_run = end
                .stored()
                .is_some_and(|stored| ran.remove(&stored.id.key));
            summary.total.count(end, did_run);
            counts.count(end, did_run);
            if stage.op.shard_inputs.is_some() {
                let shards = end.stored().map_or(&[][..], |stored| &stored.shards);
                let fresh = shards.iter().filter(|shard| ran.remove(&shard.key)).count();
                *counts.shards_ran.get_or_insert(0) += fresh;
                *counts.shards_cached.get_or_insert(0) += shards.len() - fresh;
            }
        }
        summary
    }
}

impl Counts {
    fn count(&mut self, end: &End, did_run: bool) {
        match end {
            End::Done(_) if did_run => self.ran += 1,
            End::Done(_) => self.cached += 1,
            End::Failed(_) => self.failed += 1,
            End::Skipped => self.skipped += 1,
        }
        self.unavailable += usize::from(
            end.stored()
                .is_some_and(|it| it.outcome.unavailable().is_some()),
        );
    }
}
