//! Runs a program and measures its time and memory, with its children's.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

pub type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

#[derive(Clone, Debug, Default)]
pub struct Usage {
    pub wall: f64,
    pub cpu: f64,
    pub peak_bytes: u64,
    pub stdout: String,
}

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The real binary, started in `folder` with a cache of its own there.
pub fn itemflow(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_itemflow"));
    command
        .args(arguments)
        .args(["--cache", "cache"])
        .current_dir(folder);
    command
}

/// `Rscript` on one thread.
pub fn rscript() -> Command {
    let mut command = Command::new("Rscript");
    command.envs(
        ["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"].map(|name| (name, "1")),
    );
    command
}

/// The version of an R package, if `Rscript` can load it.
pub fn r_package(name: &str) -> Option<String> {
    let script =
        format!("invisible(loadNamespace('{name}')); cat(format(packageVersion('{name}')))");
    Some(measure(rscript().args(["-e", &script])).ok()?.stdout)
}

pub fn measure(command: &mut Command) -> Outcome<Usage> {
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command
        .stdin(Stdio::null())
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?);
    // A child's peak starts at its parent's, so Linux is told to forget ours.
    std::fs::write("/proc/self/clear_refs", "5").ok();
    let started = Instant::now();
    let child = libc::pid_t::try_from(command.spawn()?.id())?;
    let mut status = 0;
    // SAFETY: `rusage` is plain numbers, and `wait4` writes only to the two values lent to it.
    let (waited, used) = unsafe {
        let mut used: libc::rusage = std::mem::zeroed();
        (libc::wait4(child, &mut status, 0, &mut used), used)
    };
    let wall = started.elapsed().as_secs_f64();
    let text = |mut file: std::fs::File| -> Outcome<String> {
        let mut text = String::new();
        file.rewind()?;
        file.read_to_string(&mut text)?;
        Ok(text)
    };
    if waited != child || status != 0 {
        return Err(format!("{command:?} failed: {}", text(stderr)?).into());
    }
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    Ok(Usage {
        wall,
        cpu: seconds(used.ru_utime) + seconds(used.ru_stime),
        peak_bytes: u64::try_from(used.ru_maxrss)? * 1024,
        stdout: text(stdout)?,
    })
}

/// The quickest of several tries, since noise only ever adds time.
pub fn quickest(tries: usize, mut once: impl FnMut() -> Outcome<Usage>) -> Outcome<Usage> {
    let all = (0..tries).map(|_| once()).collect::<Outcome<Vec<_>>>()?;
    all.into_iter()
        .min_by(|a, b| a.wall.total_cmp(&b.wall))
        .ok_or("no tries".into())
}
