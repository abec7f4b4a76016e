//! The worker's side: does one element's jobs on a compute node. It opens neither the index nor a pipeline file.

use super::SlurmError;
use super::batch::{Batch, BatchFolder, Order, Report, objects_read};
use crate::engine::job::worker::Worker;
use crate::engine::job::{Job, JobKind};
use crate::engine::{Binding, Catalog, Graph, Resources, Stage, TaskNode};
use crate::store::Store;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

const RETRY_INTERVAL: Duration = Duration::from_millis(250);
/// How long to wait for the file that states the site's own latency.
const FIRST_LATENCY: Duration = Duration::from_secs(120);

/// A task that fails is reported, and is no error of the worker's.
pub fn work(
    store: &Store,
    catalog: &Catalog,
    folder: &Path,
    element: usize,
) -> Result<(), SlurmError> {
    let (folder, started) = (BatchFolder(folder.to_owned()), Instant::now());
    let batch = retry(started + FIRST_LATENCY, || folder.batch())?;
    let orders = retry(started + batch.latency, || folder.orders(element))?;
    if let Err(error) = std::env::set_current_dir(&batch.working_folder) {
        tracing::warn!("cannot enter {}: {error}", batch.working_folder.display());
    }
    if folder.has_report(element) {
        folder.report(element, &Report::Restarted)?;
    }
    let (graph, jobs) = rebuild(&batch, orders, catalog)?;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(batch.cores);
    let pool = (pool.build()).map_err(|error| SlurmError::Unfit(error.to_string()))?;
    let shift = Shift {
        worker: Worker {
            graph: &graph,
            store,
            run: &batch.run,
            memo: Default::default(),
            device: batch.device,
        },
        batch: &batch,
        folder: &folder,
        element,
        started,
    };
    // The first job of each lane is done whatever the time, so that every element gets somewhere.
    let mut jobs = jobs.iter();
    let firsts = Vec::from_iter(jobs.by_ref().take(batch.lanes));
    let rest = Mutex::new(jobs);
    let next = || {
        let mut rest = rest.lock().unwrap_or_else(PoisonError::into_inner);
        (started.elapsed() < batch.patience).then(|| rest.next())?
    };
    let lanes = pool.broadcast(|thread| {
        let Some(&first) = firsts.get(thread.index()) else {
            return Ok(());
        };
        let mut jobs = std::iter::once(first).chain(std::iter::from_fn(next));
        jobs.try_for_each(|job| shift.perform(job))
    });
    lanes.into_iter().collect::<Result<(), _>>()?;
    let rest = rest.into_inner().unwrap_or_else(PoisonError::into_inner);
    if rest.len() > 0 {
        tracing::info!(
            "handing back {} that there was no time to start",
            rest.len()
        );
        let keys = rest.map(|job| job.key).collect();
        folder.report(element, &Report::HandedBack(keys))?;
    }
    Ok(store.sync()?)
}

struct Shift<'a> {
    worker: Worker<'a>,
    batch: &'a Batch,
    folder: &'a BatchFolder,
    element: usize,
    started: Instant,
}

impl Shift<'_> {
    fn perform(&self, job: &Job) -> Result<(), SlurmError> {
        let (store, name) = (self.worker.store, self.worker.graph.task_name(job.task));
        let report = |report| self.folder.report(self.element, &report);
        if store.find(job.key).is_some() {
            return Ok(report(Report::Done(job.key))?);
        }
        // An input that never shows is missed by the job itself, as one that `gc` took would be.
        for object in objects_read(job) {
            let look = || store.size_of(object).ok_or_else(|| store.look_afresh());
            retry(self.started + self.batch.latency, look).ok();
        }
        tracing::info!("{name}: started");
        let damage_before = store.damage_found();
        let ended = self.worker.perform(job);
        if store.damage_found() > damage_before {
            report(Report::Damage)?;
        }
        Ok(report(match ended {
            Ok(_) => Report::Done(job.key),
            Err(message) => {
                tracing::warn!("{name} failed: {message}");
                Report::Failed(job.key, message)
            }
        })?)
    }
}

/// A file that another node has written may take a while to show on this one.
fn retry<T, E>(deadline: Instant, attempt: impl Fn() -> Result<T, E>) -> Result<T, E> {
    loop {
        match attempt() {
            Err(_) if Instant::now() < deadline => std::thread::sleep(RETRY_INTERVAL),
            result => return result,
        }
    }
}

/// A graph of just these jobs' tasks. A binary that was replaced while they waited must not compute under their keys.
fn rebuild(
    batch: &Batch,
    orders: Vec<Order>,
    catalog: &Catalog,
) -> Result<(Graph, Vec<Job>), SlurmError> {
    let replaced = || {
        SlurmError::Unfit(format!(
            "this is not the itemflow {} that submitted the job; run again",
            batch.itemflow
        ))
    };
    let op = catalog.find_op(&batch.op);
    let op = (op.filter(|_| batch.itemflow == base::VERSION)).ok_or_else(replaced)?;
    let mut graph = Graph::default();
    let stage = graph.add_stage(Stage {
        name: batch.stage.clone(),
        pipeline: String::new(),
        title: batch.stage.clone(),
        op: op.clone(),
        description: None,
        pipeline_description: None,
        resources: Resources {
            cores: batch.cores_per_task,
            ..Resources::default()
        },
        publish: false,
        tasks: Vec::new(),
    });
    let job = |order: Order| {
        let action = op.configure(order.values).map_err(|_| replaced())?;
        let built_in = action.built_in().into_iter();
        let built_in = built_in.map(|(name, digest)| (name.into(), digest));
        if (op.revision, &built_in.collect())
            != (order.ingredients.revision, &order.ingredients.built_in)
        {
            return Err(replaced());
        }
        let binding = |name: &String| Binding {
            gathers: order.gathered.contains(name),
            format: None,
            members: Vec::new(),
        };
        let inputs = order.inputs.keys().map(|it| (it.clone(), binding(it)));
        let task = graph.add_task(TaskNode {
            private_axes: Default::default(),
            stage,
            labels: order.labels,
            action,
            values: None,
            inputs: inputs.collect(),
            tool_folders: Default::default(),
        });
        Ok(Job {
            task,
            key: order.key,
            ingredients: order.ingredients,
            inputs: order.inputs,
            program: order.program,
            kind: match order.piece {
                Some(piece) => JobKind::Shard { piece, cost: 0.0 },
                None => JobKind::Run(Vec::new()),
            },
        })
    };
    let jobs = orders.into_iter().map(job).collect::<Result<_, _>>()?;
    Ok((graph, jobs))
}
