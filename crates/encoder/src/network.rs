//! The architectures that there are: as config.json describes one, and with its weights loaded.

use std::path::Path;

use super::backend::Backend;
use super::batch::Batch;
use super::config::{Sizes, read};
use super::error::{EncoderResult, unsupported};
use super::weights::Weights;
use super::{bert, qwen3};
use hub::CONFIG;

pub(super) enum Architecture {
    Bert(bert::Config),
    Qwen3(qwen3::Config),
}

pub(super) enum Network {
    Bert(bert::Bert),
    Qwen3(qwen3::Qwen3),
}

impl Architecture {
    pub fn read(folder: &Path, model_type: &str) -> EncoderResult<Self> {
        match model_type {
            "bert" | "mpnet" | "roberta" | "xlm-roberta" => {
                Ok(Self::Bert(read::<bert::Config>(folder, CONFIG)?.checked()?))
            }
            "qwen3" => Ok(Self::Qwen3(
                read::<qwen3::Config>(folder, CONFIG)?.checked()?,
            )),
            other => Err(unsupported(
                format!("the architecture `{other}`"),
                "bert, mpnet, qwen3, roberta, xlm-roberta",
            )),
        }
    }

    pub fn sizes(&self) -> Sizes {
        match self {
            Self::Bert(config) => config.sizes(),
            Self::Qwen3(config) => config.sizes(),
        }
    }

    pub fn load(&self, weights: Weights) -> EncoderResult<Network> {
        Ok(match self {
            Self::Bert(config) => Network::Bert(bert::Bert::load(config, weights)?),
            Self::Qwen3(config) => Network::Qwen3(qwen3::Qwen3::load(config, weights)?),
        })
    }
}

impl Network {
    /// Whether a token sees only what comes before it.
    pub fn is_causal(&self) -> bool {
        matches!(self, Self::Qwen3(_))
    }

    /// The last layer's states at the batch's wanted tokens, one after another.
    pub fn states(&self, on: &impl Backend, batch: &Batch) -> candle_core::Result<Vec<f32>> {
        on.values(match self {
            Self::Bert(model) => model.forward(on, batch)?,
            Self::Qwen3(model) => model.forward(on, batch)?,
        })
    }
}
