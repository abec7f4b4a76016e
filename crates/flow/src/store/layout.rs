//! The cache's folder: finding it, marking it as ours, and committing files into it.

use super::{IoContext, LoggedPath, Store, StoreError};
use std::path::{Component, Path, PathBuf, Prefix};
use std::sync::PoisonError;
use std::{fs, io, mem};
use tempfile::NamedTempFile;

pub(super) const FORMAT: u32 = 1;
pub const MARKER: &str = "itemflow-cache.toml";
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
    #[serde(default)]
    lineage_only: bool,
}

impl Store {
    /// Opens a cache without writing anything. One that does not exist is empty.
    pub fn open(root: &Path) -> Result<Self, StoreError> {
        let marker = root.join(MARKER);
        // Looked at first: another run writes the marker before it makes any of these.
        let occupied = FOLDERS.iter().any(|folder| root.join(folder).exists());
        let lineage_only = match fs::read_to_string(&marker).map(|text| toml::from_str(&text)) {
            Ok(Ok(Marker {
                format: FORMAT,
                lineage_only,
            })) => lineage_only,
            Ok(Ok(Marker { format, .. })) => {
                return Err(StoreError::Format {
                    path: root.to_owned(),
                    found: format,
                });
            }
            Ok(Err(_)) => return Err(StoreError::Marker(marker)),
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                return Err(error).doing("read", &marker);
            }
            Err(_) if occupied => return Err(StoreError::Foreign(root.to_owned())),
            Err(_) => false,
        };
        let (index_folder, unsynced, damaged) = Default::default();
        Ok(Self {
            root: root.to_owned(),
            lineage_only,
            index_folder,
            unsynced,
            damaged,
        })
    }

    /// Keeps the index in this folder instead of the cache's own.
    pub fn with_index_in(self, index_folder: Option<PathBuf>) -> Self {
        Self {
            index_folder,
            ..self
        }
    }

    /// Opens a cache to run in, making it if need be.
    pub fn create(root: &Path) -> Result<Self, StoreError> {
        Self::create_with(root, false)
    }

    /// Makes a cache that is to hold only records and logs.
    pub fn create_for_lineage(root: &Path) -> Result<Self, StoreError> {
        Self::create_with(root, true)
    }

    fn create_with(root: &Path, lineage_only: bool) -> Result<Self, StoreError> {
        let store = Self::open(root)?;
        if store.lineage_only {
            return Err(StoreError::LineageOnly(root.to_owned()));
        }
        if !store.exists() {
            fs::create_dir_all(root).doing("create", root)?;
            let (file, marker) = (temporary_file(root)?, root.join(MARKER));
            let kind = if lineage_only {
                "lineage_only = true\n"
            } else {
                ""
            };
            fs::write(&file, format!("format = {FORMAT}\n{kind}")).doing("write", &marker)?;
            file.as_file().sync_all().doing("write", &marker)?;
            // Another run may have made it meanwhile.
            if let Err(failure) = file.persist(&marker)
                && !store.exists()
            {
                return Err(failure.error).doing("write", &marker);
            }
        }
        for folder in FOLDERS.map(|folder| root.join(folder)) {
            fs::create_dir_all(&folder).doing("create", &folder)?;
        }
        Ok(store)
    }

    pub fn exists(&self) -> bool {
        self.root.join(MARKER).exists()
    }

    pub fn is_lineage_only(&self) -> bool {
        self.lineage_only
    }

    /// A new folder that is removed when it is dropped, or by `gc` after a kill.
    pub fn scratch_folder(&self) -> Result<tempfile::TempDir, StoreError> {
        let folder = real_path(&self.root.join("tmp"));
        tempfile::Builder::new()
            .prefix("task-")
            .tempdir_in(&folder)
            .doing("write in", &folder)
    }

    pub fn logged_path(&self, path: &Path) -> LoggedPath {
        let path = real_path(path);
        LoggedPath(
            path.strip_prefix(self.holder())
                .unwrap_or(&path)
                .to_string_lossy()
                .into_owned(),
        )
    }

    pub fn locate(&self, path: &LoggedPath) -> PathBuf {
        self.holder().join(&path.0)
    }

    fn holder(&self) -> PathBuf {
        let mut folder = real_path(&self.root);
        folder.pop();
        folder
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
        let mut path =
            PathBuf::with_capacity(self.root.as_os_str().len() + folder.len() + name.len() + 5);
        path.push(&self.root);
        path.extend([folder, name.get(..2).unwrap_or_default(), name]);
        path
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
        let synced = sync_each(&files);
        synced.doing("sync", &self.root)
    }
}

#[cfg(not(target_os = "linux"))]
fn sync_each(files: &[PathBuf]) -> io::Result<()> {
    let open = |path| match fs::File::options().write(true).open(path) {
        // A `gc` has removed it since.
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        file => file.map(Some),
    };
    let mut last = None;
    for path in files {
        let Some(file) = open(path)? else { continue };
        // On macOS `sync_all` empties the whole drive's buffer, which is slow, and needed only once.
        #[cfg(unix)]
        rustix::fs::fsync(&file)?;
        #[cfg(not(unix))]
        file.sync_all()?;
        last = Some(file);
    }
    last.map_or(Ok(()), |file| file.sync_all())
}

/// The absolute path without links, as far as it exists.
pub fn real_path(path: &Path) -> PathBuf {
    let path = std::path::absolute(Path::new(".").join(path)).unwrap_or_else(|_| path.to_owned());
    let real = |known: &Path| {
        Some(
            without_verbatim_prefix(known.canonicalize().ok()?)
                .iter()
                .chain(path.strip_prefix(known).ok()?)
                .collect(),
        )
    };
    path.ancestors().find_map(real).unwrap_or(path)
}

/// On Windows `canonicalize` gives `\\?\C:\…`, which people do not know and R cannot open.
fn without_verbatim_prefix(path: PathBuf) -> PathBuf {
    let mut parts = path.components();
    let Some(Component::Prefix(prefix)) = parts.next() else {
        return path;
    };
    let start = match prefix.kind() {
        Prefix::VerbatimDisk(letter) => PathBuf::from(format!("{}:", char::from(letter))),
        Prefix::VerbatimUNC(server, share) => {
            format!(r"\\{}\{}", server.display(), share.display()).into()
        }
        _ => return path,
    };
    start.components().chain(parts).collect()
}

/// What a commit does about a file that is already there.
pub(super) enum Existing {
    Keep,
    Replace,
}
