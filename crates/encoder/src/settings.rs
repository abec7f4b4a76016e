//! A model's settings files, and the refusal of whatever in them would give wrong vectors.

use std::collections::BTreeMap;
use std::path::Path;

use candle_core::DType;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::config::read;
use super::error::{EncoderError, unsupported};
use super::network::Architecture;
use hub::{CONFIG, LONGEST_DEFAULT_WINDOW, Overrides, POOLING_CONFIG, SENTENCE_CONFIG, read_json};

/// Tokens of text that a window must have room for, so that two windows can overlap.
const SHORTEST_WINDOW: usize = 2;

pub(super) struct Settings {
    pub architecture: Architecture,
    pub lower_case: bool,
    /// What goes before every text, unless another prompt is asked for.
    pub prompt: String,
    /// How many of a state's first values a vector has.
    pub dimension: usize,
    /// The type in which config.json says that the weights are stored.
    pub stated_type: DType,
    /// The length that sentence-transformers gives the model, which may be less than it can take.
    trained_length: Option<usize>,
    /// Checked only when asked for, since word vectors need no pooling.
    pooling: Option<BTreeMap<String, Value>>,
}

impl Settings {
    pub fn read(folder: &Path, overrides: &Overrides) -> Result<Self, EncoderError> {
        #[derive(Deserialize)]
        struct Kind {
            model_type: String,
            torch_dtype: Option<String>,
            /// Replaces the above in later versions of transformers.
            dtype: Option<String>,
        }
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct SentenceConfig {
            max_seq_length: Option<usize>,
            do_lower_case: bool,
        }
        let kind: Kind = read(folder, CONFIG)?;
        let architecture = Architecture::read(folder, &kind.model_type)?;
        let stated = kind.dtype.or(kind.torch_dtype);
        let hidden = architecture.sizes().hidden;
        let sentence: SentenceConfig = read_json(folder, SENTENCE_CONFIG)?.unwrap_or_default();
        Ok(Self {
            architecture,
            stated_type: match stated.as_deref() {
                Some("bfloat16") => DType::BF16,
                Some("float16") => DType::F16,
                _ => DType::F32,
            },
            lower_case: sentence.do_lower_case,
            prompt: overrides.prompt.clone().unwrap_or_default(),
            dimension: overrides.dimension.unwrap_or(hidden).min(hidden),
            trained_length: overrides.window.or(sentence.max_seq_length),
            pooling: read_json(folder, POOLING_CONFIG)?,
        })
    }

    pub fn pooling(&self) -> Result<Pooling, EncoderError> {
        let config = self.pooling.as_ref().ok_or(EncoderError::NoPooling)?;
        // sentence-transformers writes either one flag per mode, or the modes' names.
        let modes: Vec<&str> = match config.get("pooling_mode") {
            Some(Value::String(mode)) => vec![mode],
            Some(Value::Array(modes)) => modes.iter().filter_map(Value::as_str).collect(),
            _ => (config.iter().filter(|(_, flag)| **flag == true))
                .filter_map(|(key, _)| key.strip_prefix("pooling_mode_"))
                .collect(),
        };
        match modes[..] {
            ["mean" | "mean_tokens"] => Ok(Pooling::Mean),
            ["cls" | "cls_token"] => Ok(Pooling::Cls),
            ["lasttoken"] => Ok(Pooling::Last),
            [] => Err(EncoderError::bad_file(POOLING_CONFIG, "it names no mode")),
            _ => Err(unsupported(
                format!("the pooling `{}`", modes.join(" + ")),
                "one of mean, cls and last token",
            )),
        }
    }

    /// Whether the prompt's tokens are pooled with the text's.
    pub fn pools_prompt(&self) -> bool {
        let flag = (self.pooling.as_ref()).and_then(|config| config.get("include_prompt"));
        flag.is_none_or(|flag| *flag != false)
    }

    /// The number of tokens that the model takes at a time, with the `fixed` ones that every window has.
    pub fn window(&self, asked: Option<usize>, fixed: usize) -> Result<usize, EncoderError> {
        let most = self.architecture.sizes().positions;
        let own = self.trained_length.unwrap_or(most).min(most);
        let window = asked.unwrap_or(own.min(LONGEST_DEFAULT_WINDOW));
        let least = fixed + SHORTEST_WINDOW;
        if (least..=most).contains(&window) {
            Ok(window)
        } else {
            Err(EncoderError::BadWindow {
                window,
                least,
                most,
            })
        }
    }
}

/// How a text's token states become one vector.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Pooling {
    /// The mean over all tokens, special ones included.
    Mean,
    /// The first token.
    Cls,
    /// The last token.
    Last,
}
