//! A run from start to finish: sources, tasks, the log, and publishing.

use super::publish::{self, SetAside};
use super::scheduler::Scheduler;
use super::sources::{Mode, Sources};
use super::worker::Worker;
use super::{End, Event, Graph, Listener, Summary, TaskId};
use crate::store::{RunEntry, RunLog, Store, StoreError};
use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};

/// A power cut loses at most this much work.
const SYNC_INTERVAL: Duration = Duration::from_secs(60);
/// A disk that damages objects as fast as they are repaired must not keep a run going for ever.
const MOST_PASSES: usize = 20;

pub struct RunOptions<'a> {
    pub pool: &'a rayon::ThreadPool,
    pub refresh_models: bool,
}

pub struct Run {
    pub ends: BTreeMap<TaskId, End>,
    pub summary: Summary,
    /// Files in a results folder that were not ours to overwrite or remove.
    pub set_aside: Vec<SetAside>,
    /// What went wrong in logging, syncing or publishing. The tasks' results are in the cache all the same.
    pub fault: Option<StoreError>,
}

/// An error means that the run could not start.
pub fn run(
    graph: &Graph,
    store: &Store,
    options: &RunOptions,
    listener: &mut dyn Listener,
) -> Result<Run, StoreError> {
    let log = store.start_run(graph.pipelines.iter().map(|it| it.name.clone()).collect())?;
    let mut index = store.index()?;
    let worker = Worker {
        graph,
        store,
        run: log.id(),
        memo: Default::default(),
    };
    let mut keeper = Keeper {
        graph,
        store,
        log: &log,
        listener,
        synced: Instant::now(),
        fault: None,
    };
    let (mut ran, mut set_aside, mut pass) = (HashSet::new(), Vec::new(), 1);
    // Reading a damaged object sets it aside, so the next pass finds its task missing and repairs it.
    let (ends, published) = loop {
        let damage_before = store.damage_found();
        let mode = Mode::Run {
            id: log.id(),
            refresh_models: options.refresh_models && pass == 1,
        };
        let sources = options
            .pool
            .install(|| Sources::resolve(graph, store, &mut index, mode));
        let ends = Scheduler::new(&worker, &sources, &mut keeper, &mut ran).execute(options.pool);
        let published = options.pool.install(|| {
            let mut pipelines = graph.pipelines.iter();
            pipelines.try_for_each(|it| publish::publish(graph, store, it, &ends, &mut set_aside))
        });
        if store.damage_found() == damage_before || pass == MOST_PASSES {
            break (ends, published);
        }
        tracing::warn!("the cache held damaged objects; computing them again");
        pass += 1;
    };
    let summary = Summary::of(graph, &ends, ran);
    let logged = log.append(&RunEntry::End {
        failed: summary.total.failed,
    });
    let fault = published
        .and(store.sync())
        .and(logged)
        .err()
        .or(keeper.fault);
    Ok(Run {
        ends,
        summary,
        set_aside,
        fault,
    })
}

/// Listens in on a run to log its tasks and to sync the cache now and then.
struct Keeper<'a> {
    graph: &'a Graph,
    store: &'a Store,
    log: &'a RunLog,
    listener: &'a mut dyn Listener,
    synced: Instant,
    fault: Option<StoreError>,
}

impl Keeper<'_> {
    fn keep(&mut self, event: Event) -> Result<(), StoreError> {
        if let Event::Ended {
            task,
            end: End::Done(stored),
            ..
        } = event
        {
            let stage = self.graph.stage_of(task);
            self.log.append(&RunEntry::Task {
                pipeline: stage.pipeline.clone(),
                stage: stage.name.clone(),
                labels: self.graph[task].labels.clone(),
                record: stored.id,
                recipe: stored.record.ingredients.recipe()?,
            })?;
        }
        if self.synced.elapsed() > SYNC_INTERVAL {
            self.synced = Instant::now();
            self.store.sync()?;
        }
        Ok(())
    }
}

impl Listener for Keeper<'_> {
    fn notify(&mut self, event: Event) {
        if let Err(error) = self.keep(event) {
            self.fault.get_or_insert(error);
        }
        self.listener.notify(event);
    }
}
