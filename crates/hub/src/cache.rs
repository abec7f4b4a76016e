//! The Hugging Face cache on disk: `blobs/` by hash, `snapshots/` by commit, `refs/` by branch.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::files::{MODEL_CONFIG, MODULES, TOKENIZER_CONFIG, is_weights, model_files};
use super::name::{is_commit, is_sha256};
use super::{HubError, ModelLock, sha256, variable};

const MODEL_CARD: &str = "README.md";

/// A folder named by an environment variable, where `~` is the home folder.
fn path_variable(name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(variable(name)?);
    match path.strip_prefix("~") {
        Ok(rest) => Some(std::env::home_dir()?.join(rest)),
        Err(_) => Some(path),
    }
}

fn hf_home() -> Option<PathBuf> {
    path_variable("HF_HOME").or_else(|| {
        let caches = path_variable("XDG_CACHE_HOME")
            .or_else(|| Some(std::env::home_dir()?.join(".cache")))?;
        Some(caches.join("huggingface"))
    })
}

pub(super) fn token_path() -> Option<PathBuf> {
    path_variable("HF_TOKEN_PATH").or_else(|| Some(hf_home()?.join("token")))
}

/// One repository's part of the cache.
pub(super) struct Repository {
    name: String,
    folder: PathBuf,
    locks: PathBuf,
}

impl Repository {
    pub fn locate(name: &str) -> Result<Self, HubError> {
        let folder = format!("models--{}", name.replace('/', "--"));
        let shared = path_variable("HF_HUB_CACHE")
            .or_else(|| path_variable("HUGGINGFACE_HUB_CACHE"))
            .or_else(|| Some(hf_home()?.join("hub")));
        let caches = [path_variable("SENTENCE_TRANSFORMERS_HOME"), shared];
        // The first is sentence-transformers' choice, but a model in the second is not downloaded again.
        let mut caches = caches.iter().flatten();
        let holder = caches.clone().find(|cache| cache.join(&folder).is_dir());
        let cache = holder.or(caches.next()).ok_or(HubError::NoHome)?;
        Ok(Self {
            name: name.to_owned(),
            locks: cache.join(".locks").join(&folder),
            folder: cache.join(folder),
        })
    }

    pub fn snapshot(&self, commit: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit)
    }

    fn absence_marker(&self, commit: &str, path: &str) -> PathBuf {
        self.folder.join(".no_exist").join(commit).join(path)
    }

    /// The lock of `revision`, if every file that an encoder reads is on disk.
    pub fn complete_snapshot(&self, revision: &str) -> Result<Option<ModelLock>, HubError> {
        let commit = match fs::read_to_string(self.folder.join("refs").join(revision)) {
            Ok(commit) => commit.trim().to_owned(),
            Err(_) => revision.to_owned(),
        };
        if !is_commit(&commit) {
            return Ok(None);
        }
        let snapshot = self.snapshot(&commit);
        let Ok(paths) = model_files(&snapshot) else {
            return Ok(None);
        };
        // Plain transformers downloads the weights without the pooling and the window.
        if !self.knows(&commit, MODULES) {
            return Ok(None);
        }
        let mut files = BTreeMap::new();
        for path in paths {
            let file = snapshot.join(&path);
            files.insert(path, stored_digest(&file).map_err(HubError::at(&file))?);
        }
        Ok(Some(ModelLock {
            repository: self.name.clone(),
            commit,
            files,
            overrides: None,
        }))
    }

    /// Whether the file is on disk, or the commit is known to lack it.
    fn knows(&self, commit: &str, path: &str) -> bool {
        self.snapshot(commit).join(path).is_file() || self.absence_marker(commit, path).is_file()
    }

    /// Whether the snapshot has all that the model's overrides are read from.
    pub fn has_overrides(&self, lock: &ModelLock) -> bool {
        let has = |path: &str| self.snapshot(&lock.commit).join(path).is_file();
        let knows = |path| self.knows(&lock.commit, path);
        // Loaders fetch the model card after the settings, and a whole copy marks nothing as absent.
        let is_whole = has(MODEL_CARD) && has(TOKENIZER_CONFIG);
        // sentence-transformers asks for its own file only if the model has modules.
        let knows_model = knows(MODEL_CONFIG) || !lock.files.contains_key(MODULES);
        lock.files.keys().all(|path| is_weights(path) || has(path))
            && (is_whole || knows(TOKENIZER_CONFIG) && knows_model)
    }

    /// Records that `revision` names `commit`.
    pub fn point(&self, revision: &str, commit: &str) -> Result<(), HubError> {
        if revision == commit {
            return Ok(());
        }
        replace(&self.folder.join("refs").join(revision), commit.as_bytes())
    }

    /// Records that the commit has no such file.
    pub fn mark_absent(&self, commit: &str, path: &str) -> Result<(), HubError> {
        replace(&self.absence_marker(commit, path), b"")
    }

    /// Puts `content` in the snapshot and returns its SHA-256.
    pub fn add_small_file(
        &self,
        commit: &str,
        path: &str,
        content: &[u8],
    ) -> Result<String, HubError> {
        let file = self.snapshot(commit).join(path);
        if !fs::read(&file).is_ok_and(|stored| stored == content) {
            replace(&file, content)?;
        }
        sha256(content).map_err(HubError::at(&file))
    }

    /// Puts the file with this `digest` in the snapshot. Unless another commit has brought it,
    /// `complete` must write the file from the given byte on.
    pub fn add_file(
        &self,
        commit: &str,
        path: &str,
        digest: &str,
        complete: impl FnOnce(u64, &mut dyn Write) -> Result<(), HubError>,
    ) -> Result<(), HubError> {
        // The system releases this lock when the process ends, however it ends.
        let guard_path = self.locks.join(format!("{digest}.lock"));
        let guard = open(&guard_path)?;
        // Lustre and NFS may have no locks. Two downloads then write the same bytes to the same places, which is only slower.
        if let Err(error) = guard.lock() {
            tracing::debug!("cannot lock {}: {error}", guard_path.display());
        }

        let entry = self.snapshot(commit).join(path);
        if entry.is_file() {
            return Ok(());
        }
        let blob = self.folder.join("blobs").join(digest);
        // Checked, since deleting a damaged file from a snapshot deletes only the link to it.
        if !File::open(&blob)
            .and_then(sha256)
            .is_ok_and(|found| found == digest)
        {
            let partial_path = blob.with_extension("incomplete");
            let failed = HubError::at(&partial_path);
            let mut partial = open(&partial_path)?;
            complete(
                partial.seek(SeekFrom::End(0)).map_err(&failed)?,
                &mut partial,
            )?;
            partial.sync_all().map_err(&failed)?;
            partial.rewind().map_err(&failed)?;
            let found = sha256(partial).map_err(&failed)?;
            if found != digest {
                fs::remove_file(&partial_path).map_err(&failed)?;
                return Err(HubError::Mismatch {
                    model: self.name.clone(),
                    file: path.to_owned(),
                    expected: digest.to_owned(),
                    found,
                });
            }
            unless_there(fs::rename(&partial_path, &blob), &blob).map_err(&failed)?;
        }
        make_parent(&entry)?;
        // A link whose blob was deleted may be in the way.
        if !entry.is_file() {
            let _ = fs::remove_file(&entry);
        }
        let up = "../".repeat(2 + path.matches('/').count());
        unless_there(symlink(&format!("{up}blobs/{digest}"), &entry), &entry)
            .or_else(|_| fs::rename(&blob, &entry))
            .map_err(HubError::at(&entry))
    }
}

/// Without a lock, another process may have made the file first.
fn unless_there(making: io::Result<()>, file: &Path) -> io::Result<()> {
    making.or_else(|error| if file.is_file() { Ok(()) } else { Err(error) })
}

/// A large file is a link to a blob named by its SHA-256, which saves reading gigabytes.
fn stored_digest(file: &Path) -> io::Result<String> {
    let target = fs::read_link(file).unwrap_or_default();
    match target.file_name().and_then(|name| name.to_str()) {
        Some(name) if is_sha256(name) => Ok(name.to_owned()),
        _ => sha256(File::open(file)?),
    }
}

fn make_parent(path: &Path) -> Result<&Path, HubError> {
    let parent = path.parent().unwrap_or(path);
    fs::create_dir_all(parent).map_err(HubError::at(parent))?;
    Ok(parent)
}

fn open(path: &Path) -> Result<File, HubError> {
    make_parent(path)?;
    let mut options = File::options();
    let file = options
        .create(true)
        .read(true)
        .write(true)
        .truncate(false)
        .open(path);
    file.map_err(HubError::at(path))
}

/// Writes a small file whole or not at all.
fn replace(path: &Path, content: &[u8]) -> Result<(), HubError> {
    let parent = make_parent(path)?;
    let write = || {
        // Unlike a temporary file's, these permissions follow the umask, as a shared cache needs.
        let mut file = tempfile::Builder::new().make_in(parent, |path| File::create_new(path))?;
        file.write_all(content)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(HubError::at(path))
}

#[cfg(unix)]
fn symlink(target: &str, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

#[cfg(not(unix))]
fn symlink(_target: &str, _link: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
