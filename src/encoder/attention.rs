//! Scaled dot-product attention over packed rows, each passage attending to itself alone.

use std::ops::Range;

use candle_core::{Result, Tensor};
use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use super::batch::Rows;
use super::kernels::{update_from_two, vectorized};
use super::vector_math::softmax;

/// Queries scored at once, so that memory grows with a passage's length and not with its square.
const QUERIES_AT_ONCE: usize = 128;

#[derive(Clone, Copy)]
pub(super) struct Attention {
    pub heads: usize,
    /// Divides `heads`: neighbouring heads share their keys and values.
    pub key_heads: usize,
    pub head_size: usize,
    pub causal: bool,
}

impl Attention {
    /// Replaces each query by softmax(q·Kᵀ / √d)·V, head by head.
    pub fn apply(
        &self,
        (queries, query_rows): (&Tensor, &Rows),
        (keys, values, key_rows): (&Tensor, &Tensor, &Rows),
    ) -> Result<()> {
        update_from_two(queries, keys, values, |queries, keys, values| {
            let width = self.heads * self.head_size;
            let key_width = self.key_heads * self.head_size;
            let mut scores = Vec::new();
            for (asking, seen) in query_rows.passages.iter().zip(&key_rows.passages) {
                let keys = &keys[cells(seen, key_width)];
                let values = &values[cells(seen, key_width)];
                let blocks = queries[cells(asking, width)].chunks_mut(QUERIES_AT_ONCE * width);
                let positions = query_rows.positions[asking.clone()].chunks(QUERIES_AT_ONCE);
                for (queries, positions) in blocks.zip(positions) {
                    let visible = match positions.last() {
                        Some(&last) if self.causal => (last as usize + 1) * key_width,
                        _ => keys.len(),
                    };
                    let (keys, values) = (&keys[..visible], &values[..visible]);
                    self.attend(queries, positions, keys, values, &mut scores);
                }
            }
        })
    }

    /// faer's matrices are by columns, so here a token is a column.
    fn attend(
        &self,
        queries: &mut [f32],
        positions: &[u32],
        keys: &[f32],
        values: &[f32],
        scores: &mut Vec<f32>,
    ) {
        let size = self.head_size;
        let (width, key_width) = (self.heads * size, self.key_heads * size);
        let (asking, seen) = (positions.len(), keys.len() / key_width);
        let keys = MatRef::from_column_major_slice(keys, key_width, seen);
        let values = MatRef::from_column_major_slice(values, key_width, seen);
        let mut queries = MatMut::from_column_major_slice_mut(queries, width, asking);
        scores.resize(seen * asking, 0.0);
        for head in 0..self.heads {
            let key_start = head / (self.heads / self.key_heads) * size;
            let query = queries.as_mut().subrows_mut(head * size, size);
            matmul(
                MatMut::from_column_major_slice_mut(scores, seen, asking),
                Accum::Replace,
                keys.subrows(key_start, size).transpose(),
                query.as_ref(),
                1.0 / (size as f32).sqrt(),
                Par::Seq,
            );
            vectorized!(
                for (row, &position) in scores.chunks_exact_mut(seen).zip(positions) {
                    let visible = if self.causal {
                        position as usize + 1
                    } else {
                        seen
                    };
                    let (visible, future) = row.split_at_mut(visible);
                    softmax(visible);
                    future.fill(0.0);
                }
            );
            let weights = MatRef::from_column_major_slice(scores, seen, asking);
            let values = values.subrows(key_start, size);
            matmul(query, Accum::Replace, values, weights, 1.0, Par::Seq);
        }
    }
}

fn cells(rows: &Range<usize>, width: usize) -> Range<usize> {
    rows.start * width..rows.end * width
}
