//! Which of a model's files an encoder reads: one rule for the hub and for a folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::HubError;
use super::name::is_safe_path;

pub const CONFIG: &str = "config.json";
pub const TOKENIZER: &str = "tokenizer.json";
pub const POOLING_CONFIG: &str = "1_Pooling/config.json";
pub const SENTENCE_CONFIG: &str = "sentence_bert_config.json";
pub const MODULES: &str = "modules.json";
pub(super) const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
pub(super) const MODEL_CONFIG: &str = "config_sentence_transformers.json";
pub(super) const ADAPTER_CONFIG: &str = "adapter_config.json";
/// The names that the Transformer module's file has had. The first that is there counts.
pub(super) const SENTENCE_CONFIGS: [&str; 7] = [
    SENTENCE_CONFIG,
    "sentence_roberta_config.json",
    "sentence_distilbert_config.json",
    "sentence_camembert_config.json",
    "sentence_albert_config.json",
    "sentence_xlm-roberta_config.json",
    "sentence_xlnet_config.json",
];
const WEIGHTS: &str = "model.safetensors";
const WEIGHTS_INDEX: &str = "model.safetensors.index.json";

pub fn is_weights(path: &str) -> bool {
    path.ends_with(".safetensors")
}

/// The files that count only through the [`super::Overrides`] that they make.
pub(super) fn override_files() -> impl Iterator<Item = &'static str> {
    let older_names = SENTENCE_CONFIGS.into_iter().skip(1);
    older_names.chain([ADAPTER_CONFIG, MODEL_CONFIG, TOKENIZER_CONFIG])
}

/// A model's JSON file, if it has it.
pub fn read_json<T: DeserializeOwned>(folder: &Path, file: &str) -> Result<Option<T>, HubError> {
    match fs::read(folder.join(file)) {
        Ok(json) => serde_json::from_slice(&json).map_err(|e| HubError::bad_settings(file, e)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(HubError::bad_settings(file, error)),
    }
}

/// The relative paths that an encoder reads in a model's folder, sorted.
pub fn model_files(folder: &Path) -> Result<Vec<String>, HubError> {
    fs::read_dir(folder).map_err(HubError::at(folder))?;
    choose(
        &folder.display().to_string(),
        |path| folder.join(path).is_file(),
        |path| {
            let path = folder.join(path);
            fs::read(&path).map_err(HubError::at(&path))
        },
    )
}

pub(super) fn choose(
    model: &str,
    exists: impl Fn(&str) -> bool,
    read: impl Fn(&str) -> Result<Vec<u8>, HubError>,
) -> Result<Vec<String>, HubError> {
    let mut chosen = BTreeSet::new();
    let mut require = |file: &str, remedy| {
        if !exists(file) {
            return Err(HubError::MissingFile {
                model: model.to_owned(),
                file: file.to_owned(),
                remedy,
            });
        }
        chosen.insert(file.to_owned());
        Ok(())
    };
    let save = "Save the model and its tokenizer with transformers' save_pretrained, \
                and give that folder";
    require(CONFIG, save)?;
    require(TOKENIZER, save)?;
    if exists(WEIGHTS) || !exists(WEIGHTS_INDEX) {
        require(WEIGHTS, save)?;
    } else {
        require(WEIGHTS_INDEX, save)?;
        for shard in shards(model, &read(WEIGHTS_INDEX)?)? {
            require(&shard, "Its index names that file; copy the whole model")?;
        }
    }
    let optional = [POOLING_CONFIG, SENTENCE_CONFIG, MODULES];
    chosen.extend(optional.into_iter().filter(|f| exists(f)).map(String::from));
    Ok(chosen.into_iter().collect())
}

fn shards(model: &str, index: &[u8]) -> Result<BTreeSet<String>, HubError> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }
    let bad = |cause: String| HubError::BadIndex {
        model: model.to_owned(),
        cause,
    };
    let index: Index = serde_json::from_slice(index).map_err(|error| bad(error.to_string()))?;
    let shards: BTreeSet<_> = index.weight_map.into_values().collect();
    match shards.iter().find(|s| !is_safe_path(s) || !is_weights(s)) {
        Some(shard) => Err(bad(format!(
            "`{shard}` is not a safetensors file in the model's folder"
        ))),
        None => Ok(shards),
    }
}
