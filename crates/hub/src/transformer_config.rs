//! A model's modules, and the arguments that sentence-transformers gives its Transformer module.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::HubError;
use super::files::{ADAPTER_CONFIG, MODULES, SENTENCE_CONFIGS, read_json};

type Arguments = Map<String, Value>;

// The arguments that are followed, or that change no vector. Any other is refused.
const MODULE_ARGUMENTS: &[&str] = &[
    "backend",
    "unpad_inputs",
    // These apply only to `encode_query` and `encode_document`.
    "query_length",
    "document_length",
    "query_expansion",
];
const NETWORK_ARGUMENTS: &[&str] = &[
    "trust_remote_code",
    "dtype",
    "torch_dtype",
    "attn_implementation",
    "add_pooling_layer",
    "device_map",
    "use_cache",
];
const TOKENIZER_ARGUMENTS: &[&str] = &[
    "trust_remote_code",
    "use_fast",
    "padding_side",
    "truncation_side",
    "model_max_length",
    "do_lower_case",
    "strip_accents",
    "tokenize_chinese_chars",
    "split_special_tokens",
    "add_prefix_space",
];
const CALL_ARGUMENTS: &[&str] = &[
    "padding",
    "padding_side",
    "pad_to_multiple_of",
    "truncation",
    "return_tensors",
];

/// sentence_bert_config.json.
#[derive(Default, Deserialize)]
pub(super) struct TransformerConfig {
    pub max_seq_length: Option<f64>,
    pub do_lower_case: Option<bool>,
    transformer_task: Option<String>,
    module_output_name: Option<String>,
    modality_config: Option<BTreeMap<String, Modality>>,
    processing_kwargs: Option<Processing>,
    #[serde(alias = "tokenizer_args")]
    processor_kwargs: Option<Arguments>,
    #[serde(alias = "model_args")]
    model_kwargs: Option<Arguments>,
    #[serde(alias = "config_args")]
    config_kwargs: Option<Arguments>,
    #[serde(flatten)]
    others: Arguments,
}

#[derive(Deserialize)]
struct Modality {
    method: String,
    method_output_name: Value,
}

/// The arguments of each call of the tokenizer. Those for other kinds of input do not matter.
#[derive(Deserialize)]
struct Processing {
    common: Option<Call>,
    text: Option<Call>,
}

#[derive(Deserialize)]
struct Call {
    max_length: Option<f64>,
    add_special_tokens: Option<bool>,
    #[serde(flatten)]
    others: Arguments,
}

impl TransformerConfig {
    /// With the name of the file that it is in.
    pub fn read(folder: &Path) -> Result<(&'static str, Self), HubError> {
        for file in SENTENCE_CONFIGS {
            if let Some(config) = read_json::<Self>(folder, file)? {
                return match config.unsupported() {
                    Some(setting) => Err(HubError::unsupported(file, setting)),
                    None => Ok((file, config)),
                };
            }
        }
        Ok(Default::default())
    }

    /// The length to which texts are cut, if this file sets one.
    pub fn length(&self) -> Option<f64> {
        let of_tokenizer = || (self.processor_kwargs.as_ref()?.get("model_max_length")?).as_f64();
        let of_call = self.calls().find_map(|call| call.max_length);
        of_call.or_else(of_tokenizer).or(self.max_seq_length)
    }

    /// These replace what tokenizer_config.json says.
    pub fn tokenizer_arguments(&self) -> Arguments {
        self.processor_kwargs.clone().unwrap_or_default()
    }

    /// The first takes precedence.
    fn calls(&self) -> impl Iterator<Item = &Call> {
        let all = self.processing_kwargs.iter();
        all.flat_map(|it| it.common.iter().chain(&it.text))
    }

    /// The first setting that changes the vectors and is not followed.
    fn unsupported(&self) -> Option<String> {
        if let Some(modalities) = &self.modality_config {
            if modalities.contains_key("message") {
                return Some("a chat template (`message` in `modality_config`)".into());
            }
            if !modalities.get("text").is_some_and(Modality::is_last_layer) {
                return Some(
                    "a `modality_config` that does not take text to the last layer".into(),
                );
            }
        }
        for (name, value, usual) in [
            (
                "transformer_task",
                &self.transformer_task,
                "feature-extraction",
            ),
            (
                "module_output_name",
                &self.module_output_name,
                "token_embeddings",
            ),
        ] {
            if let Some(value) = value.as_ref().filter(|value| *value != usual) {
                return Some(format!("the `{name}` {value}"));
            }
        }
        if self.calls().any(|it| it.add_special_tokens == Some(false)) {
            return Some("`add_special_tokens` in `processing_kwargs`".into());
        }
        let groups = [
            (
                "the Transformer module",
                Some(&self.others),
                MODULE_ARGUMENTS,
            ),
            (
                "`model_kwargs`",
                self.model_kwargs.as_ref(),
                NETWORK_ARGUMENTS,
            ),
            (
                "`config_kwargs`",
                self.config_kwargs.as_ref(),
                NETWORK_ARGUMENTS,
            ),
            (
                "`processor_kwargs`",
                self.processor_kwargs.as_ref(),
                TOKENIZER_ARGUMENTS,
            ),
        ];
        let calls =
            (self.calls()).map(|it| ("`processing_kwargs`", Some(&it.others), CALL_ARGUMENTS));
        (groups.into_iter().chain(calls)).find_map(|(group, arguments, known)| {
            let mut set = arguments?.iter().filter(|(_, value)| !value.is_null());
            let (name, _) = set.find(|(name, _)| !known.contains(&name.as_str()))?;
            Some(format!("the argument `{name}` of {group}"))
        })
    }
}

impl Modality {
    fn is_last_layer(&self) -> bool {
        self.method == "forward" && self.method_output_name == "last_hidden_state"
    }
}

/// Normalisation is allowed and not applied: the cosine does it, and the dot product must not.
pub(super) fn check_modules(folder: &Path) -> Result<(), HubError> {
    #[derive(Deserialize)]
    struct Module {
        path: String,
        r#type: String,
    }
    if folder.join(ADAPTER_CONFIG).is_file() {
        let setting = "an adapter that is not merged into its weights";
        return Err(HubError::unsupported(ADAPTER_CONFIG, setting));
    }
    let modules: Vec<Module> = read_json(folder, MODULES)?.unwrap_or_default();
    for (position, Module { path, r#type }) in modules.iter().enumerate() {
        // A class from elsewhere is code of the model's own, whatever its name.
        let class = r#type.strip_prefix("sentence_transformers.");
        let name = class.and_then(|it| it.rsplit('.').next()).unwrap_or(r#type);
        let is_known = matches!(
            (position, name, path.as_str()),
            (0, "Transformer", "") | (1, "Pooling", "1_Pooling") | (2.., "Normalize", _)
        );
        if !is_known {
            let setting = format!("a `{name}` module in `{path}`");
            return Err(HubError::unsupported(MODULES, setting));
        }
    }
    Ok(())
}
