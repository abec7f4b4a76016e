//! Tells the published files that are still current from those that are not, for a run that may not do every task.

use crate::engine::job::survey::{Surveyed, survey_of};
use crate::engine::sources::{Mode, Sources};
use crate::engine::{Graph, Pipeline, TaskId};
use crate::store::{Digest, Index, Key, PublishedFile, RecordId, Store, StoreError, StoredRecord};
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
        let mut current = vec![Current::new(); graph.pipelines.len()];
        for surveyed in survey_of(
            graph,
            tasks,
            self.sources.as_ref().unwrap_or(of_run),
            look_up,
        ) {
            let Surveyed {
                task,
                stored: Some(stored),
                ..
            } = surveyed?
            else {
                continue;
            };
            let pipelines = graph.pipelines.iter().zip(&mut current);
            for (_, current) in pipelines.filter(|it| it.0.publishes(graph, task)) {
                let files = PublishedFile::of_task(
                    &graph.task_folder(task),
                    &stored.record.outcome,
                    |_, _| false,
                );
                current.extend(files.into_iter().map(|file| (file.path, file.digest)));
            }
        }
        Ok(current)
    }
}

fn shown_tasks<'a>(graph: &'a Graph, pipeline: &'a Pipeline) -> impl Iterator<Item = TaskId> + 'a {
    let stages = pipeline.own_stages.iter().map(|&stage| &graph[stage]);
    let shown = stages.filter(|stage| stage.publish && pipeline.out.join(&stage.name).exists());
    shown.flat_map(|stage| &stage.tasks).copied()
}
