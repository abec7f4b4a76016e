//! What itemflow has written in a results folder, kept in that folder so that it outlives the cache.

use super::Digest;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// Our own corner of a results folder.
pub const PRIVATE_FOLDER: &str = ".itemflow";

/// Hashes by path below the folder.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Manifest {
    /// The files that we wrote.
    pub files: BTreeMap<String, Digest>,
    /// The files that we were about to write, so that after a kill they are still known as ours.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub pending: BTreeMap<String, Digest>,
    /// Edited files that were moved aside, each with the hash that it had before the edit.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub kept: BTreeMap<String, Digest>,
}

impl Manifest {
    pub fn path(folder: &Path) -> PathBuf {
        folder.join(PRIVATE_FOLDER).join("manifest.json")
    }

    pub fn is_damaged(folder: &Path) -> bool {
        match fs::read(Self::path(folder)) {
            Ok(bytes) => serde_json::from_slice::<Self>(&bytes).is_err(),
            Err(_) => Self::path(folder).symlink_metadata().is_ok(),
        }
    }

    /// Without a readable manifest no file counts as ours, which is the safe side.
    pub fn read(folder: &Path) -> Self {
        let bytes = fs::read(Self::path(folder)).unwrap_or_default();
        let mut manifest: Self = serde_json::from_slice(&bytes).unwrap_or_default();
        let arrived = |(path, digest): &(&String, &Digest)| {
            Digest::of_file(&folder.join(path)).ok() == Some(**digest)
        };
        manifest.files.extend(
            manifest
                .pending
                .iter()
                .filter(arrived)
                .map(|(path, digest)| (path.clone(), *digest)),
        );
        manifest.files.retain(|path, _| is_below(path));
        manifest
    }
}

/// Whether a path with `/` between its parts stays below the folder that it starts from, on any system.
pub fn is_below(path: &str) -> bool {
    !path.contains(['\\', ':', '\0'])
        && path.split('/').all(|part| !matches!(part, "" | "." | ".."))
}
