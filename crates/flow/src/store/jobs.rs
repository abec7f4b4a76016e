//! What the cache knows of jobs that runs have sent to other machines, so that `gc` spares their work.

use super::{Digest, IoContext, Key, RunId, Store, StoreError};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

/// How long after a run's last sign of life its jobs may still be waiting or running.
const LONGEST_ABSENCE: Duration = Duration::from_secs(14 * 24 * 3600);

/// The results that some jobs are to write, and the objects that they read.
#[derive(Serialize, Deserialize)]
pub struct Sent {
    pub keys: Vec<Key>,
    pub objects: BTreeSet<Digest>,
}

impl Store {
    /// For a run's jobs' own files and logs.
    pub fn jobs_folder(&self, run: &RunId) -> PathBuf {
        self.root.join("jobs").join(run.as_str())
    }

    /// The file that is there while a run may have jobs out. Unlike a lock it outlives the run, and shows on every node.
    pub fn jobs_mark(&self, run: &RunId) -> PathBuf {
        self.run_path(run, "jobs")
    }

    /// Sets or renews the mark. `owner` says who can ask after the jobs.
    pub fn mark_jobs(&self, run: &RunId, owner: &str) -> Result<(), StoreError> {
        let path = self.jobs_mark(run);
        fs::write(&path, owner).doing("write", &path)
    }

    /// Each with its mark's owner.
    pub fn runs_marked_with_jobs(&self) -> Vec<(RunId, String)> {
        let owner = |run: &RunId| fs::read_to_string(self.jobs_mark(run)).ok();
        let runs = self.runs().into_iter();
        runs.filter_map(|(run, _)| owner(&run).map(|owner| (run, owner)))
            .collect()
    }

    pub fn may_have_jobs(&self, run: &RunId) -> bool {
        let renewed = fs::metadata(self.jobs_mark(run)).and_then(|mark| mark.modified());
        renewed.is_ok_and(|at| at + LONGEST_ABSENCE > SystemTime::now())
    }

    /// Counts these among what the run needs, though it may not live to log them.
    pub fn note_sent(&self, run: &RunId, sent: &Sent) -> Result<(), StoreError> {
        let (path, json) = (self.run_path(run, "sent"), serde_json::to_string(sent)?);
        let file = File::options().append(true).create(true).open(&path);
        file.and_then(|mut file| file.write_all(format!("{json}\n").as_bytes()))
            .doing("write", &path)
    }

    /// For a run whose log names all that it sent.
    pub fn forget_sent(&self, run: &RunId) {
        fs::remove_file(self.run_path(run, "sent")).ok();
    }

    pub(super) fn sent(&self, run: &RunId) -> Vec<Sent> {
        let text = fs::read_to_string(self.run_path(run, "sent")).unwrap_or_default();
        let lines = text.lines();
        lines.flat_map(serde_json::from_str).collect()
    }

    /// NFS remembers for up to a minute that a file was absent, unless the folder is opened again.
    pub fn look_afresh(&self) {
        for folder in ["records", "objects"] {
            let fans = fs::read_dir(self.root.join(folder)).into_iter().flatten();
            fans.flatten().for_each(|fan| drop(File::open(fan.path())));
        }
    }
}
