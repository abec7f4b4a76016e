//! The cache on disk. Immutable files are the truth: objects named by their hash, records from a
//! key to objects, and a log of each run. SQLite only indexes them.

mod change;
mod damage;
mod gc;
mod hash;
mod history;
mod index;
mod ingredients;
mod jobs;
mod labels;
mod layout;
mod log_file;
mod manifest;
mod objects;
mod reason;
mod recall;
mod records;
mod runs;
mod stamp;
mod sweep;

pub use change::Change;
pub use damage::Damage;
pub use gc::{Garbage, Limits};
pub use hash::{Digest, Hashing, Key};
pub use history::{History, PublishedFile, UNAVAILABLE_FILE};
pub use index::{Index, Publication};
pub use ingredients::{Content, Ingredient, Ingredients};
pub use jobs::Sent;
pub use labels::{Labels, natural_order, path_safe, shortened};
pub use layout::{MARKER as CACHE_MARKER, find_cache, real_path, temporary_file};
pub use log_file::RunLog;
pub use manifest::{Manifest, PRIVATE_FOLDER, is_below};
pub use objects::Object;
pub use reason::Reason;
pub use recall::Recall;
pub use records::{Outcome, Record, RecordId, StoredRecord};
pub use runs::{
    Invocation, LoggedEnd, LoggedPath, LoggedPipeline, LoggedSource, LoggedTask, Mark, Origin,
    RunEnd, RunEntry, RunId, RunStart,
};
pub use stamp::FileStamp;
pub use sweep::Stored;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;

pub struct Store {
    root: PathBuf,
    /// The cache of an exported run, which has records and a log but no objects.
    lineage_only: bool,
    index_folder: Option<PathBuf>,
    /// Files committed since the last sync.
    unsynced: Mutex<Vec<PathBuf>>,
    damaged: AtomicUsize,
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot {action} {}: {cause}{}", path.display(), remedy(cause))]
    Io {
        action: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
    #[error("{} holds files that are not itemflow's; choose another folder with --cache", .0.display())]
    Foreign(PathBuf),
    #[error(
        "the cache {} has format {found}, and this itemflow reads format {}; upgrade itemflow, or choose another folder with --cache",
        path.display(), layout::FORMAT
    )]
    Format { path: PathBuf, found: u32 },
    #[error("{} does not state the cache's format; restore the file, or choose another folder with --cache", .0.display())]
    Marker(PathBuf),
    #[error("the cached object {0} was damaged and has been set aside; it will be computed again")]
    Damaged(Digest),
    #[error("the object {0} is no longer in the cache; running the pipeline computes it again")]
    Missing(Digest),
    #[error("{} holds only the lineage of an exported run; choose another folder with --cache", .0.display())]
    LineageOnly(PathBuf),
    #[error(
        "{} is an input, and publishing the result {} would replace or move it; copy it out of the results folder and name the copy, \
         refer to the stage with `@`, or publish elsewhere with --out",
        input.display(), result.display()
    )]
    OverInput { input: PathBuf, result: PathBuf },
    #[error("the cache's index cannot be used: {0}")]
    Index(#[from] rusqlite::Error),
    #[error("cannot encode a cache entry: {0}")]
    Encode(#[from] serde_json::Error),
}

/// Windows's `ERROR_SHARING_VIOLATION`.
fn is_in_use(error: &io::Error) -> bool {
    cfg!(windows) && error.raw_os_error() == Some(32)
}

fn remedy(cause: &io::Error) -> &'static str {
    use io::ErrorKind::{PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
    match cause.kind() {
        StorageFull | QuotaExceeded | io::ErrorKind::FileTooLarge => {
            "; free some space and run again: finished work is kept"
        }
        kind if is_in_use(cause) || cfg!(windows) && kind == PermissionDenied => {
            "; if another program has it open, as Excel may, close it there and run again; otherwise check the permissions"
        }
        PermissionDenied | ReadOnlyFilesystem => "; check the permissions, or use another folder",
        _ => "",
    }
}

/// Says which action on which path an I/O error came from.
pub trait IoContext<T> {
    fn doing(self, action: &'static str, path: &Path) -> Result<T, StoreError>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn doing(self, action: &'static str, path: &Path) -> Result<T, StoreError> {
        self.map_err(|cause| StoreError::Io {
            action,
            path: path.to_owned(),
            cause,
        })
    }
}
