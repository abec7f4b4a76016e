//! Lets a plan run the preliminary tasks without writing to the cache.

use super::preflight::Preflight;
use super::sources::Sources;
use super::worker::Worker;
use super::{Graph, TaskId};
use crate::store::{IoContext, RunId, Store, StoreError};
use indexmap::{IndexMap, IndexSet};
use std::collections::BTreeSet;
use tempfile::TempDir;

/// A cache that lasts as long as this value.
pub struct Rehearsal {
    pub store: Store,
    _folder: TempDir,
}

impl Rehearsal {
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

    /// Each fault that these tasks would meet, behind the name of the first task that has it.
    pub fn faults(
        &self,
        graph: &Graph,
        cache: &Store,
        sources: &Sources,
        tasks: &BTreeSet<TaskId>,
    ) -> IndexSet<String> {
        let worker = Worker {
            graph,
            store: &self.store,
            run: &RunId::now(),
            memo: Default::default(),
            device: Default::default(),
        };
        let mut first_tasks = IndexMap::new();
        for (task, fault) in Preflight::of(&worker, cache, sources, tasks).faults {
            first_tasks.entry(fault).or_insert(task);
        }
        let named = |(fault, task)| format!("{}: {fault}", graph.task_name(task));
        first_tasks.into_iter().map(named).collect()
    }
}
