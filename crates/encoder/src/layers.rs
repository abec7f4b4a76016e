//! The layers that architectures share: their weights and settings. A backend computes them.

use std::ops::Range;

use candle_core::Tensor;

use super::error::EncoderResult;
use super::weights::Weights;

/// x ↦ x·Wᵀ + b.
pub(super) struct Linear {
    pub weight: Tensor,
    pub bias: Option<Tensor>,
}

impl Linear {
    pub fn load(
        weights: &Weights,
        name: &str,
        [inputs, outputs]: [usize; 2],
        has_bias: bool,
    ) -> EncoderResult<Self> {
        let bias = || weights.for_arithmetic(&format!("{name}.bias"), &[outputs]);
        Ok(Self {
            weight: weights.compact(&format!("{name}.weight"), &[outputs, inputs])?,
            bias: has_bias.then(bias).transpose()?,
        })
    }
}

/// x ↦ (x − mean) / √(variance + ε) · weight + bias.
pub(super) struct LayerNorm {
    pub weight: Tensor,
    pub bias: Tensor,
    pub epsilon: f32,
}

impl LayerNorm {
    pub fn load(weights: &Weights, parent: &str, size: usize, epsilon: f32) -> EncoderResult<Self> {
        let path = |name: &str| format!("{parent}.LayerNorm.{name}");
        // Google's original checkpoints keep TensorFlow's names.
        let (weight, bias) = match weights.has(&path("gamma")) {
            true => ("gamma", "beta"),
            false => ("weight", "bias"),
        };
        Ok(Self {
            weight: weights.for_arithmetic(&path(weight), &[size])?,
            bias: weights.for_arithmetic(&path(bias), &[size])?,
            epsilon,
        })
    }
}

/// x ↦ x / √(mean square + ε) · weight.
pub(super) struct RmsNorm {
    pub weight: Tensor,
    pub epsilon: f32,
}

impl RmsNorm {
    pub fn load(weights: &Weights, name: &str, size: usize, epsilon: f32) -> EncoderResult<Self> {
        let weight = weights.for_arithmetic(&format!("{name}.weight"), &[size])?;
        Ok(Self { weight, epsilon })
    }
}

pub(super) struct Attention {
    pub heads: usize,
    /// Divides `heads`: neighbouring heads share their keys and values.
    pub key_heads: usize,
    pub head_size: usize,
    pub causal: bool,
    pub bias: Option<DistanceBias>,
}

impl Attention {
    /// How many of a passage's `keys`, from the first on, the query at this position sees.
    #[inline(always)]
    pub fn visible(&self, position: u32, keys: usize) -> usize {
        match self.causal {
            true => position as usize + 1,
            false => keys,
        }
    }
}

/// What each head adds to a score, by how far the key lies from the query.
pub(super) struct DistanceBias {
    /// No passage is longer.
    reach: usize,
    /// For each head, the distances from −reach to reach.
    pub by_head: Vec<Vec<f32>>,
}

impl DistanceBias {
    /// `bias` takes a head, and the key's position less the query's.
    pub fn new(heads: usize, reach: usize, bias: impl Fn(usize, isize) -> f32) -> Self {
        let distances = -(reach as isize)..=reach as isize;
        let of_head = |head| distances.clone().map(|by| bias(head, by)).collect();
        let by_head = (0..heads).map(of_head).collect();
        Self { reach, by_head }
    }

    /// Where a head's row has the biases of the first `keys` keys, for the query at this position.
    #[inline(always)]
    pub fn columns(&self, position: u32, keys: usize) -> Range<usize> {
        let first = self.reach - position as usize;
        first..first + keys
    }
}
