//! A Qwen3 model's config.json.

use std::num::NonZeroUsize;

use serde::Deserialize;

use crate::config::Sizes;
use crate::error::{EncoderError, EncoderResult, require};

#[derive(Deserialize)]
pub struct Config {
    pub hidden_size: NonZeroUsize,
    pub max_position_embeddings: NonZeroUsize,
    pub intermediate_size: NonZeroUsize,
    pub num_hidden_layers: NonZeroUsize,
    pub num_attention_heads: NonZeroUsize,
    pub num_key_value_heads: NonZeroUsize,
    pub head_dim: NonZeroUsize,
    pub vocab_size: NonZeroUsize,
    pub rms_norm_eps: f32,
    hidden_act: String,
    #[serde(default)]
    pub attention_bias: bool,
    #[serde(default)]
    use_sliding_window: bool,
    #[serde(default)]
    layer_types: Vec<String>,
    is_causal: Option<bool>,
    #[serde(default)]
    use_bidirectional_attention: bool,
    rope_theta: Option<f32>,
    rope_scaling: Option<Rope>,
    /// Replaces the two above from transformers 5 on.
    rope_parameters: Option<Rope>,
}

#[derive(Deserialize)]
struct Rope {
    rope_theta: Option<f32>,
    rope_type: Option<String>,
    r#type: Option<String>,
}

impl Config {
    pub fn checked(self) -> EncoderResult<Self> {
        let activation = &self.hidden_act;
        require(
            activation == "silu",
            format!("the activation `{activation}`"),
            "silu",
        )?;
        let full = self.layer_types.iter().all(|kind| kind == "full_attention");
        require(
            full && !self.use_sliding_window,
            "sliding-window attention",
            "full attention",
        )?;
        let causal = self.is_causal != Some(false) && !self.use_bidirectional_attention;
        require(
            causal,
            "Qwen3 with bidirectional attention",
            "causal attention",
        )?;
        for rope in self.rope_parameters.iter().chain(&self.rope_scaling) {
            let kind = rope
                .rope_type
                .as_deref()
                .or(rope.r#type.as_deref())
                .unwrap_or("default");
            require(
                kind == "default",
                format!("the rope scaling `{kind}`"),
                "none",
            )?;
        }
        self.rope_theta()?;
        let fault = if self.num_attention_heads.get() % self.num_key_value_heads != 0 {
            "num_key_value_heads does not divide num_attention_heads"
        } else if !self.head_dim.get().is_multiple_of(2) {
            "head_dim is odd"
        } else {
            return Ok(self);
        };
        Err(EncoderError::bad_file(hub::CONFIG, fault))
    }

    pub fn sizes(&self) -> Sizes {
        let size = |count: NonZeroUsize| count.get() as f64;
        let (hidden, inner) = (size(self.hidden_size), size(self.intermediate_size));
        let heads = size(self.num_attention_heads) + size(self.num_key_value_heads);
        let layer = hidden * (2.0 * heads * size(self.head_dim) + 3.0 * inner);
        Sizes {
            weights: size(self.vocab_size) * hidden + size(self.num_hidden_layers) * layer,
            vocabulary: self.vocab_size.get(),
            positions: self.max_position_embeddings.get(),
            hidden: self.hidden_size.get(),
            inner: self.intermediate_size.get(),
            heads: self.num_attention_heads.get(),
        }
    }

    pub fn rope_theta(&self) -> EncoderResult<f32> {
        let nested = self
            .rope_parameters
            .as_ref()
            .and_then(|rope| rope.rope_theta);
        let missing = || EncoderError::bad_file(hub::CONFIG, "it has no rope_theta");
        nested.or(self.rope_theta).ok_or_else(missing)
    }
}
