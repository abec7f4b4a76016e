//! Models from the Hugging Face hub, kept in the cache that its Python clients use.

mod cache;
mod client;
mod error;
mod files;
mod name;
mod overrides;
mod proxy;
mod tokenizer_config;
mod transfer;
mod transformer_config;

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use cache::Repository;
use client::{Client, RemoteFile};
pub use error::HubError;
pub use files::{
    CONFIG, MODULES, POOLING_CONFIG, SENTENCE_CONFIG, TOKENIZER, is_weights, model_files, read_json,
};
pub use name::ModelName;
pub use overrides::{LONGEST_DEFAULT_WINDOW, Overrides};
pub use tokenizer_config::{BertNormalizer, TokenizerOverrides};

/// Models that are published with no overrides, and so can do without the files that would hold them.
const WITHOUT_OVERRIDES: [&str; 6] = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/all-mpnet-base-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "Qwen/Qwen3-Embedding-0.6B",
    "Qwen/Qwen3-Embedding-4B",
    "Qwen/Qwen3-Embedding-8B",
];

/// One version of a model: enough to key results by it, and to get exactly its files again.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelLock {
    /// `org/name`.
    pub repository: String,
    pub commit: String,
    /// The files that an encoder reads: relative path → lower-case hexadecimal SHA-256.
    pub files: BTreeMap<String, String>,
    /// `None` until they have been read, as in the locks that 0.2.0 wrote.
    #[serde(default)]
    pub overrides: Option<Overrides>,
}

impl ModelLock {
    /// Whether both give the same vectors, as far as is known.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let overrides = self.overrides.as_ref().zip(other.overrides.as_ref());
        self.files == other.files && overrides.is_none_or(|(ours, theirs)| ours == theirs)
    }

    /// The overrides that go without saying, for when they cannot be read.
    pub fn presumed_overrides(&self) -> Option<Overrides> {
        let is_plain = WITHOUT_OVERRIDES.contains(&self.repository.as_str());
        is_plain.then(Overrides::default)
    }
}

/// Pins `name` to a commit and its files' hashes, without downloading any weights.
///
/// Without `refresh`, a complete snapshot on disk answers and the hub is not asked.
pub fn lock(name: &ModelName, refresh: bool) -> Result<ModelLock, HubError> {
    let repository = Repository::locate(name.repository())?;
    if !refresh && let Some(lock) = repository.complete_snapshot(name.revision())? {
        return Ok(lock);
    }
    let client = Client::for_hub(name.repository())?;
    let commit = client.commit(name.revision())?;
    let listing = client.files(&commit)?;
    let chosen = files::choose(
        name.repository(),
        |path| listing.contains_key(path),
        |path| client.read(&commit, path),
    )?;

    let mut files = BTreeMap::new();
    for path in chosen {
        let digest = match listing.get(&path).and_then(RemoteFile::sha256) {
            Some(digest) => digest.to_owned(),
            None => repository.add_small_file(&commit, &path, &client.read(&commit, &path)?)?,
        };
        files.insert(path, digest);
    }
    if !files.contains_key(MODULES) {
        repository.mark_absent(&commit, MODULES)?;
    }
    repository.point(name.revision(), &commit)?;
    Ok(ModelLock {
        repository: name.repository().to_owned(),
        commit,
        files,
        overrides: None,
    })
}

/// The overrides of the locked commit, if the files that tell them are on disk.
pub fn stored_overrides(lock: &ModelLock) -> Result<Option<Overrides>, HubError> {
    name::check_lock(lock)?;
    let repository = Repository::locate(&lock.repository)?;
    let read = || Overrides::read(&repository.snapshot(&lock.commit));
    repository.has_overrides(lock).then(read).transpose()
}

/// The overrides of the locked commit, after downloading the files that tell them.
pub fn fetch_overrides(lock: &ModelLock) -> Result<Overrides, HubError> {
    if let Some(overrides) = stored_overrides(lock)? {
        return Ok(overrides);
    }
    let download = || {
        let (repository, commit) = (Repository::locate(&lock.repository)?, &lock.commit);
        let client = Client::for_hub(&lock.repository)?;
        let listing = client.files(commit)?;
        // The files that `has_overrides` looks for come last, so that an interruption shows.
        for path in files::override_files() {
            if listing.contains_key(path) {
                repository.add_small_file(commit, path, &client.read(commit, path)?)?;
            } else {
                repository.mark_absent(commit, path)?;
            }
        }
        fetch_settings(lock)
    };
    Overrides::read(&download().map_err(|error| HubError::UnknownOverrides(error.into()))?)
}

/// The folder that holds the locked files, after downloading those that are not on disk.
pub fn fetch(lock: &ModelLock) -> Result<PathBuf, HubError> {
    // Weights come last, so a snapshot that has them has its settings too.
    fetch_settings(lock)?;
    fetch_files(lock, is_weights)
}

/// As [`fetch`], but without the weights.
pub fn fetch_settings(lock: &ModelLock) -> Result<PathBuf, HubError> {
    fetch_files(lock, |path| !is_weights(path))
}

fn fetch_files(lock: &ModelLock, wanted: fn(&str) -> bool) -> Result<PathBuf, HubError> {
    name::check_lock(lock)?;
    let repository = Repository::locate(&lock.repository)?;
    let snapshot = repository.snapshot(&lock.commit);
    for (path, digest) in &lock.files {
        if wanted(path) && !snapshot.join(path).is_file() {
            repository.add_file(&lock.commit, path, digest, |start, partial| {
                Client::for_hub(&lock.repository)?.complete(&lock.commit, path, start, partial)
            })?;
        }
    }
    Ok(snapshot)
}

/// Streams any URL into `to`. The hub's token is never sent.
pub fn download(url: &str, to: &mut dyn Write) -> Result<(), HubError> {
    transfer::Transfer::new(url)?
        .get(url, None, &mut 0, to)
        .map(drop)
}

/// The lower-case hexadecimal SHA-256 of what `reader` yields.
pub fn sha256(mut reader: impl Read) -> io::Result<String> {
    let mut hasher = Sha256::new();
    io::copy(&mut reader, &mut hasher)?;
    Ok(format!("{:x}", hasher.finalize()))
}

/// An environment variable that is set and not empty.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Whether a variable is set to what Hugging Face's clients take for true.
fn is_on(name: &str) -> bool {
    variable(name).is_some_and(|value| ["1", "ON", "YES", "TRUE"].contains(&&*value.to_uppercase()))
}
