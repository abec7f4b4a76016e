//! Scaled dot-product attention over packed rows, each passage attending to itself alone.

use std::borrow::Cow;
use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use super::vector_math::{add, add_scaled, dot, softmax, vectorized};
use crate::batch::{MOST_SHARED, Rows};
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
        for (passage, asking) in self.queries.passages.iter().enumerate() {
            let seen = Vec::from_iter(self.keys.of(passage));
            let positions = &self.queries.positions[asking.clone()];
            let shareable =
                positions.partition_point(|&it| attention.causal && (it as usize) < MOST_SHARED);
            let (early, late) = queries[cells(asking, width)].split_at_mut(shareable * width);
            for (query, &position) in early.chunks_exact_mut(width).zip(positions) {
                self.attend_alone(
                    query,
                    &seen[..=position as usize],
                    keys,
                    values,
                    &mut scores,
                );
            }
            if late.is_empty() {
                continue;
            }
            let [keys, values] = [keys, values].map(|it| gathered(it, &seen, key_width));
            let blocks = late.chunks_mut(QUERIES_AT_ONCE * width);
            for (queries, positions) in blocks.zip(positions[shareable..].chunks(QUERIES_AT_ONCE)) {
                let visible =
                    attention.visible(positions[positions.len() - 1], seen.len()) * key_width;
                self.attend_block(
                    queries,
                    positions,
                    &keys[..visible],
                    &values[..visible],
                    &mut scores,
                );
            }
        }
    }

    /// For a token that passages may share. A block's rounding would depend on which of them computed it.
    fn attend_alone(
        &self,
        query: &mut [f32],
        seen: &[usize],
        keys: &[f32],
        values: &[f32],
        scores: &mut Vec<f32>,
    ) {
        let attention = self.attention;
        let (size, sharing) = (attention.head_size, attention.heads / attention.key_heads);
        let scale = 1.0 / (size as f32).sqrt();
        scores.resize(seen.len(), 0.0);
        vectorized!(
            for (head, query) in query.chunks_exact_mut(size).enumerate() {
                let start = |row: usize| (row * attention.key_heads + head / sharing) * size;
                for (score, &row) in scores.iter_mut().zip(seen) {
                    *score = scale * dot(query, &keys[start(row)..][..size]);
                }
                softmax(scores);
                query.fill(0.0);
                for (&share, &row) in scores.iter().zip(seen) {
                    add_scaled(query, share, &values[start(row)..][..size]);
                }
            }
        );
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

/// These rows of a matrix, which are in order, one after another.
fn gathered<'a>(matrix: &'a [f32], rows: &[usize], width: usize) -> Cow<'a, [f32]> {
    let span = rows[0]..rows[rows.len() - 1] + 1;
    if span.len() == rows.len() {
        return matrix[cells(&span, width)].into();
    }
    let rows = rows.iter().map(|&row| &matrix[row * width..][..width]);
    Vec::from_iter(rows).concat().into()
}
