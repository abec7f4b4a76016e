//! How fine and how wide the nodes of θ must be for a test.
//!
//! A sum over nodes h apart misses the integral of a posterior with deviation σ by about 2 exp(−2π²σ²/h²),
//! and σ² is at least 1 / (1 + the test information). So the step follows the information.

use super::Item;
use crate::response::quadrature::Quadrature;
use crate::response::{Patterns, tiles};

/// The step of the coarsest grid.
const STEP: f64 = 0.2;
/// The longest step, in posterior deviations. It leaves an error of 1e-5 in a person's log-likelihood.
const DEVIATIONS_PER_STEP: f64 = 1.25;
/// Enough for a posterior deviation of 0.005.
const FINEST: usize = 32;
const WIDEST: usize = 30;

/// Equally spaced nodes on [−reach, reach], `STEP / fineness` apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Grid {
    fineness: usize,
    reach: usize,
}

impl Grid {
    /// mirt's 61 nodes on [−6, 6], which serve a short test.
    pub const COARSEST: Self = Self {
        fineness: 1,
        reach: 6,
    };

    /// For any answers to these items, so that no one's score depends on who else is scored.
    pub fn for_scoring(items: &[Item]) -> Self {
        let reach = reach_for(items, 1.0).max(reach_for(items, -1.0));
        let wide = Self {
            reach,
            ..Self::COARSEST
        };
        let fineness = fineness_for(&wide.information(items), 0..items.len());
        Self { fineness, reach }
    }

    /// This grid, or one that is fine enough for the most informative set of items that anyone answered.
    pub fn refined(self, items: &[Item], patterns: &Patterns) -> Self {
        let information = self.information(items);
        if fineness_for(&information, 0..items.len()) <= self.fineness {
            return self;
        }
        let booklets = patterns
            .booklets()
            .iter()
            .map(|booklet| fineness_for(&information, patterns.items_of(booklet.start)));
        Self {
            fineness: booklets.fold(self.fineness, usize::max),
            ..self
        }
    }

    /// This grid, or a wider one if the expected numbers of persons at its nodes have not died out at its ends.
    pub fn widened(self, sizes: &[f64], persons: usize) -> Self {
        let density = sizes[0].max(sizes[self.nodes() - 1]) * self.fineness as f64 / STEP;
        // The second term is well above what the normal tail itself puts there.
        let is_cut_off = density > 1e-3 + 1e-7 * persons as f64;
        Self {
            reach: (self.reach + 2 * usize::from(is_cut_off)).min(WIDEST),
            ..self
        }
    }

    /// This grid, or a wider one that goes this far.
    pub fn reaching(self, reach: f64) -> Self {
        Self {
            reach: (reach.ceil() as usize).clamp(self.reach, WIDEST),
            ..self
        }
    }

    pub fn nodes(self) -> usize {
        10 * self.reach * self.fineness + 1
    }

    pub fn quadrature(self) -> Quadrature {
        Quadrature::new(self.nodes(), self.reach as f64)
    }

    /// Each item's greatest information in each stretch of θ that is `STEP` long: that of its steepest step, a² P (1 − P),
    /// or its own at the middle, where several steps add up to more.
    fn information(self, items: &[Item]) -> Vec<Vec<f64>> {
        let middles = Self {
            fineness: 1,
            ..self
        }
        .quadrature();
        let of_item = |item: &Item| {
            let steps = item.steps();
            let stretches = middles.nodes.iter().map(|middle| {
                let logits = steps.iter().map(|step| (item.slope * middle + step).abs());
                -(logits.fold(f64::INFINITY, f64::min) - item.slope.abs() * STEP / 2.0)
                    .clamp(0.0, 300.0)
            });
            let mut odds: Vec<f64> = stretches.collect();
            crate::linalg::exp_in_place(&mut odds);
            let of_step = odds
                .into_iter()
                .map(|odds| odds * (item.slope / (1.0 + odds)).powi(2));
            match item.categories() {
                2 => of_step.collect(),
                _ => of_step
                    .zip(item.information(&middles))
                    .map(|(step, own)| step.max(own))
                    .collect(),
            }
        };
        items.iter().map(of_item).collect()
    }
}

fn fineness_for(information: &[Vec<f64>], items: impl Iterator<Item = usize>) -> usize {
    let mut total = vec![0.0; information.first().map_or(0, Vec::len)];
    items.for_each(|item| tiles::add(&mut total, &information[item]));
    let precision = 1.0 + total.into_iter().fold(0.0, f64::max);
    ((STEP * precision.sqrt() / DEVIATIONS_PER_STEP).ceil() as usize).clamp(1, FINEST)
}

/// How far θ must go in one direction, ±1, until the posterior of the most extreme answers has died out.
fn reach_for(items: &[Item], direction: f64) -> usize {
    /// In the logarithm of the density.
    const FALL: f64 = 10.0;
    let steps = items
        .iter()
        .flat_map(|item| item.steps().into_iter().map(|step| (item.slope, step)));
    let steps = Vec::from_iter(steps);
    let mut peak = f64::NEG_INFINITY;
    let has_died_out = |&reach: &usize| {
        let ability = direction * reach as f64;
        let log_probabilities = steps.iter().map(|(slope, step)| {
            let logit = direction * slope.signum() * (slope * ability + step);
            logit.min(0.0) - (-logit.abs()).exp().ln_1p()
        });
        let height = log_probabilities.sum::<f64>() - ability * ability / 2.0;
        peak = peak.max(height);
        reach >= Grid::COARSEST.reach && height < peak - FALL
    };
    (0..WIDEST).find(has_died_out).unwrap_or(WIDEST)
}
