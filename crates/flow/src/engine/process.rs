//! Runs a child process so that neither it nor anything that it starts outlives its task, or the run.

use std::io::{self, Read, Seek};
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

/// For what a child prints. A login's `TMPDIR` often outlives its folder on a cluster.
pub fn nameless_file() -> io::Result<std::fs::File> {
    tempfile::tempfile()
        .or_else(|_| tempfile::tempfile_in("/tmp"))
        .map_err(|error| {
            io::Error::other(format!(
                "cannot write in {} (TMPDIR): {error}",
                std::env::temp_dir().display()
            ))
        })
}

/// Both streams of a command that should end soon, since R and older Pythons print their versions on standard error.
pub fn printed_by(command: &mut Command) -> io::Result<(ExitStatus, String)> {
    const SECONDS: u64 = 120;
    let (mut streams, mut bytes) = (nameless_file()?, Vec::new());
    command
        .stdout(streams.try_clone()?)
        .stderr(streams.try_clone()?);
    let Ending::Exited(status) = run(command, Some(Duration::from_secs(SECONDS)))? else {
        return Err(io::Error::other(format!("it took over {SECONDS} s")));
    };
    streams.rewind()?;
    streams.read_to_end(&mut bytes)?;
    Ok((status, String::from_utf8_lossy(&bytes).trim().to_owned()))
}

pub enum Ending {
    Exited(ExitStatus),
    TimedOut,
}

#[cfg(unix)]
pub fn run(command: &mut Command, timeout: Option<Duration>) -> io::Result<Ending> {
    use std::os::unix::process::CommandExt;
    use std::sync::mpsc::{RecvTimeoutError, channel};

    let (mut child, group) = watchdog::spawn_watched(command.process_group(0))?;
    let Some(timeout) = timeout else {
        return child.wait().map(Ending::Exited);
    };
    std::thread::scope(|scope| {
        let ((ended, waiting), group) = (channel::<()>(), &group);
        let timer = scope.spawn(move || {
            let late = waiting.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout);
            late.then(|| group.kill()).is_some()
        });
        let status = child.wait();
        drop(ended);
        Ok(if timer.join().unwrap_or(false) {
            Ending::TimedOut
        } else {
            Ending::Exited(status?)
        })
    })
}

/// Without process groups, only the child itself can be stopped.
#[cfg(not(unix))]
pub fn run(command: &mut Command, timeout: Option<Duration>) -> io::Result<Ending> {
    let (mut child, started): (Child, _) = (command.spawn()?, std::time::Instant::now());
    let Some(timeout) = timeout else {
        return child.wait().map(Ending::Exited);
    };
    while started.elapsed() < timeout {
        if let Some(status) = child.try_wait()? {
            return Ok(Ending::Exited(status));
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    child
        .kill()
        .and_then(|()| child.wait())
        .map(|_| Ending::TimedOut)
}

/// A process cannot clean up after its own SIGKILL, so a small shell does it. It sleeps until its input
/// ends, then kills the process groups listed in a nameless file, which it holds as its output.
#[cfg(unix)]
mod watchdog {
    use super::{Child, Command, io};
    use std::collections::BTreeSet;
    use std::fs::File;
    use std::os::unix::fs::FileExt;
    use std::os::unix::process::CommandExt;
    use std::process::Stdio;
    use std::sync::{Mutex, PoisonError};

    const SCRIPT: &str =
        r#"read -r never; read -r live <&1; [ -z "$live" ] || kill -s KILL -- $live"#;

    struct Watchdog {
        _shell: Child,
        list: File,
        live: BTreeSet<u32>,
    }

    static WATCHDOG: Mutex<Option<Watchdog>> = Mutex::new(None);

    impl Watchdog {
        fn start() -> io::Result<Self> {
            let (list, mut shell) = (super::nameless_file()?, Command::new("/bin/sh"));
            // In a group of its own, so that Ctrl-C does not reach it.
            shell.args(["-c", SCRIPT]).process_group(0).current_dir("/");
            shell
                .stdin(Stdio::piped())
                .stdout(list.try_clone()?)
                .stderr(Stdio::null());
            Ok(Self {
                _shell: shell.spawn()?,
                list,
                live: BTreeSet::new(),
            })
        }
    }

    /// A child's process group, which is killed when this is dropped.
    pub struct ProcessGroup(u32);

    pub fn spawn_watched(command: &mut Command) -> io::Result<(Child, ProcessGroup)> {
        change(|_| {})?;
        let child = spawn(command)?;
        let group = ProcessGroup(child.id());
        change(|live| live.extend([group.0]))?;
        Ok((child, group))
    }

    /// A script that was just copied is busy while another thread's new child still holds it open.
    fn spawn(command: &mut Command) -> io::Result<Child> {
        for _ in 0..100 {
            match command.spawn() {
                Err(error) if error.kind() == io::ErrorKind::ExecutableFileBusy => {
                    std::thread::sleep(std::time::Duration::from_millis(5));
                }
                spawned => return spawned,
            }
        }
        command.spawn()
    }

    fn change(edit: impl FnOnce(&mut BTreeSet<u32>)) -> io::Result<()> {
        let mut held = WATCHDOG.lock().unwrap_or_else(PoisonError::into_inner);
        let watchdog = match &mut *held {
            Some(watchdog) => watchdog,
            None => held.insert(Watchdog::start()?),
        };
        edit(&mut watchdog.live);
        let groups = watchdog.live.iter().map(|group| format!("-{group} "));
        watchdog
            .list
            .write_all_at(String::from_iter(groups.chain(["\n".into()])).as_bytes(), 0)
    }

    impl ProcessGroup {
        pub fn kill(&self) {
            if let Ok(leader) = libc::pid_t::try_from(self.0) {
                // SAFETY: `killpg` takes two integers and touches no memory.
                unsafe { libc::killpg(leader, libc::SIGKILL) };
            }
        }
    }

    impl Drop for ProcessGroup {
        fn drop(&mut self) {
            self.kill();
            change(|live| live.retain(|group| *group != self.0)).ok();
        }
    }
}
