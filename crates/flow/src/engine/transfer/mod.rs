//! Copies results from one cache to another, directly or by way of an archive.

mod archive;
mod install;
mod select;

pub use archive::{Archive, write_archive};
pub use install::{Installed, install};
pub use select::{Selection, Share, select};

use crate::store::{IoContext, Object, Record, RecordId, RunEntry, RunId, Store, StoreError};
use hub::ModelLock;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum TransferError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("{} cannot be used, and no result was taken from it: {problem}", path.display())]
    Unsound { path: PathBuf, problem: String },
    #[error(
        "the cache {} locks {name} to the commit {theirs}, and these results are of {ours}, which has other \
         files; nothing was copied. Pass --move-locks to go over to that commit: what the cache has now \
         stays, under the name {kept_as}",
        cache.display()
    )]
    Lock {
        cache: PathBuf,
        name: String,
        theirs: String,
        ours: String,
        kept_as: String,
    },
    #[error("{0}")]
    Refused(String),
}

/// All that travels, but for the objects' bytes.
#[derive(Default, Serialize, Deserialize)]
pub struct Parcel {
    /// By the model's name as pipelines write it.
    locks: BTreeMap<String, ModelLock>,
    objects: Vec<Object>,
    /// One whose objects do not travel is there for the lineage.
    records: BTreeMap<RecordId, Record>,
    /// The parts of logs that tell of these records.
    runs: BTreeMap<RunId, Vec<RunEntry>>,
}

/// Where a parcel's objects are read from.
pub trait Supply {
    fn place(&self) -> PathBuf;

    fn copy(&mut self, object: Object, to: &mut dyn Write) -> Result<(), TransferError>;
}

impl Supply for &Store {
    fn place(&self) -> PathBuf {
        self.root().to_owned()
    }

    fn copy(&mut self, object: Object, to: &mut dyn Write) -> Result<(), TransferError> {
        let copied = self.get_stream(object.blake3, |from| io::copy(from, to))?;
        Ok(copied.map(drop).doing("copy from", self.root())?)
    }
}

impl Parcel {
    pub fn bytes(&self) -> u64 {
        let sizes = self.objects.iter().map(|object| object.size);
        sizes.fold(0, u64::saturating_add)
    }
}
