//! Qwen3 (Yang et al., 2025): a causal model with grouped queries and rotary positions.

use std::num::NonZeroUsize;

use candle_core::{Device, Result, Tensor};
use serde::Deserialize;

use super::attention::Attention;
use super::batch::{Batch, Rows};
use super::error::Loaded;
use super::error::require;
use super::kernels::{update, update_from_two, vectorized};
use super::layers::{Buffer, Linear, Workspace, select_rows};
use super::vector_math::{rms_norm, rotate, silu};
use super::weights::Weights;
use super::{EncoderError, Model};

#[derive(Deserialize)]
pub(super) struct Config {
    pub hidden_size: NonZeroUsize,
    pub max_position_embeddings: NonZeroUsize,
    intermediate_size: NonZeroUsize,
    num_hidden_layers: NonZeroUsize,
    num_attention_heads: NonZeroUsize,
    num_key_value_heads: NonZeroUsize,
    head_dim: NonZeroUsize,
    vocab_size: NonZeroUsize,
    rms_norm_eps: f32,
    hidden_act: String,
    #[serde(default)]
    attention_bias: bool,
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
    pub fn checked(self) -> Loaded<Self> {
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
        let fault = if self.num_attention_heads.get() % self.num_key_value_heads != 0 {
            "num_key_value_heads does not divide num_attention_heads"
        } else if !self.head_dim.get().is_multiple_of(2) {
            "head_dim is odd"
        } else {
            return Ok(self);
        };
        Err(EncoderError::bad_file(crate::hub::CONFIG, fault))
    }

    fn rope_theta(&self) -> Loaded<f32> {
        let nested = self
            .rope_parameters
            .as_ref()
            .and_then(|rope| rope.rope_theta);
        let missing = || EncoderError::bad_file(crate::hub::CONFIG, "it has no rope_theta");
        nested.or(self.rope_theta).ok_or_else(missing)
    }
}

pub(super) struct Qwen3 {
    words: Tensor,
    rope_theta: f32,
    attention: Attention,
    layers: Vec<Layer>,
    norm: Tensor,
    epsilon: f32,
}

struct Layer {
    attention_norm: Tensor,
    query: Linear,
    query_norm: Tensor,
    key: Linear,
    key_norm: Tensor,
    value: Linear,
    mix: Linear,
    inner_norm: Tensor,
    gate: Linear,
    expand: Linear,
    contract: Linear,
}

impl Qwen3 {
    pub fn load(config: &Config, weights: Weights) -> Loaded<Self> {
        let weights = weights.with_optional_prefix("model.");
        let (hidden, head_size) = (config.hidden_size.get(), config.head_dim.get());
        let rope_theta = config.rope_theta()?;
        let layers = (0..config.num_hidden_layers.get()).map(|n| Layer::load(config, &weights, n));
        Ok(Self {
            // The largest tensor comes first, since each is held twice while it is read.
            words: weights.stored("embed_tokens.weight", &[config.vocab_size.get(), hidden])?,
            layers: layers.collect::<Loaded<_>>()?,
            norm: weights.f32("norm.weight", &[hidden])?,
            rope_theta,
            epsilon: config.rms_norm_eps,
            attention: Attention {
                heads: config.num_attention_heads.get(),
                key_heads: config.num_key_value_heads.get(),
                head_size,
                causal: true,
            },
        })
    }

    fn normed(&self, hidden: &Tensor, weight: &Tensor, into: &mut Buffer) -> Result<Tensor> {
        let normed = into.matrix(hidden, hidden.dim(1)?)?;
        update_from_two(&normed, hidden, weight, |normed, hidden, weight| {
            normed.copy_from_slice(hidden);
            vectorized!(for row in normed.chunks_exact_mut(weight.len()) {
                rms_norm(row, weight, self.epsilon);
            })
        })?;
        Ok(normed)
    }

    /// Normalises each head, and turns it by its row's position.
    fn place(&self, heads: &Tensor, weight: &Tensor, angles: &Tensor, rows: &Rows) -> Result<()> {
        let (width, size) = (heads.dim(1)?, self.attention.head_size);
        update_from_two(heads, weight, angles, |heads, weight, angles| {
            vectorized!(
                for (row, &position) in heads.chunks_exact_mut(width).zip(&rows.positions) {
                    for head in row.chunks_exact_mut(size) {
                        rms_norm(head, weight, self.epsilon);
                        rotate(head, &angles[position as usize * size..][..size]);
                    }
                }
            )
        })
    }
}

impl Model for Qwen3 {
    fn forward(&self, batch: &Batch, space: &mut Workspace) -> Result<Tensor> {
        let mut hidden = select_rows(&self.words, &batch.ids)?;
        let mut rows = &batch.all;
        let longest = rows
            .passages
            .iter()
            .map(|rows| rows.len())
            .max()
            .unwrap_or(0);
        let angles = rotary_angles(
            longest,
            self.attention.head_size,
            self.rope_theta,
            hidden.device(),
        )?;
        for (number, layer) in (1..).zip(&self.layers) {
            let mut normed = self.normed(&hidden, &layer.attention_norm, &mut space.normed)?;
            let keys = layer.key.forward(&normed, &mut space.keys)?;
            self.place(&keys, &layer.key_norm, &angles, &batch.all)?;
            let values = layer.value.forward(&normed, &mut space.values)?;
            if number == self.layers.len() {
                (hidden, rows) = (select_rows(&hidden, &batch.wanted_rows)?, &batch.wanted);
                normed = select_rows(&normed, &batch.wanted_rows)?;
            }
            let queries = layer.query.forward(&normed, &mut space.queries)?;
            self.place(&queries, &layer.query_norm, &angles, rows)?;
            self.attention
                .apply((&queries, rows), (&keys, &values, &batch.all))?;
            layer.mix.add_to(&hidden, &queries)?;

            let normed = self.normed(&hidden, &layer.inner_norm, &mut space.normed)?;
            let gate = layer.gate.forward(&normed, &mut space.gate)?;
            let inner = layer.expand.forward(&normed, &mut space.inner)?;
            update(&inner, &gate, |inner, gate| {
                vectorized!(for (x, &gate) in inner.iter_mut().zip(gate) {
                    *x *= silu(gate);
                })
            })?;
            layer.contract.add_to(&hidden, &inner)?;
        }
        self.normed(&hidden, &self.norm, &mut space.normed)
    }
}

impl Layer {
    fn load(config: &Config, weights: &Weights, number: usize) -> Loaded<Self> {
        let (hidden, inner) = (config.hidden_size.get(), config.intermediate_size.get());
        let head = config.head_dim.get();
        let queries = config.num_attention_heads.get().saturating_mul(head);
        let keys = config.num_key_value_heads.get().saturating_mul(head);
        let path = |name: &str| format!("layers.{number}.{name}");
        let norm = |name: &str, size| weights.f32(&(path(name) + ".weight"), &[size]);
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
fn rotary_angles(positions: usize, size: usize, theta: f32, device: &Device) -> Result<Tensor> {
    let frequency = |pair: usize| 1.0 / libm::powf(theta, (2 * pair) as f32 / size as f32);
    let frequencies: Vec<f32> = (0..size / 2).map(frequency).collect();
    let mut table = Vec::new();
    for position in 0..positions {
        let angles = frequencies
            .iter()
            .map(|frequency| position as f32 * frequency);
        table.extend(angles.clone().map(libm::cosf).chain(angles.map(libm::sinf)));
    }
    Tensor::from_vec(table, (positions, size), device)
}
