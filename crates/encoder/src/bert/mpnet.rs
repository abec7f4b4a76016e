//! MPNet's relative positions: each head has a learned bias for each bucket of distances.

use candle_core::DType;

use super::config::{BUCKETS, Config};
use crate::error::EncoderResult;
use crate::layers::DistanceBias;
use crate::weights::Weights;

/// Shorter distances have a bucket each.
const EXACT: usize = BUCKETS / 4;

pub fn distance_bias(config: &Config, weights: &Weights) -> EncoderResult<DistanceBias> {
    let (heads, reach) = (config.num_attention_heads.get(), config.sizes().positions);
    let table = weights.compact("encoder.relative_attention_bias.weight", &[BUCKETS, heads])?;
    let table: Vec<Vec<f32>> = table.to_dtype(DType::F32)?.to_vec2()?;
    let bias = |head: usize, distance| table[bucket(distance)][head];
    Ok(DistanceBias::new(heads, reach, bias))
}

/// Beyond the exact ones, each bucket begins √2 times as far away as the one before.
fn bucket(distance: isize) -> usize {
    let side = if distance > 0 { BUCKETS / 2 } else { 0 };
    side + match distance.unsigned_abs() {
        near @ ..EXACT => near,
        far => {
            (EXACT + (far.saturating_pow(2) / EXACT.pow(2)).ilog2() as usize).min(BUCKETS / 2 - 1)
        }
    }
}
