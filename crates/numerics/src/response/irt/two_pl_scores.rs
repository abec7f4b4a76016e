//! The sums of scores that the standard errors need, by a shortcut for a test of 2PL items.
//!
//! A person's complete-data score for item j's (a, d) is (x_j − P_j)(θ, 1). The information needs the
//! posterior mean of that, and of θᵏ (x_j − P_j)(x_l − P_l) for k = 0, 1, 2. The latter is H_jl + H_lj, where
//! H_jl = θᵏ (x_j (x_l / 2 − P_l) + P_j P_l / 2), whose last term does not depend on the answers.

use ndarray::{Array2, ArrayView1, Axis};

use super::Fit;
use super::errors::ScoreSums;
use crate::linalg::product;
use crate::response::blocks::{Block, add_at, add_squares, weighted_product};
use crate::response::patterns::Answer;
use crate::response::tiles;

/// The powers of θ that are needed: 0, 1 and 2.
const POWERS: usize = 3;

/// Sums over the persons.
struct Sums {
    /// H_jl at row j and column 3l + k.
    halves: Array2<f64>,
    /// The outer product of the mean scores, and under sampling weights the same with the weights squared.
    means: Array2<f64>,
    squares: Option<Array2<f64>>,
}

impl Fit<'_> {
    pub(super) fn two_pl_score_sums(&self) -> ScoreSums {
        let Sums {
            halves,
            means,
            squares,
        } = self.sums();
        let missing = Array2::from_shape_fn(means.dim(), |(row, column)| {
            let (one, other, power) = (row / 2, column / 2, 2 - row % 2 - column % 2);
            halves[(one, POWERS * other + power)] + halves[(other, POWERS * one + power)]
                - means[(row, column)]
        });
        ScoreSums { missing, squares }
    }

    fn sums(&self) -> Sums {
        let items = self.items.len();
        let means = Array2::zeros((2 * items, 2 * items));
        let mut sums = Sums {
            halves: Array2::zeros((items, POWERS * items)),
            squares: self.patterns.squared_weights().map(|_| means.clone()),
            means,
        };
        let nodes = &self.model.quadrature.nodes;
        // The nodes are padded to whole tiles. No one is at the padding.
        let width = self.model.expectation.probabilities.width();
        let power = |(k, node): (usize, usize)| nodes.get(node).map_or(0.0, |it| it.powi(k as i32));
        let powers = Array2::from_shape_fn((POWERS, width), power);
        // θᵏ P_j(θ) at row 3j + k.
        let curves = Array2::from_shape_fn((POWERS * items, width), |(row, node)| {
            let right = Answer::new(row / POWERS, true).row();
            powers[(row % POWERS, node)] * self.model.expectation.probabilities.row(right)[node]
        });
        let mut posterior = self.posterior();
        for block in Block::all(self.patterns) {
            let mut shares = Array2::zeros((block.patterns.len(), width));
            for (pattern, mut row) in block.patterns.clone().zip(shares.rows_mut()) {
                let (given, _) = posterior.of_pattern(self.patterns, pattern);
                row.assign(&ArrayView1::from(given));
            }
            self.add_patterns(&block, &shares, &powers, &curves, &mut sums);
            tiles::vectorised(
                #[inline(always)]
                || self.add_pairs(&block, &shares, &curves, &mut sums.halves),
            );
        }
        sums
    }

    /// Adds the terms that depend on a person's answers.
    fn add_patterns(
        &self,
        block: &Block,
        shares: &Array2<f64>,
        powers: &Array2<f64>,
        curves: &Array2<f64>,
        sums: &mut Sums,
    ) {
        let columns = interleaved(&block.items, POWERS);
        let moments = product(shares.view(), powers.t());
        let expected = product(shares.view(), curves.select(Axis(0), &columns).t());
        let mut halves = Array2::zeros(expected.dim());
        let mut means = Array2::zeros((block.patterns.len(), 2 * block.items.len()));
        for (row, pattern) in block.patterns.clone().enumerate() {
            for answer in self.patterns.answers(pattern) {
                let (place, x) = (
                    block.place_of_item[answer.item()],
                    f64::from(answer.is_correct()),
                );
                let mean =
                    |x: f64, k: usize| x * moments[(row, k)] - expected[(row, POWERS * place + k)];
                (0..POWERS).for_each(|k| halves[(row, POWERS * place + k)] = mean(x / 2.0, k));
                means[(row, 2 * place)] = mean(x, 1);
                means[(row, 2 * place + 1)] = mean(x, 0);
            }
        }
        let frequencies = &self.patterns.frequencies()[block.patterns.clone()];
        let halves = weighted_product(&block.correct(self.patterns), frequencies, halves.view());
        add_at(&mut sums.halves, &block.items, &columns, &halves);
        let places = interleaved(&block.items, 2);
        add_squares(&mut sums.means, &places, &means, frequencies);
        if let Some((squares, weights)) = sums.squares.as_mut().zip(self.patterns.squared_weights())
        {
            add_squares(squares, &places, &means, &weights[block.patterns.clone()]);
        }
    }

    /// Adds θᵏ P_j P_l, from the persons at each node who answered both items. For j > l it all goes to H_jl.
    #[inline(always)]
    fn add_pairs(
        &self,
        block: &Block,
        shares: &Array2<f64>,
        curves: &Array2<f64>,
        halves: &mut Array2<f64>,
    ) {
        let no_one = vec![0.0; shares.ncols()];
        let mut by_booklet = vec![no_one.clone(); block.booklets.len()];
        let (mut everyone, mut persons) = (no_one.clone(), no_one.clone());
        for (booklet, persons) in block.booklets.iter().zip(&mut by_booklet) {
            for pattern in booklet.clone() {
                let own = row(shares, pattern - block.patterns.start);
                tiles::add_scaled(persons, self.patterns.frequencies()[pattern], own);
            }
            tiles::add(&mut everyone, persons);
        }
        let all = u64::MAX >> (u64::BITS as usize - by_booklet.len());
        for (place, &item) in block.items.iter().enumerate() {
            for (other_place, &other) in block.items[..=place].iter().enumerate() {
                let both = block.booklets_of[place] & block.booklets_of[other_place];
                // Where few answers are missing, it is quicker to take away those who lack one.
                let (from, sign, mut rest) = match both {
                    0 => continue,
                    _ if 2 * both.count_ones() > all.count_ones() => (&everyone, -1.0, all & !both),
                    _ => (&no_one, 1.0, both),
                };
                persons.copy_from_slice(from);
                while rest != 0 {
                    tiles::add_scaled(
                        &mut persons,
                        sign,
                        &by_booklet[rest.trailing_zeros() as usize],
                    );
                    rest &= rest - 1;
                }
                let success = row(curves, POWERS * item);
                (persons.iter_mut().zip(success))
                    .for_each(|(persons, success)| *persons *= success);
                let part = if item == other { 0.5 } else { 1.0 };
                for column in POWERS * other..POWERS * (other + 1) {
                    halves[(item, column)] += part * tiles::dot(&persons, row(curves, column));
                }
            }
        }
    }
}

#[inline(always)]
fn row(matrix: &Array2<f64>, row: usize) -> &[f64] {
    &matrix.as_slice().unwrap_or_default()[row * matrix.ncols()..][..matrix.ncols()]
}

/// The places of these items' values in a list that has `each` values for every item.
fn interleaved(items: &[usize], each: usize) -> Vec<usize> {
    (items.iter().flat_map(|item| each * item..each * (item + 1))).collect()
}
