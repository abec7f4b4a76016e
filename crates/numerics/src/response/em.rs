//! The EM algorithm's controls and stopping rule, for any model.

use super::accelerate;

/// How many times `max_iterations` the longer run may take in all.
const LONGER_RUN: usize = 5;

/// When EM stops, and whether it extrapolates.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Controls {
    /// EM has converged when a plain step moves nothing by this much.
    pub tolerance: f64,
    pub max_iterations: usize,
    /// Whether a fit that uses up `max_iterations` goes on, to five times as many.
    pub longer_run: bool,
    pub accelerate: bool,
}

impl Default for Controls {
    fn default() -> Self {
        Self {
            tolerance: 1e-6,
            max_iterations: 20_000,
            longer_run: true,
            accelerate: true,
        }
    }
}

impl Controls {
    pub(super) fn iteration_limit(&self) -> usize {
        self.max_iterations
            .saturating_mul(if self.longer_run { LONGER_RUN } else { 1 })
    }
}

/// How a run of EM ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Convergence {
    /// The number of E-steps, those of rejected extrapolations included.
    pub iterations: usize,
    pub converged: bool,
}

/// The values that a parameter may take.
#[derive(Debug, Clone, Copy)]
pub enum Domain {
    Unbounded,
    Between(f64, f64),
}

/// What one EM step found.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct StepResult {
    /// At the point where the step began.
    pub log_likelihood: f64,
    /// The largest change in anything that the stopping rule watches.
    pub movement: f64,
}

impl StepResult {
    /// At a point that the model does not allow, to which an extrapolation can lead.
    pub const NOT_ALLOWED: Self = Self {
        log_likelihood: f64::NEG_INFINITY,
        movement: f64::INFINITY,
    };
}

/// A model whose parameters lie in one slice.
pub(super) trait Model {
    fn domains(&self) -> Vec<Domain>;

    /// One E-step at `from`, and the M-step into `to`.
    fn step(&mut self, from: &[f64], to: &mut [f64]) -> StepResult;

    /// Whether the model allows fewer points than its domains do.
    fn is_restricted(&self) -> bool {
        false
    }

    /// Moves a point within the domains to a near one that the model allows.
    fn restrict(&self, _point: &mut [f64]) {}

    /// The gradient of the log-likelihood where the last step began, which led `to` there, and the diagonal of the complete-data
    /// information there. The latter is on the accelerator's scale: an angle, for a bounded parameter.
    /// A parameter with infinite information and no gradient takes its plain EM step.
    fn derivatives(&self, at: &[f64], to: &[f64], gradient: &mut [f64], information: &mut [f64]);
}

/// Moves `parameters` to a maximum, in at most `limit` steps.
pub(super) fn maximise(
    model: &mut impl Model,
    parameters: &mut [f64],
    controls: &Controls,
    limit: usize,
) -> Convergence {
    if controls.accelerate {
        return accelerate::maximise(model, parameters, controls.tolerance, limit);
    }
    let mut next = parameters.to_vec();
    for iterations in 1..=limit {
        let step = model.step(parameters, &mut next);
        parameters.copy_from_slice(&next);
        if step.movement < controls.tolerance || !step.log_likelihood.is_finite() {
            return Convergence {
                iterations,
                converged: step.log_likelihood.is_finite(),
            };
        }
    }
    Convergence {
        iterations: limit,
        converged: false,
    }
}

/// The largest absolute difference between two slices.
pub(super) fn largest_change(from: &[f64], to: &[f64]) -> f64 {
    from.iter()
        .zip(to)
        .map(|(from, to)| (from - to).abs())
        .fold(0.0, f64::max)
}
