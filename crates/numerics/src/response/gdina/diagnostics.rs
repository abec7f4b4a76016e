//! Boundary estimates, non-monotone items and residuals of a G-DINA fit.

use std::ops::Range;

use ndarray::Array2;

use super::Fit;
use crate::response::blocks::{Block, add_squares};
use crate::response::patterns::Answer;
use crate::response::{AttributeSet, PROBABILITY_FLOOR, tiles};

/// Probabilities that differ by no more than this count as equal.
const NEGLIGIBLE: f64 = 1e-6;

#[derive(Debug, Clone, PartialEq)]
pub struct Diagnostics {
    pub items: Vec<ItemDiagnostics>,
    /// The root mean square of the items' residuals.
    pub item_rms: f64,
    /// The pairs of items that someone answered both of, and those that no one did.
    pub pairs: usize,
    pub pairs_left_out: usize,
    /// The root mean square of the observed less the implied share with both items of a pair correct.
    pub pair_rms: Option<f64>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ItemDiagnostics {
    /// For each group, whether its probability is at a bound.
    pub on_boundary: Vec<bool>,
    /// The pairs of groups in which one more attribute lowers the probability.
    pub decreases: usize,
    /// The observed less the implied proportion correct, if anyone answered.
    pub residual: Option<f64>,
}

impl Diagnostics {
    pub fn boundary_items(&self) -> usize {
        self.items
            .iter()
            .filter(|item| item.boundary_cells() > 0)
            .count()
    }

    pub fn boundary_cells(&self) -> usize {
        self.items.iter().map(ItemDiagnostics::boundary_cells).sum()
    }

    pub fn nonmonotone_items(&self) -> usize {
        self.items.iter().filter(|item| item.decreases > 0).count()
    }

    pub fn decreases(&self) -> usize {
        self.items.iter().map(|item| item.decreases).sum()
    }
}

impl ItemDiagnostics {
    pub fn boundary_cells(&self) -> usize {
        self.on_boundary
            .iter()
            .filter(|&&on_boundary| on_boundary)
            .count()
    }
}

impl Fit<'_> {
    pub fn diagnostics(&self) -> Diagnostics {
        let count = self.patterns.items();
        let items: Vec<_> = (0..count).map(|item| self.item_diagnostics(item)).collect();
        let residuals: Vec<f64> = items.iter().filter_map(|item| item.residual).collect();
        let pair_residuals = self.pair_residuals();
        Diagnostics {
            items,
            item_rms: root_mean_square(&residuals).unwrap_or(0.0),
            pairs: pair_residuals.len(),
            pairs_left_out: count * (count - 1) / 2 - pair_residuals.len(),
            pair_rms: root_mean_square(&pair_residuals),
        }
    }

    fn item_diagnostics(&self, item: usize) -> ItemDiagnostics {
        let success = self.success(item);
        let decreases_into = |group: usize| {
            let mastered = AttributeSet::from_index(group).members();
            mastered
                .filter(|place| success[group ^ (1 << place)] - success[group] > NEGLIGIBLE)
                .count()
        };
        let observed = self.patterns.proportion_correct(item);
        let implied = tiles::dot(&self.model.expectation.prior, self.success_by_class(item));
        ItemDiagnostics {
            on_boundary: success
                .iter()
                .map(|success| {
                    observed.is_some()
                        && success.min(1.0 - success) <= PROBABILITY_FLOOR + NEGLIGIBLE
                })
                .collect(),
            decreases: (0..success.len()).map(decreases_into).sum(),
            residual: observed.map(|observed| observed - implied),
        }
    }

    fn pair_residuals(&self) -> Vec<f64> {
        let (patterns, items) = (self.patterns, self.patterns.items());
        let mut together = Array2::zeros((items, items));
        let mut both_correct = Array2::zeros((items, items));
        for block in Block::all(patterns) {
            let frequencies = &patterns.frequencies()[block.patterns.clone()];
            add_squares(
                &mut both_correct,
                &block.items,
                &block.correct(patterns),
                frequencies,
            );
            let shape = (block.booklets.len(), block.items.len());
            let has =
                |(booklet, place): (usize, usize)| (block.booklets_of[place] >> booklet & 1) as f64;
            let size =
                |booklet: &Range<usize>| patterns.frequencies()[booklet.clone()].iter().sum();
            let (given, persons) = (
                Array2::from_shape_fn(shape, has),
                Vec::from_iter(block.booklets.iter().map(size)),
            );
            add_squares(&mut together, &block.items, &given, &persons);
        }

        let mut residuals = Vec::new();
        for item in 0..items {
            let prior = self.model.expectation.prior.iter();
            let joint: Vec<f64> = prior
                .zip(self.success_by_class(item))
                .map(|(prior, success)| prior * success)
                .collect();
            for other in (0..item).filter(|&other| together[(item, other)] > 0.0) {
                let observed = both_correct[(item, other)] / together[(item, other)];
                residuals.push(observed - tiles::dot(&joint, self.success_by_class(other)));
            }
        }
        residuals
    }

    fn success_by_class(&self, item: usize) -> &[f64] {
        self.model
            .expectation
            .chances
            .row(Answer::new(item, true).row())
    }
}

fn root_mean_square(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| (tiles::dot(values, values) / values.len() as f64).sqrt())
}
