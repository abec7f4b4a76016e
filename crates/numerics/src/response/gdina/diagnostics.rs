//! Boundary estimates, non-monotone items and residuals of a G-DINA fit.

use super::{Fit, ItemErrors, StandardErrors};
use crate::response::identification::Caution;
use crate::response::{AttributeSet, PROBABILITY_FLOOR, tiles};

/// Probabilities that differ by no more than this count as equal.
const NEGLIGIBLE: f64 = 1e-6;

#[derive(Debug, Clone, PartialEq)]
pub struct Diagnostics {
    pub items: Vec<ItemDiagnostics>,
    /// Whether who answered an item depends on ability, so that the residuals are against those persons' posteriors.
    pub is_routed: bool,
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
        let residuals = self.residuals();
        let of_item = |item| self.item_diagnostics(item, residuals.items[item]);
        let of_items: Vec<f64> = residuals.items.iter().flatten().copied().collect();
        Diagnostics {
            items: (0..count).map(of_item).collect(),
            is_routed: residuals.is_routed,
            item_rms: root_mean_square(&of_items).unwrap_or(0.0),
            pairs: residuals.pairs.len(),
            pairs_left_out: count * (count - 1) / 2 - residuals.pairs.len(),
            pair_rms: root_mean_square(&residuals.pairs),
        }
    }

    /// A caution on the items with a probability that has no standard error. Constant items have their own.
    pub fn undetermined(&self, errors: &StandardErrors) -> Option<Caution> {
        let lacks_one = |&item: &usize| {
            let has_all = |it: &ItemErrors| {
                (it.joint.groups.iter().zip(self.possible_groups(item)))
                    .all(|(error, possible)| error.is_some() || !possible)
            };
            !self.patterns.is_constant(item) && !errors.items[item].as_ref().is_some_and(has_all)
        };
        let items = Vec::from_iter((0..self.patterns.items()).filter(lacks_one));
        (!items.is_empty()).then_some(Caution::Undetermined(items))
    }

    fn item_diagnostics(&self, item: usize, residual: Option<f64>) -> ItemDiagnostics {
        let (success, possible) = (self.success(item), self.possible_groups(item));
        let decreases_into = |group: usize| {
            let mastered = AttributeSet::from_index(group).members();
            mastered
                .map(|place| group ^ (1 << place))
                .filter(|&below| {
                    possible[below]
                        && possible[group]
                        && success[below] - success[group] > NEGLIGIBLE
                })
                .count()
        };
        ItemDiagnostics {
            on_boundary: success
                .iter()
                .zip(&possible)
                .map(|(success, &possible)| {
                    possible
                        && residual.is_some()
                        && success.min(1.0 - success) <= PROBABILITY_FLOOR + NEGLIGIBLE
                })
                .collect(),
            decreases: (0..success.len()).map(decreases_into).sum(),
            residual,
        }
    }
}

fn root_mean_square(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| (tiles::dot(values, values) / values.len() as f64).sqrt())
}
