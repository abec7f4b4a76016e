//! Finds the logs and records that no longer say what they did.

use super::log_file::whole_lines;
use super::sweep::entries;
use super::{Key, Mark, RecordId, RunId, Sent, Store};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{fmt, fs};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Damage {
    /// A run's log, or its list of what it sent to a cluster.
    Log { run: RunId, path: PathBuf },
    /// A record that this run's log names. If it is missing, the fault may be in the name.
    Record { run: RunId, path: PathBuf },
}

impl Damage {
    pub fn run(&self) -> &RunId {
        let (Self::Log { run, .. } | Self::Record { run, .. }) = self;
        run
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Log { run, path } => write!(
                f,
                "the log {} is damaged, unreadable or missing; restore it, or run its pipelines again and then delete the files {run}.* beside it",
                path.display()
            ),
            Self::Record { run, path } => write!(
                f,
                "the log {run}.jsonl names the record {}, which is damaged or missing; run its pipelines again",
                path.display()
            ),
        }
    }
}

impl Store {
    /// A run of which only a mark is left has lost its log.
    pub fn damaged_logs(&self) -> Vec<Damage> {
        let run_of = |name: String| {
            // An id has one dot of its own.
            let run = RunId(name[..name.match_indices('.').nth(1)?.0].into());
            (run.started() > std::time::UNIX_EPOCH).then_some(run)
        };
        let names = entries(self.root.join("runs")).flat_map(|it| it.file_name().into_string());
        let logged = self.runs().into_iter().map(|(run, _)| run);
        let runs = BTreeSet::from_iter(names.filter_map(run_of).chain(logged));
        let damage = |run: RunId| {
            let sent = fs::read(self.run_path(&run, "sent")).unwrap_or_default();
            let path = if self.read_log(&run).is_damaged {
                self.run_path(&run, "jsonl")
            } else {
                whole_lines(&sent).find(|line| serde_json::from_slice::<Sent>(line).is_err())?;
                self.run_path(&run, "sent")
            };
            Some(Damage::Log { run, path })
        };
        runs.into_iter().filter_map(damage).collect()
    }

    /// For a record that cannot be read. A log from another cache may name some that stayed there.
    pub(super) fn lost_record(&self, run: &RunId, id: RecordId) -> Option<Damage> {
        let (run, path) = (run.clone(), self.record_path(id));
        (path.exists() || !self.is_marked(&run, Mark::Copied))
            .then_some(Damage::Record { run, path })
    }

    /// Those that no later record of their key has replaced.
    pub fn damaged_records(&self) -> Vec<PathBuf> {
        let (whole, damaged): (Vec<_>, Vec<_>) =
            (self.all_records()).partition(|&id| self.record(id).is_some());
        let replaced: BTreeSet<Key> = whole.iter().map(|id| id.key).collect();
        let standing = damaged.into_iter().filter(|id| !replaced.contains(&id.key));
        standing.map(|id| self.record_path(id)).collect()
    }
}
