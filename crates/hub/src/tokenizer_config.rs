//! Where tokenizer_config.json differs from tokenizer.json, which transformers then changes to suit it.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::HubError;
use super::files::{TOKENIZER, TOKENIZER_CONFIG, read_json};

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct TokenizerOverrides {
    /// Replaces these settings of BERT's normalizer.
    pub normalizer: Option<BertNormalizer>,
    /// Whether a text is lower-cased before all else.
    pub lower_case: bool,
    /// Whether `[SEP]` and the like are plain text when a text holds them.
    pub split_special_tokens: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct BertNormalizer {
    pub lowercase: bool,
    pub strip_accents: Option<bool>,
    pub handle_chinese_chars: bool,
}

#[derive(Default, PartialEq, Deserialize)]
pub(super) struct TokenizerConfig {
    tokenizer_class: Option<String>,
    /// A float, since no limit is written as 10³⁰.
    model_max_length: Option<f64>,
    /// The older name of the above.
    max_len: Option<f64>,
    do_lower_case: Option<bool>,
    strip_accents: Option<bool>,
    tokenize_chinese_chars: Option<bool>,
    split_special_tokens: Option<bool>,
    add_prefix_space: Option<bool>,
    added_tokens_decoder: Option<BTreeMap<String, AddedToken>>,
}

#[derive(PartialEq, Deserialize)]
struct AddedToken {
    content: String,
    #[serde(default)]
    special: bool,
}

/// tokenizer.json without its vocabulary.
#[derive(Default, Deserialize)]
#[serde(default)]
struct TokenizerFile {
    normalizer: Value,
    pre_tokenizer: Option<PreTokenizer>,
    added_tokens: Vec<AddedToken>,
}

#[derive(Deserialize)]
struct PreTokenizer {
    add_prefix_space: Option<bool>,
    prepend_scheme: Option<String>,
    #[serde(default)]
    pretokenizers: Vec<PreTokenizer>,
}

impl TokenizerConfig {
    pub fn read(folder: &Path, arguments: Map<String, Value>) -> Result<Self, HubError> {
        let mut config: Map<_, _> = read_json(folder, TOKENIZER_CONFIG)?.unwrap_or_default();
        config.extend(arguments);
        serde_json::from_value(config.into())
            .map_err(|error| HubError::bad_settings(TOKENIZER_CONFIG, error))
    }

    pub fn length(&self) -> Option<f64> {
        self.model_max_length.or(self.max_len)
    }

    pub fn overrides(
        &self,
        folder: &Path,
        model_type: &str,
        lower_case: bool,
    ) -> Result<Option<TokenizerOverrides>, HubError> {
        let mut overrides = TokenizerOverrides {
            normalizer: None,
            lower_case,
            split_special_tokens: self.split_special_tokens == Some(true),
        };
        if *self != Self::default() {
            let file: TokenizerFile = read_json(folder, TOKENIZER)?.unwrap_or_default();
            self.check_added_tokens(&file)?;
            // The generic classes take tokenizer.json as it is.
            let class = self.tokenizer_class.as_deref().unwrap_or(model_type);
            if !["PreTrainedTokenizerFast", "TokenizersBackend"].contains(&class) {
                self.check_prefix_space(&file)?;
                overrides.normalizer = self.normalizer(&file);
            }
        }
        Ok((overrides != TokenizerOverrides::default()).then_some(overrides))
    }

    fn normalizer(&self, file: &TokenizerFile) -> Option<BertNormalizer> {
        let saved = BertNormalizer::deserialize(&file.normalizer).ok()?;
        let wanted = BertNormalizer {
            lowercase: self.do_lower_case.unwrap_or(true),
            strip_accents: self.strip_accents,
            handle_chinese_chars: self.tokenize_chinese_chars.unwrap_or(true),
        };
        let effect = |it: BertNormalizer| BertNormalizer {
            strip_accents: it.strip_accents.or(Some(it.lowercase)),
            ..it
        };
        (effect(wanted) != effect(saved)).then_some(wanted)
    }

    fn check_prefix_space(&self, file: &TokenizerFile) -> Result<(), HubError> {
        let saved = (file.pre_tokenizer.as_ref()).and_then(PreTokenizer::adds_space);
        match self.add_prefix_space.zip(saved) {
            Some((wanted, saved)) if wanted != saved => Err(HubError::unsupported(
                TOKENIZER_CONFIG,
                format!("an `add_prefix_space` that differs from that of {TOKENIZER}"),
            )),
            _ => Ok(()),
        }
    }

    fn check_added_tokens(&self, file: &TokenizerFile) -> Result<(), HubError> {
        let is_saved = |text: &str| file.added_tokens.iter().any(|it| it.content == text);
        let mut added = self.added_tokens_decoder.iter().flat_map(BTreeMap::values);
        match added.find(|token| !token.special && !is_saved(&token.content)) {
            Some(AddedToken { content, .. }) => Err(HubError::unsupported(
                TOKENIZER_CONFIG,
                format!("the added token `{content}`, which {TOKENIZER} lacks"),
            )),
            None => Ok(()),
        }
    }
}

impl PreTokenizer {
    /// Whether it puts a space before a text, if it has such a setting.
    fn adds_space(&self) -> Option<bool> {
        let by_scheme = self.prepend_scheme.as_ref().map(|it| it != "never");
        let of_steps = self.pretokenizers.iter().find_map(Self::adds_space);
        by_scheme.or(self.add_prefix_space).or(of_steps)
    }
}
