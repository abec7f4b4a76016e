//! What the log of a run says, and what else the cache knows of the run.

use super::{Content, Digest, IoContext, Labels, Object, RecordId, Store, StoreError};
use base::small_map::SmallMap;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;
use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

/// The start in UTC to the millisecond, and a random part: `20270102-084116.250-3fa9`. Ids sort by time.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RunId(pub(super) String);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunEntry {
    Start(RunStart),
    Source(LoggedSource),
    Task(LoggedTask),
    /// Logged as each is found or finished, so that an interrupted run's shards count as needed.
    Shard(RecordId),
    /// The tasks whose files go to the folder of the pipeline at this position.
    Published {
        pipeline: usize,
        tasks: Vec<usize>,
    },
    /// A log without this line is of a run that was interrupted, or is still going.
    End(RunEnd),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunStart {
    pub itemflow: String,
    pub invocation: Invocation,
    pub pipelines: Vec<LoggedPipeline>,
    /// The text of each pipeline file that was read.
    pub files: BTreeMap<LoggedPath, Object>,
}

/// What was asked for, as typed, and in which folder.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Invocation {
    pub folder: LoggedPath,
    pub pipelines: Vec<String>,
    pub sets: Vec<String>,
    pub base: Option<String>,
}

/// A path that is relative to the folder holding the cache if it lies below that, so that a
/// project can move with its cache.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct LoggedPath(pub String);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoggedPipeline {
    /// With its overrides.
    pub name: String,
    pub file: LoggedPath,
    pub out: LoggedPath,
    pub partial: bool,
    /// What its own stages' titles start with.
    pub prefix: String,
    /// The tasks that it needs, in order.
    pub tasks: Vec<usize>,
}

/// A file, download or model that the run read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoggedSource {
    pub id: usize,
    pub name: String,
    /// As the user has it, before it was read into canonical form.
    pub content: Content,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<LoggedPath>,
    /// A hub model's commit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    /// The record that holds its canonical form.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub record: Option<RecordId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoggedTask {
    pub id: usize,
    /// The pipeline that defines the stage, and the stage's name there.
    pub pipeline: String,
    pub stage: String,
    /// The stage's name in this run.
    pub title: String,
    pub labels: Labels,
    pub end: LoggedEnd,
    /// Where each member of each input came from, in the order of the record's ingredients.
    pub inputs: SmallMap<String, Vec<Origin>>,
    /// Outputs that are never published.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub internal: Vec<String>,
    /// The axes from whose labels no private parameter is made.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub open_axes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LoggedEnd {
    /// `seconds` is how long it took, if this run computed it.
    Done {
        record: RecordId,
        recipe: Digest,
        seconds: Option<f64>,
    },
    Failed(String),
    Skipped,
}

/// The id of a task or of a source of the same run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Task(usize),
    Source(usize),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunEnd {
    /// Whether the results were all logged and published.
    pub published: bool,
    pub seconds: f64,
}

/// What is known of a run besides its log.
#[derive(Clone, Copy)]
pub enum Mark<'a> {
    Pinned,
    /// Its log has an end, so one without has been cut short.
    Ended,
    /// Its log is a part of one that was written in another cache.
    Copied,
    /// Of one of the run's pipelines.
    Forgotten(&'a LoggedPipeline),
}

impl RunId {
    pub fn now() -> Self {
        let now = SystemTime::now();
        let time = humantime::format_rfc3339_millis(now)
            .to_string()
            .replace(['-', ':', 'Z'], "")
            .replace('T', "-");
        let random = Digest::of(format!("{now:?} {}", std::process::id()).as_bytes()).short(4);
        Self(format!("{time}-{random}"))
    }

    pub fn started(&self) -> SystemTime {
        let part = |range| self.0.get(range).unwrap_or_default();
        let [year, month, day, hour, minute, second] =
            [0..4, 4..6, 6..8, 9..11, 11..13, 13..19].map(part);
        humantime::parse_rfc3339(&format!("{year}-{month}-{day}T{hour}:{minute}:{second}Z"))
            .unwrap_or(UNIX_EPOCH)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Store {
    /// Every run, oldest first, with the size of its log.
    pub fn runs(&self) -> Vec<(RunId, u64)> {
        let files = fs::read_dir(self.root.join("runs"))
            .into_iter()
            .flatten()
            .flatten();
        let mut runs: Vec<_> = files
            .filter_map(|file| {
                let id = file
                    .file_name()
                    .to_str()?
                    .strip_suffix(".jsonl")?
                    .to_owned();
                Some((RunId(id), file.metadata().map_or(0, |it| it.len())))
            })
            .collect();
        runs.sort();
        runs
    }

    /// Whether a run's process still has its log open. Where there are no locks, any log written to today may be.
    #[cfg(not(windows))]
    pub fn is_running(&self, id: &RunId) -> bool {
        use std::fs::TryLockError;
        const DAY: std::time::Duration = std::time::Duration::from_secs(24 * 3600);
        let Ok(file) = File::open(self.run_path(id, "jsonl")) else {
            return false;
        };
        match file.try_lock() {
            Ok(()) => false,
            Err(TryLockError::WouldBlock) => true,
            Err(_) => file
                .metadata()
                .and_then(|it| it.modified())
                .is_ok_and(|at| at + DAY > SystemTime::now()),
        }
    }

    /// Whether a run's process still has its log open, so that it cannot be opened with writers barred.
    #[cfg(windows)]
    pub fn is_running(&self, id: &RunId) -> bool {
        use std::os::windows::fs::OpenOptionsExt;
        const SHARE_READ_AND_DELETE: u32 = 0x1 | 0x4;
        let mut options = File::options();
        options.read(true).share_mode(SHARE_READ_AND_DELETE);
        (options.open(self.run_path(id, "jsonl"))).is_err_and(|error| super::is_in_use(&error))
    }

    pub fn is_marked(&self, id: &RunId, mark: Mark) -> bool {
        self.mark_path(id, mark).exists()
    }

    pub fn set_mark(&self, id: &RunId, mark: Mark, on: bool) -> Result<(), StoreError> {
        let path = self.mark_path(id, mark);
        match (on, path.exists()) {
            (true, false) => fs::write(&path, "").doing("write", &path),
            (false, true) => fs::remove_file(&path).doing("remove", &path),
            _ => Ok(()),
        }
    }

    pub(super) fn mark_path(&self, id: &RunId, mark: Mark) -> PathBuf {
        match mark {
            Mark::Pinned => self.run_path(id, "pinned"),
            Mark::Ended => self.run_path(id, "ended"),
            Mark::Copied => self.run_path(id, "copied"),
            Mark::Forgotten(pipeline) => self.run_path(
                id,
                &format!(
                    "{}.forgotten",
                    Digest::of(pipeline.name.as_bytes()).short(12)
                ),
            ),
        }
    }

    pub(super) fn run_path(&self, id: &RunId, extension: &str) -> PathBuf {
        self.root.join("runs").join(format!("{id}.{extension}"))
    }
}
