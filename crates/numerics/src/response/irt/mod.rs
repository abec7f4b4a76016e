//! The two-parameter logistic model, P(correct | θ) = logistic(aθ + d), with θ standard normal.

mod information;
mod model;
mod scoring;

use serde::{Deserialize, Serialize};

pub use information::StandardErrors;
pub use scoring::{ResidualPair, abilities, residual_correlations};

use super::em::{self, Controls, Convergence};
use super::posterior::Posterior;
use super::{Criteria, Patterns, ResponseError};
use model::{STEEPEST, TwoPl};

const NODES: usize = 61;

/// One item's estimates.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Item {
    /// a.
    pub slope: f64,
    /// d.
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

pub fn fit<'a>(patterns: &'a Patterns, controls: &Controls) -> Result<Fit<'a>, ResponseError> {
    let mut model = TwoPl::new(patterns);
    let start = model.start();
    let mut parameters = start.clone();
    let convergence = em::maximise(
        &mut model,
        &mut parameters,
        controls,
        controls.iteration_limit(),
    );
    let item = |item: usize| {
        let is_constant = patterns.is_constant(item);
        // The accelerator's change of scale rounds even what it does not move.
        let values = if is_constant { &start } else { &parameters };
        let (slope, intercept) = (values[2 * item], values[2 * item + 1]);
        Item {
            slope,
            intercept,
            on_boundary: is_constant || slope.abs() > STEEPEST - 1e-3,
        }
    };
    let items = (0..patterns.items()).map(item).collect();
    let log_likelihood = model.expect(&parameters);
    if !log_likelihood.is_finite() {
        return Err(ResponseError::Breakdown);
    }
    let answered = (0..patterns.items()).filter(|&item| patterns.is_answered(item));
    let criteria = Criteria::new(log_likelihood, 2 * answered.count(), patterns.persons());
    Ok(Fit {
        criteria,
        convergence,
        items,
        patterns,
        model,
    })
}

impl Fit<'_> {
    fn posterior(&self) -> Posterior {
        Posterior::new(
            &self.model.expectation.prior,
            &self.model.expectation.chances,
        )
    }
}
