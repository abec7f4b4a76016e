//! Tells when a file cannot have changed since it was hashed.

use super::layout::Existing;
use super::{Digest, Store, StoreError};
use std::fs::Metadata;
use std::path::PathBuf;

/// A file's device, inode, size, mtime and ctime. An edit that keeps them all can only happen
/// within the clock tick of the last one, so a file changed more recently than that has no stamp.
#[derive(Clone, Debug, PartialEq)]
pub struct FileStamp(String);

impl FileStamp {
    #[cfg(unix)]
    pub fn of(file: &Metadata) -> Option<Self> {
        use std::os::unix::fs::MetadataExt;
        const COARSEST_TICK_SECONDS: i64 = 2;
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

    fn check_mark(&self, stamp: &FileStamp, hash: &str) -> PathBuf {
        let name = Digest::of(format!("{} {hash}", stamp.0).as_bytes());
        self.root.join("checked").join(name.to_string())
    }
}
