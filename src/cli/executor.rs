//! The flags that say where tasks run.

use super::prelude::*;
use flow::engine::Memory;
use flow::engine::slurm::Site;

#[derive(clap::Args)]
pub struct ExecutorArgs {
    /// Where tasks run. Results and keys are the same either way
    #[arg(long, value_enum, default_value_t)]
    executor: Executor,
    /// For Slurm, a TOML file with the partition, account and other `sbatch` options
    #[arg(long, value_name = "FILE", env = "ITEMFLOW_SITE")]
    site: Option<PathBuf>,
    /// The memory that running tasks' `resources` may add up to here, such as 16GB [default: the machine's]
    #[arg(long, value_name = "SIZE")]
    pub memory: Option<Memory>,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Executor {
    /// On this machine
    #[default]
    Local,
    /// As Slurm job arrays, but for trivial tasks
    Slurm,
}

impl ExecutorArgs {
    pub fn is_slurm(&self) -> bool {
        self.executor == Executor::Slurm
    }

    /// `None` for a local run.
    pub fn site(&self) -> Result<Option<Site>, Refusal> {
        Ok(match &self.site {
            _ if !self.is_slurm() => None,
            Some(path) => Some(Site::read(path)?),
            None => Some(Site::default()),
        })
    }
}
