//! A task's program and what it reads where it lies, which must be as in the key for as long as the task runs.

use super::tree::{Keep, Tree, digest_of};
use crate::engine::sources::file_hashes::FileHashes;
use crate::store::{Digest, FileStamp};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

/// Past this many files, a task looks only at a folder's top, so that large libraries do not slow each one.
const MOST_WATCHED_FILES: usize = 2000;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Program {
    /// `None` if it is one of the task's inputs.
    pub path: Option<PathBuf>,
    pub(super) watched: Vec<Watched>,
    /// The files and folders in its reach, which publishing must spare.
    #[serde(skip)]
    pub reached: Vec<PathBuf>,
    /// Paths that it names where there was nothing to read. Those that it fills are logs or the like, not inputs.
    pub vacant: Vec<PathBuf>,
    /// Those of them that a shell is told to write.
    pub redirected: Vec<PathBuf>,
    /// A digest of the code that Python may compile, if it runs Python.
    pub python_code: Option<Digest>,
}

/// A file or folder as it was when it was hashed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Watched {
    path: PathBuf,
    keep: Keep,
    is_large: bool,
    pub digest: Digest,
    stamp: Option<FileStamp>,
}

impl Program {
    pub fn check_unchanged(&self) -> Result<(), String> {
        let Some(Watched { path, .. }) = self.watched.iter().find(|it| !it.is_unchanged()) else {
            return Ok(());
        };
        Err(format!(
            "{} changed during the run; run again. If the command itself writes there, \
             write in its own folder and list the file in `outputs`, or move the old file away first",
            path.display()
        ))
    }
}

pub fn is_vacant(path: &Path) -> bool {
    !path.metadata().is_ok_and(|it| it.len() > 0)
}

/// The glances at which this process has found each digest.
fn verified() -> MutexGuard<'static, HashSet<(Digest, FileStamp)>> {
    static VERIFIED: LazyLock<Mutex<HashSet<(Digest, FileStamp)>>> = LazyLock::new(Mutex::default);
    VERIFIED.lock().unwrap_or_else(PoisonError::into_inner)
}

fn whole(parts: &BTreeMap<String, Digest>) -> Digest {
    digest_of(parts.iter().map(|(name, digest)| (name, *digest)))
}

impl Watched {
    /// With the digest of each of its parts, or `None` if it has more files than `limit`.
    pub fn new(
        (path, keep): (&Path, Keep),
        limit: usize,
        hashes: &FileHashes,
    ) -> Option<(Self, BTreeMap<String, Digest>)> {
        let (top, tree) = (Tree::top(path).stamp(), Tree::read(path, keep, limit));
        let parts = (tree.files.len() <= limit).then(|| tree.parts(Some(hashes)))?;
        let watched = Self {
            path: path.into(),
            keep,
            is_large: tree.files.len() > MOST_WATCHED_FILES,
            digest: whole(&parts),
            stamp: tree.stamp(),
        };
        let glance = if watched.is_large { top } else { tree.stamp() };
        verified().extend(glance.map(|it| (watched.digest, it)));
        Some((watched, parts))
    }

    /// A cluster's node has verified nothing yet, so it looks at every file once.
    fn is_unchanged(&self) -> bool {
        let read = || Tree::read(&self.path, self.keep, usize::MAX);
        let glance = if self.is_large {
            Tree::top(&self.path)
        } else {
            read()
        };
        let seen = glance.stamp().map(|it| (self.digest, it));
        if seen.as_ref().is_some_and(|it| verified().contains(it)) {
            return true;
        }
        let tree = read();
        let same = self.stamp.is_some() && tree.stamp() == self.stamp
            || whole(&tree.parts(None)) == self.digest;
        verified().extend(seen.filter(|_| same));
        same
    }
}
