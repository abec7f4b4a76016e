//! What a stage's tasks ask of the machine. None of it enters a key.

use bytesize::ByteSize;
use schemars::JsonSchema;
use serde::Deserialize;
use std::num::NonZeroU16;
use std::time::Duration;

/// What each task of a stage needs. It never enters a key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Resources {
    /// Cores for each task.
    pub cores: Option<NonZeroU16>,
    /// Memory for each task, such as "16GB".
    pub memory: Option<Memory>,
    /// On Slurm, the time limit of each job, such as "2h".
    pub time: Option<Time>,
    /// On Slurm, GPUs for each job.
    pub gpus: Option<u16>,
    /// On Slurm, run the stage where `itemflow run` does.
    pub local: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Memory(u64);

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Time(Duration);

impl Resources {
    pub fn cores_per_task(&self) -> usize {
        self.cores.map_or(1, |cores| cores.get().into())
    }
}

impl Memory {
    pub fn bytes(self) -> u64 {
        self.0
    }
}

impl std::str::FromStr for Memory {
    type Err = String;

    /// A number alone would be bytes here and megabytes to Slurm, so it is refused.
    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse() {
            Ok(ByteSize(bytes @ 1_000_000..=1_000_000_000_000_000))
                if text.ends_with(char::is_alphabetic) =>
            {
                Ok(Self(bytes))
            }
            _ => Err(format!(
                "`{text}` is not an amount of memory such as \"500MB\" or \"16GB\""
            )),
        }
    }
}

impl TryFrom<String> for Memory {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl Time {
    const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

    pub const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    pub fn duration(self) -> Duration {
        self.0
    }
}

impl TryFrom<String> for Time {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        // To humantime a capital M is a month, which nobody means here.
        match humantime::parse_duration(&text.to_lowercase()) {
            Ok(time) if !time.is_zero() && time <= Self::LONGEST => Ok(Self(time)),
            _ => Err(format!(
                "`{text}` is not a time such as \"30s\", \"90m\" or \"1h 30m\", above zero and up to a year"
            )),
        }
    }
}
