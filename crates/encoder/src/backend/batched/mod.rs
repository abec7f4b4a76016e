//! The backend for candle's devices. An operation is a few launches, each over the whole batch.

mod attention;

use candle_core::{DType, Device, Result, Tensor, bail};
use candle_nn::{ops, rotary_emb};

use super::{Attention, Backend, LayerNorm, Linear, RmsNorm, Rows};
pub(crate) use attention::SCORES_PER_TOKEN;
use attention::Sight;

pub(crate) struct Batched {
    pub device: Device,
    /// The type of the tokens' states.
    pub arithmetic: DType,
    /// The most values that a product may have.
    pub largest_tensor: usize,
}

impl Backend for Batched {
    type Matrix = Tensor;
    type Sight<'a> = Sight<'a>;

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

    fn sight<'a>(
        &self,
        attention: &'a Attention,
        queries: &'a Rows,
        keys: &'a Rows,
    ) -> Result<Sight<'a>> {
        Sight::new(self, attention, queries, keys)
    }

    fn attend(
        &self,
        sight: &Sight,
        queries: Tensor,
        keys: &Tensor,
        values: &Tensor,
    ) -> Result<Tensor> {
        sight.attend(self, queries, keys, values)
    }
}

impl Batched {
    fn product(&self, left: &Tensor, right: &Tensor) -> Result<Tensor> {
        let last = left.rank() - 1;
        let values = left.elem_count() / left.dim(last)? * right.dim(last)?;
        if values > self.largest_tensor {
            bail!("out of memory: a tensor cannot hold {values} values");
        }
        if self.device.supports_bf16() {
            return left.matmul(right);
        }
        // candle's CPU has no product in bf16. A GPU, too, sums in f32 and then rounds.
        let wide = |factor: &Tensor| factor.to_dtype(DType::F32);
        wide(left)?.matmul(&wide(right)?)?.to_dtype(self.arithmetic)
    }
}
