//! The CPU's backend: faer's products and fused vector kernels, in f32, in place and on one thread.

mod attention;
mod matrix;
mod vector_math;

use candle_core::{Context, CpuStorage, DType, Result, Storage, Tensor, bail};
use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use super::{Attention, Backend, LayerNorm, Linear, RmsNorm, Rows};
use attention::Mask;
use matrix::{Matrix, Pool};
use vector_math::{add, gelu, layer_norm, rms_norm, rotate, silu, vectorized};

/// A product is taken in blocks of this many outputs, which keeps its weights in the CPU's cache.
/// Weights in half precision are widened a block at a time.
const OUTPUTS_AT_ONCE: usize = 192;

/// faer sums a product of fewer rows in another order. Those are padded, so that no row's result depends on its batch.
const FEWEST_ROWS: usize = 65;

#[derive(Default)]
pub(crate) struct Fused(Pool);

impl Backend for Fused {
    type Matrix = Matrix;
    type Mask<'a> = Mask<'a>;

    fn matrix(&self, values: Vec<f32>, width: usize) -> Result<Matrix> {
        Ok(self.0.copy(&values, width))
    }

    fn values(&self, matrix: Matrix) -> Result<Vec<f32>> {
        Ok(matrix.to_vec())
    }

    fn look_up(&self, table: &Tensor, rows: &[u32]) -> Result<Matrix> {
        let found = table.index_select(&Tensor::new(rows, table.device())?, 0)?;
        let width = table.dim(1)?;
        read(&found, |values| self.0.copy(values, width))
    }

    fn select(&self, matrix: &Matrix, rows: &[u32]) -> Result<Matrix> {
        let width = matrix.width;
        let mut selected = self.0.matrix(rows.len(), width);
        for (to, &row) in selected.chunks_exact_mut(width).zip(rows) {
            to.copy_from_slice(&matrix[row as usize * width..][..width]);
        }
        Ok(selected)
    }

    fn add(&self, mut sum: Matrix, addend: &Matrix) -> Result<Matrix> {
        vectorized!(add(&mut sum, addend));
        Ok(sum)
    }

    fn linear(&self, layer: &Linear, input: &Matrix) -> Result<Matrix> {
        add_bias(layer, self.product(layer, input)?)
    }

    fn linear_gelu(&self, layer: &Linear, input: &Matrix) -> Result<Matrix> {
        let mut output = self.product(layer, input)?;
        let bias = layer.bias.as_ref().context("GELU follows a bias")?;
        read(bias, |bias| {
            vectorized!(for row in output.chunks_exact_mut(bias.len()) {
                for (x, bias) in row.iter_mut().zip(bias) {
                    *x = gelu(*x + bias);
                }
            })
        })?;
        Ok(output)
    }

    fn add_linear(&self, mut hidden: Matrix, layer: &Linear, input: &Matrix) -> Result<Matrix> {
        self.multiply(layer, input, &mut hidden, Accum::Add)?;
        add_bias(layer, hidden)
    }

    fn gate(&self, mut values: Matrix, gate: &Matrix) -> Result<Matrix> {
        vectorized!(for (x, &gate) in values.iter_mut().zip(gate.iter()) {
            *x *= silu(gate);
        });
        Ok(values)
    }

    fn layer_norm(&self, norm: &LayerNorm, mut input: Matrix) -> Result<Matrix> {
        let (weight, bias): (Vec<f32>, Vec<f32>) = (norm.weight.to_vec1()?, norm.bias.to_vec1()?);
        vectorized!(for row in input.chunks_exact_mut(weight.len()) {
            layer_norm(row, &weight, &bias, norm.epsilon);
        });
        Ok(input)
    }

    fn rms_norm(&self, norm: &RmsNorm, input: &Matrix) -> Result<Matrix> {
        let mut normed = self.0.copy(input, input.width);
        read(&norm.weight, |weight| {
            vectorized!(for run in normed.chunks_exact_mut(weight.len()) {
                rms_norm(run, weight, norm.epsilon);
            })
        })?;
        Ok(normed)
    }

    fn rotate(&self, mut heads: Matrix, angles: &Matrix) -> Result<Matrix> {
        let (width, size) = (heads.width, angles.width);
        let rows = heads.chunks_exact_mut(width).zip(angles.chunks_exact(size));
        vectorized!(for (row, angles) in rows {
            for head in row.chunks_exact_mut(size) {
                rotate(head, angles);
            }
        });
        Ok(heads)
    }

    fn mask<'a>(
        &self,
        attention: &'a Attention,
        queries: &'a Rows,
        keys: &'a Rows,
    ) -> Result<Mask<'a>> {
        Ok(Mask {
            attention,
            queries,
            keys,
        })
    }

    fn attend(
        &self,
        mask: &Mask,
        mut queries: Matrix,
        keys: &Matrix,
        values: &Matrix,
    ) -> Result<Matrix> {
        mask.attend(&mut queries, keys, values);
        Ok(queries)
    }
}

impl Fused {
    fn product(&self, layer: &Linear, input: &Matrix) -> Result<Matrix> {
        let mut output = self.0.matrix(input.rows, layer.weight.dim(0)?);
        self.multiply(layer, input, &mut output, Accum::Replace)?;
        Ok(output)
    }

    fn multiply(
        &self,
        layer: &Linear,
        input: &Matrix,
        output: &mut Matrix,
        accumulate: Accum,
    ) -> Result<()> {
        if input.rows >= FEWEST_ROWS {
            return self.multiply_in_blocks(layer, input, output, accumulate);
        }
        let [input, mut padded] = [input, output].map(|matrix| {
            let mut padded = self.0.matrix(FEWEST_ROWS, matrix.width);
            let (rows, padding) = padded.split_at_mut(matrix.len());
            rows.copy_from_slice(matrix);
            padding.fill(0.0);
            padded
        });
        self.multiply_in_blocks(layer, &input, &mut padded, accumulate)?;
        let length = output.len();
        output.copy_from_slice(&padded[..length]);
        Ok(())
    }

    /// Unlike candle's own product, faer's writes into given memory and can keep to one thread.
    fn multiply_in_blocks(
        &self,
        layer: &Linear,
        input: &Matrix,
        output: &mut Matrix,
        accumulate: Accum,
    ) -> Result<()> {
        let (outputs, inputs) = layer.weight.dims2()?;
        let mut output = MatMut::from_column_major_slice_mut(output, outputs, input.rows);
        for start in (0..outputs).step_by(OUTPUTS_AT_ONCE) {
            let width = OUTPUTS_AT_ONCE.min(outputs - start);
            self.read_block(&layer.weight.narrow(0, start, width)?, |block| {
                matmul(
                    output.as_mut().subrows_mut(start, width),
                    accumulate,
                    MatRef::from_row_major_slice(block, width, inputs),
                    MatRef::from_column_major_slice(input, inputs, input.rows),
                    1.0,
                    Par::Seq,
                );
            })?;
        }
        Ok(())
    }

    /// As [`read`], with vector code for bf16, which candle widens a value at a time.
    fn read_block(&self, block: &Tensor, with: impl FnOnce(&[f32])) -> Result<()> {
        let mut wide = None;
        if let (storage, layout) = block.storage_and_layout()
            && let Storage::Cpu(CpuStorage::BF16(values)) = &*storage
            && let Some((start, end)) = layout.contiguous_offsets()
        {
            let wide = wide.insert(self.0.matrix(1, end - start));
            vectorized!(for (to, from) in wide.iter_mut().zip(&values[start..end]) {
                *to = f32::from_bits(u32::from(from.to_bits()) << 16);
            });
        }
        match wide {
            Some(wide) => with(&wide),
            None => read(block, with)?,
        }
        Ok(())
    }
}

fn add_bias(layer: &Linear, mut output: Matrix) -> Result<Matrix> {
    if let Some(bias) = &layer.bias {
        read(bias, |bias| {
            vectorized!(for row in output.chunks_exact_mut(bias.len()) {
                add(row, bias);
            })
        })?;
    }
    Ok(output)
}

/// Lends a tensor's values, widened to f32 if need be.
fn read<R>(tensor: &Tensor, with: impl FnOnce(&[f32]) -> R) -> Result<R> {
    let tensor = tensor.to_dtype(DType::F32)?;
    let (storage, layout) = tensor.storage_and_layout();
    match (&*storage, layout.contiguous_offsets()) {
        (Storage::Cpu(CpuStorage::F32(values)), Some((start, end))) => {
            Ok(with(&values[start..end]))
        }
        _ => bail!("a kernel needs a contiguous tensor on the CPU"),
    }
}

#[cfg(test)]
mod tests {
    use candle_core::Device;

    use super::*;

    #[test]
    fn a_row_of_a_product_is_the_same_among_any_others() -> Result<()> {
        let on = Fused::default();
        for (inputs, outputs) in [(8, 8), (32, 194), (768, 200), (1100, 48)] {
            let wave = |rows: usize| {
                Tensor::arange(0f32, (rows * inputs) as f32, &Device::Cpu)?
                    .sin()?
                    .reshape((rows, inputs))
            };
            let (table, layer) = (
                wave(300)?,
                Linear {
                    weight: wave(outputs)?,
                    bias: None,
                },
            );
            let last_row = |rows: u32| {
                let input = on.look_up(&table, &Vec::from_iter(300 - rows..300))?;
                let twice = on.add_linear(on.linear(&layer, &input)?, &layer, &input)?;
                Result::Ok(twice[twice.len() - outputs..].to_vec())
            };
            for rows in [2, 7, 64, 65, 67, 300] {
                assert_eq!(
                    last_row(rows)?,
                    last_row(1)?,
                    "{inputs} × {outputs}, {rows} rows"
                );
            }
        }
        Ok(())
    }

    #[test]
    fn a_product_in_blocks_of_half_precision_weights_is_the_whole_product() -> Result<()> {
        let wave = |rows: usize, columns: usize| {
            let steps = Tensor::arange(0f32, (rows * columns) as f32, &Device::Cpu)?;
            steps.sin()?.reshape((rows, columns))
        };
        let (input, weight) = (wave(5, 7)?, wave(2 * OUTPUTS_AT_ONCE + 1, 7)?);
        let weight = weight.to_dtype(DType::BF16)?;
        let wanted = input.matmul(&weight.to_dtype(DType::F32)?.t()?)?;
        let on = Fused::default();
        let input = on.look_up(&input, &[0, 1, 2, 3, 4])?;
        let got = on.values(on.linear(&Linear { weight, bias: None }, &input)?)?;
        let got = Tensor::from_vec(got, wanted.shape(), &Device::Cpu)?;
        assert!((got - wanted)?.abs()?.max_all()?.to_scalar::<f32>()? < 1e-5);
        Ok(())
    }
}
