//! Tells when a file cannot have changed since it was hashed.

use super::layout::Existing;
use super::{Digest, Store, StoreError};
use serde::{Deserialize, Serialize};
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::Duration;

const COARSEST_TICK_SECONDS: i64 = 2;

/// A file's device, inode, size, mtime and ctime. An edit that keeps them all can only happen
/// within the clock tick of the last one, so a file changed more recently than that has no stamp.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileStamp(String);

/// What a stamp is made from: the device, inode and size, and then the mtime and ctime in seconds and nanoseconds.
pub(super) struct FileState([u64; 3], [i64; 4]);

impl FileState {
    /// `None` if the file has no stamp.
    #[cfg(unix)]
    pub fn settled(file: &Metadata) -> Option<Self> {
        use std::os::unix::fs::MetadataExt;
        let now = std::time::UNIX_EPOCH.elapsed().ok()?.as_secs();
        let times = [
            file.mtime(),
            file.mtime_nsec(),
            file.ctime(),
            file.ctime_nsec(),
        ];
        (file.ctime().saturating_add(COARSEST_TICK_SECONDS) < i64::try_from(now).ok()?)
            .then(|| Self([file.dev(), file.ino(), file.len()], times))
    }

    /// Without a ctime an edit can be hidden, so every file is hashed every time.
    #[cfg(not(unix))]
    pub fn settled(_: &Metadata) -> Option<Self> {
        None
    }

    /// A network share is asked anew, as it is when a file is opened.
    #[cfg(target_os = "linux")]
    pub fn at(path: &Path) -> Option<Self> {
        use rustix::fs::{AtFlags, CWD, StatxFlags, makedev, statx};
        let file = statx(
            CWD,
            path,
            AtFlags::STATX_FORCE_SYNC,
            StatxFlags::BASIC_STATS,
        )
        .ok()?;
        let (device, modified, changed) = (
            makedev(file.stx_dev_major, file.stx_dev_minor),
            file.stx_mtime,
            file.stx_ctime,
        );
        let times = [
            modified.tv_sec,
            modified.tv_nsec.into(),
            changed.tv_sec,
            changed.tv_nsec.into(),
        ];
        Some(Self([device, file.stx_ino, file.stx_size], times))
    }

    #[cfg(not(target_os = "linux"))]
    pub fn at(path: &Path) -> Option<Self> {
        Self::settled(&std::fs::File::open(path).ok()?.metadata().ok()?)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        [
            self.0.map(u64::to_le_bytes).as_flattened(),
            self.1.map(i64::to_le_bytes).as_flattened(),
        ]
        .concat()
    }
}

impl FileStamp {
    /// How long after its last change a file is sure to have a stamp.
    pub const SETTLING: Duration = Duration::from_secs(COARSEST_TICK_SECONDS as u64 + 1);

    pub fn of(file: &Metadata) -> Option<Self> {
        let FileState([device, inode, size], times) = FileState::settled(file)?;
        Some(Self(format!("{device} {inode} {size} {times:?}")))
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
