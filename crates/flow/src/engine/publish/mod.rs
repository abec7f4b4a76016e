//! Decides what each pipeline's results folder is to hold, before the work and after it.

pub mod outdated;
pub mod protected;
pub mod results_folder;

use self::outdated::{Current, Freshness};
use self::protected::Protected;
use self::results_folder::{Changes, Folder};
use super::sources::Sources;
use super::sources::file_hashes::FileHashes;
use super::{End, Event, Graph, Listener, Pipeline, TaskId};
use crate::store::{Manifest, PublishedFile, RunEntry, RunLog, Store, StoreError};
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::path::Path;

pub struct Publisher<'a> {
    pub graph: &'a Graph,
    pub store: &'a Store,
    pub log: &'a RunLog,
    pub sources: &'a Sources,
    pub protected: &'a Protected,
    pub freshness: Freshness<'a>,
}

impl Publisher<'_> {
    /// Passes events on, and withdraws outdated results when the first task starts, since a kill leaves no later chance.
    pub fn withdrawing<'a>(
        &'a self,
        changes: &'a mut Changes,
        listener: &'a mut dyn Listener,
    ) -> impl Listener {
        Withdrawing {
            publisher: Some(self),
            changes,
            listener,
        }
    }

    fn withdraw(&self, changes: &mut Changes) -> Result<(), StoreError> {
        let pipelines = self
            .graph
            .pipelines
            .iter()
            .zip(self.freshness.current(self.sources)?);
        for (pipeline, current) in pipelines.filter(|it| Manifest::path(&it.0.out).exists()) {
            self.folder(pipeline)?
                .update(&[], |_| None, Some(&current), changes)?;
        }
        Ok(())
    }

    fn folder<'a>(&'a self, pipeline: &'a Pipeline) -> Result<Folder<'a>, StoreError> {
        Folder::open(self.store, &pipeline.out, self.protected)
    }

    pub fn publish_all(
        &self,
        ends: &BTreeMap<TaskId, End>,
        hashes: &FileHashes,
        changes: &mut Changes,
    ) -> Result<(), StoreError> {
        let done = |task: &TaskId| Some((*task, &ends.get(task)?.stored()?.outcome));
        let is_complete =
            |it: &Pipeline| !it.partial && it.tasks.iter().all(|task| done(task).is_some());
        let complete = Vec::from_iter(self.graph.pipelines.iter().map(is_complete));
        let current: Vec<Current> = match complete.contains(&false) {
            true => self.freshness.current(self.sources)?,
            false => Vec::new(),
        };
        let publish = |(position, pipeline): (usize, &Pipeline)| {
            let own = pipeline
                .tasks
                .iter()
                .filter(|&&task| pipeline.publishes(self.graph, task));
            let shown = Vec::from_iter(own.filter_map(done));
            // Logged first, so that no file is ever published without its lineage.
            self.log.append(&RunEntry::Published {
                pipeline: position,
                tasks: shown.iter().map(|(task, _)| task.index()).collect(),
            })?;
            let files: Vec<_> = shown
                .par_iter()
                .flat_map_iter(|&(task, outcome)| {
                    let (folder, op) =
                        (self.graph.task_folder(task), &self.graph.stage_of(task).op);
                    PublishedFile::of_task(&folder, outcome, |name, object| {
                        op.is_internal(name, object)
                    })
                })
                .collect();
            let hash = |path: &Path| hashes.blake3(path).ok();
            let current = current.get(position).filter(|_| !complete[position]);
            self.folder(pipeline)?
                .update(&files, hash, current, changes)
        };
        let results = Vec::from_iter(self.graph.pipelines.iter().enumerate().map(publish));
        results.into_iter().collect()
    }
}

struct Withdrawing<'a, 'run> {
    /// Until it has been used.
    publisher: Option<&'a Publisher<'run>>,
    changes: &'a mut Changes,
    listener: &'a mut dyn Listener,
}

impl Listener for Withdrawing<'_, '_> {
    fn notify(&mut self, event: Event) {
        if let Some(publisher) = self
            .publisher
            .take_if(|_| matches!(event, Event::Started(_)))
            && let Err(error) = publisher.withdraw(self.changes)
        {
            tracing::warn!("outdated results could not be withdrawn: {error}");
        }
        self.listener.notify(event);
    }
}
