//! What the scheduler asks of a second place to run jobs, beside its own threads.

use crate::engine::Listener;
use crate::engine::job::{Done, Job};

/// A job, what came of it, and the seconds that it took.
pub type Finished = (Job, Result<Done, String>, f64);

pub trait Executor {
    /// Takes a job on, or gives it back to be run here.
    fn offer(&mut self, job: Job) -> Option<Job>;

    /// Sends jobs off and brings in those that have ended, without waiting for any.
    /// `quiet` says that nothing is running here, so no more jobs are about to be offered.
    fn exchange(&mut self, quiet: bool, listener: &mut dyn Listener) -> Vec<Finished>;

    /// Whether any job that it took on has yet to be brought in.
    fn is_busy(&self) -> bool;
}
