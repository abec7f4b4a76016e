//! The backend for candle's devices. An operation is a few launches, each over the whole batch.

mod attention;
mod device;

use candle_core::{DType, Result, Tensor};
use candle_nn::{ops, rotary_emb};

use super::{Attention, Backend, LayerNorm, Linear, RmsNorm, Rows};
use attention::Mask;
pub(crate) use attention::SCORES_PER_TOKEN;
pub(crate) use device::Batched;

impl Backend for Batched {
    type Matrix = Tensor;
    type Mask<'a> = Mask<'a>;

    fn matrix(&self, values: Vec<f32>, width: usize) -> Result<Tensor> {
        let shape = (values.len() / width, width);
        Tensor::from_vec(values, shape, &self.device)?.to_dtype(self.arithmetic)
    }

    fn values(&self, matrix: Tensor) -> Result<Vec<f32>> {
        matrix.to_dtype(DType::F32)?.flatten_all()?.to_vec1()
    }

    fn look_up(&self, table: &Tensor, rows: &[u32]) -> Result<Tensor> {
        self.select(table, rows)?.to_dtype(self.arithmetic)
    }

    fn select(&self, matrix: &Tensor, rows: &[u32]) -> Result<Tensor> {
        matrix.index_select(&Tensor::new(rows, &self.device)?, 0)
    }

    fn add(&self, sum: Tensor, addend: &Tensor) -> Result<Tensor> {
        sum + addend
    }

    fn linear(&self, layer: &Linear, input: &Tensor) -> Result<Tensor> {
        let output = self.product(input, &layer.weight.to_dtype(self.arithmetic)?.t()?)?;
        match &layer.bias {
            Some(bias) => output.broadcast_add(bias),
            None => Ok(output),
        }
    }

    fn linear_gelu(&self, layer: &Linear, input: &Tensor) -> Result<Tensor> {
        self.linear(layer, input)?.gelu_erf()
    }

    fn add_linear(&self, hidden: Tensor, layer: &Linear, input: &Tensor) -> Result<Tensor> {
        hidden + self.linear(layer, input)?
    }

    fn gate(&self, values: Tensor, gate: &Tensor) -> Result<Tensor> {
        values * gate.silu()?
    }

    fn layer_norm(&self, norm: &LayerNorm, input: Tensor) -> Result<Tensor> {
        ops::layer_norm(&input, &norm.weight, &norm.bias, norm.epsilon)
    }

    fn rms_norm(&self, norm: &RmsNorm, input: &Tensor) -> Result<Tensor> {
        let runs = input.reshape(((), norm.weight.elem_count()))?;
        ops::rms_norm(&runs, &norm.weight, norm.epsilon)?.reshape(input.shape())
    }

    fn rotate(&self, heads: Tensor, angles: &Tensor) -> Result<Tensor> {
        let (tokens, size) = angles.dims2()?;
        let half = |start| angles.narrow(1, start, size / 2)?.contiguous();
        let apart = heads.reshape((1, tokens, (), size))?;
        rotary_emb::rope_thd(&apart, &half(0)?, &half(size / 2)?)?.reshape(heads.shape())
    }

    fn mask<'a>(
        &self,
        attention: &'a Attention,
        queries: &'a Rows,
        keys: &'a Rows,
    ) -> Result<Mask<'a>> {
        Mask::new(self, attention, queries, keys)
    }

    fn attend(
        &self,
        mask: &Mask,
        queries: Tensor,
        keys: &Tensor,
        values: &Tensor,
    ) -> Result<Tensor> {
        mask.attend(self, queries, keys, values)
    }
}
