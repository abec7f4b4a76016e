//! The settings that sentence-transformers applies over what a model's network and tokenizer say.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::files::{CONFIG, MODEL_CONFIG, SENTENCE_CONFIG, read_json};
use super::tokenizer_config::{TokenizerConfig, TokenizerOverrides};
use super::transformer_config::{TransformerConfig, check_modules};
use super::{HubError, sha256};

/// Caps the default window: buffers grow with it, and attention's time with its square.
pub const LONGEST_DEFAULT_WINDOW: usize = 8192;

/// Each is set only if it changes the vectors, so that a key does not move without need.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Overrides {
    /// Replaces the `max_seq_length` of sentence_bert_config.json, or else the number of positions.
    pub window: Option<usize>,
    /// Goes before every text.
    pub prompt: Option<String>,
    /// How many of a vector's first values are kept.
    pub dimension: Option<usize>,
    pub tokenizer: Option<TokenizerOverrides>,
}

/// What matters here of config.json. The encoder judges the rest.
#[derive(Default, Deserialize)]
#[serde(default)]
struct NetworkConfig {
    model_type: String,
    hidden_size: usize,
    max_position_embeddings: usize,
    pad_token_id: Option<isize>,
}

/// config_sentence_transformers.json.
#[derive(Default, Deserialize)]
struct ModelConfig {
    model_type: Option<String>,
    prompts: Option<BTreeMap<String, Option<String>>>,
    default_prompt_name: Option<String>,
    truncate_dim: Option<NonZeroUsize>,
}

impl Overrides {
    /// Refuses a setting that changes the vectors and cannot be followed. Needs no weights.
    pub fn read(folder: &Path) -> Result<Self, HubError> {
        check_modules(folder)?;
        let network: NetworkConfig = read_json(folder, CONFIG)?.unwrap_or_default();
        let model: ModelConfig = read_json(folder, MODEL_CONFIG)?.unwrap_or_default();
        if let Some(kind) = (model.model_type.as_ref()).filter(|it| *it != "SentenceTransformer") {
            let setting = format!("the `model_type` {kind}");
            return Err(HubError::unsupported(MODEL_CONFIG, setting));
        }
        let (file, transformer) = TransformerConfig::read(folder)?;
        let tokenizer = TokenizerConfig::read(folder, transformer.tokenizer_arguments())?;

        let longest = network.positions().min(LONGEST_DEFAULT_WINDOW);
        let capped = |length: Option<f64>| length.map_or(longest, |it| longest.min(it as usize));
        let is_usual_file = file == SENTENCE_CONFIG;
        let usual_window = capped(transformer.max_seq_length.filter(|_| is_usual_file));
        let window = capped(transformer.length().or(tokenizer.length()));
        let lower_case = transformer.do_lower_case == Some(true) && !is_usual_file;
        let dimension = model.truncate_dim.map(usize::from);
        Ok(Self {
            window: (window != usual_window).then_some(window),
            prompt: model.default_prompt()?,
            dimension: dimension.filter(|&kept| kept < network.hidden_size),
            tokenizer: tokenizer.overrides(folder, &network.model_type, lower_case)?,
        })
    }

    /// The name and SHA-256 of each that is set.
    pub fn digests(&self) -> std::io::Result<BTreeMap<String, String>> {
        let named: BTreeMap<String, Value> = serde_json::from_value(serde_json::to_value(self)?)?;
        let set = named.into_iter().filter(|(_, value)| !value.is_null());
        set.map(|(name, value)| Ok((name, sha256(value.to_string().as_bytes())?)))
            .collect()
    }
}

impl NetworkConfig {
    /// Some architectures count positions from the number after their padding token's.
    fn positions(&self) -> usize {
        let unused = match self.model_type.as_str() {
            "roberta" | "xlm-roberta" => self.pad_token_id.unwrap_or(1).unsigned_abs() + 1,
            "mpnet" => 2,
            _ => 0,
        };
        self.max_position_embeddings.saturating_sub(unused)
    }
}

impl ModelConfig {
    fn default_prompt(self) -> Result<Option<String>, HubError> {
        let Some(name) = self.default_prompt_name else {
            return Ok(None);
        };
        match self.prompts.unwrap_or_default().remove(&name) {
            Some(prompt) => Ok(prompt.filter(|prompt| !prompt.is_empty())),
            // Every model has these two, which are empty unless it says otherwise.
            None if name == "query" || name == "document" => Ok(None),
            None => Err(HubError::bad_settings(
                MODEL_CONFIG,
                format!("its `default_prompt_name`, {name}, is not among its `prompts`"),
            )),
        }
    }
}
