//! Ties a model's name or folder to the hashes of its files, and holds it to them when it is loaded.

use super::file_hashes::FileHashes;
use crate::engine::op::resolved::Place;
use crate::engine::{AnyError, TaskError, TaskResult};
use crate::store::{Content, FileStamp, Ingredients, Store};
use base::device::Device;
use hub::{HubError, ModelLock, ModelName, Overrides};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A model's files, by relative path, and its overrides, with the SHA-256 of each.
pub type ModelFiles = BTreeMap<String, String>;

/// Sets an override's name apart from the paths of files.
const OVERRIDE: &str = "setting ";

const MOST_HASHED_AT_ONCE: usize = 16;

#[derive(Serialize, Deserialize)]
pub struct ModelPlace {
    pub origin: ModelOrigin,
    /// As they are in the key. Their files are not read again.
    pub overrides: Overrides,
}

#[derive(Serialize, Deserialize)]
pub enum ModelOrigin {
    Folder(PathBuf),
    Hub(ModelLock),
}

/// With a `store`, what is hashed here is not hashed again when it is loaded.
pub fn in_folder(
    folder: &Path,
    hashes: &FileHashes,
    store: Option<&Store>,
) -> Result<(Content, Place), AnyError> {
    let hash = |file: String| {
        let (hash, stamp) = hashes.sha256(&folder.join(&file))?;
        if let Some((store, stamp)) = store.zip(stamp) {
            mark_checked(store, &stamp, &hash);
        }
        Ok((file, hash))
    };
    let files = hub::model_files(folder)?.into_par_iter().map(hash);
    let files = files.collect::<Result<_, AnyError>>()?;
    let overrides = Overrides::read(folder)?;
    located(files, ModelOrigin::Folder(folder.into()), overrides)
}

/// By the cache's lock on this name, made now if there is none or `refresh` asks for a new one.
pub fn on_hub(
    store: &Store,
    name: &ModelName,
    refresh: bool,
) -> Result<(Content, Place), AnyError> {
    let stored = stored_lock(store, name).filter(|_| !refresh);
    if !refresh && stored.is_none() && store.model_lock(&name.to_string()).is_some() {
        return Err("the cache's lock on this model is damaged, so its commit is not known; restore it in the cache's `models` folder, or pass --refresh-models to take the hub's latest".into());
    }
    let mut lock = (stored.clone()).map_or_else(|| hub::lock(name, refresh), Ok)?;
    if lock.overrides.is_none() {
        lock.overrides = match hub::fetch_overrides(&lock) {
            Err(HubError::UnknownOverrides(_)) if lock.presumed_overrides().is_some() => None,
            fetched => Some(fetched?),
        };
    }
    if stored.as_ref() != Some(&lock) {
        store.set_model_lock(&name.to_string(), &serde_json::to_vec_pretty(&lock)?)?;
    }
    let overrides = lock.overrides.clone().unwrap_or_default();
    located(lock.files.clone(), ModelOrigin::Hub(lock), overrides)
}

/// As [`on_hub`], if that needs no network. Nothing is stored.
pub fn known(store: &Store, name: &ModelName) -> Result<Option<(Content, Place)>, AnyError> {
    let Some(lock) = stored_lock(store, name) else {
        return Ok(None);
    };
    let overrides = match lock.overrides.clone() {
        None => hub::stored_overrides(&lock)?.or_else(|| lock.presumed_overrides()),
        locked => locked,
    };
    let locate = |overrides| located(lock.files.clone(), ModelOrigin::Hub(lock), overrides);
    overrides.map(locate).transpose()
}

fn located(
    mut files: ModelFiles,
    origin: ModelOrigin,
    overrides: Overrides,
) -> Result<(Content, Place), AnyError> {
    let digests = overrides.digests()?.into_iter();
    files.extend(digests.map(|(name, digest)| (format!("{OVERRIDE}{name}"), digest)));
    let place = ModelPlace { origin, overrides };
    Ok((Content::Model(files), Place::Model(place.into())))
}

/// A parameter that is set replaces the override of its name, which then has no part in a shard.
pub fn drop_replaced_overrides(shard: &mut Ingredients) {
    for input in shard.inputs.values_mut().flatten() {
        if let Content::Model(files) = &mut input.content {
            for (name, _) in shard.parameters.iter().filter(|(_, it)| !it.is_null()) {
                files.remove(&format!("{OVERRIDE}{name}"));
            }
        }
    }
}

pub fn stored_lock(store: &Store, name: &ModelName) -> Option<ModelLock> {
    serde_json::from_slice(&store.model_lock(&name.to_string())?).ok()
}

/// Where a model ran for a job: wherever it did for the job's shards, or else `here`.
pub fn devices(job: &Ingredients, shards: &[Arc<TaskResult>], here: Device) -> BTreeSet<Device> {
    let mut inputs = job.inputs.values().flatten();
    if shards.is_empty() && inputs.any(|input| matches!(input.content, Content::Model(_))) {
        return [here].into();
    }
    let of_shards = shards.iter().flat_map(|shard| &shard.devices);
    of_shards.copied().collect()
}

impl ModelPlace {
    /// Has the model on disk for jobs that cannot download it, unless `vet` refuses its settings.
    pub fn prepare(
        &self,
        vet: impl FnOnce(&Path) -> Result<(), TaskError>,
    ) -> Result<(), TaskError> {
        match &self.origin {
            ModelOrigin::Folder(folder) => vet(folder),
            ModelOrigin::Hub(lock) => {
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
        inspect: impl FnOnce(&Path, &Overrides) -> Result<S, TaskError>,
        load: impl FnOnce(S) -> Result<T, TaskError>,
    ) -> Result<T, TaskError> {
        let (folder, remedy) = match &self.origin {
            ModelOrigin::Folder(folder) => (folder.clone(), "it changed during the run; run again"),
            ModelOrigin::Hub(lock) => (
                hub::fetch_settings(lock)?,
                "delete it, and it will be downloaded again",
            ),
        };
        // Files are checked after they are read, so that an edit meanwhile is caught as well.
        let check = |weights: bool| {
            let read = (files.iter()).filter(|(file, _)| {
                !file.starts_with(OVERRIDE) && (weights || !hub::is_weights(file))
            });
            let read = Vec::from_iter(read.map(|(file, hash)| (folder.join(file), hash)));
            match first_changed(store, &read) {
                Some(path) => Err(format!(
                    "{} does not have the expected hash: {remedy}",
                    path.display()
                )),
                None => Ok(()),
            }
        };
        let inspected = inspect(&folder, &self.overrides);
        check(false)?;
        let inspected = inspected?;
        if let ModelOrigin::Hub(lock) = &self.origin {
            hub::fetch(lock)?;
        }
        let model = load(inspected);
        check(true)?;
        model
    }
}

/// The first file that lacks its hash. A large model has several, which are hashed side by side,
/// on threads of their own since the pool's may all be waiting for this model.
fn first_changed<'a>(store: &Store, files: &'a [(PathBuf, &String)]) -> Option<&'a Path> {
    files.chunks(MOST_HASHED_AT_ONCE).find_map(|files| {
        std::thread::scope(|scope| {
            let checks = files
                .iter()
                .map(|(path, hash)| (path, scope.spawn(|| has_hash(store, path, hash))));
            let mut checks = Vec::from_iter(checks).into_iter();
            checks.find_map(|(path, check)| {
                (!matches!(check.join(), Ok(Ok(true)))).then_some(&**path)
            })
        })
    })
}

fn mark_checked(store: &Store, stamp: &FileStamp, hash: &str) {
    if !store.was_checked(stamp, hash)
        && let Err(error) = store.mark_checked(stamp, hash)
    {
        tracing::debug!("the next run will hash it again: {error}");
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
    if matches && let Some(stamp) = stamp {
        mark_checked(store, &stamp, expected);
    }
    Ok(matches)
}
