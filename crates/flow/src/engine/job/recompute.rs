//! Runs cached tasks again and compares, leaving their records as they are.

use super::survey::Surveyed;
use super::worker::{Computed, Worker};
use super::{Job, JobKind};
use crate::engine::{Graph, TaskId, TaskResult};
use crate::store::{Digest, Outcome, RunId, Store, StoredRecord};
use rayon::prelude::*;
use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

#[derive(Default)]
pub struct Recomputed {
    /// How many tasks and shards were run again.
    pub checked: usize,
    /// Tasks that the cache does not hold as the pipeline now stands.
    pub not_cached: usize,
    /// Each task that came out another way, and how.
    pub differences: Vec<(TaskId, String)>,
}

/// Takes `sample` tasks and shards at random, or all of them.
pub fn recompute(
    graph: &Graph,
    store: &Store,
    tasks: Vec<Surveyed>,
    sample: Option<usize>,
) -> Recomputed {
    let (run, mut report) = (RunId::now(), Recomputed::default());
    let worker = Worker {
        graph,
        store,
        run: &run,
        memo: Default::default(),
        device: Default::default(),
    };
    let mut pieces: Vec<(Job, StoredRecord)> = Vec::new();
    for surveyed in tasks {
        let task = surveyed.task;
        match surveyed.job.zip(surveyed.stored) {
            Some((job, stored)) => match with_shards(&worker, job, Arc::unwrap_or_clone(stored)) {
                Ok(more) => pieces.extend(more),
                Err(message) => report
                    .differences
                    .push((task, format!("it now fails: {message}"))),
            },
            None => report.not_cached += 1,
        }
    }
    let mut seen = HashSet::new();
    pieces.retain(|(job, _)| seen.insert(job.key));
    // The CPU would round otherwise than the GPU did.
    pieces.retain(|(_, StoredRecord { record, .. })| {
        !record.shards.is_empty() || record.devices.iter().all(|&it| it == worker.device)
    });
    if let Some(sample) = sample {
        pieces.sort_by_cached_key(|(job, _)| Digest::of(format!("{run}{}", job.key).as_bytes()));
        pieces.truncate(sample);
    }
    report.checked = pieces.len();
    let differences = pieces
        .par_iter()
        .filter_map(|(job, stored)| Some((job.task, difference(&worker, job, stored)?)));
    report.differences.par_extend(differences);
    report.differences.sort();
    report
}

/// A sharded task is checked as its shards, and as the merge of their cached results.
fn with_shards(
    worker: &Worker,
    job: Job,
    stored: StoredRecord,
) -> Result<Vec<(Job, StoredRecord)>, String> {
    let JobKind::Split = job.kind else {
        return Ok(vec![(job, stored)]);
    };
    let Computed::Split(shards) = worker.compute(&job)? else {
        return Ok(vec![(job, stored)]);
    };
    let count = shards.len();
    let mut pieces: Vec<_> = shards
        .into_iter()
        .filter_map(|shard| Some((worker.store.find(shard.key)?, shard)))
        .map(|(stored, shard)| (shard, stored))
        .collect();
    if pieces.len() == count {
        let results = pieces
            .iter()
            .map(|(_, stored)| TaskResult::of(stored.clone(), worker.graph))
            .collect::<Result<_, _>>()
            .map_err(|error| error.to_string())?;
        pieces.push((
            Job {
                kind: JobKind::Run(results),
                ..job
            },
            stored,
        ));
    }
    Ok(pieces)
}

fn difference(worker: &Worker, job: &Job, stored: &StoredRecord) -> Option<String> {
    let op = &worker.graph.stage_of(job.task).op;
    match (worker.compute(job), &stored.record.outcome) {
        (Err(message), _) => Some(format!("it now fails: {message}")),
        (Ok(Computed::Outcome(now)), before) if now == *before => None,
        (Ok(Computed::Outcome(Outcome::Outputs(now))), Outcome::Outputs(before)) => {
            let names = now
                .keys()
                .chain(before.keys())
                .filter(|name| !op.is_log(name) && now.get(*name) != before.get(*name));
            let names: BTreeSet<&str> = names.map(String::as_str).collect();
            let part = if job.ingredients.shard.is_some() {
                "a shard's "
            } else {
                ""
            };
            (!names.is_empty()).then(|| {
                format!(
                    "{part}{} came out differently",
                    Vec::from_iter(names).join(", ")
                )
            })
        }
        (Ok(Computed::Outcome(Outcome::Unavailable(reason))), _) => {
            Some(format!("it is now unavailable: {reason}"))
        }
        (Ok(_), _) => Some("it is no longer unavailable".into()),
    }
}
