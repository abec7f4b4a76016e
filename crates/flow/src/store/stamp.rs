//! Tells when a file cannot have changed since it was hashed.

use super::layout::Existing;
use super::{Digest, Store, StoreError};
use serde::{Deserialize, Serialize};
use std::fs::Metadata;
use std::path::{Path, PathBuf};

const COARSEST_TICK_SECONDS: i64 = 2;

/// A file's device, inode, size, mtime and ctime. An edit that keeps them all can only happen
/// within the clock tick of the last one, so a file changed more recently than that has no stamp.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileStamp(String);

impl FileStamp {
    #[cfg(unix)]
    pub fn of(file: &Metadata) -> Option<Self> {
        use std::os::unix::fs::MetadataExt;
        let now = std::time::UNIX_EPOCH.elapsed().ok()?.as_secs();
        let times = [
            file.mtime(),
            file.mtime_nsec(),
            file.ctime(),
            file.ctime_nsec(),
        ];
        (file.ctime().saturating_add(COARSEST_TICK_SECONDS) < i64::try_from(now).ok()?).then(|| {
            Self(format!(
                "{} {} {} {times:?}",
                file.dev(),
                file.ino(),
                file.len()
            ))
        })
    }

    /// Without a ctime an edit can be hidden, so every file is hashed every time.
    #[cfg(not(unix))]
    pub fn of(_: &Metadata) -> Option<Self> {
        None
    }

    /// One stamp for files below a folder, from their names, sizes and times, which a cluster's nodes see alike.
    /// Libraries are too large to hash every time, so without a ctime the mtime must do.
    pub fn of_many(root: &Path, files: &[(String, Metadata)]) -> Option<Self> {
        let now = std::time::UNIX_EPOCH.elapsed().ok()?.as_secs();
        let mut hasher = blake3::Hasher::new();
        hasher.update(root.as_os_str().as_encoded_bytes());
        for (name, file) in files {
            let modified = file.modified().ok()?.duration_since(std::time::UNIX_EPOCH);
            let modified = modified.unwrap_or_default();
            #[cfg(unix)]
            let changed = {
                use std::os::unix::fs::MetadataExt;
                (file.ctime(), file.ctime_nsec())
            };
            #[cfg(not(unix))]
            let changed = (i64::try_from(modified.as_secs()).ok()?, 0);
            if changed.0.saturating_add(COARSEST_TICK_SECONDS) >= i64::try_from(now).ok()? {
                return None;
            }
            hasher.update(format!("\0{name}\0{} {modified:?} {changed:?}", file.len()).as_bytes());
        }
        Some(Self(hasher.finalize().to_string()))
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }
}

/// For workers, which may not ask the index.
impl Store {
    /// Whether the file with this stamp has been found to have this hash.
    pub fn was_checked(&self, stamp: &FileStamp, hash: &str) -> bool {
        self.check_mark(stamp, hash).exists()
    }

    pub fn mark_checked(&self, stamp: &FileStamp, hash: &str) -> Result<(), StoreError> {
        let mark = self.check_mark(stamp, hash);
        self.commit(self.temporary()?, &mark, Existing::Keep)
            .map(drop)
    }

    /// Whether a command has made this file outside its folder, so that it is a log or the like, and no input.
    pub fn is_written_by_commands(&self, file: &Path) -> bool {
        self.written_mark(file).exists()
    }

    pub fn mark_written_by_commands(&self, file: &Path) -> Result<(), StoreError> {
        self.commit(self.temporary()?, &self.written_mark(file), Existing::Keep)
            .map(drop)
    }

    fn written_mark(&self, file: &Path) -> PathBuf {
        let name = Digest::of(super::real_path(file).as_os_str().as_encoded_bytes());
        self.root.join("written").join(name.to_string())
    }

    fn check_mark(&self, stamp: &FileStamp, hash: &str) -> PathBuf {
        let name = Digest::of(format!("{} {hash}", stamp.0).as_bytes());
        self.root.join("checked").join(name.to_string())
    }
}
