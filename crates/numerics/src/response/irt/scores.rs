//! The sums of scores that the standard errors need, under any item models.
//!
//! A person's complete-data score for an item depends only on the node and the answer. So the posterior mean of
//! two items' product of scores needs only the expected number of persons at each node who gave each pair of answers.

use std::ops::Range;

use ndarray::{Array2, Array3, s};
use pulp::{Simd, WithSimd};

use super::errors::ScoreSums;
use super::{Fit, Item};
use crate::linalg::product;
use crate::response::blocks::{Block, add_squares};
use crate::response::patterns::Answer;
use crate::response::tiles::{self, ClassTable, LANES, Tile};

/// The patterns whose posteriors are held together.
pub const PATTERNS_AT_ONCE: usize = 16_384;
/// A posterior has died out where it is below this.
const NEGLIGIBLE: f64 = 1e-11;

/// Some patterns' posteriors times their frequencies, and their spans.
struct Masses {
    patterns: Range<usize>,
    values: ClassTable,
    spans: Vec<Range<usize>>,
}

impl Fit<'_> {
    pub(super) fn score_sums(&self) -> ScoreSums {
        let scores = Vec::from_iter(self.items.iter().map(|item| self.padded_scores(item)));
        let zeros = || Array2::zeros((self.model.layout.size(), self.model.layout.size()));
        let mut products = zeros();
        for first in (0..self.patterns.distinct()).step_by(PATTERNS_AT_ONCE) {
            let masses = self.masses(first..self.patterns.distinct().min(first + PATTERNS_AT_ONCE));
            (0..self.items.len())
                .for_each(|item| self.add_products(item, &masses, &scores, &mut products));
        }

        let (mut means, mut squares) = (
            zeros(),
            self.patterns.squared_weights().map(|it| (zeros(), it)),
        );
        let mut posterior = self.posterior();
        for block in Block::all(self.patterns) {
            let (mut places, mut first_of_item) = (Vec::new(), vec![0; self.items.len()]);
            for &item in &block.items {
                first_of_item[item] = places.len();
                places.extend(self.model.layout.places(item));
            }
            let mut rows = Array2::zeros((block.patterns.len(), places.len()));
            for (pattern, row) in block.patterns.clone().zip(rows.rows_mut()) {
                let (answers, row) = (
                    self.patterns.answers(pattern),
                    row.into_slice().unwrap_or_default(),
                );
                let (shares, _) = posterior.of_pattern(self.patterns, pattern);
                pulp::Arch::new().dispatch(MeanScores {
                    shares,
                    answers,
                    scores: &scores,
                    first_of_item: &first_of_item,
                    row,
                });
            }
            let frequencies = &self.patterns.frequencies()[block.patterns.clone()];
            add_squares(&mut means, &places, &rows, frequencies);
            if let Some((sums, weights)) = &mut squares {
                add_squares(sums, &places, &rows, &weights[block.patterns]);
            }
        }
        ScoreSums {
            missing: products - means,
            squares: squares.map(|(sums, _)| sums),
        }
    }

    /// An item's scores, parameters × categories × nodes, with zeros up to a whole tile of nodes.
    fn padded_scores(&self, item: &Item) -> Array3<f64> {
        let scores = item.curves(&self.model.quadrature).scores;
        let (parameters, categories, nodes) = scores.dim();
        let mut padded = Array3::zeros((parameters, categories, nodes.next_multiple_of(LANES)));
        padded.slice_mut(s![.., .., ..nodes]).assign(&scores);
        padded
    }

    fn masses(&self, patterns: Range<usize>) -> Masses {
        let mut values = ClassTable::zeros(patterns.len(), self.model.quadrature.nodes.len());
        let (mut posterior, mut spans) = (self.posterior(), Vec::new());
        for (row, pattern) in patterns.clone().enumerate() {
            let (shares, _) = posterior.of_pattern(self.patterns, pattern);
            tiles::add_scaled(
                values.row_mut(row),
                self.patterns.frequencies()[pattern],
                shares,
            );
            spans.push(span_of(shares));
        }
        Masses {
            patterns,
            values,
            spans,
        }
    }

    /// Adds the products of an item's scores with its own and with those of each earlier item.
    fn add_products(
        &self,
        item: usize,
        masses: &Masses,
        scores: &[Array3<f64>],
        products: &mut Array2<f64>,
    ) {
        let (patterns, layout) = (self.patterns, &self.model.layout);
        let (parameters, categories, nodes) = scores[item].dim();
        // By their answer to this item: each pattern's place among the masses, and its answers up to that one.
        let mut members = vec![Vec::new(); categories];
        for (at, pattern) in masses.patterns.clone().enumerate() {
            let answers = patterns.answers(pattern);
            if let Ok(place) = answers.binary_search_by_key(&item, |it: &Answer| it.item()) {
                members[answers[place].category()].push((at, &answers[..=place]));
            }
        }
        // For each parameter up to this item's, Σ count · score over its item's answers.
        let mut others = Array2::zeros((layout.places(item).end, categories * nodes));
        // The members who also gave each answer, at one tile of nodes, which keeps them in the CPU's nearest cache.
        let mut counts = ClassTable::zeros(patterns.rows(item).end, LANES);
        let counts = tiles::tiles_mut(counts.values_mut());
        tiles::vectorised(
            #[inline(always)]
            || {
                for (category, members) in members.iter().enumerate() {
                    for first in (0..nodes).step_by(LANES) {
                        let reaches = |it: &&(usize, _)| masses.spans[it.0].contains(&first);
                        let mut members = members.iter().filter(reaches).peekable();
                        if members.peek().is_none() {
                            continue;
                        }
                        counts.fill([0.0; LANES]);
                        for &(at, answers) in members {
                            let mass = tiles::tiles(masses.values.row(at))[first / LANES];
                            for other in answers {
                                tiles::add(&mut counts[other.row()], &mass);
                            }
                        }
                        for (other, own) in scores[..=item].iter().enumerate() {
                            for (parameter, place) in layout.places(other).enumerate() {
                                let mut sum = [0.0; LANES];
                                for (answer, counts) in
                                    counts[patterns.rows(other)].iter().enumerate()
                                {
                                    let score = at_nodes(own, parameter, answer)[first / LANES];
                                    (0..LANES).for_each(|at| sum[at] += counts[at] * score[at]);
                                }
                                let sums = others.row_mut(place).into_slice().unwrap_or_default();
                                tiles::tiles_mut(sums)[(category * nodes + first) / LANES] = sum;
                            }
                        }
                    }
                }
            },
        );
        let own = scores[item]
            .to_shape((parameters, categories * nodes))
            .unwrap_or_default();
        let (part, places) = (product(own.view(), others.t()), layout.places(item));
        let mut below = products.slice_mut(s![places.clone(), ..places.end]);
        below += &part;
        let mut above = products.slice_mut(s![..places.start, places.clone()]);
        above += &part.slice(s![.., ..places.start]).t();
    }
}

/// Writes one pattern's posterior mean of each score into `row`.
struct MeanScores<'a> {
    shares: &'a [f64],
    answers: &'a [Answer],
    scores: &'a [Array3<f64>],
    first_of_item: &'a [usize],
    row: &'a mut [f64],
}

impl WithSimd for MeanScores<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let span = span_of(self.shares);
        let shares = S::as_simd_f64s(&self.shares[span.clone()]).0;
        for answer in self.answers {
            let own = &self.scores[answer.item()];
            let means = &mut self.row[self.first_of_item[answer.item()]..][..own.dim().0];
            for (parameter, mean) in means.iter_mut().enumerate() {
                let scores = at_nodes(own, parameter, answer.category()).as_flattened();
                let mut sum = simd.splat_f64s(0.0);
                for (&share, &score) in shares.iter().zip(S::as_simd_f64s(&scores[span.clone()]).0)
                {
                    sum = simd.mul_add_e_f64s(share, score, sum);
                }
                *mean = simd.reduce_sum_f64s(sum);
            }
        }
    }
}

/// The whole tiles of nodes outside which a posterior has died out.
fn span_of(shares: &[f64]) -> Range<usize> {
    let first = shares.iter().position(|&it| it > NEGLIGIBLE).unwrap_or(0);
    let last = shares.iter().rposition(|&it| it > NEGLIGIBLE).unwrap_or(0);
    first / LANES * LANES..(last + 1).next_multiple_of(LANES)
}

#[inline(always)]
fn at_nodes(scores: &Array3<f64>, parameter: usize, category: usize) -> &[Tile] {
    let (_, categories, nodes) = scores.dim();
    tiles::tiles(
        &scores.as_slice().unwrap_or_default()[(parameter * categories + category) * nodes..]
            [..nodes],
    )
}
