//! What Ctrl-C and other signals do to a run.

use super::Status;
use super::output::{BAR, counted, fail, tell};
use flow::engine::slurm::Canceller;

/// Every result is committed by a rename, so stopping at any moment loses only the work in flight.
///
/// Only Ctrl-C cancels a cluster's jobs: after a lost connection or a kill, the next run takes them up.
pub fn stop_on_signals(jobs: Option<Canceller>) {
    #[cfg(unix)]
    let has_jobs = jobs.is_some();
    // SAFETY: the default action is valid for both, and no handler of ours is installed yet.
    #[cfg(unix)]
    let inherited = [libc::SIGHUP, libc::SIGTERM]
        .map(|signal| (signal, unsafe { libc::signal(signal, libc::SIG_DFL) }));
    let handled = ctrlc::set_handler(move || {
        BAR.finish_and_clear();
        match jobs.as_ref().map(Canceller::cancel) {
            None | Some(Ok(0)) => {}
            Some(Ok(arrays)) => tell(format!("Cancelled {}.", counted(arrays, "Slurm job array"))),
            Some(Err(error)) => fail(format!("{error}; the jobs may still be going")),
        }
        tell("Interrupted. What had finished is kept: run the same command to go on.");
        std::process::exit(Status::Interrupted as i32);
    });
    if let Err(error) = handled {
        tracing::debug!("Ctrl-C will stop the run without a message: {error}");
    }
    #[cfg(unix)]
    for (signal, action) in inherited {
        // `nohup` works by ignoring one of these.
        if has_jobs || action == libc::SIG_IGN {
            // SAFETY: a process inherits only the default action, or that of ignoring.
            unsafe { libc::signal(signal, action) };
        }
    }
}
