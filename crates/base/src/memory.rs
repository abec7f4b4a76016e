//! How much memory this process may have, and the refusal of a job that needs more.

use std::fmt::Display;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// A job under this many bytes is not worth asking the system about.
const SMALL: u64 = 32 << 20;

static RESERVED: AtomicU64 = AtomicU64::new(0);

/// In bytes, the least of: the machine's memory (all of it, since other programs can give theirs up), the limit of
/// a job's or container's control group, and `ulimit -v` and `-d`. A system that does not tell has no limit.
pub fn limit() -> u64 {
    static LIMIT: LazyLock<u64> = LazyLock::new(|| {
        let limits = of_machine().into_iter().chain(of_process());
        limits.filter(|&bytes| bytes > 0).min().unwrap_or(u64::MAX)
    });
    *LIMIT
}

fn of_machine() -> Vec<u64> {
    let Ok(mut system) = System::new() else {
        return Vec::new();
    };
    system.refresh_memory();
    let of_group = sysinfo::get_current_pid().ok().and_then(|us| {
        let only = ProcessesToUpdate::Some(&[us]);
        system.refresh_processes_specifics(only, false, ProcessRefreshKind::nothing());
        Some(system.process(us)?.cgroup_limits()?.total_memory)
    });
    Vec::from_iter(of_group.into_iter().chain([system.total_memory()]))
}

#[cfg(unix)]
#[allow(clippy::unnecessary_cast)] // `rlim_t` differs between systems.
fn of_process() -> Vec<u64> {
    let soft_limit = |resource| {
        let mut limits = libc::rlimit {
            rlim_cur: 0,
            rlim_max: 0,
        };
        // SAFETY: `getrlimit` only writes to the struct that it is given.
        (unsafe { libc::getrlimit(resource, &mut limits) } == 0).then_some(limits.rlim_cur as u64)
    };
    let resources = [libc::RLIMIT_AS, libc::RLIMIT_DATA];
    resources.into_iter().filter_map(soft_limit).collect()
}

#[cfg(not(unix))]
fn of_process() -> Vec<u64> {
    Vec::new()
}

/// Memory that a running job has set aside, until this is dropped.
#[derive(Debug)]
pub struct Reservation(u64);

impl Drop for Reservation {
    fn drop(&mut self) {
        RESERVED.fetch_sub(self.0, Relaxed);
    }
}

/// A job does not fit in memory. That depends on the machine, so it is a failure and never a cached result.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "{job} needs about {:.1} GB of memory, and {:.1} GB can be used here; {}",
    *.bytes as f64 / 1e9,
    *.usable as f64 / 1e9,
    if .bytes > .usable {
        "make it smaller, or run it with more memory"
    } else {
        "other tasks hold too much of that, so run again with `--jobs 1`"
    }
)]
pub struct TooLarge {
    job: String,
    bytes: u64,
    usable: u64,
}

/// Sets aside a job's estimated peak, or refuses it at once. `job` gives its size, as in "a fit of 2,000 items".
/// Hold the result while the job runs, so that jobs running side by side are counted together.
pub fn reserve(job: impl Display, bytes: u64) -> Result<Reservation, TooLarge> {
    if bytes < SMALL {
        return Ok(Reservation(0));
    }
    // The rest is for the program itself, its stacks and the allocator's slack.
    let usable = limit() / 4 * 3;
    let add = |held: u64| held.checked_add(bytes).filter(|&total| total <= usable);
    match RESERVED.try_update(Relaxed, Relaxed, add) {
        Ok(_) => Ok(Reservation(bytes)),
        Err(_) => Err(TooLarge {
            job: job.to_string(),
            bytes,
            usable,
        }),
    }
}
