//! The variational estimator of Jin & Chen (2025) for a partially confirmatory factor model.
//!
//! The mathematics is in `updates`, `stopping` and `posterior`, with the symbols and the start in `state`.
//! `incomplete` has it for ratings with missing cells.
//! `lanes` and `matrix` hold the vector layout, and no statistics.

mod incomplete;
mod lanes;
mod matrix;
mod posterior;
mod state;
mod stopping;
mod updates;

use super::design::{Constraint, MAX_FACTORS, Structure};
use super::map::Solution;
use super::standardize::{Sample, Standardized};
use super::statistics::Metric;
use ndarray::{Array2, ArrayView2};
use posterior::Posterior;
use pulp::{Simd, WithSimd};
use state::State;
use stopping::StoppingRule;

/// A smaller spike would overflow the odds of inclusion.
const LEAST_SPIKE: f64 = 1e-100;

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// The spike variances, in turn. The run at each starts where the one before it ended.
    pub spike_path: Vec<f64>,
    pub tolerance: f64,
    /// For each spike variance.
    pub max_iterations: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            spike_path: vec![0.01, 0.005, 0.002, 0.001],
            tolerance: 1e-4,
            max_iterations: 10_000,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{name}` {problem}")]
pub struct InvalidSetting {
    pub name: &'static str,
    pub problem: &'static str,
}

impl Settings {
    pub fn check(&self) -> Result<(), InvalidSetting> {
        let spikes_fit = self
            .spike_path
            .iter()
            .all(|spike| (LEAST_SPIKE..1.0).contains(spike));
        let (name, problem) = if self.spike_path.is_empty() || !spikes_fit {
            (
                "spike_path",
                "must list at least one variance, each from 1e-100 up to, but under, the slab's 1",
            )
        } else if !(self.tolerance > 0.0 && self.tolerance.is_finite()) {
            ("tolerance", "must be a positive number")
        } else if self.max_iterations == 0 {
            ("max_iterations", "must be at least 1")
        } else {
            return Ok(());
        };
        Err(InvalidSetting { name, problem })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Estimate {
    pub solution: Solution,
    /// For each spike variance.
    pub iterations: Vec<usize>,
    /// Whether the run at the last spike variance met the stopping rule.
    pub converged: bool,
    pub elbo: f64,
    /// Only a fit of incomplete ratings estimates this.
    pub metric: Option<Metric>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EstimateError {
    #[error(transparent)]
    Setting(#[from] InvalidSetting),
    #[error("the design has {design} items and the scores have {scores}")]
    Items { design: usize, scores: usize },
    #[error(
        "the model has {0} factors, counting any general one; it needs at least 1, and the limit is {MAX_FACTORS}"
    )]
    Factors(usize),
    #[error("the estimator broke down: the factors' covariance is no longer positive definite")]
    Breakdown,
}

/// About the most memory that a fit with this many factors and its statistics take, beyond the scores.
pub fn peak_bytes(scores: &Standardized, factors: usize) -> u64 {
    let (items, width) = (scores.items(), factors + 1);
    let of_gaps = match scores.sample() {
        Sample::Complete(_) => 0,
        Sample::Incomplete(sample) => {
            sample.patterns.rows.nrows() * width + 2 * items * width * width
        }
    };
    8 * (4 * items * items + of_gaps) as u64
}

/// Fits `design`, whose rows are the scores' items in their order. A bifactor model's general column comes first.
pub fn estimate(
    scores: &Standardized,
    design: ArrayView2<Constraint>,
    structure: Structure,
    settings: &Settings,
) -> Result<Estimate, EstimateError> {
    settings.check()?;
    if design.nrows() != scores.items() {
        return Err(EstimateError::Items {
            design: design.nrows(),
            scores: scores.items(),
        });
    }
    let constraints = structure.constraints(design);
    if !(1..=MAX_FACTORS).contains(&constraints.ncols()) {
        return Err(EstimateError::Factors(constraints.ncols()));
    }
    let oblique = structure == Structure::Oblique;
    match scores.sample() {
        Sample::Complete(sample) => pulp::Arch::new().dispatch(SpikePath {
            scores: &scores.values,
            cross_products: &sample.cross_products,
            constraints: constraints.view(),
            oblique,
            settings,
        }),
        Sample::Incomplete(sample) => {
            incomplete::estimate(&sample.patterns, constraints.view(), oblique, settings)
                .ok_or(EstimateError::Breakdown)
        }
    }
}

/// One fit through all the spike variances, which pulp compiles once for each instruction set.
#[derive(Clone, Copy)]
struct SpikePath<'a> {
    scores: &'a Array2<f64>,
    cross_products: &'a Array2<f64>,
    constraints: ArrayView2<'a, Constraint>,
    oblique: bool,
    settings: &'a Settings,
}

impl WithSimd for SpikePath<'_> {
    type Output = Result<Estimate, EstimateError>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self {
            scores,
            cross_products,
            constraints,
            oblique,
            settings,
        } = self;
        let mut state = State::start(simd, scores.nrows(), cross_products, constraints);
        let mut rule = StoppingRule::new(scores, &state, settings.tolerance);
        let mut iterations = Vec::with_capacity(settings.spike_path.len());
        let mut converged = false;
        for &spike in &settings.spike_path {
            let mut iteration = 0;
            converged = false;
            while !converged && iteration < settings.max_iterations {
                iteration += 1;
                state
                    .iterate(spike, oblique)
                    .or(Err(EstimateError::Breakdown))?;
                rule.record(&state);
                converged = iteration > 1 && rule.is_met(simd);
            }
            iterations.push(iteration);
        }
        let posterior = Posterior::of(&state);
        let last_spike = settings.spike_path.last();
        let elbo = last_spike.and_then(|&spike| posterior.elbo(constraints, spike, oblique));
        Ok(Estimate {
            metric: None,
            elbo: elbo.ok_or(EstimateError::Breakdown)?,
            solution: posterior.into_solution(constraints, oblique),
            iterations,
            converged,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::factor::design::{backbone, padded};

    #[test]
    fn a_cpu_without_vector_instructions_gives_the_same_fit() {
        let wave = |word: usize, frequency: usize| ((word * word * (frequency + 1)) as f64).sin();
        let scores = Array2::from_shape_fn((60, 11), |(word, item)| {
            wave(word, item % 3) + wave(word, item + 3)
        });
        let design = padded(backbone(11, &[vec![0, 3], vec![1, 4]], true).view(), 3);
        let (scores, settings) = (
            &Standardized::new(scores.view()).unwrap(),
            &Settings::default(),
        );
        let vector = estimate(scores, design.view(), Structure::Oblique, settings).unwrap();
        let path = SpikePath {
            scores: &scores.values,
            cross_products: &crate::linalg::product(scores.values.t(), scores.values.view()),
            constraints: design.view(),
            oblique: true,
            settings,
        };
        let scalar = path.with_simd(pulp::Scalar::new()).unwrap();
        assert_eq!(scalar.iterations, vector.iterations);
        assert!((scalar.elbo - vector.elbo).abs() < 1e-8);
    }
}
