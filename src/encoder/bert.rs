//! BERT (Devlin et al., 2019), which is also the architecture of MiniLM, E5 and BGE.

use std::num::NonZeroUsize;

use candle_core::{Result, Tensor};
use serde::Deserialize;

use super::attention::Attention;
use super::batch::Batch;
use super::error::Loaded;
use super::error::require;
use super::kernels::{update_from_two, vectorized};
use super::layers::{Linear, Workspace, add, select_rows};
use super::vector_math::layer_norm;
use super::weights::Weights;
use super::{EncoderError, Model};

#[derive(Deserialize)]
pub(super) struct Config {
    pub hidden_size: NonZeroUsize,
    pub max_position_embeddings: NonZeroUsize,
    intermediate_size: NonZeroUsize,
    num_hidden_layers: NonZeroUsize,
    num_attention_heads: NonZeroUsize,
    vocab_size: NonZeroUsize,
    type_vocab_size: NonZeroUsize,
    layer_norm_eps: Option<f32>,
    hidden_act: String,
    position_embedding_type: Option<String>,
    #[serde(default)]
    is_decoder: bool,
}

impl Config {
    pub fn checked(self) -> Loaded<Self> {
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
        if self.hidden_size.get() % self.num_attention_heads != 0 {
            let cause = "num_attention_heads does not divide hidden_size";
            return Err(EncoderError::bad_file(crate::hub::CONFIG, cause));
        }
        Ok(self)
    }
}

pub(super) struct Bert {
    words: Tensor,
    /// With the first token type's embedding added.
    positions: Tensor,
    norm: LayerNorm,
    attention: Attention,
    layers: Vec<Layer>,
}

struct Layer {
    query: Linear,
    key: Linear,
    value: Linear,
    mix: Linear,
    attention_norm: LayerNorm,
    expand: Linear,
    contract: Linear,
    output_norm: LayerNorm,
}

impl Bert {
    pub fn load(config: &Config, weights: Weights) -> Loaded<Self> {
        let weights = weights.with_optional_prefix("bert.");
        let table = |name: &str, rows: NonZeroUsize| {
            let name = format!("embeddings.{name}_embeddings.weight");
            weights.f32(&name, &[rows.get(), config.hidden_size.get()])
        };
        let positions = table("position", config.max_position_embeddings)?;
        add(
            &positions,
            &table("token_type", config.type_vocab_size)?.get(0)?,
        )?;
        let layers = (0..config.num_hidden_layers.get()).map(|n| Layer::load(config, &weights, n));
        let heads = config.num_attention_heads.get();
        Ok(Self {
            words: table("word", config.vocab_size)?,
            positions,
            norm: LayerNorm::load(config, &weights, "embeddings")?,
            layers: layers.collect::<Loaded<_>>()?,
            attention: Attention {
                heads,
                key_heads: heads,
                head_size: config.hidden_size.get() / heads,
                causal: false,
            },
        })
    }
}

impl Model for Bert {
    fn forward(&self, batch: &Batch, space: &mut Workspace) -> Result<Tensor> {
        let positions = select_rows(&self.positions, &batch.all.positions)?;
        let mut hidden = select_rows(&self.words, &batch.ids)?;
        add(&hidden, &positions)?;
        self.norm.apply(&hidden)?;
        let mut rows = &batch.all;
        for (number, layer) in (1..).zip(&self.layers) {
            let keys = layer.key.forward(&hidden, &mut space.keys)?;
            let values = layer.value.forward(&hidden, &mut space.values)?;
            if number == self.layers.len() {
                (hidden, rows) = (select_rows(&hidden, &batch.wanted_rows)?, &batch.wanted);
            }
            let queries = layer.query.forward(&hidden, &mut space.queries)?;
            self.attention
                .apply((&queries, rows), (&keys, &values, &batch.all))?;
            layer.mix.add_to(&hidden, &queries)?;
            layer.attention_norm.apply(&hidden)?;

            let inner = layer.expand.forward_gelu(&hidden, &mut space.inner)?;
            layer.contract.add_to(&hidden, &inner)?;
            layer.output_norm.apply(&hidden)?;
        }
        Ok(hidden)
    }
}

impl Layer {
    fn load(config: &Config, weights: &Weights, number: usize) -> Loaded<Self> {
        let (hidden, inner) = (config.hidden_size.get(), config.intermediate_size.get());
        let path = |name: &str| format!("encoder.layer.{number}.{name}");
        let linear = |name: &str, shape| Linear::load(weights, &path(name), shape, true);
        Ok(Self {
            query: linear("attention.self.query", [hidden, hidden])?,
            key: linear("attention.self.key", [hidden, hidden])?,
            value: linear("attention.self.value", [hidden, hidden])?,
            mix: linear("attention.output.dense", [hidden, hidden])?,
            attention_norm: LayerNorm::load(config, weights, &path("attention.output"))?,
            expand: linear("intermediate.dense", [hidden, inner])?,
            contract: linear("output.dense", [inner, hidden])?,
            output_norm: LayerNorm::load(config, weights, &path("output"))?,
        })
    }
}

struct LayerNorm {
    weight: Tensor,
    bias: Tensor,
    epsilon: f32,
}

impl LayerNorm {
    fn load(config: &Config, weights: &Weights, parent: &str) -> Loaded<Self> {
        let path = |name: &str| format!("{parent}.LayerNorm.{name}");
        // Google's original checkpoints keep TensorFlow's names.
        let (weight, bias) = match weights.has(&path("gamma")) {
            true => ("gamma", "beta"),
            false => ("weight", "bias"),
        };
        let shape = [config.hidden_size.get()];
        Ok(Self {
            weight: weights.f32(&path(weight), &shape)?,
            bias: weights.f32(&path(bias), &shape)?,
            epsilon: config.layer_norm_eps.unwrap_or(1e-12),
        })
    }

    fn apply(&self, hidden: &Tensor) -> Result<()> {
        update_from_two(hidden, &self.weight, &self.bias, |hidden, weight, bias| {
            vectorized!(for row in hidden.chunks_exact_mut(weight.len()) {
                layer_norm(row, weight, bias, self.epsilon);
            })
        })
    }
}
