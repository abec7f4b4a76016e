//! Tells when a file cannot have changed since it was hashed.

use std::fs::Metadata;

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
