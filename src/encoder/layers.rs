//! The layers that architectures share, and the buffers that they write into.

use candle_core::{Context, DType, Result, Tensor};
use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use super::EncoderError;
use super::kernels::{update, update_from_two, vectorized};
use super::vector_math::gelu;
use super::weights::Weights;

/// A product is taken in blocks of this many outputs, which keeps its weights in the CPU's cache.
/// Weights in half precision are widened a block at a time.
const OUTPUTS_AT_ONCE: usize = 384;

/// One thread's buffers. They outlive a batch, because fresh memory costs a page fault per page.
#[derive(Default)]
pub(super) struct Workspace {
    pub queries: Buffer,
    pub keys: Buffer,
    pub values: Buffer,
    pub normed: Buffer,
    pub inner: Buffer,
    pub gate: Buffer,
}

#[derive(Default)]
pub(super) struct Buffer(Option<Tensor>);

impl Buffer {
    /// A matrix with as many rows as `like`, on its device, holding anything.
    pub fn matrix(&mut self, like: &Tensor, columns: usize) -> Result<Tensor> {
        let rows = like.dim(0)?;
        let size = rows * columns;
        let memory = match self.0.take() {
            Some(memory) if memory.elem_count() >= size => memory,
            _ => Tensor::zeros(size.next_power_of_two(), DType::F32, like.device())?,
        };
        self.0
            .insert(memory)
            .narrow(0, 0, size)?
            .reshape((rows, columns))
    }
}

/// The given rows of `matrix`, in f32.
pub(super) fn select_rows(matrix: &Tensor, rows: &[u32]) -> Result<Tensor> {
    let rows = Tensor::new(rows, matrix.device())?;
    matrix.index_select(&rows, 0)?.to_dtype(DType::F32)
}

/// x ↦ x·Wᵀ + b. W stays in the precision that it is stored in; the arithmetic is f32.
pub(super) struct Linear {
    weight: Tensor,
    bias: Option<Tensor>,
}

impl Linear {
    pub fn load(
        weights: &Weights,
        name: &str,
        [inputs, outputs]: [usize; 2],
        has_bias: bool,
    ) -> std::result::Result<Self, EncoderError> {
        let bias = || weights.f32(&format!("{name}.bias"), &[outputs]);
        Ok(Self {
            weight: weights.stored(&format!("{name}.weight"), &[outputs, inputs])?,
            bias: has_bias.then(bias).transpose()?,
        })
    }

    pub fn forward(&self, input: &Tensor, into: &mut Buffer) -> Result<Tensor> {
        let output = self.product(input, into)?;
        self.add_bias(&output)?;
        Ok(output)
    }

    /// GELU of the layer's output, in the same pass as the bias.
    pub fn forward_gelu(&self, input: &Tensor, into: &mut Buffer) -> Result<Tensor> {
        let output = self.product(input, into)?;
        let bias = self.bias.as_ref().context("GELU follows a bias")?;
        update(&output, bias, |output, bias| {
            vectorized!(for row in output.chunks_exact_mut(bias.len()) {
                for (x, bias) in row.iter_mut().zip(bias) {
                    *x = gelu(*x + bias);
                }
            })
        })?;
        Ok(output)
    }

    /// The residual connection: `hidden` += the layer's output.
    pub fn add_to(&self, hidden: &Tensor, input: &Tensor) -> Result<()> {
        self.multiply(input, hidden, Accum::Add)?;
        self.add_bias(hidden)
    }

    fn add_bias(&self, output: &Tensor) -> Result<()> {
        self.bias.as_ref().map_or(Ok(()), |bias| add(output, bias))
    }

    fn product(&self, input: &Tensor, into: &mut Buffer) -> Result<Tensor> {
        let output = into.matrix(input, self.weight.dim(0)?)?;
        self.multiply(input, &output, Accum::Replace)?;
        Ok(output)
    }

    /// Unlike candle's own product, faer's writes into a given buffer and can keep to one thread.
    fn multiply(&self, input: &Tensor, output: &Tensor, accumulate: Accum) -> Result<()> {
        let rows = input.dim(0)?;
        let (outputs, inputs) = self.weight.dims2()?;
        for start in (0..outputs).step_by(OUTPUTS_AT_ONCE) {
            let width = OUTPUTS_AT_ONCE.min(outputs - start);
            let block = self.weight.narrow(0, start, width)?.to_dtype(DType::F32)?;
            update_from_two(output, input, &block, |output, input, block| {
                let output = MatMut::from_column_major_slice_mut(output, outputs, rows);
                matmul(
                    output.subrows_mut(start, width),
                    accumulate,
                    MatRef::from_row_major_slice(block, width, inputs),
                    MatRef::from_column_major_slice(input, inputs, rows),
                    1.0,
                    Par::Seq,
                );
            })?;
        }
        Ok(())
    }
}

/// Adds `addend`, which is one row or as large as `matrix`. candle's own sum would start threads.
pub(super) fn add(matrix: &Tensor, addend: &Tensor) -> Result<()> {
    update(matrix, addend, |matrix, addend| {
        vectorized!(for part in matrix.chunks_exact_mut(addend.len()) {
            for (x, addend) in part.iter_mut().zip(addend) {
                *x += addend;
            }
        })
    })
}

#[cfg(test)]
mod tests {
    use candle_core::Device;

    use super::*;

    #[test]
    fn a_product_in_blocks_of_half_precision_weights_is_the_whole_product() -> Result<()> {
        let wave = |rows: usize, columns: usize| {
            let steps = Tensor::arange(0f32, (rows * columns) as f32, &Device::Cpu)?;
            steps.sin()?.reshape((rows, columns))
        };
        let (input, weight) = (wave(5, 7)?, wave(2 * OUTPUTS_AT_ONCE + 1, 7)?);
        let weight = weight.to_dtype(DType::BF16)?;
        let wanted = input.matmul(&weight.to_dtype(DType::F32)?.t()?)?;
        let got = Linear { weight, bias: None }.forward(&input, &mut Buffer::default())?;
        assert!((got - wanted)?.abs()?.max_all()?.to_scalar::<f32>()? < 1e-5);
        Ok(())
    }
}
