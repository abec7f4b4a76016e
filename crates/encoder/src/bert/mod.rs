//! BERT (Devlin et al., 2019), which is also the architecture of MiniLM, E5 and BGE, and its family:
//! RoBERTa and XLM-RoBERTa count positions another way, and MPNet adds relative ones.

mod config;
mod mpnet;

use candle_core::{Result, Tensor};

use super::backend::Backend;
use super::batch::Batch;
use super::error::EncoderResult;
use super::layers::{Attention, LayerNorm, Linear};
use super::weights::Weights;
pub(super) use config::Config;
use config::Family;

pub(super) struct Bert {
    words: Tensor,
    /// With the first token type's embedding added.
    positions: Tensor,
    padding: Option<u32>,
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
    pub fn load(config: &Config, weights: Weights) -> EncoderResult<Self> {
        let weights = weights.with_optional_prefix(match config.family {
            Family::Bert => "bert.",
            Family::Roberta => "roberta.",
            Family::Mpnet => "mpnet.",
        });
        let (hidden, heads) = (config.hidden_size.get(), config.num_attention_heads.get());
        let name = |table: &str| format!("embeddings.{table}_embeddings.weight");
        let small = |table: &str, rows| weights.for_arithmetic(&name(table), &[rows, hidden]);
        let mut positions = small("position", config.max_position_embeddings.get())?;
        if let Some(types) = config.token_types() {
            positions = positions.broadcast_add(&small("token_type", types)?.get(0)?)?;
        }
        let bias = (config.family == Family::Mpnet).then(|| mpnet::distance_bias(config, &weights));
        let layers = (0..config.num_hidden_layers.get()).map(|n| Layer::load(config, &weights, n));
        Ok(Self {
            words: weights.compact(&name("word"), &[config.vocab_size.get(), hidden])?,
            positions,
            padding: config.padding(),
            norm: LayerNorm::load(&weights, "embeddings", hidden, config.epsilon())?,
            layers: layers.collect::<EncoderResult<_>>()?,
            attention: Attention {
                heads,
                key_heads: heads,
                head_size: hidden / heads,
                causal: false,
                bias: bias.transpose()?,
            },
        })
    }

    pub fn forward<B: Backend>(&self, on: &B, batch: &Batch) -> Result<B::Matrix> {
        let positions = on.look_up(&self.positions, &self.position_rows(batch))?;
        let placed = on.add(on.look_up(&self.words, &batch.ids)?, &positions)?;
        let mut hidden = on.layer_norm(&self.norm, placed)?;
        let mut mask = on.mask(&self.attention, &batch.all, &batch.all)?;
        for (number, layer) in (1..).zip(&self.layers) {
            let keys = on.linear(&layer.key, &hidden)?;
            let values = on.linear(&layer.value, &hidden)?;
            if number == self.layers.len() {
                hidden = on.select(&hidden, &batch.wanted_rows)?;
                mask = on.mask(&self.attention, &batch.wanted, &batch.all)?;
            }
            let mixed = on.attend(&mask, on.linear(&layer.query, &hidden)?, &keys, &values)?;
            hidden = on.add_linear(hidden, &layer.mix, &mixed)?;
            hidden = on.layer_norm(&layer.attention_norm, hidden)?;

            let inner = on.linear_gelu(&layer.expand, &hidden)?;
            hidden = on.add_linear(hidden, &layer.contract, &inner)?;
            hidden = on.layer_norm(&layer.output_norm, hidden)?;
        }
        Ok(hidden)
    }

    /// Each token's row among the positions. A padding token in the text is not counted.
    fn position_rows(&self, batch: &Batch) -> Vec<u32> {
        let Some(padding) = self.padding else {
            return batch.all.positions.clone();
        };
        let of_passage = |rows: &std::ops::Range<usize>| {
            batch.ids[rows.clone()].iter().scan(padding, |last, &id| {
                *last += u32::from(id != padding);
                Some(if id == padding { padding } else { *last })
            })
        };
        batch.all.passages.iter().flat_map(of_passage).collect()
    }
}

impl Layer {
    fn load(config: &Config, weights: &Weights, number: usize) -> EncoderResult<Self> {
        let (hidden, inner) = (config.hidden_size.get(), config.intermediate_size.get());
        let path = |name: &str| format!("encoder.layer.{number}.{name}");
        let linear = |name: &str, shape| Linear::load(weights, &path(name), shape, true);
        let norm = |name: &str| LayerNorm::load(weights, &path(name), hidden, config.epsilon());
        let attention = |name| linear(&format!("attention.{name}"), [hidden, hidden]);
        let ([query, key, value, mix], mixed) = match config.family {
            Family::Mpnet => (["attn.q", "attn.k", "attn.v", "attn.o"], "attention"),
            Family::Bert | Family::Roberta => (
                ["self.query", "self.key", "self.value", "output.dense"],
                "attention.output",
            ),
        };
        Ok(Self {
            query: attention(query)?,
            key: attention(key)?,
            value: attention(value)?,
            mix: attention(mix)?,
            attention_norm: norm(mixed)?,
            expand: linear("intermediate.dense", [hidden, inner])?,
            contract: linear("output.dense", [inner, hidden])?,
            output_norm: norm("output")?,
        })
    }
}
