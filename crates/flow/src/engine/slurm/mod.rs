//! Runs jobs on a Slurm cluster whose nodes share the cache's file system.
//!
//! The coordinator, `itemflow run`, packs jobs into the elements of job arrays. Each element is this
//! binary as a worker: it commits results to the cache, and says so in a file of its own. Slurm is
//! asked only whether an element is still going. Nothing here takes a lock on a file.

mod array;
mod batch;
mod commands;
mod dispatcher;
mod element;
mod node;
mod packing;
mod placement;
mod site;
mod watch;

pub(super) use dispatcher::Dispatcher;
pub use node::work;
pub use packing::{Fill, pack};
pub use site::Site;

use crate::store::{RunId, Store, StoreError};
use array::Array;
use commands::{Config, JobId};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[derive(Debug, thiserror::Error)]
pub enum SlurmError {
    #[error("the site file {}: {problem}", path.display())]
    Site { path: PathBuf, problem: String },
    #[error("cannot start Slurm's `{0}`: {1}; --executor slurm works on a cluster's login node")]
    Absent(&'static str, std::io::Error),
    #[error("Slurm's `{0}` failed: {1}")]
    Command(&'static str, String),
    #[error("{0}")]
    Unfit(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// A Slurm that answers, and the jobs that earlier runs of this user left going on it.
pub struct Cluster {
    site: Site,
    config: Config,
    /// This binary, which the nodes must see under the same path.
    program: PathBuf,
    left_going: Vec<Array>,
    canceller: Canceller,
}

/// Cancels a run's jobs from another thread.
#[derive(Clone, Default)]
pub struct Canceller(Arc<Mutex<Outstanding>>);

#[derive(Default)]
struct Outstanding {
    arrays: BTreeSet<JobId>,
    /// The file that tells `gc` of them.
    mark: Option<PathBuf>,
}

impl Cluster {
    pub fn connect(site: Site, store: &Store, canceller: Canceller) -> Result<Self, SlurmError> {
        if store.root().to_str().is_none_or(|it| it.contains('\\')) {
            return Err(SlurmError::Unfit(format!(
                "Slurm cannot name logs below {}; choose a cache whose path is UTF-8 and has no backslash",
                store.root().display()
            )));
        }
        let config = commands::config()?;
        let program = std::env::current_exe().map_err(|error| {
            SlurmError::Unfit(format!("cannot tell where itemflow itself is: {error}"))
        })?;
        let left_going = left_going(store, &config)?;
        Ok(Self {
            site,
            config,
            program,
            left_going,
            canceller,
        })
    }
}

/// The live arrays of this user's other runs. A run that has none loses its mark.
fn left_going(store: &Store, config: &Config) -> Result<Vec<Array>, SlurmError> {
    let is_ours = |(_, owner): &(RunId, String)| *owner == config.owner;
    let runs = Vec::from_iter(store.runs_marked_with_jobs().into_iter().filter(is_ours));
    let batches = runs.iter().flat_map(|(run, _)| batch::all_of(store, run));
    let batches = Vec::from_iter(batches);
    let queue = commands::queue(batches.iter().map(|(_, batch)| batch.name.as_str()))?;
    let arrays = batches.into_iter().filter_map(|(folder, batch)| {
        let listed = queue.get(&batch.name)?;
        Array::left_going(folder, batch, listed)
    });
    let arrays = Vec::from_iter(arrays);
    for (run, _) in &runs {
        if !arrays.iter().any(|array| array.batch.run == *run) && !store.is_running(run) {
            std::fs::remove_file(store.jobs_mark(run)).ok();
        }
    }
    Ok(arrays)
}

impl Canceller {
    /// Cancels the job arrays and says how many there were. For a process about to exit: from here
    /// on the run stands still, rather than submit more or report them as failures.
    pub fn cancel(&self) -> Result<usize, SlurmError> {
        let outstanding = std::mem::ManuallyDrop::new(self.outstanding());
        commands::cancel(&outstanding.arrays)?;
        if let Some(mark) = &outstanding.mark {
            std::fs::remove_file(mark).ok();
        }
        Ok(outstanding.arrays.len())
    }

    fn outstanding(&self) -> MutexGuard<'_, Outstanding> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
