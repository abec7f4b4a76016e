//! Finds the faults in users' files before any long work begins: runs the ops that only read those files,
//! and lets the others look at what is then known.

use super::preview::{Known, Preview};
use super::resolve;
use super::sources::Sources;
use super::worker::{Done, Job, Worker};
use super::{End, Event, Graph, Listener, TaskId};
use crate::store::{Key, Store, StoredRecord};
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

#[derive(Default)]
pub struct Preflight {
    records: HashMap<TaskId, Arc<StoredRecord>>,
    /// How long each task took that ran.
    seconds: HashMap<TaskId, f64>,
    pub faults: BTreeMap<TaskId, String>,
}

impl Preflight {
    /// For a run. It does nothing unless a sharded task, which may take hours, is missing from the cache.
    pub fn before_long_work(worker: &Worker, sources: &Sources, ran: &mut HashSet<Key>) -> Self {
        let (graph, needed) = (worker.graph, worker.graph.needed());
        let is_long = |task: &TaskId| graph.stage_of(*task).op.shard_inputs.is_some();
        let long = Vec::from_iter(needed.iter().copied().filter(is_long));
        if are_cached(graph, worker.store, sources, long) {
            return Self::default();
        }
        let mut preflight = Self::of(worker, worker.store, sources, &needed);
        ran.extend((preflight.seconds.keys()).map(|task| preflight.records[task].id.key));
        // A model that cannot be had is no reason to hold back the work of another.
        for &task in needed.iter().filter(|task| !is_long(task)) {
            let prepared = resolve::prepare(graph, sources, task, |_| None);
            let fault = prepared.ok().and_then(|it| it.faults.into_iter().next());
            preflight.faults.extend(fault.map(|fault| (task, fault)));
        }
        preflight
    }

    /// Looks for faults in these tasks. Results are looked up in `cache`, and written only to the worker's store.
    pub fn of(worker: &Worker, cache: &Store, sources: &Sources, tasks: &BTreeSet<TaskId>) -> Self {
        let mut preflight = Self::default();
        for wave in preliminary_waves(worker.graph) {
            preflight.run_wave(worker, cache, sources, &wave);
        }
        let known = preflight.known(worker, cache, sources);
        let open = tasks
            .iter()
            .filter(|task| !preflight.records.contains_key(task));
        let foreseen = open.filter_map(|&task| {
            let foresee = worker.graph.stage_of(task).op.foresee?;
            Some((
                task,
                foresee(&Preview::of(&known, task)).err()?.into_message(),
            ))
        });
        for (task, fault) in Vec::from_iter(foreseen) {
            preflight.faults.entry(task).or_insert(fault);
        }
        preflight
    }

    fn known<'a>(
        &'a self,
        worker: &'a Worker,
        cache: &'a Store,
        sources: &'a Sources,
    ) -> Known<'a> {
        Known {
            worker,
            cache,
            sources,
            records: &self.records,
        }
    }

    fn run_wave(&mut self, worker: &Worker, cache: &Store, sources: &Sources, wave: &[TaskId]) {
        let mut alike: BTreeMap<Key, (Job, Vec<TaskId>)> = BTreeMap::new();
        for &task in wave {
            if let Some(job) = job(worker.graph, sources, task, &self.records) {
                (alike.entry(job.key).or_insert((job, Vec::new())).1).push(task);
            }
        }
        let known = self.known(worker, cache, sources);
        let perform = |job: &Job| {
            if let Some(stored) = cache.find(job.key) {
                return Ok(Some((Arc::new(stored), None)));
            }
            let started = Instant::now();
            let mut members = job.inputs.values().flatten();
            if !members.all(|(_, member)| known.fetch(member)) {
                return Ok(None);
            }
            worker.perform(job).map(|done| match done {
                Done::Recorded(stored) => Some((stored, Some(started.elapsed().as_secs_f64()))),
                Done::Split(_) => None,
            })
        };
        let damage = cache.damage_found();
        let done: Vec<_> = (alike.into_par_iter())
            .map(|(_, (job, tasks))| (perform(&job), tasks))
            .collect();
        for (result, tasks) in done {
            match result {
                Ok(Some((stored, seconds))) => {
                    self.seconds
                        .extend(seconds.map(|seconds| (tasks[0], seconds)));
                    (self.records).extend(tasks.into_iter().map(|task| (task, stored.clone())));
                }
                // Damage in the cache is no fault of the user's, and the run repairs it.
                Err(fault) if cache.damage_found() == damage => {
                    (self.faults).extend(tasks.into_iter().map(|task| (task, fault.clone())));
                }
                _ => {}
            }
        }
    }

    /// How the tasks end if there are faults, and so nothing more is to run.
    pub fn stopped(
        &self,
        graph: &Graph,
        listener: &mut dyn Listener,
    ) -> Option<BTreeMap<TaskId, End>> {
        if self.faults.is_empty() {
            return None;
        }
        listener.notify(Event::Pass);
        let end_of = |task: TaskId| {
            let end = match (self.records.get(&task), self.faults.get(&task)) {
                (Some(stored), _) => End::Done(stored.clone()),
                (None, Some(fault)) => End::Failed(fault.clone()),
                (None, None) => End::Skipped,
            };
            listener.notify(Event::Ended {
                task,
                end: &end,
                seconds: None,
            });
            (task, end)
        };
        let ends = graph.needed().into_iter().map(end_of).collect();
        tracing::warn!(
            "the long work was not begun, since the inputs have faults; mend them, or run a part with --only STAGE"
        );
        Some(ends)
    }

    /// Passes events on, with the times of the tasks that ran here, which the scheduler finds in the cache.
    pub fn timing<'a>(&'a self, listener: &'a mut dyn Listener) -> impl Listener {
        Timing(&self.seconds, listener)
    }
}

struct Timing<'a>(&'a HashMap<TaskId, f64>, &'a mut dyn Listener);

impl Listener for Timing<'_> {
    fn notify(&mut self, mut event: Event) {
        if let Event::Ended { task, seconds, .. } = &mut event {
            *seconds = seconds.or_else(|| self.0.get(task).copied());
        }
        self.1.notify(event);
    }
}

/// `None` while an input is unknown or faulty.
fn job(
    graph: &Graph,
    sources: &Sources,
    task: TaskId,
    records: &HashMap<TaskId, Arc<StoredRecord>>,
) -> Option<Job> {
    let prepared = resolve::prepare(graph, sources, task, |read| records.get(&read));
    prepared.ok()?.into_job(graph, task).ok()
}

fn are_cached(graph: &Graph, cache: &Store, sources: &Sources, tasks: Vec<TaskId>) -> bool {
    let mut records = HashMap::new();
    graph.with_ancestors(tasks).into_iter().all(|task| {
        let stored = job(graph, sources, task, &records).and_then(|job| cache.find(job.key));
        stored.is_some_and(|stored| records.insert(task, Arc::new(stored)).is_none())
    })
}

/// The preliminary tasks that read only files and each other. Each wave reads only those before it.
fn preliminary_waves(graph: &Graph) -> Vec<Vec<TaskId>> {
    let (mut wave_of, mut waves) = (HashMap::<TaskId, usize>::new(), Vec::<Vec<TaskId>>::new());
    for task in graph.needed() {
        let after = |wave: usize, read| Some(wave.max(wave_of.get(&read)? + 1));
        if graph.stage_of(task).op.preliminary
            && let Some(wave) = graph.reads(task).try_fold(0, after)
        {
            wave_of.insert(task, wave);
            waves.resize(waves.len().max(wave + 1), Vec::new());
            waves[wave].push(task);
        }
    }
    waves
}
