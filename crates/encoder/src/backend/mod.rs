//! The operations that a forward pass is written in, and their two implementations.

pub(super) mod batched;
pub(super) mod fused;

use candle_core::{Result, Tensor};

use super::batch::Rows;
use super::layers::{Attention, LayerNorm, Linear, RmsNorm};

/// An operation may overwrite a matrix that it takes by value.
pub(super) trait Backend {
    /// A row for each token.
    type Matrix;
    /// Which keys each query sees. It is worked out once, for all the layers.
    type Mask<'a>;

    /// A matrix from its rows, one after another.
    fn matrix(&self, values: Vec<f32>, width: usize) -> Result<Self::Matrix>;

    /// A matrix's rows, one after another.
    fn values(&self, matrix: Self::Matrix) -> Result<Vec<f32>>;

    /// The given rows of a table of weights.
    fn look_up(&self, table: &Tensor, rows: &[u32]) -> Result<Self::Matrix>;

    fn select(&self, matrix: &Self::Matrix, rows: &[u32]) -> Result<Self::Matrix>;

    fn add(&self, sum: Self::Matrix, addend: &Self::Matrix) -> Result<Self::Matrix>;

    fn linear(&self, layer: &Linear, input: &Self::Matrix) -> Result<Self::Matrix>;

    /// GELU of the layer's output.
    fn linear_gelu(&self, layer: &Linear, input: &Self::Matrix) -> Result<Self::Matrix>;

    /// The residual connection: `hidden` plus the layer's output.
    fn add_linear(
        &self,
        hidden: Self::Matrix,
        layer: &Linear,
        input: &Self::Matrix,
    ) -> Result<Self::Matrix>;

    /// values · SiLU(gate).
    fn gate(&self, values: Self::Matrix, gate: &Self::Matrix) -> Result<Self::Matrix>;

    fn layer_norm(&self, norm: &LayerNorm, input: Self::Matrix) -> Result<Self::Matrix>;

    /// Normalises each run of as many values as `norm` has weights: a row, or a head.
    fn rms_norm(&self, norm: &RmsNorm, input: &Self::Matrix) -> Result<Self::Matrix>;

    /// Turns each head's pairs (xᵢ, xᵢ₊ₙ/₂). A row of `angles` holds the cosines, then the sines.
    fn rotate(&self, heads: Self::Matrix, angles: &Self::Matrix) -> Result<Self::Matrix>;

    fn mask<'a>(
        &self,
        attention: &'a Attention,
        queries: &'a Rows,
        keys: &'a Rows,
    ) -> Result<Self::Mask<'a>>;

    /// softmax(q·Kᵀ / √d + bias)·V, head by head, each passage attending to itself alone.
    fn attend(
        &self,
        mask: &Self::Mask<'_>,
        queries: Self::Matrix,
        keys: &Self::Matrix,
        values: &Self::Matrix,
    ) -> Result<Self::Matrix>;
}
