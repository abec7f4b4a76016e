//! A run's log as bytes: JSON lines in blocks, each closed by a line with its checksum.
//!
//! The first line closes an empty block, so a log is never empty. Logs of 0.2.0 and before have no checksums.

use super::layout::Existing;
use super::{History, IoContext, Mark, RunEntry, RunId, Store, StoreError};
use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

const MOST_PENDING: usize = 1 << 16;
const CHECKSUM_START: &str = "{\"checksum\":";

/// A checksum covers the line of the one before it too, so that a lost block shows.
fn checksum_line(previous: &[u8], block: &[u8]) -> Vec<u8> {
    let mut hasher = blake3::Hasher::new();
    let hash = hasher.update(previous).update(block).finalize();
    format!("{CHECKSUM_START}\"{hash}\"}}\n").into_bytes()
}

/// An open log. It stays open, and but for Windows locked, while its process lives, which tells a running run from a killed one.
pub struct RunLog {
    id: RunId,
    path: PathBuf,
    ended_mark: PathBuf,
    file: File,
    pending: Mutex<Pending>,
}

struct Pending {
    last_checksum: Vec<u8>,
    /// Whole lines that have not been written yet.
    lines: Vec<u8>,
}

impl RunLog {
    pub fn id(&self) -> &RunId {
        &self.id
    }

    /// Writes an entry, after any that were deferred.
    pub fn append(&self, entry: &RunEntry) -> Result<(), StoreError> {
        self.defer(entry)?;
        self.flush()?;
        match entry {
            RunEntry::End(_) => fs::write(&self.ended_mark, "").doing("write", &self.ended_mark),
            _ => Ok(()),
        }
    }

    /// For an entry that a kill may lose, because the next run will find the same again.
    pub fn defer(&self, entry: &RunEntry) -> Result<(), StoreError> {
        let mut pending = self.pending();
        serde_json::to_writer(&mut pending.lines, entry)?;
        pending.lines.push(b'\n');
        let is_full = pending.lines.len() > MOST_PENDING;
        drop(pending);
        if is_full { self.flush() } else { Ok(()) }
    }

    pub fn flush(&self) -> Result<(), StoreError> {
        let Pending {
            last_checksum,
            lines,
        } = &mut *self.pending();
        if lines.is_empty() {
            return Ok(());
        }
        let checksum = checksum_line(last_checksum, lines);
        lines.extend(&checksum);
        let (mut file, length) = (&self.file, (&self.file).stream_position());
        let written = file.write_all(lines);
        lines.clear();
        match (&written, length) {
            (Ok(()), _) => *last_checksum = checksum,
            // A full disk may take part of a block, which later ones would turn into damage.
            (Err(_), Ok(length)) => {
                drop(file.set_len(length).and(file.seek(SeekFrom::Start(length))))
            }
            _ => {}
        }
        written.doing("write", &self.path)
    }

    fn pending(&self) -> MutexGuard<'_, Pending> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What can be trusted of a log.
#[derive(Default)]
pub(super) struct ReadLog {
    pub entries: Vec<RunEntry>,
    pub has_checksums: bool,
    pub is_damaged: bool,
}

impl ReadLog {
    fn of(bytes: &[u8]) -> Self {
        let mut log = Self::default();
        let (mut previous, mut block_start, mut at) = (&bytes[..0], 0, 0);
        for line in whole_lines(bytes) {
            if line.starts_with(CHECKSUM_START.as_bytes()) {
                let block = &bytes[block_start..at];
                if line == checksum_line(previous, block) {
                    log.take_in(block);
                } else {
                    log.is_damaged = true;
                }
                (previous, block_start, log.has_checksums) = (line, at + line.len(), true);
            }
            at += line.len();
        }
        let checked = log.entries.len();
        log.take_in(&bytes[block_start..]);
        // A kill may leave lines without their checksum, but no run has ended until that is written.
        if log.has_checksums && log.entries.len() > checked {
            log.entries.pop_if(|it| matches!(it, RunEntry::End(_)));
        }
        log
    }

    fn take_in(&mut self, block: &[u8]) {
        for line in whole_lines(block) {
            match serde_json::from_slice(line) {
                Ok(entry) => self.entries.push(entry),
                Err(_) => self.is_damaged = true,
            }
        }
    }

    /// Whether a log without checksums lacks what every run wrote.
    fn lacks_lines(&self) -> bool {
        let Some(history) = History::of(RunId(String::new()), self.entries.clone()) else {
            return true;
        };
        let mut tasks = history.start.pipelines.iter().flat_map(|it| &it.tasks);
        history.end.is_some() && tasks.any(|id| !history.tasks.contains_key(id))
    }
}

/// Less a last one that a kill cut short.
pub(super) fn whole_lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = bytes.split_inclusive(|&byte| byte == b'\n');
    lines.filter(|line| line.ends_with(b"\n"))
}

impl Store {
    pub fn create_log(&self, id: RunId) -> Result<RunLog, StoreError> {
        let (path, mut file) = (self.run_path(&id, "jsonl"), self.temporary()?);
        let last_checksum = checksum_line(&[], &[]);
        file.write_all(&last_checksum).doing("write", &path)?;
        // Windows lets nobody write to a locked file, not even the lock's holder.
        #[cfg(not(windows))]
        file.as_file().try_lock_shared().ok();
        let file = file.persist_noclobber(&path).map_err(|it| it.error);
        Ok(RunLog {
            file: file.doing("write", &path)?,
            ended_mark: self.mark_path(&id, Mark::Ended),
            id,
            path,
            pending: Mutex::new(Pending {
                last_checksum,
                lines: Vec::new(),
            }),
        })
    }

    /// Writes a whole log at once, in place of any that the run has here.
    pub fn put_log(&self, history: &History) -> Result<(), StoreError> {
        let (file, path) = (self.temporary()?, self.run_path(&history.id, "jsonl"));
        let lines = history
            .entries()
            .map(|entry| Ok(serde_json::to_string(&entry)? + "\n"));
        let block: String = lines.collect::<Result<_, StoreError>>()?;
        let first = checksum_line(&[], &[]);
        let last = checksum_line(&first, block.as_bytes());
        fs::write(&file, [first, block.into_bytes(), last].concat()).doing("write", &path)?;
        self.commit(file, &path, Existing::Replace)?;
        self.set_mark(&history.id, Mark::Ended, history.end.is_some())
    }

    /// A damaged log has no end, so that its run never passes for a complete one.
    pub(super) fn read_log(&self, id: &RunId) -> ReadLog {
        // Looked at first, since a run may end meanwhile.
        let has_ended = self.is_marked(id, Mark::Ended);
        let mut log = ReadLog::of(&fs::read(self.run_path(id, "jsonl")).unwrap_or_default());
        let is_end = |entry: &RunEntry| matches!(entry, RunEntry::End(_));
        log.is_damaged |=
            has_ended && !log.entries.iter().any(is_end) || !log.has_checksums && log.lacks_lines();
        if log.is_damaged {
            log.entries.retain(|entry| !is_end(entry));
        }
        log
    }
}
