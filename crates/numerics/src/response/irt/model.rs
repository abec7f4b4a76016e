//! The 2PL's EM step. The parameters are each item's slope and then its intercept.

use super::Grid;
use crate::response::em::{Domain, Model, StepResult, largest_change};
use crate::response::expectation::Expectation;
use crate::response::patterns::Answer;
use crate::response::quadrature::{Quadrature, Regression};
use crate::response::{PROBABILITY_FLOOR, Patterns};

/// At this slope a curve is all but a step, and the likelihood can tell no more.
pub const MAX_SLOPE: f64 = 50.0;
/// The longest Newton step of a slope or intercept; longer ones can overshoot.
const LONGEST_STEP: f64 = 1.0;

pub struct TwoPl<'a> {
    pub expectation: Expectation<'a>,
    pub quadrature: Quadrature,
    patterns: &'a Patterns,
    /// Each item's derivatives where the last M-step began.
    regressions: Vec<Regression>,
}

impl<'a> TwoPl<'a> {
    pub fn new(patterns: &'a Patterns, grid: Grid) -> Self {
        let quadrature = grid.quadrature();
        let mut expectation = Expectation::new(patterns, grid.nodes());
        expectation.prior[..grid.nodes()].copy_from_slice(&quadrature.weights);
        Self {
            expectation,
            quadrature,
            patterns,
            regressions: vec![Regression::default(); patterns.items()],
        }
    }

    /// The E-step, which returns the log-likelihood.
    pub fn expect(&mut self, parameters: &[f64]) -> f64 {
        for (item, &[slope, intercept]) in parameters.as_chunks().0.iter().enumerate() {
            for (correct, probabilities) in [false, true]
                .into_iter()
                .zip(self.quadrature.curve(slope, intercept))
            {
                self.expectation
                    .probabilities
                    .row_mut(Answer::new(item, correct).row())[..probabilities.len()]
                    .copy_from_slice(&probabilities);
            }
        }
        self.expectation.run()
    }

    /// The derivatives of the item's weighted logistic regression on the nodes, under the last E-step.
    pub fn regression(&self, item: usize, slope: f64, intercept: f64) -> Regression {
        let [wrong, right] = [false, true].map(|correct| {
            self.expectation
                .counts
                .row(Answer::new(item, correct).row())
        });
        let trials = Vec::from_iter(wrong.iter().zip(right).map(|(wrong, right)| wrong + right));
        self.quadrature.regression(&trials, right, slope, intercept)
    }

    /// Takes up to `limit` EM steps, each followed by a change of θ's origin and unit that gives the persons
    /// mean 0 and variance 1 (Liu, Rubin and Wu's PX-EM), and returns their number.
    /// EM alone finds those two very slowly when the posteriors are narrow.
    pub fn px_em(&mut self, parameters: &mut [f64], limit: usize) -> usize {
        const NEAR: f64 = 1e-6;
        let mut next = parameters.to_vec();
        for steps in 1..=limit {
            self.step(parameters, &mut next);
            let moment = |power: i32| {
                let sizes = self.expectation.class_sizes.iter();
                let terms = sizes
                    .zip(&self.quadrature.nodes)
                    .map(|(size, node)| size * node.powi(power));
                terms.sum::<f64>() / self.patterns.persons() as f64
            };
            let mean = moment(1);
            let deviation = (moment(2) - mean * mean).sqrt();
            for item in next.chunks_mut(2) {
                let (slope, intercept) = (item[0] * deviation, item[1] + item[0] * mean);
                let shrink = (MAX_SLOPE / slope.abs()).min(1.0);
                item[0] = (shrink * slope).clamp(-MAX_SLOPE, MAX_SLOPE);
                item[1] = shrink * intercept;
            }
            let movement = largest_change(parameters, &next);
            parameters.copy_from_slice(&next);
            if movement < NEAR {
                return steps;
            }
        }
        limit
    }

    /// One item's M-step: maximises Σ_m right_m ln P(θ_m) + wrong_m ln(1 − P(θ_m)) over the nodes, by Newton's method.
    fn maximise_item(&mut self, item: usize, [mut slope, mut intercept]: [f64; 2]) -> [f64; 2] {
        let mut sums = self.regression(item, slope, intercept);
        self.regressions[item] = sums;
        for _ in 0..25 {
            let [slope_step, intercept_step] = newton_step(&sums, slope);
            let length = slope_step.abs().max(intercept_step.abs());
            if !(slope_step + intercept_step).is_finite() {
                break;
            }
            let shrink = (LONGEST_STEP / length).min(1.0);
            slope += shrink * slope_step;
            intercept += shrink * intercept_step;
            // Convergence is quadratic, so what remains is of the order of this step's square.
            if length < 1e-3 {
                break;
            }
            sums = self.regression(item, slope, intercept);
        }
        [slope, intercept]
    }
}

/// a = 1 and d = logit(the item's mean). A constant item has no maximum: it stays flat, near its mean.
pub fn start(patterns: &Patterns) -> Vec<f64> {
    let start = |item| {
        let mean = patterns.proportion_correct(item).unwrap_or(0.5);
        let mean = mean.clamp(PROBABILITY_FLOOR, 1.0 - PROBABILITY_FLOOR);
        [
            f64::from(!patterns.is_constant(item)),
            (mean / (1.0 - mean)).ln(),
        ]
    };
    (0..patterns.items()).flat_map(start).collect()
}

/// The Newton step of the slope, stopped at `MAX_SLOPE`, and the intercept's best step given that.
fn newton_step(sums: &Regression, slope: f64) -> [f64; 2] {
    let centre = sums.cross_information / sums.intercept_information;
    let free = (sums.slope_score - centre * sums.intercept_score)
        / (sums.slope_information - centre * sums.cross_information);
    let slope_step = (slope + free).clamp(-MAX_SLOPE, MAX_SLOPE) - slope;
    [
        slope_step,
        sums.intercept_score / sums.intercept_information - centre * slope_step,
    ]
}

impl Model for TwoPl<'_> {
    fn domains(&self) -> Vec<Domain> {
        [Domain::Between(-MAX_SLOPE, MAX_SLOPE), Domain::Unbounded].repeat(self.patterns.items())
    }

    fn step(&mut self, from: &[f64], to: &mut [f64]) -> StepResult {
        let log_likelihood = self.expect(from);
        for (item, (&from, to)) in from
            .as_chunks()
            .0
            .iter()
            .zip(to.as_chunks_mut().0)
            .enumerate()
        {
            *to = if self.patterns.is_constant(item) {
                from
            } else {
                self.maximise_item(item, from)
            };
        }
        StepResult {
            log_likelihood,
            movement: largest_change(from, to),
        }
    }

    fn derivatives(&self, at: &[f64], _: &[f64], gradient: &mut [f64], information: &mut [f64]) {
        // Keeps the information positive for a flat item, and for a slope at its bound.
        const MARGIN: f64 = 0.01;
        for (item, sums) in self.regressions.iter().enumerate() {
            let (slope, intercept) = (2 * item, 2 * item + 1);
            let per_angle = 4.0 * ((MAX_SLOPE + MARGIN).powi(2) - at[slope].powi(2));
            gradient[slope] = sums.slope_score;
            gradient[intercept] = sums.intercept_score;
            information[slope] = (sums.slope_information + MARGIN) * per_angle;
            information[intercept] = sums.intercept_information + MARGIN;
        }
    }
}
