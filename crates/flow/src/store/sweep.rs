//! Goes over everything in the cache, for checking it and for reclaiming space.

use super::{Digest, IoContext, RecordId, RunId, Store, StoreError};
use std::fs::{self, DirEntry, File};
use std::path::PathBuf;
use std::time::SystemTime;

/// Locked while `gc` works. It holds the time of the last one.
const COLLECTION_FILE: &str = "gc";

/// Something in the cache that takes up space.
pub struct Stored {
    pub path: PathBuf,
    pub size: u64,
    pub written: SystemTime,
}

impl Stored {
    fn of(entry: &DirEntry) -> Option<Self> {
        let (path, metadata) = (entry.path(), entry.metadata().ok()?);
        let size = if metadata.is_dir() {
            entries(path.clone())
                .filter_map(|it| Self::of(&it))
                .map(|it| it.size)
                .sum()
        } else {
            metadata.len()
        };
        Some(Self {
            path,
            size,
            written: metadata.modified().ok()?,
        })
    }

    pub fn remove(&self) -> Result<(), StoreError> {
        let removed = if self.path.is_dir() {
            fs::remove_dir_all(&self.path)
        } else {
            fs::remove_file(&self.path)
        };
        if self.path.exists() {
            removed.doing("remove", &self.path)
        } else {
            Ok(())
        }
    }
}

pub(super) fn entries(folder: PathBuf) -> impl Iterator<Item = DirEntry> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

impl Store {
    fn fanned_entries(&self, folder: &str) -> impl Iterator<Item = DirEntry> {
        entries(self.root.join(folder)).flat_map(|fan| entries(fan.path()))
    }

    pub fn all_objects(&self) -> Vec<(Digest, Stored)> {
        let object = |entry: DirEntry| {
            Some((
                entry.file_name().into_string().ok()?.try_into().ok()?,
                Stored::of(&entry)?,
            ))
        };
        self.fanned_entries("objects").filter_map(object).collect()
    }

    pub(super) fn all_records(&self) -> impl Iterator<Item = RecordId> {
        (self.fanned_entries("records")).filter_map(|it| it.file_name().to_str()?.parse().ok())
    }

    pub fn all_model_locks(&self) -> impl Iterator<Item = PathBuf> {
        let paths = entries(self.root.join("models")).map(|it| it.path());
        paths.filter(|path| path.extension().is_some_and(|it| it == "json"))
    }

    /// What kills, failures, damage and clusters' jobs have left behind. Anything of another name is a user's.
    pub fn leftovers(&self) -> Vec<Stored> {
        let named = |folder: &str, is_ours: fn(String) -> bool| {
            let all = entries(self.root.join(folder));
            all.filter(move |it| it.file_name().into_string().is_ok_and(is_ours))
        };
        named("tmp", |it| {
            it.starts_with(".tmp") || it.starts_with("task-")
        })
        .chain(named("damaged", |it| Digest::try_from(it).is_ok()))
        .chain(named("jobs", |it| {
            RunId(it).started() > SystemTime::UNIX_EPOCH
        }))
        .filter_map(|it| Stored::of(&it))
        .collect()
    }

    /// Tells runs that objects may vanish, until the file that it returns is dropped.
    pub fn begin_collection(&self) -> Result<File, StoreError> {
        let path = self.root.join(COLLECTION_FILE);
        let file = File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .open(&path)
            .doing("write", &path)?;
        if let Err(error) = file.lock() {
            tracing::debug!("cannot lock {}: {error}", path.display());
        }
        file.set_modified(SystemTime::now()).doing("write", &path)?;
        Ok(file)
    }

    /// When the last `gc` began, once it has ended.
    pub fn last_collection(&self) -> Option<SystemTime> {
        let file = File::open(self.root.join(COLLECTION_FILE)).ok()?;
        file.lock_shared().ok();
        file.metadata().ok()?.modified().ok()
    }
}
