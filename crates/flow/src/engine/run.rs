//! A run from start to finish: sources, tasks, the log, and publishing.

use super::job::worker::Worker;
use super::journal::{self, Journal};
use super::preflight::Preflight;
use super::publish::Publisher;
use super::publish::outdated::Freshness;
use super::publish::protected::Protected;
use super::publish::results_folder::Changes;
use super::scheduler::Scheduler;
use super::scheduler::capacity::Capacity;
use super::scheduler::executor::Executor;
use super::slurm::{Cluster, Dispatcher};
use super::sources::file_hashes::FileHashes;
use super::sources::{Mode, Sources};
use super::{End, Graph, Listener, Memory, Summary, TaskId};
use crate::store::{Invocation, RunEnd, RunEntry, Store, StoreError};
use base::device::Device;
use std::collections::{BTreeMap, HashSet};
use std::time::Instant;

/// A disk that damages objects as fast as they are repaired must not keep a run going for ever.
const MOST_PASSES: usize = 20;

pub struct RunOptions<'a> {
    pub pool: &'a rayon::ThreadPool,
    /// What tasks may ask for here in all, if not the machine's whole memory.
    pub memory: Option<Memory>,
    /// Where all but trivial tasks run. The graph must have kept its tasks' values.
    pub cluster: Option<Cluster>,
    pub refresh_models: bool,
    pub device: Device,
    pub invocation: Invocation,
}

pub struct Run {
    pub id: crate::store::RunId,
    pub ends: BTreeMap<TaskId, End>,
    pub summary: Summary,
    pub changes: Changes,
    /// What went wrong in logging, syncing or publishing. The tasks' results are in the cache all the same.
    pub fault: Option<StoreError>,
}

/// An error means that the run could not start.
pub fn run(
    graph: &Graph,
    store: &Store,
    options: RunOptions,
    listener: &mut dyn Listener,
) -> Result<Run, StoreError> {
    let (
        RunOptions {
            pool,
            memory,
            cluster,
            refresh_models,
            device,
            invocation,
        },
        started,
    ) = (options, Instant::now());
    let names = Vec::from_iter(graph.pipelines.iter().map(|it| store.logged_path(&it.out)));
    let recall_name = format!("{} {names:?}", base::VERSION);
    let (protected, index) = pool.join(
        || {
            let protected = Protected::of(graph);
            protected.check_run(graph).map(|()| protected)
        },
        || {
            let mut index = store.index()?;
            index.load_recall(&recall_name);
            Ok::<_, StoreError>(index)
        },
    );
    let (mut protected, mut index) = (protected?, index?);
    let losses = || (store.damage_found(), store.last_collection());
    let mut losses_before = losses();
    let log = journal::start(graph, store, invocation)?;
    let worker = Worker {
        graph,
        store,
        run: log.id(),
        memo: Default::default(),
        device,
    };
    let dispatcher = cluster.map(|cluster| Dispatcher::new(cluster, &worker));
    let mut dispatcher = dispatcher.transpose()?;
    let (mut ran, mut changes, mut pass) = (HashSet::new(), Changes::default(), 1);
    // An object may prove damaged when it is read, or go in a `gc`. The next pass then finds its task missing.
    let (ends, fault) = loop {
        let mode = Mode::Run {
            id: log.id(),
            refresh_models: refresh_models && pass == 1,
        };
        let sources = pool.install(|| Sources::resolve(graph, store, &mut index, mode));
        if pass == 1 {
            let reached = pool.install(|| sources.reached(graph, store, &mut index));
            protected.add(graph, &reached)?;
        }
        let publisher = Publisher {
            graph,
            store,
            log: &log,
            sources: &sources,
            protected: &protected,
            freshness: pool.install(|| Freshness::new(graph, store, &mut index)),
        };
        let mut journal = Journal::new(graph, store, &log, &sources, listener);
        let preflight = pool.install(|| Preflight::before_long_work(&worker, &sources, &mut ran));
        let ends = {
            let timing = &mut preflight.timing(&mut journal);
            let listener = &mut publisher.withdrawing(&mut changes, timing);
            preflight.stopped(graph, listener).unwrap_or_else(|| {
                let elsewhere = dispatcher.as_mut().map(|it| it as &mut dyn Executor);
                let capacity = Capacity::new(graph, pool.current_num_threads(), memory);
                Scheduler::new(
                    &worker,
                    &sources,
                    &index.recall,
                    listener,
                    &mut ran,
                    elsewhere,
                )
                .execute(pool, capacity)
            })
        };
        let hashes = FileHashes::new(&mut index);
        let published = pool.install(|| publisher.publish_all(&ends, &hashes, &mut changes));
        hashes.save();
        let losses_now = losses();
        if losses_now == losses_before || pass == MOST_PASSES {
            break (ends, published.err().or(journal.fault));
        }
        if losses_now.0 > losses_before.0 {
            tracing::warn!("objects in the cache were damaged or missing; computing them again");
        }
        (losses_before, pass) = (losses_now, pass + 1);
    };
    if let Some(dispatcher) = dispatcher {
        dispatcher.close();
    }
    if let Err(error) = index.save_recall(&recall_name) {
        tracing::debug!("the next run will read its small files again: {error}");
    }
    changes.withdrawn.retain(|path| !path.exists());
    let summary = Summary::of(graph, &ends, ran);
    let end = RunEnd {
        published: fault.is_none(),
        seconds: started.elapsed().as_secs_f64(),
    };
    let closed = log.append(&RunEntry::End(end)).and(store.sync());
    Ok(Run {
        id: log.id().clone(),
        ends,
        summary,
        changes,
        fault: fault.or(closed.err()),
    })
}
