//! The preflight finds the faults in users' files before any long work begins, and in a plan. It runs
//! the ops that only read those files, and lets the others check what is then known.

use super::job::resolve;
use super::job::worker::Worker;
use super::job::{Done, Job};
use super::op::resolved::{Place, Resolved};
use super::sources::Sources;
use super::{Binding, End, Event, Graph, Listener, PreflightTask, TaskError, TaskId, TaskResult};
use crate::store::{Content, IoContext, Key, RunId, Store, StoreError};
use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;
use tempfile::TempDir;

#[derive(Default)]
pub struct Preflight {
    records: HashMap<TaskId, Arc<TaskResult>>,
    /// How long each task took that ran.
    seconds: HashMap<TaskId, f64>,
    faults: BTreeMap<TaskId, String>,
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
    fn of(worker: &Worker, cache: &Store, sources: &Sources, tasks: &BTreeSet<TaskId>) -> Self {
        let mut preflight = Self::default();
        for wave in waves(worker.graph) {
            preflight.run_wave(worker, cache, sources, &wave);
        }
        let (graph, records) = (worker.graph, &preflight.records);
        let file_of = |binding: &Binding| {
            let members = resolve::members(graph, sources, binding, |it| records.get(&it));
            let [(_, only)] = <[_; 1]>::try_from(members.ok()??).ok()?;
            let is_file = matches!(only.content, Content::File { .. });
            (is_file && fetch(&only, cache, worker.store)).then_some(only)
        };
        for &id in tasks.iter().filter(|task| !records.contains_key(task)) {
            let task = PreflightTask {
                graph,
                store: worker.store,
                memo: &worker.memo,
                file_of: &file_of,
                id,
            };
            if let Err(fault) = graph[id].action.preflight(&task) {
                preflight.faults.entry(id).or_insert(fault.into_message());
            }
        }
        preflight
    }

    fn run_wave(&mut self, worker: &Worker, cache: &Store, sources: &Sources, wave: &[TaskId]) {
        let mut alike: BTreeMap<Key, (Job, Vec<TaskId>)> = BTreeMap::new();
        for &task in wave {
            if let Some(job) = job(worker.graph, sources, task, &self.records) {
                (alike.entry(job.key).or_insert((job, Vec::new())).1).push(task);
            }
        }
        let result_of =
            |stored: Arc<_>| TaskResult::of(stored, worker.graph).map_err(|it| it.to_string());
        let perform = |job: &Job| {
            if let Some(stored) = cache.find(job.key) {
                return Ok(Some((result_of(stored.into())?, None)));
            }
            let started = Instant::now();
            let mut members = job.inputs.values().flatten();
            if !members.all(|(_, member)| fetch(member, cache, worker.store)) {
                return Ok(None);
            }
            let Done::Recorded(stored) = worker.perform(job)? else {
                return Ok(None);
            };
            Ok::<_, String>(Some((
                result_of(stored)?,
                Some(started.elapsed().as_secs_f64()),
            )))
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

/// A cache that lasts as long as this value, so that a plan's preflight writes nothing to the real one.
pub struct ScratchCache {
    pub store: Store,
    _folder: TempDir,
}

impl ScratchCache {
    pub fn new() -> Result<Self, StoreError> {
        let mut builder = tempfile::Builder::new();
        // It holds copies of users' data, on what may be a shared machine.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix("itemflow-plan-").tempdir();
        let folder = folder.doing("make a folder in", &std::env::temp_dir())?;
        Ok(Self {
            store: Store::create(folder.path())?,
            _folder: folder,
        })
    }

    /// Each fault that these tasks would meet, behind the name of the first task that has it, and the keys of those that ran.
    pub fn preflight(
        &self,
        graph: &Graph,
        cache: &Store,
        sources: &Sources,
        tasks: &BTreeSet<TaskId>,
    ) -> (IndexSet<String>, HashSet<Key>) {
        let worker = Worker {
            graph,
            store: &self.store,
            run: &RunId::now(),
            memo: Default::default(),
            device: Default::default(),
        };
        let mut first_tasks = IndexMap::new();
        let Preflight {
            faults,
            records,
            seconds,
        } = Preflight::of(&worker, cache, sources, tasks);
        let ran = seconds.keys().map(|task| records[task].id.key);
        for (task, fault) in faults {
            first_tasks.entry(fault).or_insert(task);
        }
        let named = |(fault, task)| format!("{}: {fault}", graph.task_name(task));
        (first_tasks.into_iter().map(named).collect(), ran.collect())
    }
}

/// Whether an input can be read from `store`, once it is copied there from the cache if need be.
fn fetch(member: &Resolved, cache: &Store, store: &Store) -> bool {
    let (Place::Cache, Content::File { blake3, .. }) = (&member.place, &member.content) else {
        return true;
    };
    let copy = |to: &mut dyn std::io::Write| {
        cache.get_stream(*blake3, |from| std::io::copy(from, to))??;
        Ok::<_, TaskError>(())
    };
    store.size_of(*blake3).is_some() || store.put_stream(copy).is_ok()
}

/// `None` while an input is unknown or faulty.
fn job(
    graph: &Graph,
    sources: &Sources,
    task: TaskId,
    records: &HashMap<TaskId, Arc<TaskResult>>,
) -> Option<Job> {
    let prepared = resolve::prepare(graph, sources, task, |read| records.get(&read));
    prepared.ok()?.into_job(graph, task).ok()
}

fn are_cached(graph: &Graph, cache: &Store, sources: &Sources, tasks: Vec<TaskId>) -> bool {
    let mut records = HashMap::new();
    graph.with_ancestors(tasks).into_iter().all(|task| {
        let stored = job(graph, sources, task, &records).and_then(|job| cache.find(job.key));
        let result = stored.and_then(|stored| TaskResult::of(stored, graph).ok());
        result.is_some_and(|result| records.insert(task, result).is_none())
    })
}

/// The tasks that run in the preflight, which read only files and each other. Each wave reads only those before it.
fn waves(graph: &Graph) -> Vec<Vec<TaskId>> {
    let (mut wave_of, mut waves) = (HashMap::<TaskId, usize>::new(), Vec::<Vec<TaskId>>::new());
    for task in graph.needed() {
        let after = |wave: usize, read| Some(wave.max(wave_of.get(&read)? + 1));
        if graph.stage_of(task).op.runs_in_preflight
            && let Some(wave) = graph.reads(task).try_fold(0, after)
        {
            wave_of.insert(task, wave);
            waves.resize(waves.len().max(wave + 1), Vec::new());
            waves[wave].push(task);
        }
    }
    waves
}
