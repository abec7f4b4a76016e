//! Qwen3 (Yang et al., 2025): a causal model with grouped queries and rotary positions.

mod config;

use candle_core::{Result, Tensor};

use super::backend::Backend;
use super::batch::Batch;
use super::error::EncoderResult;
use super::layers::{Attention, Linear, RmsNorm};
use super::weights::Weights;
pub(super) use config::Config;

pub(super) struct Qwen3 {
    words: Tensor,
    rope_theta: f32,
    attention: Attention,
    layers: Vec<Layer>,
    norm: RmsNorm,
}

struct Layer {
    attention_norm: RmsNorm,
    query: Linear,
    query_norm: RmsNorm,
    key: Linear,
    key_norm: RmsNorm,
    value: Linear,
    mix: Linear,
    inner_norm: RmsNorm,
    gate: Linear,
    expand: Linear,
    contract: Linear,
}

impl Qwen3 {
    pub fn load(config: &Config, weights: Weights) -> EncoderResult<Self> {
        let weights = weights.with_optional_prefix("model.");
        let hidden = config.hidden_size.get();
        let layers = (0..config.num_hidden_layers.get()).map(|n| Layer::load(config, &weights, n));
        Ok(Self {
            words: weights.compact("embed_tokens.weight", &[config.vocab_size.get(), hidden])?,
            layers: layers.collect::<EncoderResult<_>>()?,
            norm: RmsNorm::load(&weights, "norm", hidden, config.rms_norm_eps)?,
            rope_theta: config.rope_theta()?,
            attention: Attention {
                heads: config.num_attention_heads.get(),
                key_heads: config.num_key_value_heads.get(),
                head_size: config.head_dim.get(),
                causal: true,
                bias: None,
            },
        })
    }

    pub fn forward<B: Backend>(&self, on: &B, batch: &Batch) -> Result<B::Matrix> {
        let longest = batch
            .all
            .positions
            .iter()
            .max()
            .map_or(0, |&last| last as usize + 1);
        let size = self.attention.head_size;
        let angles = on.matrix(rotary_angles(longest, size, self.rope_theta), size)?;
        let key_angles = on.select(&angles, &batch.all.positions)?;
        let mut query_angles = on.select(&angles, &batch.all.positions)?;
        let mut mask = on.mask(&self.attention, &batch.all, &batch.all)?;
        let mut hidden = on.look_up(&self.words, &batch.ids)?;
        for (number, layer) in (1..).zip(&self.layers) {
            let mut normed = on.rms_norm(&layer.attention_norm, &hidden)?;
            let keys = on.rms_norm(&layer.key_norm, &on.linear(&layer.key, &normed)?)?;
            let keys = on.rotate(keys, &key_angles)?;
            let values = on.linear(&layer.value, &normed)?;
            if number == self.layers.len() {
                hidden = on.select(&hidden, &batch.wanted_rows)?;
                normed = on.select(&normed, &batch.wanted_rows)?;
                query_angles = on.select(&angles, &batch.wanted.positions)?;
                mask = on.mask(&self.attention, &batch.wanted, &batch.all)?;
            }
            let queries = on.rms_norm(&layer.query_norm, &on.linear(&layer.query, &normed)?)?;
            let mixed = on.attend(&mask, on.rotate(queries, &query_angles)?, &keys, &values)?;
            hidden = on.add_linear(hidden, &layer.mix, &mixed)?;

            normed = on.rms_norm(&layer.inner_norm, &hidden)?;
            let inner = on.linear(&layer.expand, &normed)?;
            let inner = on.gate(inner, &on.linear(&layer.gate, &normed)?)?;
            hidden = on.add_linear(hidden, &layer.contract, &inner)?;
        }
        on.rms_norm(&self.norm, &hidden)
    }
}

impl Layer {
    fn load(config: &Config, weights: &Weights, number: usize) -> EncoderResult<Self> {
        let (hidden, inner) = (config.hidden_size.get(), config.intermediate_size.get());
        let head = config.head_dim.get();
        let queries = config.num_attention_heads.get().saturating_mul(head);
        let keys = config.num_key_value_heads.get().saturating_mul(head);
        let path = |name: &str| format!("layers.{number}.{name}");
        let norm =
            |name: &str, size| RmsNorm::load(weights, &path(name), size, config.rms_norm_eps);
        let linear = |name: &str, shape, bias| Linear::load(weights, &path(name), shape, bias);
        let bias = config.attention_bias;
        Ok(Self {
            attention_norm: norm("input_layernorm", hidden)?,
            query: linear("self_attn.q_proj", [hidden, queries], bias)?,
            query_norm: norm("self_attn.q_norm", head)?,
            key: linear("self_attn.k_proj", [hidden, keys], bias)?,
            key_norm: norm("self_attn.k_norm", head)?,
            value: linear("self_attn.v_proj", [hidden, keys], bias)?,
            mix: linear("self_attn.o_proj", [queries, hidden], bias)?,
            inner_norm: norm("post_attention_layernorm", hidden)?,
            gate: linear("mlp.gate_proj", [hidden, inner], false)?,
            expand: linear("mlp.up_proj", [hidden, inner], false)?,
            contract: linear("mlp.down_proj", [inner, hidden], false)?,
        })
    }
}

/// Per position p, the cosines and then the sines of p / θ^(2i / size) for each pair i of a head.
fn rotary_angles(positions: usize, size: usize, theta: f32) -> Vec<f32> {
    let frequency = |pair: usize| 1.0 / libm::powf(theta, (2 * pair) as f32 / size as f32);
    let frequencies: Vec<f32> = (0..size / 2).map(frequency).collect();
    let mut table = Vec::new();
    for position in 0..positions {
        let angles = frequencies
            .iter()
            .map(|frequency| position as f32 * frequency);
        table.extend(angles.clone().map(libm::cosf).chain(angles.map(libm::sinf)));
    }
    table
}
