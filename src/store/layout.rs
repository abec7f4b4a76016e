//! The cache's folder: finding it, marking it as ours, and committing files into it.

use super::{IoContext, Store, StoreError};
use std::path::{Path, PathBuf};
use std::sync::PoisonError;
use std::{fs, io, mem};
use tempfile::NamedTempFile;

pub(super) const FORMAT: u32 = 1;
const MARKER: &str = "itemflow-cache.toml";
const FOLDERS: [&str; 6] = ["objects", "records", "runs", "models", "damaged", "tmp"];

/// The nearest `cache/` of ours at or above `folder`, or else a new one in it.
pub fn find_cache(folder: &Path) -> PathBuf {
    let mut caches = folder.ancestors().map(|ancestor| ancestor.join("cache"));
    caches
        .find(|cache| cache.join(MARKER).is_file())
        .unwrap_or_else(|| folder.join("cache"))
}

/// A file to be renamed into place. Unlike the library's default, others may read it if the umask lets them.
pub fn temporary_file(folder: &Path) -> Result<NamedTempFile, StoreError> {
    let create = |path: &Path| fs::File::options().write(true).create_new(true).open(path);
    tempfile::Builder::new()
        .make_in(folder, create)
        .doing("write in", folder)
}

#[derive(serde::Deserialize)]
struct Marker {
    format: u32,
}

impl Store {
    /// Opens a cache without writing anything. One that does not exist is empty.
    pub fn open(root: &Path) -> Result<Self, StoreError> {
        let marker = root.join(MARKER);
        // Looked at first: another run writes the marker before it makes any of these.
        let occupied = FOLDERS.iter().any(|folder| root.join(folder).exists());
        match fs::read_to_string(&marker) {
            Ok(text) => match toml::from_str(&text) {
                Ok(Marker { format: FORMAT }) => {}
                Ok(Marker { format }) => {
                    return Err(StoreError::Format {
                        path: root.to_owned(),
                        found: format,
                    });
                }
                Err(_) => return Err(StoreError::Marker(marker)),
            },
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                return Err(error).doing("read", &marker);
            }
            Err(_) if occupied => return Err(StoreError::Foreign(root.to_owned())),
            Err(_) => {}
        }
        Ok(Self {
            root: root.to_owned(),
            unsynced: Vec::new().into(),
            damaged: 0.into(),
        })
    }

    /// Opens a cache to run in, making it if need be.
    pub fn create(root: &Path) -> Result<Self, StoreError> {
        let store = Self::open(root)?;
        let marker = root.join(MARKER);
        if !marker.exists() {
            fs::create_dir_all(root).doing("create", root)?;
            let file = temporary_file(root)?;
            fs::write(&file, format!("format = {FORMAT}\n")).doing("write", &marker)?;
            file.as_file().sync_all().doing("write", &marker)?;
            file.persist(&marker)
                .map_err(|error| error.error)
                .doing("write", &marker)?;
        }
        for folder in FOLDERS.map(|folder| root.join(folder)) {
            fs::create_dir_all(&folder).doing("create", &folder)?;
        }
        Ok(store)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The lock that ties a hub model's name to its files, as [`Store::set_model_lock`] stored it.
    pub fn model_lock(&self, name: &str) -> Option<Vec<u8>> {
        fs::read(self.model_lock_path(name)).ok()
    }

    pub fn set_model_lock(&self, name: &str, lock: &[u8]) -> Result<(), StoreError> {
        let (file, path) = (self.temporary()?, self.model_lock_path(name));
        fs::write(&file, lock).doing("write", &path)?;
        self.commit(file, &path, Existing::Replace).map(drop)
    }

    fn model_lock_path(&self, name: &str) -> PathBuf {
        self.root
            .join("models")
            .join(format!("{}.json", super::path_safe(name)))
    }

    /// `folder/ab/abcdef…`, so that no folder grows too large.
    pub(super) fn fanned_out(&self, folder: &str, name: &str) -> PathBuf {
        self.root
            .join(folder)
            .join(name.get(..2).unwrap_or_default())
            .join(name)
    }

    pub(super) fn temporary(&self) -> Result<NamedTempFile, StoreError> {
        temporary_file(&self.root.join("tmp"))
    }

    /// Renames a finished file into place, and says whether it got there.
    pub(super) fn commit(
        &self,
        file: NamedTempFile,
        path: &Path,
        existing: Existing,
    ) -> Result<bool, StoreError> {
        if let Some(folder) = path.parent().filter(|folder| !folder.is_dir()) {
            fs::create_dir_all(folder).doing("create", folder)?;
        }
        let renamed = match existing {
            Existing::Keep => file.persist_noclobber(path),
            Existing::Replace => file.persist(path),
        };
        match renamed {
            Err(failure) if failure.error.kind() == io::ErrorKind::AlreadyExists => {
                return Ok(false);
            }
            renamed => renamed
                .map_err(|failure| failure.error)
                .doing("write", path)?,
        };
        self.unsynced
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(path.to_owned());
        Ok(true)
    }

    /// Makes what has been committed survive a power cut. Until then an entry that was cut short
    /// fails its hash, and counts as absent.
    pub fn sync(&self) -> Result<(), StoreError> {
        let files = mem::take(&mut *self.unsynced.lock().unwrap_or_else(PoisonError::into_inner));
        if files.is_empty() {
            return Ok(());
        }
        #[cfg(target_os = "linux")]
        let synced = fs::File::open(&self.root).and_then(|root| Ok(rustix::fs::syncfs(root)?));
        #[cfg(not(target_os = "linux"))]
        let synced = files
            .iter()
            .try_for_each(|file| fs::File::options().write(true).open(file)?.sync_all());
        synced.doing("sync", &self.root)
    }
}

/// What a commit does about a file that is already there.
pub(super) enum Existing {
    Keep,
    Replace,
}
