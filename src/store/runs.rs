//! The log of each run: a file of JSON lines, written as the run goes so that a kill loses nothing.

use super::{Digest, IoContext, Labels, RecordId, Store, StoreError};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

/// The start in milliseconds since 1970, and a random part. Ids sort by time.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RunId(pub(super) String);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunEntry {
    Start {
        itemflow: String,
        pipelines: Vec<String>,
    },
    /// A task got its result from this record, whether it ran or was cached.
    Task {
        /// The pipeline that defines the stage, with its overrides.
        pipeline: String,
        stage: String,
        labels: Labels,
        record: RecordId,
        recipe: Digest,
    },
    /// A log without this line is of a run that was interrupted, or is still going.
    End { failed: usize },
}

pub struct RunLog {
    id: RunId,
    path: PathBuf,
    file: File,
}

impl RunLog {
    pub fn id(&self) -> &RunId {
        &self.id
    }

    pub fn append(&self, entry: &RunEntry) -> Result<(), StoreError> {
        let mut line = serde_json::to_vec(entry)?;
        line.push(b'\n');
        (&self.file).write_all(&line).doing("write", &self.path)
    }
}

impl Store {
    pub fn start_run(&self, pipelines: Vec<String>) -> Result<RunLog, StoreError> {
        let now = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default();
        let random = Digest::of(format!("{now:?} {}", std::process::id()).as_bytes()).to_string();
        let id = RunId(format!("{:013}-{}", now.as_millis(), &random[..8]));
        let path = self.run_path(&id);
        let log = RunLog {
            file: File::create_new(&path).doing("write", &path)?,
            id,
            path,
        };
        log.append(&RunEntry::Start {
            itemflow: crate::VERSION.into(),
            pipelines,
        })?;
        Ok(log)
    }

    /// Every run, oldest first, with the size of its log.
    pub(super) fn runs(&self) -> Vec<(RunId, u64)> {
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
                Some((RunId(id), file.metadata().ok()?.len()))
            })
            .collect();
        runs.sort();
        runs
    }

    /// A run's entries, less any line that a kill cut short.
    pub(super) fn run_entries(&self, id: &RunId) -> Vec<RunEntry> {
        let bytes = fs::read(self.run_path(id)).unwrap_or_default();
        bytes
            .split(|&byte| byte == b'\n')
            .filter_map(|line| serde_json::from_slice(line).ok())
            .collect()
    }

    fn run_path(&self, id: &RunId) -> PathBuf {
        self.root.join("runs").join(format!("{}.jsonl", id.0))
    }
}
