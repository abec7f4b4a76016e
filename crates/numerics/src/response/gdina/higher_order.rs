//! The higher-order attribute distribution: attributes are independent given one normal trait.

use ndarray::Array2;

use crate::response::em::Domain;
use crate::response::quadrature::{Quadrature, Regression};
use crate::response::tiles;

/// Enough quadrature nodes for slopes at their bound.
const NODES: usize = 61;
/// With as few as GDINA's fits have, slopes at their bound put a class's proportion out by up to a tenth of itself.
const NODES_AS_IN_R: usize = 25;
const SLOPES: (f64, f64) = (0.1, 5.0);
/// The largest size of a higher-order intercept.
pub const INTERCEPT_BOUND: f64 = 4.0;
const INTERCEPTS: (f64, f64) = (-INTERCEPT_BOUND, INTERCEPT_BOUND);

/// The distribution at one set of parameters, which are the K slopes and then the K intercepts.
pub struct HigherOrder {
    quadrature: Quadrature,
    /// B_cm, the chance of class c together with node m.
    joint: Vec<Vec<f64>>,
    /// Each attribute's derivatives where the last M-step began.
    regressions: Vec<Regression>,
}

impl HigherOrder {
    /// Without monotonicity the model is that of R's GDINA, so it takes GDINA's nodes.
    pub fn new(attributes: usize, monotone: bool) -> Self {
        let nodes = if monotone { NODES } else { NODES_AS_IN_R };
        Self {
            quadrature: Quadrature::new(nodes, 6.0),
            joint: vec![vec![0.0; nodes]; 1 << attributes],
            regressions: vec![Regression::default(); attributes],
        }
    }

    pub fn domains(&self) -> impl Iterator<Item = Domain> {
        let attributes = self.regressions.len();
        [SLOPES, INTERCEPTS]
            .into_iter()
            .flat_map(move |(low, high)| {
                std::iter::repeat_n(Domain::Between(low, high), attributes)
            })
    }

    /// B_cm = u_m Π_k s_km^α_ck (1 − s_km)^(1 − α_ck), and π_c = Σ_m B_cm.
    pub fn class_proportions(&mut self, parameters: &[f64], proportions: &mut [f64]) {
        let (slopes, intercepts) = parameters.split_at(self.regressions.len());
        self.joint[0].copy_from_slice(&self.quadrature.weights);
        for (attribute, (&slope, &intercept)) in slopes.iter().zip(intercepts).enumerate() {
            let [lacking, mastering] = self.quadrature.curve(slope, intercept);
            let (without, with) = self.joint.split_at_mut(1 << attribute);
            for (without, with) in without.iter_mut().zip(with) {
                let probabilities = lacking.iter().zip(&mastering);
                for ((without, with), (lacking, mastering)) in
                    without.iter_mut().zip(with).zip(probabilities)
                {
                    (*without, *with) = (*without * lacking, *without * mastering);
                }
            }
        }
        for (proportion, joint) in proportions.iter_mut().zip(&self.joint) {
            *proportion = joint.iter().sum();
        }
    }

    /// ∂ ln π_c, parameters × classes: Σ_m B_cm (α_ck − s_km) / π_c for an intercept, and the same with t_m for a slope.
    pub fn log_derivatives(mut self, slopes: &[f64], intercepts: &[f64]) -> Array2<f64> {
        let (attributes, classes) = (slopes.len(), self.joint.len());
        let mut proportions = vec![0.0; classes];
        self.class_proportions(&[slopes, intercepts].concat(), &mut proportions);
        let mut derivatives = Array2::zeros((2 * attributes, classes));
        for (attribute, (&slope, &intercept)) in slopes.iter().zip(intercepts).enumerate() {
            let [lacking, mastering] = self.quadrature.curve(slope, intercept);
            let residuals = [Vec::from_iter(mastering.iter().map(|it| -it)), lacking];
            for (class, joint) in self.joint.iter().enumerate() {
                let terms = joint.iter().zip(&residuals[class >> attribute & 1]);
                for ((mass, residual), node) in terms.zip(&self.quadrature.nodes) {
                    let term = mass * residual / proportions[class];
                    derivatives[(attribute, class)] += term * node;
                    derivatives[(attributes + attribute, class)] += term;
                }
            }
        }
        derivatives
    }

    /// The M-step, which must follow `class_proportions` at `from`. Each slope and intercept solves
    /// its own score equation, with the other at its old value.
    pub fn maximise(&mut self, class_sizes: &[f64], from: &[f64], to: &mut [f64]) {
        for (joint, size) in self.joint.iter_mut().zip(class_sizes) {
            let scale = size / joint.iter().sum::<f64>();
            joint.iter_mut().for_each(|mass| *mass *= scale);
        }
        let attributes = self.regressions.len();
        // Summing out one attribute at a time leaves each one's masters on the way, and everyone at the end.
        for attribute in (0..attributes).rev() {
            let (without, with) = self.joint[..2 << attribute].split_at_mut(1 << attribute);
            let mut masters = vec![0.0; self.quadrature.nodes.len()];
            for (without, with) in without.iter_mut().zip(with.iter()) {
                tiles::add(without, with);
                tiles::add(&mut masters, with);
            }
            with[0] = masters;
        }
        for attribute in 0..attributes {
            let (everyone, masters) = (&self.joint[0], &self.joint[1 << attribute]);
            let regression = |slope, intercept| {
                self.quadrature
                    .regression(everyone, masters, slope, intercept)
            };
            let (slope, intercept) = (from[attribute], from[attributes + attribute]);
            self.regressions[attribute] = regression(slope, intercept);
            to[attribute] = root(slope, SLOPES, |slope| {
                let sums = regression(slope, intercept);
                (sums.slope_score, sums.slope_information)
            });
            to[attributes + attribute] = root(intercept, INTERCEPTS, |intercept| {
                let sums = regression(slope, intercept);
                (sums.intercept_score, sums.intercept_information)
            });
        }
    }

    /// See `Model::derivatives`.
    pub fn derivatives(&self, at: &[f64], gradient: &mut [f64], information: &mut [f64]) {
        // The margin keeps the information on an angle from vanishing at a bound.
        let per_angle =
            |value: f64, (low, high): (f64, f64)| 4.0 * (value - low + 0.1) * (high - value + 0.1);
        for (slope, sums) in self.regressions.iter().enumerate() {
            let intercept = self.regressions.len() + slope;
            gradient[slope] = sums.slope_score;
            gradient[intercept] = sums.intercept_score;
            information[slope] = sums.slope_information * per_angle(at[slope], SLOPES);
            information[intercept] =
                sums.intercept_information * per_angle(at[intercept], INTERCEPTS);
        }
    }
}

/// The root of a decreasing score within bounds, or the bound that it lies beyond: Newton's method,
/// bisecting whenever a step would leave the bracket.
fn root(start: f64, bounds: (f64, f64), score_and_information: impl Fn(f64) -> (f64, f64)) -> f64 {
    let (mut below, mut above) = (f64::NEG_INFINITY, f64::INFINITY);
    let mut value = start;
    for _ in 0..100 {
        let (score, information) = score_and_information(value);
        *(if score > 0.0 { &mut below } else { &mut above }) = value;
        let newton = (value + score / information).clamp(bounds.0, bounds.1);
        if (newton - value).abs() < 1e-6 {
            return newton;
        }
        let is_bracketed = below < newton && newton < above;
        value = if is_bracketed {
            newton
        } else {
            below.max(bounds.0).midpoint(above.min(bounds.1))
        };
    }
    value
}
