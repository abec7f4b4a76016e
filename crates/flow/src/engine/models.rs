//! Ties a model's name or folder to the hashes of its files, and holds it to them when it is loaded.

use super::file_hashes::FileHashes;
use super::{AnyError, Halt};
use crate::store::{Content, FileStamp, Ingredients, Store, StoredRecord};
use base::device::Device;
use hub::{self, ModelLock, ModelName};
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
    if !refresh && store.model_lock(&name.to_string()).is_some() {
        return Err("the cache's lock on this model is damaged, so its commit is not known; restore it in the cache's `models` folder, or pass --refresh-models to take the hub's latest".into());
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
    /// Has the model on disk for jobs that cannot download it, unless `vet` refuses its settings.
    pub fn prepare(&self, vet: impl FnOnce(&Path) -> Result<(), Halt>) -> Result<(), Halt> {
        match self {
            Self::Folder(folder) => vet(folder),
            Self::Hub(lock) => {
                vet(&hub::fetch_settings(lock)?)?;
                Ok(hub::fetch(lock).map(drop)?)
            }
        }
    }

    /// `inspect` sees the folder before any weights are downloaded, and `load` goes on from there.
    pub fn load<S, T>(
        &self,
        store: &Store,
        files: &ModelFiles,
        inspect: impl FnOnce(&Path) -> Result<S, Halt>,
        load: impl FnOnce(S) -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        let (folder, remedy) = match self {
            Self::Folder(folder) => (folder.clone(), "it changed during the run; run again"),
            Self::Hub(lock) => (
                hub::fetch_settings(lock)?,
                "delete it, and it will be downloaded again",
            ),
        };
        // Files are checked after they are read, so that an edit meanwhile is caught as well.
        let check = |with_weights: bool| {
            let read = (files.iter()).filter(|(file, _)| with_weights || !hub::is_weights(file));
            for (path, expected) in read.map(|(file, hash)| (folder.join(file), hash)) {
                if !has_hash(store, &path, expected).unwrap_or(false) {
                    let path = path.display();
                    return Err(format!("{path} does not have the expected hash: {remedy}"));
                }
            }
            Ok(())
        };
        let inspected = inspect(&folder);
        check(false)?;
        let inspected = inspected?;
        if let Self::Hub(lock) = self {
            hub::fetch(lock)?;
        }
        let model = load(inspected);
        check(true)?;
        model
    }
}

/// Reads a file only if it may have changed since it was last found to have this SHA-256.
fn has_hash(store: &Store, path: &Path, expected: &str) -> std::io::Result<bool> {
    let file = File::open(path)?;
    let stamp = FileStamp::of(&file.metadata()?);
    if (stamp.as_ref()).is_some_and(|stamp| store.was_checked(stamp, expected)) {
        return Ok(true);
    }
    tracing::debug!("hashing {}", path.display());
    let matches = hub::sha256(file)? == expected;
    if matches
        && let Some(stamp) = stamp
        && let Err(error) = store.mark_checked(&stamp, expected)
    {
        tracing::debug!("the next run will hash it again: {error}");
    }
    Ok(matches)
}
