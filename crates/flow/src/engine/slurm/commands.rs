//! Slurm's own commands. Every argument is passed as it is, and no shell reads any of them.

use super::SlurmError;
use crate::engine::process::nameless_file;
use crate::engine::process::{self, Ending};
use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::io::{self, Read, Seek};
use std::process::{Command, Stdio};
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(120);

/// Starts of the variables by which a user's profile would filter what `squeue` shows and `scancel`
/// cancels, make `sbatch` wait, part a log in two, or ask for GPUs for every job.
const UNWANTED_VARIABLES: [&str; 8] = [
    "SQUEUE_",
    "SCANCEL_",
    "SBATCH_WAIT",
    "SBATCH_ERROR",
    "SBATCH_GPU",
    "SBATCH_GRES",
    "SBATCH_CPUS_PER_GPU",
    "SBATCH_MEM_PER_GPU",
];

/// The id of a job array as a whole.
pub type JobId = u64;

pub struct Config {
    /// This user on this cluster: others' jobs may be hidden from `squeue`.
    pub owner: String,
    /// The most elements in one array.
    pub array_limit: usize,
    /// How long a job that has ended stays in the queue, at least.
    pub remembered: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Pending,
    Running,
    /// Its processes are being stopped, and how it ended does not show yet.
    Completing,
    Ended(Fate),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Completed,
    Cancelled,
    Preempted,
    OutOfTime,
    OutOfMemory,
    NodeFailed,
    Failed,
    /// It ended so long ago that Slurm has forgotten how.
    Forgotten,
}

/// What `squeue` shows of one array.
#[derive(Default)]
pub struct Listed {
    pub id: JobId,
    pub states: HashMap<usize, State>,
    /// Why its pending elements wait.
    pub reasons: BTreeSet<String>,
}

impl State {
    /// Versions of Slurm add states that a job passes through, so one not known here counts as going.
    fn named(name: &str) -> Self {
        Self::Ended(match name {
            "COMPLETED" => Fate::Completed,
            "CANCELLED" => Fate::Cancelled,
            "PREEMPTED" => Fate::Preempted,
            "TIMEOUT" | "DEADLINE" => Fate::OutOfTime,
            "OUT_OF_MEMORY" => Fate::OutOfMemory,
            "NODE_FAIL" | "BOOT_FAIL" => Fate::NodeFailed,
            "FAILED" => Fate::Failed,
            "PENDING" | "REQUEUE_HOLD" | "SPECIAL_EXIT" => return Self::Pending,
            "COMPLETING" => return Self::Completing,
            _ => return Self::Running,
        })
    }
}

pub fn config() -> Result<Config, SlurmError> {
    let shown = call("scontrol", ["show", "config"])?;
    let value = |name: &str| {
        let mut pairs = shown.lines().filter_map(|line| line.split_once('='));
        let (_, value) = pairs.find(|(key, _)| key.trim() == name)?;
        value.split_whitespace().next()
    };
    let mut options = value("SchedulerParameters").unwrap_or_default().split(',');
    let most_tasks = options.find_map(|option| option.strip_prefix("max_array_tasks="));
    let limits = value("MaxArraySize").into_iter().chain(most_tasks);
    let Some(array_limit @ 1..) = limits.filter_map(|it| it.parse().ok()).min() else {
        return Err(SlurmError::Unfit(
            "by `scontrol show config` this cluster allows no job arrays; run itemflow inside one job, without --executor".into(),
        ));
    };
    let remembered = match value("MinJobAge").and_then(|it| it.parse().ok()) {
        Some(0) => Duration::MAX,
        seconds => Duration::from_secs(seconds.unwrap_or(0)),
    };
    Ok(Config {
        owner: format!("{}@{}", user(), value("ClusterName").unwrap_or_default()),
        array_limit,
        remembered,
    })
}

fn user() -> u32 {
    #[cfg(unix)]
    // SAFETY: `getuid` takes nothing and cannot fail.
    return unsafe { libc::getuid() };
    #[cfg(not(unix))]
    0
}

/// The arguments are options, then a script and its own arguments.
pub fn submit(arguments: Vec<OsString>) -> Result<JobId, SlurmError> {
    let shown = call("sbatch", ["--parsable".into()].into_iter().chain(arguments))?;
    // `ID` or `ID;CLUSTER`, perhaps among a site's own notices.
    let id = |line: &str| line.split(';').next()?.trim().parse().ok();
    let found = shown.lines().rev().find_map(id);
    found.ok_or_else(|| SlurmError::Command("sbatch", format!("it gave no job id: {shown}")))
}

/// This user's arrays of these names. Asking by id would be an error once Slurm has forgotten one.
pub fn queue<'a>(
    names: impl Iterator<Item = &'a str>,
) -> Result<HashMap<String, Listed>, SlurmError> {
    const NAMES_PER_CALL: usize = 200;
    let mut arrays: HashMap<String, Listed> = HashMap::new();
    for names in Vec::from_iter(names).chunks(NAMES_PER_CALL) {
        let arguments = [
            "--noheader",
            "--all",
            "--array",
            "--states=all",
            "--format=%j|%F|%K|%T|%r",
            &format!("--user={}", user()),
            &format!("--name={}", names.join(",")),
        ];
        for line in call("squeue", arguments)?.lines() {
            if let [name, id, index, state, reason] = Vec::from_iter(line.splitn(5, '|'))[..]
                && let (Ok(id), Ok(index)) = (id.parse(), index.parse())
            {
                let (listed, state) = (arrays.entry(name.into()).or_default(), State::named(state));
                listed.id = id;
                listed.states.insert(index, state);
                if state == State::Pending {
                    listed.reasons.insert(reason.into());
                }
            }
        }
    }
    Ok(arrays)
}

pub fn cancel(arrays: &BTreeSet<JobId>) -> Result<(), SlurmError> {
    if arrays.is_empty() {
        return Ok(());
    }
    let ids = arrays.iter().map(JobId::to_string);
    call("scancel", ["--quiet".into()].into_iter().chain(ids)).map(drop)
}

/// For an array whose id never came back, though Slurm may have taken it.
pub fn cancel_named(name: &str) -> Result<(), SlurmError> {
    let filters = [format!("--user={}", user()), format!("--name={name}")];
    call("scancel", filters).map(drop)
}

/// The cluster that the user's profile sends jobs to, where a site has several.
fn chosen_cluster() -> Result<Option<String>, SlurmError> {
    let set = |name| Some((name, std::env::var(name).ok().filter(|it| !it.is_empty())?));
    match ["SBATCH_CLUSTERS", "SLURM_CLUSTERS"]
        .into_iter()
        .find_map(set)
    {
        Some((name, several)) if several.contains(',') || several == "all" => {
            Err(SlurmError::Unfit(format!(
                "{name} is `{several}`, and itemflow follows its jobs on one cluster; set it to one name, or unset it"
            )))
        }
        chosen => Ok(chosen.map(|(_, cluster)| cluster)),
    }
}

/// What the command prints, if it succeeds.
fn call(
    program: &'static str,
    arguments: impl IntoIterator<Item = impl Into<OsString>>,
) -> Result<String, SlurmError> {
    let mut command = Command::new(program);
    command.args(arguments.into_iter().map(Into::into));
    for (name, _) in std::env::vars_os() {
        let starts = |start: &&str| name.as_encoded_bytes().starts_with(start.as_bytes());
        if UNWANTED_VARIABLES.iter().any(starts) {
            command.env_remove(name);
        }
    }
    // Only `sbatch` reads SBATCH_CLUSTERS, and every command reads this.
    if let Some(cluster) = chosen_cluster()? {
        command.env("SLURM_CLUSTERS", cluster);
    }
    tracing::debug!("{program} {:?}", Vec::from_iter(command.get_args()));
    let (ending, [printed, complaint]) =
        capture(&mut command).map_err(|error| SlurmError::Absent(program, error))?;
    let problem = match ending {
        Ending::Exited(status) if status.success() => return Ok(printed),
        Ending::Exited(status) if complaint.trim().is_empty() => format!("it ended with {status}"),
        Ending::Exited(_) => complaint.trim().to_owned(),
        Ending::TimedOut => format!("it gave no answer in {} s", TIMEOUT.as_secs()),
    };
    Err(SlurmError::Command(program, problem))
}

fn capture(command: &mut Command) -> io::Result<(Ending, [String; 2])> {
    let (stdout, stderr) = (nameless_file()?, nameless_file()?);
    command
        .stdin(Stdio::null())
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?);
    let ending = process::run(command, Some(TIMEOUT))?;
    let text = |mut file: std::fs::File| {
        let mut bytes = Vec::new();
        file.rewind().and_then(|()| file.read_to_end(&mut bytes))?;
        io::Result::Ok(String::from_utf8_lossy(&bytes).into_owned())
    };
    Ok((ending, [text(stdout)?, text(stderr)?]))
}
