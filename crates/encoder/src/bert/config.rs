//! The config.json of a model of BERT's family.

use std::num::NonZeroUsize;

use serde::Deserialize;

use crate::config::Sizes;
use crate::error::{EncoderError, EncoderResult, require};

/// MPNet's buckets of distances: half for keys up to the query, and half for those after it.
pub const BUCKETS: usize = 32;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Family {
    Bert,
    /// XLM-RoBERTa differs only in its tokenizer.
    #[serde(alias = "xlm-roberta")]
    Roberta,
    Mpnet,
}

#[derive(Deserialize)]
pub struct Config {
    #[serde(rename = "model_type")]
    pub family: Family,
    pub hidden_size: NonZeroUsize,
    pub max_position_embeddings: NonZeroUsize,
    pub intermediate_size: NonZeroUsize,
    pub num_hidden_layers: NonZeroUsize,
    pub num_attention_heads: NonZeroUsize,
    pub vocab_size: NonZeroUsize,
    type_vocab_size: Option<NonZeroUsize>,
    layer_norm_eps: Option<f32>,
    pad_token_id: Option<u32>,
    relative_attention_num_buckets: Option<usize>,
    hidden_act: String,
    position_embedding_type: Option<String>,
    #[serde(default)]
    is_decoder: bool,
}

impl Config {
    pub fn checked(self) -> EncoderResult<Self> {
        let activation = &self.hidden_act;
        require(
            activation == "gelu",
            format!("the activation `{activation}`"),
            "gelu",
        )?;
        let positions = self
            .position_embedding_type
            .as_deref()
            .unwrap_or("absolute");
        require(
            positions == "absolute",
            format!("`{positions}` positions"),
            "absolute",
        )?;
        require(!self.is_decoder, "BERT as a decoder", "BERT as an encoder")?;
        let buckets = (self.relative_attention_num_buckets).unwrap_or(BUCKETS);
        require(
            self.family != Family::Mpnet || buckets == BUCKETS,
            format!("{buckets} buckets of relative positions"),
            "32",
        )?;
        if self.hidden_size.get() % self.num_attention_heads != 0 {
            let cause = "num_attention_heads does not divide hidden_size";
            return Err(EncoderError::bad_file(hub::CONFIG, cause));
        }
        Ok(self)
    }

    /// The padding token, if positions are counted from the number after it.
    pub fn padding(&self) -> Option<u32> {
        match self.family {
            Family::Bert => None,
            Family::Roberta => Some(self.pad_token_id.unwrap_or(1)),
            // transformers reads no setting for it.
            Family::Mpnet => Some(1),
        }
    }

    pub fn token_types(&self) -> Option<usize> {
        (self.family != Family::Mpnet).then(|| self.type_vocab_size.map_or(2, usize::from))
    }

    pub fn epsilon(&self) -> f32 {
        self.layer_norm_eps.unwrap_or(1e-12)
    }

    pub fn sizes(&self) -> Sizes {
        let size = |count: NonZeroUsize| count.get() as f64;
        let (hidden, inner) = (size(self.hidden_size), size(self.intermediate_size));
        let tables = size(self.vocab_size) + size(self.max_position_embeddings);
        let layers = size(self.num_hidden_layers) * (4.0 * hidden + 2.0 * inner);
        let unused = self.padding().map_or(0, |padding| padding as usize + 1);
        Sizes {
            weights: (tables + layers) * hidden,
            vocabulary: self.vocab_size.get(),
            positions: self.max_position_embeddings.get().saturating_sub(unused),
            hidden: self.hidden_size.get(),
            inner: self.intermediate_size.get(),
            heads: self.num_attention_heads.get(),
        }
    }
}
