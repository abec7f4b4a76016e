//! `itemflow worker`, which Slurm runs on the nodes.

use super::prelude::*;
use flow::engine::slurm;

#[derive(clap::Args)]
pub struct WorkerArgs {
    /// The job array's folder in the cache
    folder: PathBuf,
    /// Which element of the array this is
    element: usize,
}

pub fn worker(args: &WorkerArgs, cache: &CacheArgs) -> Result<Status, Refusal> {
    let (store, catalog) = (cache.existing(None)?, crate::ops::catalog());
    slurm::work(&store, &catalog, &args.folder, args.element)?;
    Ok(Status::Done)
}
