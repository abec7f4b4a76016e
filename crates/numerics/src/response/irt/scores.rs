//! The sums of scores that the standard errors need, under any item models.
//!
//! A person's complete-data score for an item depends only on the node and the answer. So the posterior mean of
//! two items' product of scores needs only the expected number of persons at each node who gave each pair of answers.

use std::ops::Range;

use ndarray::{Array2, Array3, s};

use super::Fit;
use super::errors::ScoreSums;
use crate::linalg::product;
use crate::response::blocks::{Block, add_squares};
use crate::response::patterns::Answer;
use crate::response::tiles::{self, ClassTable, LANES};

/// The patterns whose posteriors are held together.
pub const PATTERNS_AT_ONCE: usize = 16_384;
/// A posterior has died out where it is below this.
const NEGLIGIBLE: f64 = 1e-14;

/// Some patterns' posteriors times their frequencies, and the whole tiles of nodes outside which each has died out.
struct Masses {
    patterns: Range<usize>,
    values: ClassTable,
    spans: Vec<Range<usize>>,
}

impl Fit<'_> {
    pub(super) fn score_sums(&self) -> ScoreSums {
        let scores = Vec::from_iter(
            self.items
                .iter()
                .map(|it| it.curves(&self.model.quadrature).scores),
        );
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
            let (mut places, mut firsts) = (Vec::new(), Vec::new());
            for &item in &block.items {
                firsts.push(places.len());
                places.extend(self.model.layout.places(item));
            }
            let mut rows = Array2::zeros((block.patterns.len(), places.len()));
            for (pattern, row) in block.patterns.clone().zip(rows.rows_mut()) {
                let (answers, row) = (
                    self.patterns.answers(pattern),
                    row.into_slice().unwrap_or_default(),
                );
                let shares = &posterior.of_pattern(self.patterns, pattern).0
                    [..self.model.quadrature.nodes.len()];
                tiles::vectorised(
                    #[inline(always)]
                    || {
                        for answer in answers {
                            let (own, first) = (
                                &scores[answer.item()],
                                firsts[block.place_of_item[answer.item()]],
                            );
                            for parameter in 0..own.dim().0 {
                                row[first + parameter] =
                                    tiles::dot(shares, at_nodes(own, parameter, answer.category()));
                            }
                        }
                    },
                );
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
            let first = shares.iter().position(|&it| it > NEGLIGIBLE).unwrap_or(0);
            let last = shares.iter().rposition(|&it| it > NEGLIGIBLE).unwrap_or(0);
            spans.push(first / LANES * LANES..(last + 1).next_multiple_of(LANES));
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
                                let sums = others.row_mut(place).into_slice().unwrap_or_default();
                                let sums = &mut sums[category * nodes..][first..nodes];
                                for (answer, counts) in
                                    counts[patterns.rows(other)].iter().enumerate()
                                {
                                    let terms = counts
                                        .iter()
                                        .zip(&at_nodes(own, parameter, answer)[first..]);
                                    (sums.iter_mut().zip(terms))
                                        .for_each(|(sum, (count, score))| *sum += count * score);
                                }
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

#[inline(always)]
fn at_nodes(scores: &Array3<f64>, parameter: usize, category: usize) -> &[f64] {
    let (_, categories, nodes) = scores.dim();
    &scores.as_slice().unwrap_or_default()[(parameter * categories + category) * nodes..][..nodes]
}
