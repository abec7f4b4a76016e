//! What a pipeline's last run read from small files, so that the next one need only see that they are unchanged.
//!
//! A run with nothing to do has three such files for each task, and a seek for each if they have left the system's
//! cache. Here they are one block of bytes, kept in the index.

use super::{Digest, stamp::FileState};
use std::collections::HashMap;
use std::fs::Metadata;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

/// Less that is new is read again sooner than the block is written: in bytes, and as a share of the block.
const LEAST_NEW_BYTES: usize = 8 << 10;
const LEAST_NEW_SHARE: usize = 32;

/// Stands for a file in one state, and for what was read from it.
type Name = [u8; 16];
/// An entry is its name, the length of its value in four bytes, and the value.
const HEAD: usize = size_of::<Name>() + 4;

#[derive(Default)]
pub struct Recall {
    block: Vec<u8>,
    /// Where each entry is in the block, and whether this run has used it.
    entries: HashMap<Name, (Range<usize>, AtomicBool)>,
    /// `None` if nothing is to be kept.
    new: Option<Mutex<Vec<u8>>>,
}

fn name(topic: &[u8], state: &FileState) -> Name {
    let mut name = Name::default();
    let mut hasher = blake3::Hasher::new();
    hasher.update(&state.to_bytes()).update(topic);
    name.copy_from_slice(&hasher.finalize().as_bytes()[..size_of::<Name>()]);
    name
}

impl Recall {
    /// From what [`Recall::renewed`] gave. If that is damaged, nothing is recalled.
    pub(super) fn of(mut block: Vec<u8>) -> Self {
        let whole = (block.split_last_chunk())
            .filter(|(entries, stated)| Digest::of(entries).as_bytes() == *stated);
        block.truncate(whole.map_or(0, |(entries, _)| entries.len()));
        let (mut entries, mut at) = (HashMap::with_capacity(block.len() / (HEAD + 32)), 0);
        while let Some((name, rest)) = block[at..].split_first_chunk()
            && let Some((length, rest)) = rest.split_first_chunk()
            && let Some(value) = rest.get(..u32::from_le_bytes(*length) as usize)
        {
            let end = at + HEAD + value.len();
            entries.insert(*name, (at..end, AtomicBool::new(false)));
            at = end;
        }
        Self {
            block,
            entries,
            new: Some(Mutex::default()),
        }
    }

    /// What was kept under this `topic` for the file, if it cannot have changed since.
    pub fn get(&self, topic: &[u8], path: &Path) -> Option<&[u8]> {
        if self.entries.is_empty() {
            return None;
        }
        let (entry, is_used) = self.entries.get(&name(topic, &FileState::at(path)?))?;
        is_used.store(true, Relaxed);
        Some(&self.block[entry.start + HEAD..entry.end])
    }

    /// `file` is as it was before `value` was read from it.
    pub fn keep(&self, topic: &[u8], file: &Metadata, value: &[u8]) {
        if let Some(new) = &self.new
            && let Some(state) = FileState::settled(file)
            && let Ok(length) = u32::try_from(value.len())
        {
            let entry = [&name(topic, &state)[..], &length.to_le_bytes(), value].concat();
            new.lock()
                .unwrap_or_else(PoisonError::into_inner)
                .extend(entry);
        }
    }

    /// What this run has kept or used, with a checksum, if enough of it is new.
    pub(super) fn renewed(&self) -> Option<Vec<u8>> {
        let mut block = std::mem::take(&mut *self.new.as_ref()?.lock().ok()?);
        if block.len() < LEAST_NEW_BYTES.max(self.block.len() / LEAST_NEW_SHARE) {
            return None;
        }
        for (entry, _) in self.entries.values().filter(|it| it.1.load(Relaxed)) {
            block.extend(&self.block[entry.clone()]);
        }
        block.extend(*Digest::of(&block).as_bytes());
        Some(block)
    }
}
