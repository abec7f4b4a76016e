//! Writes a run's log, from which every result's lineage can be told later.

use super::sources::Sources;
use super::{End, Event, Graph, Listener, Source, TaskId};
use crate::store::{
    Invocation, LoggedEnd, LoggedPipeline, LoggedTask, Origin, RunEntry, RunId, RunLog, RunStart,
    Store, StoreError,
};
use std::time::{Duration, Instant};

/// A power cut loses at most this much work.
const SYNC_INTERVAL: Duration = Duration::from_secs(60);

pub fn start(graph: &Graph, store: &Store, invocation: Invocation) -> Result<RunLog, StoreError> {
    let log = store.create_log(RunId::now())?;
    let pipelines = graph.pipelines.iter().map(|pipeline| LoggedPipeline {
        name: pipeline.name.clone(),
        file: store.logged_path(&pipeline.file),
        out: store.logged_path(&pipeline.out),
        partial: pipeline.partial,
        prefix: (pipeline.own_stages.first().map(|&stage| &graph[stage]))
            .and_then(|stage| stage.title.strip_suffix(&stage.name))
            .unwrap_or_default()
            .into(),
        tasks: pipeline.tasks.iter().map(|task| task.index()).collect(),
    });
    let files = graph
        .files
        .iter()
        .map(|(path, text)| Ok((store.logged_path(path), store.put(text.as_bytes())?)));
    let (pipelines, files) = (
        pipelines.collect(),
        files.collect::<Result<_, StoreError>>()?,
    );
    log.append(&RunEntry::Start(RunStart {
        itemflow: base::VERSION.into(),
        invocation,
        pipelines,
        files,
    }))?;
    Ok(log)
}

/// Listens in on one pass, to log its tasks and to sync the cache now and then.
pub struct Journal<'a> {
    graph: &'a Graph,
    store: &'a Store,
    log: &'a RunLog,
    sources: &'a Sources,
    listener: &'a mut dyn Listener,
    synced: Instant,
    pub fault: Option<StoreError>,
}

impl<'a> Journal<'a> {
    pub fn new(
        graph: &'a Graph,
        store: &'a Store,
        log: &'a RunLog,
        sources: &'a Sources,
        listener: &'a mut dyn Listener,
    ) -> Self {
        let fault = sources
            .logged()
            .try_for_each(|source| log.defer(&RunEntry::Source(source.clone())))
            .err();
        Self {
            graph,
            store,
            log,
            sources,
            listener,
            synced: Instant::now(),
            fault,
        }
    }

    fn record(&mut self, event: Event) -> Result<(), StoreError> {
        match event {
            Event::ShardKnown(record) => self.log.append(&RunEntry::Shard(record))?,
            Event::Ended { task, end, seconds } => {
                let entry = RunEntry::Task(self.describe(task, end, seconds));
                match seconds {
                    Some(_) => self.log.append(&entry)?,
                    None => self.log.defer(&entry)?,
                }
            }
            // Before any wait, so that `gc` and `log` see all that the run has found.
            _ => self.log.flush()?,
        }
        if self.synced.elapsed() > SYNC_INTERVAL {
            self.synced = Instant::now();
            self.store.sync()?;
        }
        Ok(())
    }

    fn describe(&self, task: TaskId, end: &End, seconds: Option<f64>) -> LoggedTask {
        let (node, stage) = (&self.graph[task], self.graph.stage_of(task));
        let inputs = node.inputs.iter().map(|(name, binding)| {
            let origins = binding
                .members
                .iter()
                .filter_map(|(_, source)| match source {
                    Source::Output { task, .. } => Some(Origin::Task(task.index())),
                    Source::External(external) => self
                        .sources
                        .id_of(external, binding.format)
                        .map(Origin::Source),
                });
            (name.clone(), origins.collect())
        });
        let outputs = end.stored().into_iter().flat_map(|it| it.outcome.outputs());
        let internal = outputs.filter(|(name, object)| stage.op.is_internal(name, object));
        let axes = node.labels.iter().map(|(axis, _)| axis);
        let open_axes = axes.filter(|axis| !node.is_private_axis(axis));
        LoggedTask {
            id: task.index(),
            pipeline: stage.pipeline.clone(),
            stage: stage.name.clone(),
            title: stage.title.clone(),
            labels: node.labels.clone(),
            inputs: inputs.collect(),
            internal: internal.map(|(name, _)| name.clone()).collect(),
            open_axes: open_axes.map(String::from).collect(),
            end: match end {
                End::Done(stored) => LoggedEnd::Done {
                    record: stored.id,
                    recipe: stored.recipe,
                    seconds,
                },
                End::Failed(message) => LoggedEnd::Failed(message.clone()),
                End::Skipped => LoggedEnd::Skipped,
            },
        }
    }
}

impl Listener for Journal<'_> {
    fn notify(&mut self, event: Event) {
        if let Err(error) = self.record(event) {
            self.fault.get_or_insert(error);
        }
        self.listener.notify(event);
    }
}
