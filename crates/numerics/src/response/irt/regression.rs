//! One item's M-step: its regression on the nodes, weighted by the E-step's expected counts.

use ndarray::{Array1, Array2, Axis};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Item, ItemModel};
use crate::linalg::{invert_in_place, product};
use crate::response::quadrature::{self, Quadrature};

/// At this slope a curve is all but a step, and the likelihood can tell no more.
pub const MAX_SLOPE: f64 = 50.0;
/// A 3PL item that is passed no more often than by guessing would take its intercept down for ever.
/// So below this mean, where the curve is flat over all the persons, the intercept has a prior too.
const INTERCEPT_FLOOR: Normal = Normal(-15.0, 5.0);
/// The longest Newton step of a parameter; longer ones can overshoot.
const LONGEST_STEP: f64 = 1.0;
const MOST_STEPS: usize = 25;
/// After a step this short, what remains is of the order of its square.
const LAST_STEP: f64 = 1e-3;

/// The mean and the standard deviation of a normal prior.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(expecting = "a mean and a standard deviation, such as [1.5, 1.0]")]
pub struct Normal(pub f64, pub f64);

/// The priors of a 3PL item, without which an easy item's guessing and a hard item's slope are all but arbitrary.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Priors {
    pub slope: Normal,
    /// Of logit g.
    pub guessing: Normal,
}

impl Default for Priors {
    fn default() -> Self {
        Self {
            slope: Normal(1.5, 1.5),
            guessing: Normal(-1.4, 0.5),
        }
    }
}

impl Priors {
    /// For each of an item's parameters that has a prior: its place, its distance from the mean and the prior's precision.
    pub(super) fn of(&self, item: &Item) -> Vec<(usize, f64, f64)> {
        let term = |(place, value, Normal(mean, deviation)): (usize, f64, Normal)| {
            (place, value - mean, deviation.powi(-2))
        };
        let priors = match item.model {
            ItemModel::ThreePl => vec![
                (0, item.slope, self.slope),
                (2, item.further[0], self.guessing),
            ],
            _ => Vec::new(),
        };
        let floor = is_only_guessed(item).then_some((1, item.intercept, INTERCEPT_FLOOR));
        priors.into_iter().chain(floor).map(term).collect()
    }

    /// Apart from a constant.
    pub(super) fn log_density(&self, item: &Item) -> f64 {
        let terms = self.of(item).into_iter();
        terms
            .map(|(_, distance, precision)| -0.5 * precision * distance * distance)
            .sum()
    }
}

/// Whether it is a 3PL item that only `INTERCEPT_FLOOR` holds.
pub(super) fn is_only_guessed(item: &Item) -> bool {
    item.model == ItemModel::ThreePl && item.intercept < INTERCEPT_FLOOR.0
}

/// The gradient of an item's objective, and the diagonal of its information.
#[derive(Clone, Default)]
pub struct Derivatives {
    pub gradient: Vec<f64>,
    pub information: Vec<f64>,
}

/// The objective Σ_km count_km ln P_k(θ_m), plus the logarithm of any prior.
pub struct Regression<'a> {
    /// Categories × nodes.
    pub counts: Array2<f64>,
    pub quadrature: &'a Quadrature,
    pub priors: &'a Priors,
}

impl Regression<'_> {
    /// Moves the item to the maximum, and gives the derivatives where it began.
    pub fn maximise(&self, item: &mut Item) -> Derivatives {
        match item.model {
            ItemModel::TwoPl => self.by_newton(item),
            _ => self.by_scoring(item),
        }
    }

    /// The 2PL's is a logistic regression, whose derivatives are quicker to find than any other's.
    fn by_newton(&self, item: &mut Item) -> Derivatives {
        let (trials, right) = (
            self.counts.sum_axis(Axis(0)).to_vec(),
            self.counts.row(1).to_vec(),
        );
        let regression = |item: &Item| {
            self.quadrature
                .regression(&trials, &right, item.slope, item.intercept)
        };
        let first = regression(item);
        let mut sums = first;
        for _ in 0..MOST_STEPS {
            let [slope_step, intercept_step] = newton_step(&sums, item.slope);
            let length = slope_step.abs().max(intercept_step.abs());
            if !(slope_step + intercept_step).is_finite() {
                break;
            }
            let shrink = (LONGEST_STEP / length).min(1.0);
            item.slope += shrink * slope_step;
            item.intercept += shrink * intercept_step;
            if length < LAST_STEP {
                break;
            }
            sums = regression(item);
        }
        Derivatives {
            gradient: vec![first.slope_score, first.intercept_score],
            information: vec![first.slope_information, first.intercept_information],
        }
    }

    /// Fisher scoring, halving any step that would lower the objective.
    fn by_scoring(&self, item: &mut Item) -> Derivatives {
        let mut first = None;
        for _ in 0..MOST_STEPS {
            let (mut gradient, mut information) = self.derivatives(item);
            first.get_or_insert_with(|| Derivatives {
                gradient: gradient.to_vec(),
                information: information.diag().to_vec(),
            });
            // A slope that presses on its bound stays there, and the other parameters move without it.
            if item.slope.abs() >= MAX_SLOPE && gradient[0] * item.slope > 0.0 {
                (gradient[0], information[(0, 0)]) = (0.0, 1e100);
            }
            let cells = information.as_slice_mut().unwrap_or_default();
            if invert_in_place(cells, &mut vec![0.0; gradient.len()]).is_none() {
                break;
            }
            let step = information.dot(&gradient);
            let length = step.fold(0.0, |length: f64, it| length.max(it.abs()));
            let moved = |halvings: i32| {
                let shrink = (LONGEST_STEP / length).min(1.0) / 2_f64.powi(halvings);
                let mut values = Array1::from(item.parameters()) + shrink * &step;
                values[0] = values[0].clamp(-MAX_SLOPE, MAX_SLOPE);
                Item::new(item.model, &values.to_vec())
            };
            // The gain of a last step can be less than the objective's rounding.
            let least = (length >= LAST_STEP).then(|| self.objective(item));
            let is_better =
                |next: &Item| next.is_valid() && least.is_none_or(|it| self.objective(next) >= it);
            let Some(next) = (0..20).map(moved).find(is_better) else {
                break;
            };
            *item = next;
            if length < LAST_STEP {
                break;
            }
        }
        first.unwrap_or_default()
    }

    fn objective(&self, item: &Item) -> f64 {
        (item.chances(self.quadrature).ln() * &self.counts).sum() + self.priors.log_density(item)
    }

    /// The gradient, and the expected information.
    fn derivatives(&self, item: &Item) -> (Array1<f64>, Array2<f64>) {
        let curves = item.curves(self.quadrature);
        let shape = (curves.scores.dim().0, curves.chances.len());
        let scores = curves.scores.into_shape_clone(shape).unwrap_or_default();
        let expected = curves.chances * self.counts.sum_axis(Axis(0));
        let mut gradient = scores.dot(&self.counts.flatten());
        let mut information = product((&scores * &expected.flatten()).view(), scores.t());
        for (place, distance, precision) in self.priors.of(item) {
            gradient[place] -= precision * distance;
            information[(place, place)] += precision;
        }
        (gradient, information)
    }

    /// −∇² of the objective, by central differences of its gradient.
    pub fn curvature(&self, item: &Item) -> Array2<f64> {
        const STEP: f64 = 1e-6;
        let parameters = item.parameters();
        let mut curvature = Array2::zeros((parameters.len(), parameters.len()));
        for (place, mut row) in curvature.rows_mut().into_iter().enumerate() {
            let [before, after] = [-STEP, STEP].map(|step| {
                let mut moved = parameters.clone();
                moved[place] += step;
                self.derivatives(&Item::new(item.model, &moved)).0
            });
            row.assign(&((before - after) / (2.0 * STEP)));
        }
        (&curvature + &curvature.t()) / 2.0
    }
}

/// The Newton step of the slope, stopped at `MAX_SLOPE`, and the intercept's best step given that.
fn newton_step(sums: &quadrature::Regression, slope: f64) -> [f64; 2] {
    let centre = sums.cross_information / sums.intercept_information;
    let free = (sums.slope_score - centre * sums.intercept_score)
        / (sums.slope_information - centre * sums.cross_information);
    let slope_step = (slope + free).clamp(-MAX_SLOPE, MAX_SLOPE) - slope;
    [
        slope_step,
        sums.intercept_score / sums.intercept_information - centre * slope_step,
    ]
}
