//! Runs of patterns as small dense matrices, so that sums over pairs of items become matrix products.

use std::ops::Range;

use ndarray::{Array2, ArrayView2};

use super::{Patterns, tiles};
use crate::linalg::product;

/// The most patterns of one booklet in a block.
const MOST_PATTERNS: usize = 256;
/// Booklets share a block until it has this many patterns, so it has no more booklets than a `u64` has bits.
const LEAST_PATTERNS: usize = u64::BITS as usize;

/// Consecutive patterns, which are its rows, and the items that any of them answered.
pub struct Block {
    pub patterns: Range<usize>,
    /// Its runs of patterns that answer the same items.
    pub booklets: Vec<Range<usize>>,
    pub items: Vec<usize>,
    /// For each of `items`, a bit for each of `booklets` that has it.
    pub booklets_of: Vec<u64>,
    /// Each item's place in `items`, if it is there.
    pub place_of_item: Vec<usize>,
}

impl Block {
    pub fn all(patterns: &Patterns) -> impl Iterator<Item = Self> {
        let split = |booklet: &Range<usize>| {
            let (firsts, end) = (booklet.clone().step_by(MOST_PATTERNS), booklet.end);
            firsts.map(move |first| first..end.min(first + MOST_PATTERNS))
        };
        let mut pieces = patterns.booklets().iter().flat_map(split).peekable();
        std::iter::from_fn(move || {
            let mut booklets = vec![pieces.next()?];
            let first = booklets[0].start;
            booklets.extend(std::iter::from_fn(|| {
                pieces.next_if(|next| {
                    next.start - first < LEAST_PATTERNS && next.len() < LEAST_PATTERNS
                })
            }));
            Some(Self::new(patterns, booklets))
        })
    }

    fn new(patterns: &Patterns, booklets: Vec<Range<usize>>) -> Self {
        let mut booklets_of = vec![0; patterns.items()];
        for (bit, booklet) in booklets.iter().enumerate() {
            for answer in patterns.answers(booklet.start) {
                booklets_of[answer.item()] |= 1 << bit;
            }
        }
        let items: Vec<usize> = (0..patterns.items())
            .filter(|&it| booklets_of[it] != 0)
            .collect();
        booklets_of.retain(|&bits| bits != 0);
        let mut place_of_item = vec![0; patterns.items()];
        (items.iter().enumerate()).for_each(|(place, &item)| place_of_item[item] = place);
        Self {
            patterns: booklets[0].start..booklets[booklets.len() - 1].end,
            booklets,
            items,
            booklets_of,
            place_of_item,
        }
    }

    /// A 1 for each right answer.
    pub fn correct(&self, patterns: &Patterns) -> Array2<f64> {
        let mut correct = Array2::zeros((self.patterns.len(), self.items.len()));
        for (pattern, row) in self.patterns.clone().zip(correct.rows_mut()) {
            let row = row.into_slice().unwrap_or_default();
            for answer in patterns.answers(pattern) {
                row[self.place_of_item[answer.item()]] = answer.category() as f64;
            }
        }
        correct
    }
}

/// Σ_i weight_i · left_iᵀ right_i over the rows i.
pub fn weighted_product(
    left: &Array2<f64>,
    weights: &[f64],
    right: ArrayView2<f64>,
) -> Array2<f64> {
    let mut weighted = left.clone();
    for (mut row, &weight) in weighted.rows_mut().into_iter().zip(weights) {
        row *= weight;
    }
    product(weighted.t(), right)
}

/// Adds Σ_i weight_i · row_iᵀ row_i to these rows and columns of `sums`.
pub fn add_squares(sums: &mut Array2<f64>, places: &[usize], rows: &Array2<f64>, weights: &[f64]) {
    add_at(
        sums,
        places,
        places,
        &weighted_product(rows, weights, rows.view()),
    );
}

/// Adds a matrix to these rows and columns of a larger one.
pub fn add_at(sums: &mut Array2<f64>, rows: &[usize], columns: &[usize], part: &Array2<f64>) {
    let runs = Vec::from_iter(columns.chunk_by(|one, next| one + 1 == *next));
    for (&row, values) in rows.iter().zip(part.rows()) {
        let sums = sums.row_mut(row).into_slice().unwrap_or_default();
        let mut values = values.to_slice().unwrap_or_default();
        for run in &runs {
            tiles::add(&mut sums[run[0]..][..run.len()], values);
            values = &values[run.len()..];
        }
    }
}
