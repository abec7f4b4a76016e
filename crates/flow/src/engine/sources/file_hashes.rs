//! Hashes users' files, without reading again those that cannot have changed.

use crate::engine::AnyError;
use crate::store::{Digest, FileStamp, Index, Recall};
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

const HASH_TOPIC: &[u8] = b"blake3";
/// A smaller file is hashed sooner than it is looked up by itself, so it goes in the run's recall.
const LEAST_REMEMBERED: u64 = 32 << 10;

pub struct FileHashes<'a> {
    known: Mutex<Known<'a>>,
    recall: Arc<Recall>,
}

struct Known<'a> {
    index: &'a mut Index,
    new: Vec<(FileStamp, &'static str, String)>,
}

impl<'a> FileHashes<'a> {
    pub fn new(index: &'a mut Index) -> Self {
        Self {
            recall: Arc::clone(&index.recall),
            known: Mutex::new(Known {
                index,
                new: Vec::new(),
            }),
        }
    }

    pub fn blake3(&self, path: &Path) -> Result<Digest, AnyError> {
        if let Some(bytes) = self.recall.get(HASH_TOPIC, path) {
            return Ok(Digest::from_bytes(bytes.try_into()?));
        }
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        if metadata.len() < LEAST_REMEMBERED {
            let mut bytes = vec![0; metadata.len() as usize + 1];
            let read = (&file).read(&mut bytes)?;
            bytes.truncate(read);
            if read as u64 != metadata.len() {
                (&file).read_to_end(&mut bytes)?;
            }
            let digest = Digest::of(&bytes);
            self.recall.keep(HASH_TOPIC, &metadata, digest.as_bytes());
            return Ok(digest);
        }
        let hex = self.remembered(path, FileStamp::of(&metadata), "blake3", || {
            Ok(Digest::of_reader(&file)?.to_string())
        })?;
        Ok(hex.try_into()?)
    }

    /// With the stamp of the file that has it.
    pub fn sha256(&self, path: &Path) -> io::Result<(String, Option<FileStamp>)> {
        let file = File::open(path)?;
        let stamp = FileStamp::of(&file.metadata()?);
        let hash = self.remembered(path, stamp.clone(), "sha256", || hub::sha256(&file))?;
        Ok((hash, stamp))
    }

    /// The digest of the files that have this stamp together.
    pub fn of_many(&self, stamp: Option<FileStamp>, compute: impl FnOnce() -> Digest) -> Digest {
        let known = stamp
            .as_ref()
            .and_then(|it| self.known().index.file_hash(it, "tree"));
        known
            .and_then(|hex| hex.try_into().ok())
            .unwrap_or_else(|| {
                let digest = compute();
                self.known()
                    .new
                    .extend(stamp.map(|it| (it, "tree", digest.to_string())));
                digest
            })
    }

    /// Keeps the new hashes for later runs, which only take longer if that fails.
    pub fn save(self) {
        let known = self
            .known
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        if !known.new.is_empty()
            && let Err(error) = known.index.add_file_hashes(&known.new)
        {
            tracing::warn!("{error}");
        }
    }

    fn remembered(
        &self,
        path: &Path,
        stamp: Option<FileStamp>,
        algorithm: &'static str,
        compute: impl FnOnce() -> io::Result<String>,
    ) -> io::Result<String> {
        if let Some(hash) = stamp
            .as_ref()
            .and_then(|it| self.known().index.file_hash(it, algorithm))
        {
            return Ok(hash);
        }
        tracing::debug!("hashing {}", path.display());
        let hash = compute()?;
        // An edit during the hashing changes the ctime, so the old stamp never matches again.
        self.known()
            .new
            .extend(stamp.map(|stamp| (stamp, algorithm, hash.clone())));
        Ok(hash)
    }

    fn known(&self) -> MutexGuard<'_, Known<'a>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
