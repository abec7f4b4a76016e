//! Ties a model's name or folder to the hashes of its files, and holds it to them when it is loaded.

use super::file_hashes::FileHashes;
use super::{AnyError, Halt};
use crate::device::Device;
use crate::hub::{self, ModelLock, ModelName};
use crate::store::{Content, Ingredients, Store, StoredRecord};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A model's files, by relative path, with the SHA-256 of each.
pub type ModelFiles = BTreeMap<String, String>;

#[derive(Serialize, Deserialize)]
pub enum ModelPlace {
    Folder(PathBuf),
    Hub(ModelLock),
}

pub fn hash_folder(folder: &Path, hashes: &FileHashes) -> Result<ModelFiles, AnyError> {
    let files = hub::model_files(folder)?.into_iter();
    files
        .map(|file| Ok((file.clone(), hashes.sha256(&folder.join(file))?)))
        .collect()
}

pub fn stored_lock(store: &Store, name: &ModelName) -> Option<ModelLock> {
    serde_json::from_slice(&store.model_lock(&name.to_string())?).ok()
}

/// The cache's lock on this name, made now if there is none or `refresh` asks for a new one.
pub fn lock(store: &Store, name: &ModelName, refresh: bool) -> Result<ModelLock, AnyError> {
    if let Some(lock) = stored_lock(store, name).filter(|_| !refresh) {
        return Ok(lock);
    }
    let lock = hub::lock(name, refresh)?;
    store.set_model_lock(&name.to_string(), &serde_json::to_vec_pretty(&lock)?)?;
    Ok(lock)
}

/// Where a model ran for a job: wherever it did for the job's shards, or else `here`.
pub fn devices(job: &Ingredients, shards: &[Arc<StoredRecord>], here: Device) -> BTreeSet<Device> {
    let mut inputs = job.inputs.values().flatten();
    if shards.is_empty() && inputs.any(|input| matches!(input.content, Content::Model(_))) {
        return [here].into();
    }
    let of_shards = shards.iter().flat_map(|shard| &shard.record.devices);
    of_shards.copied().collect()
}

impl ModelPlace {
    pub fn load<T>(
        &self,
        files: &ModelFiles,
        load: impl FnOnce(&Path) -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        let (folder, remedy) = match self {
            Self::Folder(folder) => (folder.clone(), "it changed during the run; run again"),
            Self::Hub(lock) => (
                hub::fetch(lock)?,
                "delete it, and it will be downloaded again",
            ),
        };
        let model = load(&folder);
        // Checked after loading, so that an edit while it loads is caught as well.
        for (file, expected) in files {
            let path = folder.join(file);
            if File::open(&path).and_then(hub::sha256).ok().as_ref() != Some(expected) {
                return Err(format!(
                    "{} does not have the expected hash: {remedy}",
                    path.display()
                )
                .into());
            }
        }
        model
    }
}
