//! Objects: files named by the hash of their content, and checked whenever they are read.

use super::layout::Existing;
use super::{Digest, Hashing, IoContext, Store, StoreError};
use serde::{Deserialize, Serialize};
use std::fs;
use std::io::{BufRead, BufWriter, Write};
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use tempfile::NamedTempFile;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Object {
    pub blake3: Digest,
    pub size: u64,
}

impl Store {
    pub fn put(&self, bytes: &[u8]) -> Result<Object, StoreError> {
        let object = Object {
            blake3: Digest::of(bytes),
            size: bytes.len() as u64,
        };
        if !self.has(object) {
            self.add_object(object, bytes)?;
        }
        Ok(object)
    }

    /// Stores whatever `write` writes, unless it fails.
    pub fn put_stream<E: From<StoreError>>(
        &self,
        write: impl FnOnce(&mut dyn Write) -> Result<(), E>,
    ) -> Result<Object, E> {
        let mut draft = Draft {
            store: self,
            start: Vec::new(),
            file: None,
            fault: None,
        };
        let mut writer = BufWriter::with_capacity(1 << 16, Hashing::new(&mut draft));
        let written = write(&mut writer);
        let flushed = writer.flush();
        let object = Object {
            blake3: writer.get_ref().digest(),
            size: writer.get_ref().size(),
        };
        drop(writer);
        // A full disk is the better explanation of a failed `write`, which may blame what it was reading.
        draft
            .fault
            .map_or_else(|| flushed.doing("write in", &self.root), Err)?;
        written?;
        match draft.file {
            _ if self.has(object) => {}
            Some(file) => self.commit_object(file, object)?,
            None => self.add_object(object, &draft.start)?,
        }
        Ok(object)
    }

    fn add_object(&self, object: Object, bytes: &[u8]) -> Result<(), StoreError> {
        let (file, path) = (self.temporary()?, self.object_path(object.blake3));
        file.as_file().write_all(bytes).doing("write", &path)?;
        self.commit_object(file, object)
    }

    fn commit_object(&self, file: NamedTempFile, object: Object) -> Result<(), StoreError> {
        match self.commit(file, &self.object_path(object.blake3), Existing::Replace) {
            // Another task has just stored the same, and Windows does not replace a file that is open.
            Err(_) if self.has(object) => Ok(()),
            committed => committed.map(drop),
        }
    }

    /// Most commands' logs are empty, and the empty object needs no file.
    pub fn has(&self, object: Object) -> bool {
        object.size == 0 || self.size_of(object.blake3) == Some(object.size)
    }

    pub fn size_of(&self, digest: Digest) -> Option<u64> {
        fs::metadata(self.object_path(digest))
            .ok()
            .map(|file| file.len())
    }

    pub fn get(&self, digest: Digest) -> Result<Vec<u8>, StoreError> {
        let mut bytes = Vec::new();
        self.get_stream(digest, |object| object.read_to_end(&mut bytes))?
            .doing("read", &self.object_path(digest))?;
        Ok(bytes)
    }

    /// Streams an object to `read`, and withholds the result if the object proves damaged.
    pub fn get_stream<T>(
        &self,
        digest: Digest,
        read: impl FnOnce(&mut dyn BufRead) -> T,
    ) -> Result<T, StoreError> {
        if digest == Digest::of(&[]) {
            return Ok(read(&mut std::io::empty()));
        }
        let path = self.object_path(digest);
        let file = fs::File::open(&path);
        if file
            .as_ref()
            .is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound)
        {
            self.damaged.fetch_add(1, Ordering::Relaxed);
            return Err(StoreError::Missing(digest));
        }
        let (value, found) = file
            .and_then(|file| Hashing::read_all(file, read))
            .doing("read", &path)?;
        self.check(digest, found)?;
        Ok(value)
    }

    /// How often an object has proved damaged or missing since the cache was opened.
    pub fn damage_found(&self) -> usize {
        self.damaged.load(Ordering::Relaxed)
    }

    /// Counts damage that a worker in another process has found.
    pub fn note_damage(&self) {
        self.damaged.fetch_add(1, Ordering::Relaxed);
    }

    fn check(&self, digest: Digest, found: Digest) -> Result<(), StoreError> {
        if found == digest {
            return Ok(());
        }
        let path = self.object_path(digest);
        let moved = fs::rename(&path, self.root.join("damaged").join(digest.to_string()));
        // Another reader may have moved it first.
        if path.exists() {
            moved.doing("set aside the damaged object", &path)?;
        }
        self.damaged.fetch_add(1, Ordering::Relaxed);
        Err(StoreError::Damaged(digest))
    }

    fn object_path(&self, digest: Digest) -> PathBuf {
        self.fanned_out("objects", &digest.to_string())
    }
}

/// An object being written. It gets a file only once it is large, since a small one is often stored already.
struct Draft<'a> {
    store: &'a Store,
    start: Vec<u8>,
    file: Option<NamedTempFile>,
    fault: Option<StoreError>,
}

impl Draft<'_> {
    const MOST_HELD: usize = 1 << 16;

    fn add(&mut self, bytes: &[u8]) -> Result<(), StoreError> {
        let file = match &self.file {
            Some(file) => file,
            None if self.start.len() + bytes.len() <= Self::MOST_HELD => {
                self.start.extend(bytes);
                return Ok(());
            }
            None => self.file.insert(self.store.temporary()?),
        };
        let parts = [&std::mem::take(&mut self.start), bytes];
        parts
            .iter()
            .try_for_each(|part| file.as_file().write_all(part))
            .doing("write in", &self.store.root)
    }
}

impl Write for Draft<'_> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let added = self.add(bytes).map(|()| bytes.len());
        added.map_err(|fault| std::io::Error::other(self.fault.get_or_insert(fault).to_string()))
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
