//! Scaled dot-product attention over packed rows, each passage attending to itself alone.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use super::vector_math::{add, softmax, vectorized};
use crate::batch::Rows;
use crate::layers::Attention;

/// Queries scored at once, so that memory grows with a passage's length and not with its square.
const QUERIES_AT_ONCE: usize = 128;

pub(crate) struct Mask<'a> {
    pub attention: &'a Attention,
    pub queries: &'a Rows,
    pub keys: &'a Rows,
}

impl Mask<'_> {
    /// Replaces each query by its result.
    pub fn attend(&self, queries: &mut [f32], keys: &[f32], values: &[f32]) {
        let attention = self.attention;
        let width = attention.heads * attention.head_size;
        let key_width = attention.key_heads * attention.head_size;
        let mut scores = Vec::new();
        for (asking, seen) in self.queries.passages.iter().zip(&self.keys.passages) {
            let blocks = queries[cells(asking, width)].chunks_mut(QUERIES_AT_ONCE * width);
            let positions = self.queries.positions[asking.clone()].chunks(QUERIES_AT_ONCE);
            for (queries, positions) in blocks.zip(positions) {
                let visible = attention.visible(positions[positions.len() - 1], seen.len());
                let visible = cells(&(seen.start..seen.start + visible), key_width);
                let (keys, values) = (&keys[visible.clone()], &values[visible]);
                self.attend_block(queries, positions, keys, values, &mut scores);
            }
        }
    }

    /// faer's matrices are by columns, so here a token is a column.
    fn attend_block(
        &self,
        queries: &mut [f32],
        positions: &[u32],
        keys: &[f32],
        values: &[f32],
        scores: &mut Vec<f32>,
    ) {
        let attention = self.attention;
        let size = attention.head_size;
        let (width, key_width) = (attention.heads * size, attention.key_heads * size);
        let (asking, seen) = (positions.len(), keys.len() / key_width);
        let keys = MatRef::from_column_major_slice(keys, key_width, seen);
        let values = MatRef::from_column_major_slice(values, key_width, seen);
        let mut queries = MatMut::from_column_major_slice_mut(queries, width, asking);
        scores.resize(seen * asking, 0.0);
        for head in 0..attention.heads {
            let key_start = head / (attention.heads / attention.key_heads) * size;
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
                    let (visible, future) = row.split_at_mut(attention.visible(position, seen));
                    if let Some(bias) = &attention.bias {
                        add(visible, &bias.by_head[head][bias.columns(position, seen)]);
                    }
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
