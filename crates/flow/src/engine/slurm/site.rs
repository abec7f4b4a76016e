//! The site file: what a cluster wants of its jobs. None of it enters a key.

use super::SlurmError;
use crate::engine::resources::{Memory, Time};
use serde::Deserialize;
use std::num::{NonZeroU16, NonZeroUsize};
use std::path::Path;
use std::time::Duration;

/// Options that itemflow sets itself, or that would hide a job from it.
const RESERVED: [&str; 10] = [
    "array",
    "chdir",
    "clusters",
    "error",
    "job-name",
    "output",
    "quiet",
    "test-only",
    "wait",
    "wrap",
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Site {
    partition: Option<String>,
    account: Option<String>,
    sbatch: Option<Vec<SbatchOption>>,
    cores: Option<NonZeroU16>,
    memory: Option<Memory>,
    time: Option<Time>,
    gpu: Terms,
    max_jobs: Option<NonZeroUsize>,
    pack: Option<Time>,
    trivial: Option<Time>,
    latency: Option<Time>,
    poll: Option<Time>,
}

/// Where a job goes, and its size unless its stage says otherwise.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Terms {
    pub partition: Option<String>,
    pub account: Option<String>,
    pub sbatch: Option<Vec<SbatchOption>>,
    pub cores: Option<NonZeroU16>,
    pub memory: Option<Memory>,
    pub time: Option<Time>,
}

#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct SbatchOption(pub String);

impl TryFrom<String> for SbatchOption {
    type Error = String;

    /// Any other word would be taken by `sbatch` for the script.
    fn try_from(text: String) -> Result<Self, String> {
        let name = text.strip_prefix("--").and_then(|it| it.split('=').next());
        match name.filter(|name| !name.is_empty() && !name.contains(' ')) {
            None => Err(format!(
                "write `{text}` as one long option, such as \"--qos=long\""
            )),
            // Slurm takes any unambiguous start of an option's name for the whole.
            Some(name) if RESERVED.iter().any(|it| it.starts_with(name)) => Err(format!(
                "itemflow could not follow its jobs with `--{name}`; leave it out"
            )),
            Some(_) => Ok(Self(text)),
        }
    }
}

/// What an amount of memory is given for, if not for the whole job.
pub(super) enum MemoryUnit {
    Core,
    Gpu,
}

impl MemoryUnit {
    /// The shortest spellings that Slurm takes are enough to tell.
    pub fn of(option: &SbatchOption) -> Option<Self> {
        match option.0.strip_prefix("--mem-per-")?.chars().next()? {
            'c' => Some(Self::Core),
            'g' => Some(Self::Gpu),
            _ => None,
        }
    }
}

impl Site {
    pub fn read(path: &Path) -> Result<Self, SlurmError> {
        let text = std::fs::read_to_string(path).map_err(|error| error.to_string());
        text.and_then(|text| toml::from_str(&text).map_err(|error| error.to_string()))
            .map_err(|problem| SlurmError::Site {
                path: path.to_owned(),
                problem,
            })
    }

    /// For a job with GPUs, each entry of `[gpu]` replaces the one above it.
    pub(super) fn terms(&self, has_gpus: bool) -> Terms {
        let first = if has_gpus {
            self.gpu.clone()
        } else {
            Terms::default()
        };
        Terms {
            partition: first.partition.or_else(|| self.partition.clone()),
            account: first.account.or_else(|| self.account.clone()),
            sbatch: first.sbatch.or_else(|| self.sbatch.clone()),
            cores: first.cores.or(self.cores),
            memory: first.memory.or(self.memory),
            time: first.time.or(self.time),
        }
    }

    /// The most elements that a run has in the queue at once.
    pub(super) fn max_jobs(&self) -> usize {
        self.max_jobs.map_or(1000, NonZeroUsize::get)
    }

    /// The expected time that an element is filled to.
    pub(super) fn pack(&self) -> Duration {
        self.pack.unwrap_or(Time::seconds(120)).duration()
    }

    /// A stage that is expected to take less than this in all is not worth a wait in the queue.
    pub(super) fn trivial(&self) -> Duration {
        self.trivial.unwrap_or(Time::seconds(2)).duration()
    }

    /// How long a file written on one node may take to show on another. NFS's default is up to a minute.
    pub(super) fn latency(&self) -> Duration {
        self.latency.unwrap_or(Time::seconds(120)).duration()
    }

    /// The longest pause between two looks at the queue.
    pub(super) fn poll(&self) -> Duration {
        self.poll.unwrap_or(Time::seconds(30)).duration()
    }
}
