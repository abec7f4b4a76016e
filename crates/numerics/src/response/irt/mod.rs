//! The two-parameter logistic model, P(correct | θ) = logistic(aθ + d), with θ standard normal.

mod grid;
mod information;
mod model;
mod scoring;

use serde::{Deserialize, Serialize};

pub(super) use grid::Grid;
pub use scoring::{Estimates, ResidualPair, abilities, residual_correlations};

use super::em::{self, Controls, Convergence};
use super::posterior::Posterior;
use super::{Criteria, Patterns, ResponseError};
use model::{MAX_SLOPE, TwoPl};

/// The most steps of `TwoPl::px_em` on one grid.
const APPROACH_STEPS: usize = 30;

/// One item's estimates.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Item {
    /// a, the discrimination.
    pub slope: f64,
    /// d, the intercept.
    pub intercept: f64,
    /// Whether the likelihood has no finite maximum in this item: it is constant or unanswered, or its curve is a step.
    pub on_boundary: bool,
}

impl Item {
    /// P(correct | θ).
    pub fn success(&self, ability: f64) -> f64 {
        1.0 / (1.0 + (-self.slope * ability - self.intercept).exp())
    }

    /// b = −d / a, unless the curve is flat.
    pub fn difficulty(&self) -> Option<f64> {
        (self.slope != 0.0).then(|| -self.intercept / self.slope)
    }
}

/// The standard errors of one item's estimates.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ItemErrors {
    pub slope: f64,
    pub intercept: f64,
    pub difficulty: f64,
}

/// The posterior mean (EAP) and standard deviation of θ, and the answers' marginal log-likelihood.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Ability {
    pub mean: f64,
    pub deviation: f64,
    pub log_likelihood: f64,
}

/// A fitted 2PL.
pub struct Fit<'a> {
    pub criteria: Criteria,
    pub convergence: Convergence,
    pub items: Vec<Item>,
    patterns: &'a Patterns,
    /// Holds the E-step at the estimates.
    model: TwoPl<'a>,
}

/// Fits on a coarse grid, and goes on with a finer or wider one for as long as the estimates call for it.
pub fn fit<'a>(patterns: &'a Patterns, controls: &Controls) -> Result<Fit<'a>, ResponseError> {
    let start = model::start(patterns);
    let items_at = |parameters: &[f64]| {
        let item = |item: usize| {
            let is_constant = patterns.is_constant(item);
            // The accelerator's change of scale rounds even what it does not move.
            let values = if is_constant { &start } else { parameters };
            let (slope, intercept) = (values[2 * item], values[2 * item + 1]);
            Item {
                slope,
                intercept,
                on_boundary: is_constant || slope.abs() > MAX_SLOPE - 1e-3,
            }
        };
        Vec::from_iter((0..patterns.items()).map(item))
    };
    let mut parameters = start.clone();
    let mut grid = Grid::COARSEST.refined(&items_at(&start), patterns);
    let mut iterations = 0;
    let (model, items, log_likelihood, converged) = loop {
        let mut model = TwoPl::new(patterns, grid);
        if controls.accelerate && grid != Grid::COARSEST {
            let spare = (controls.iteration_limit() - iterations) / 2;
            iterations += model.px_em(&mut parameters, spare.min(APPROACH_STEPS));
        }
        let limit = controls.iteration_limit() - iterations;
        let run = em::maximise(&mut model, &mut parameters, controls, limit);
        iterations += run.iterations;
        let (items, log_likelihood) = (items_at(&parameters), model.expect(&parameters));
        let needed = (grid.widened(&model.expectation.class_sizes, patterns.persons()))
            .refined(&items, patterns);
        if needed == grid || !run.converged || iterations >= controls.iteration_limit() {
            break (
                model,
                items,
                log_likelihood,
                run.converged && needed == grid,
            );
        }
        grid = needed;
    };
    if !log_likelihood.is_finite() {
        return Err(ResponseError::Breakdown);
    }
    let answered = (0..patterns.items()).filter(|&item| patterns.is_answered(item));
    let criteria = Criteria::new(
        log_likelihood,
        2 * answered.count(),
        patterns.persons(),
        patterns.effective_persons(),
    );
    Ok(Fit {
        criteria,
        convergence: Convergence {
            iterations,
            converged,
        },
        items,
        patterns,
        model,
    })
}

impl Fit<'_> {
    /// The items whose curve is a step, if there are any.
    pub fn runaway_slopes(&self) -> Option<Vec<usize>> {
        let has_run_away =
            |&item: &usize| self.items[item].on_boundary && self.items[item].slope != 0.0;
        let items: Vec<usize> = (0..self.items.len()).filter(has_run_away).collect();
        (!items.is_empty()).then_some(items)
    }

    fn posterior(&self) -> Posterior {
        Posterior::new(
            &self.model.expectation.prior,
            &self.model.expectation.probabilities,
        )
    }
}
