//! Attention over packed rows, for all passages of about the same length in one padded product.
//!
//! Only here is anything padded: the other layers see the tokens alone.

use std::cmp::Reverse;
use std::iter::repeat_n;
use std::ops::Range;

use candle_core::{Result, Tensor};
use candle_nn::ops::softmax_last_dim;

use super::device::Batched;
use crate::backend::Backend;
use crate::batch::Rows;
use crate::layers::Attention;

/// A long passage's queries are taken in pieces, so that scores grow with its length and not with
/// its square.
const QUERIES_AT_ONCE: usize = 256;
/// Bounds the scores that a head holds at once, for each token of the batch.
pub(crate) const SCORES_PER_TOKEN: usize = QUERIES_AT_ONCE;

pub(crate) struct Mask<'a> {
    attention: &'a Attention,
    groups: Vec<Group>,
    /// For each query and head, its row among all the groups' results.
    results: Tensor,
}

/// Some of a passage's queries, and the keys that any of them sees.
struct Piece {
    queries: Range<usize>,
    keys: Vec<usize>,
}

/// Pieces padded to one size. Its indices are into a matrix with a row for each token and head.
struct Group {
    /// Pieces, and the queries and keys of each.
    size: (usize, usize, usize),
    /// By key head, piece, head among those that share the keys, and query.
    queries: Tensor,
    /// By key head, piece and key.
    keys: Tensor,
    /// Added to the scores; −∞ for a key that the query does not see.
    bias: Tensor,
}

impl<'a> Mask<'a> {
    pub fn new(
        backend: &Batched,
        attention: &'a Attention,
        query_rows: &Rows,
        key_rows: &Rows,
    ) -> Result<Self> {
        let (heads, sharing) = (attention.heads, attention.heads / attention.key_heads);
        let (pieces, biases) = (
            pieces(attention, query_rows, key_rows),
            biases(backend, attention)?,
        );
        let hidden = biases.dim(1)? - 1;
        let mut results = vec![0_u32; query_rows.positions.len() * heads];
        let (mut groups, mut result) = (Vec::new(), 0);
        for (pieces, most_queries, most_keys) in groups_of(&pieces, key_rows.positions.len()) {
            let (mut queries, mut keys, mut columns) = (Vec::new(), Vec::new(), Vec::new());
            for key_head in 0..attention.key_heads {
                for piece in pieces {
                    let rows = padded(piece.keys.iter().copied(), most_keys);
                    keys.extend(rows.map(|row| (row * attention.key_heads + key_head) as u32));
                    for head in key_head * sharing..(key_head + 1) * sharing {
                        for row in padded(piece.queries.clone(), most_queries) {
                            queries.push((row * heads + head) as u32);
                            results[row * heads + head] = result;
                            result += 1;
                        }
                    }
                }
            }
            for piece in pieces {
                for row in padded(piece.queries.clone(), most_queries) {
                    let position = query_rows.positions[row];
                    let visible = attention.visible(position, piece.keys.len());
                    match &attention.bias {
                        Some(bias) => {
                            columns.extend(bias.columns(position, visible).map(|c| c as u32))
                        }
                        None => columns.extend(repeat_n(0, visible)),
                    }
                    columns.extend(repeat_n(hidden as u32, most_keys - visible));
                }
            }
            let bias = biases.index_select(&Tensor::new(columns, &backend.device)?, 1)?;
            groups.push(Group {
                size: (pieces.len(), most_queries, most_keys),
                queries: Tensor::new(queries, &backend.device)?,
                keys: Tensor::new(keys, &backend.device)?,
                bias: bias.reshape(((), pieces.len(), 1, most_queries, most_keys))?,
            });
        }
        Ok(Self {
            attention,
            groups,
            results: Tensor::new(results, &backend.device)?,
        })
    }

    pub fn attend(
        &self,
        backend: &Batched,
        queries: Tensor,
        keys: &Tensor,
        values: &Tensor,
    ) -> Result<Tensor> {
        let (key_heads, size) = (self.attention.key_heads, self.attention.head_size);
        let queries = (queries / (size as f64).sqrt())?;
        let mix = |group: &Group| {
            let (pieces, query_rows, key_rows) = group.size;
            let gather = |matrix: &Tensor, rows: &Tensor| {
                let heads = matrix.reshape(((), size))?.index_select(rows, 0)?;
                heads.reshape((key_heads * pieces, (), size))
            };
            let (queries, keys) = (
                gather(&queries, &group.queries)?,
                gather(keys, &group.keys)?,
            );
            let scores = backend.product(&queries, &keys.t()?)?;
            let by_head = scores.reshape((key_heads, pieces, (), query_rows, key_rows))?;
            let shares = softmax_last_dim(&by_head.broadcast_add(&group.bias)?)?;
            let values = gather(values, &group.keys)?;
            let mixed = backend.product(&shares.reshape(scores.shape())?, &values)?;
            mixed.reshape(((), size))
        };
        let mixed: Vec<_> = self.groups.iter().map(mix).collect::<Result<_>>()?;
        let in_order = Tensor::cat(&mixed, 0)?.index_select(&self.results, 0)?;
        in_order.reshape(queries.shape())
    }
}

/// Cuts each passage's queries into pieces, and puts those with the most keys first.
fn pieces(attention: &Attention, query_rows: &Rows, key_rows: &Rows) -> Vec<Piece> {
    let mut pieces = Vec::new();
    for (passage, queries) in query_rows.passages.iter().enumerate() {
        let keys = Vec::from_iter(key_rows.of(passage));
        for start in queries.clone().step_by(QUERIES_AT_ONCE) {
            let end = queries.end.min(start + QUERIES_AT_ONCE);
            let visible = attention.visible(query_rows.positions[end - 1], keys.len());
            pieces.push(Piece {
                queries: start..end,
                keys: keys[..visible].to_vec(),
            });
        }
    }
    pieces.sort_by_key(|piece| Reverse(piece.keys.len()));
    pieces
}

/// Runs of pieces that padding at most doubles, each with its most queries and most keys.
fn groups_of(mut pieces: &[Piece], tokens: usize) -> Vec<(&[Piece], usize, usize)> {
    let mut groups = Vec::new();
    while let Some(longest) = pieces.first() {
        let keys = longest.keys.len();
        let alike = &pieces[..pieces.partition_point(|piece| 2 * piece.keys.len() >= keys)];
        let queries = (alike.iter()).fold(1, |most, piece| piece.queries.len().max(most));
        let room = tokens * SCORES_PER_TOKEN / (queries * keys);
        let (group, rest) = pieces.split_at(room.clamp(1, alike.len()));
        groups.push((group, queries, keys));
        pieces = rest;
    }
    groups
}

/// A row for each head, or one for all: what a score may have added to it, and last −∞.
fn biases(backend: &Batched, attention: &Attention) -> Result<Tensor> {
    let none = [vec![0.0]];
    let by_head = (attention.bias.as_ref()).map_or(&none[..], |bias| &bias.by_head);
    let rows = (by_head.iter()).flat_map(|row| row.iter().copied().chain([f32::NEG_INFINITY]));
    backend.matrix(rows.collect(), by_head[0].len() + 1)
}

/// The rows, and then the last of them again until there are `length`.
fn padded(
    rows: impl DoubleEndedIterator<Item = usize> + Clone,
    length: usize,
) -> impl Iterator<Item = usize> {
    let last = rows.clone().next_back();
    rows.chain(last.into_iter().cycle()).take(length)
}
