//! How much memory this process may have.

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// In bytes: all of the machine's, since other programs can give theirs up, or the limit of a job's
/// or container's control group. A system that does not tell has no limit.
pub fn limit() -> u64 {
    let Ok(mut system) = System::new() else {
        return u64::MAX;
    };
    system.refresh_memory();
    let of_group = sysinfo::get_current_pid().ok().and_then(|us| {
        let only = ProcessesToUpdate::Some(&[us]);
        system.refresh_processes_specifics(only, false, ProcessRefreshKind::nothing());
        Some(system.process(us)?.cgroup_limits()?.total_memory)
    });
    let limits = of_group.into_iter().chain([system.total_memory()]);
    limits.filter(|&bytes| bytes > 0).min().unwrap_or(u64::MAX)
}
