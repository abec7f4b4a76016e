//! One of candle's devices, and matrix products on it.

use candle_core::{DType, Device, Result, Tensor, bail};

pub(crate) struct Batched {
    pub device: Device,
    /// The type of the tokens' states.
    pub arithmetic: DType,
    /// The most values that a product may have.
    pub largest_tensor: usize,
}

impl Batched {
    pub(super) fn product(&self, left: &Tensor, right: &Tensor) -> Result<Tensor> {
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
