//! Tells the published files that are still current from those that are not, for a run that may not do every task.

use crate::engine::job::survey::survey_of;
use crate::engine::sources::{Mode, Sources};
use crate::engine::{Graph, Pipeline, TaskId};
use crate::store::{
    Digest, Index, Key, RecordId, Store, StoreError, StoredRecord, UNAVAILABLE_FILE,
};
use std::collections::HashMap;

/// The hash that each file below a results folder would have if its task ran now, as far as the cache knows.
pub type Current = HashMap<String, Digest>;

pub struct Freshness<'a> {
    graph: &'a Graph,
    store: &'a Store,
    /// The tasks of stages that have files in a results folder.
    tasks: Vec<TaskId>,
    /// For when the run leaves some of those out, and so has not looked at their files.
    sources: Option<Sources>,
}

impl<'a> Freshness<'a> {
    pub fn new(graph: &'a Graph, store: &'a Store, index: &mut Index) -> Self {
        let shown = graph.pipelines.iter().flat_map(|it| shown_tasks(graph, it));
        let shown = Vec::from_iter(shown);
        let is_needed = |task| graph.pipelines.iter().any(|it| it.tasks.contains(task));
        let leaves_out = !shown.iter().all(is_needed);
        let sources = leaves_out.then(|| {
            Sources::resolve_for(
                graph,
                &graph.with_ancestors(shown.clone()),
                store,
                index,
                Mode::Plan,
            )
        });
        Self {
            graph,
            store,
            tasks: shown,
            sources,
        }
    }

    /// For each pipeline. A result whose inputs are not known is not known to be current.
    pub fn current(&self, of_run: &Sources) -> Result<Vec<Current>, StoreError> {
        let (graph, store) = (self.graph, self.store);
        // A record tells what the result is, even after `gc` has taken its objects.
        let look_up = |key: Key| {
            let id = RecordId { key, generation: 0 };
            (store.find(key)).or_else(|| {
                Some(StoredRecord {
                    id,
                    record: store.record(id)?,
                })
            })
        };
        let tasks = graph.with_ancestors(self.tasks.clone());
        let surveyed = survey_of(
            graph,
            tasks,
            self.sources.as_ref().unwrap_or(of_run),
            look_up,
        )?;
        let current = |pipeline: &Pipeline| {
            let mut files = Current::new();
            for (&task, found) in surveyed
                .iter()
                .filter(|it| pipeline.publishes(graph, *it.0))
            {
                let Some(StoredRecord { record, .. }) = found.stored.as_deref() else {
                    continue;
                };
                let reason = record
                    .unavailable()
                    .map(|it| Digest::of(format!("{it}\n").as_bytes()));
                let outputs = record
                    .outputs()
                    .map(|(name, it)| (name.as_str(), it.blake3));
                let (outputs, folder) = (
                    outputs.chain(reason.map(|it| (UNAVAILABLE_FILE, it))),
                    graph.task_folder(task),
                );
                files.extend(outputs.map(|(name, digest)| (format!("{folder}/{name}"), digest)));
            }
            files
        };
        Ok(graph.pipelines.iter().map(current).collect())
    }
}

fn shown_tasks<'a>(graph: &'a Graph, pipeline: &'a Pipeline) -> impl Iterator<Item = TaskId> + 'a {
    let stages = pipeline.own_stages.iter().map(|&stage| &graph[stage]);
    let shown = stages.filter(|stage| stage.publish && pipeline.out.join(&stage.name).exists());
    shown.flat_map(|stage| &stage.tasks).copied()
}
