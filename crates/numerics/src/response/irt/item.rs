//! An item's curves under each model, and their derivatives. With η = aθ and σ the logistic function:
//!
//! | model | chances | parameters |
//! |---|---|---|
//! | 2PL | P(1) = σ(η + d) | a, d |
//! | 3PL | P(1) = g + (1 − g) σ(η + d) | a, d, logit g |
//! | graded | P(k or more) = σ(η + d_k) | a, d_1 > d_2 > … |
//! | GPCM | P(k) ∝ exp(kη + d_k), with d_0 = 0 | a, d_1, d_2, … |

use ndarray::{Array1, Array2, Array3, Axis, aview1, s};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::linalg::exp_in_place;
use crate::response::quadrature::Quadrature;

/// How an item's answer depends on θ.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum ItemModel {
    /// Two categories, with a slope and a difficulty.
    #[default]
    #[serde(rename = "2pl")]
    TwoPl,
    /// The same, with a chance of guessing right.
    #[serde(rename = "3pl")]
    ThreePl,
    /// Samejima's graded response model of ordered categories.
    Graded,
    /// Muraki's generalised partial credit model of ordered categories.
    Gpcm,
}

impl ItemModel {
    pub fn name(self) -> &'static str {
        match self {
            Self::TwoPl => "2PL",
            Self::ThreePl => "3PL",
            Self::Graded => "graded",
            Self::Gpcm => "GPCM",
        }
    }

    /// Whether it takes more than two categories. With two, it is the 2PL.
    pub fn is_ordered(self) -> bool {
        matches!(self, Self::Graded | Self::Gpcm)
    }

    pub fn parameters(self, categories: usize) -> usize {
        categories + usize::from(self == Self::ThreePl)
    }
}

/// One item's estimates.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Item {
    #[serde(default)]
    pub model: ItemModel,
    /// a, the discrimination.
    pub slope: f64,
    /// d, the intercept, or the first of them.
    pub intercept: f64,
    /// The model's other parameters.
    #[serde(default)]
    pub further: Vec<f64>,
    /// Whether the likelihood has no finite maximum in this item: it is constant or unanswered, or its curve is a step, or only guessing.
    pub on_boundary: bool,
}

/// An item's curves over the nodes.
pub(super) struct Curves {
    /// Categories × nodes.
    pub chances: Array2<f64>,
    /// ∂ ln P / ∂η, categories × nodes.
    pub trends: Array2<f64>,
    /// ∂ ln P in each parameter, parameters × categories × nodes.
    pub scores: Array3<f64>,
}

impl Item {
    /// # Panics
    /// With fewer than two parameters.
    pub fn new(model: ItemModel, parameters: &[f64]) -> Self {
        Self {
            model,
            slope: parameters[0],
            intercept: parameters[1],
            further: parameters[2..].to_vec(),
            on_boundary: false,
        }
    }

    pub(super) fn parameters(&self) -> Vec<f64> {
        [&[self.slope, self.intercept], &self.further[..]].concat()
    }

    pub fn is_two_pl(&self) -> bool {
        self.model == ItemModel::TwoPl
    }

    pub fn categories(&self) -> usize {
        2 + usize::from(self.model.is_ordered()) * self.further.len()
    }

    /// Whether its parameters are as many as its model has, and give every category a chance.
    pub(super) fn is_valid(&self) -> bool {
        let is_in_order = || self.intercepts().is_sorted_by(|one, next| one > next);
        self.model.parameters(self.categories()) == 2 + self.further.len()
            && (self.model != ItemModel::Graded || is_in_order())
    }

    /// P(correct | θ), under the 2PL.
    pub fn success(&self, ability: f64) -> f64 {
        logistic(self.slope * ability + self.intercept)
    }

    /// g, under the 3PL.
    pub fn guessing(&self) -> Option<f64> {
        let logit = (self.further.first()).filter(|_| self.model == ItemModel::ThreePl);
        logit.map(|&it| logistic(it))
    }

    /// d for each category but the lowest.
    pub fn intercepts(&self) -> Vec<f64> {
        self.parameters()[1..self.categories()].to_vec()
    }

    /// The intercept of the logistic curve that leads up into each category but the lowest.
    pub(super) fn steps(&self) -> Vec<f64> {
        let mut steps = self.intercepts();
        if self.model == ItemModel::Gpcm {
            (1..steps.len())
                .rev()
                .for_each(|step| steps[step] -= steps[step - 1]);
        }
        steps
    }

    /// b for each category but the lowest: the θ at the middle of its step. A flat item has none.
    pub fn difficulties(&self) -> Vec<f64> {
        let steps = self.steps().into_iter().filter(|_| self.slope != 0.0);
        steps.map(|step| -step / self.slope).collect()
    }

    /// The first of `difficulties`.
    pub fn difficulty(&self) -> Option<f64> {
        self.difficulties().first().copied()
    }

    /// Measures θ from `origin`, in units of `unit`.
    pub(super) fn rescale(&mut self, origin: f64, unit: f64) {
        let shift = self.slope * origin;
        self.intercept += shift;
        for (intercept, category) in self.further.iter_mut().zip(2_u32..) {
            *intercept += match self.model {
                ItemModel::Graded => shift,
                ItemModel::Gpcm => shift * f64::from(category),
                ItemModel::TwoPl | ItemModel::ThreePl => 0.0,
            };
        }
        self.slope *= unit;
    }

    /// The chance of each category at each node.
    pub(super) fn chances(&self, quadrature: &Quadrature) -> Array2<f64> {
        let mut chances = Array2::ones((self.categories(), quadrature.nodes.len()));
        let intercepts = self.intercepts();
        if self.model == ItemModel::Gpcm {
            let logit = |(category, node): (usize, usize)| match category {
                0 => 0.0,
                _ => {
                    category as f64 * self.slope * quadrature.nodes[node] + intercepts[category - 1]
                }
            };
            chances = Array2::from_shape_fn(chances.dim(), logit);
            chances -= &chances.fold_axis(Axis(0), 0.0, |peak, &it| it.max(*peak));
            chances.mapv_inplace(|logit| logit.max(-600.0));
            exp_in_place(chances.as_slice_mut().unwrap_or_default());
            return &chances / &chances.sum_axis(Axis(0));
        }
        // σ(x) − σ(y) = σ(x) (1 − σ(y)) (1 − e^(y − x)), which loses no digits.
        for (step, &intercept) in intercepts.iter().enumerate() {
            for (side, curve) in quadrature.curve(self.slope, intercept).iter().enumerate() {
                let mut row = chances.row_mut(step + side);
                row *= &aview1(curve);
            }
            if step > 0 {
                let mut row = chances.row_mut(step);
                row *= -(intercept - intercepts[step - 1]).exp_m1();
            }
        }
        if let Some(guessing) = self.guessing() {
            chances *= 1.0 - guessing;
            chances.row_mut(1).mapv_inplace(|chance| chance + guessing);
        }
        chances
    }

    pub(super) fn curves(&self, quadrature: &Quadrature) -> Curves {
        let (chances, intercepts) = (self.chances(quadrature), self.intercepts());
        let (categories, nodes) = chances.dim();
        let mut scores = Array3::zeros((2 + self.further.len(), categories, nodes));
        for (step, &intercept) in intercepts.iter().enumerate() {
            let mut own = scores.index_axis_mut(Axis(0), 1 + step);
            if self.model == ItemModel::Gpcm {
                own -= &chances.row(step + 1);
                own.row_mut(step + 1).mapv_inplace(|score| score + 1.0);
                continue;
            }
            let [below, above] = quadrature.curve(self.slope, intercept).map(Array1::from);
            let gap = |upper: usize| match intercepts
                .get(upper.wrapping_sub(1))
                .zip(intercepts.get(upper))
            {
                Some((lower, upper)) => (lower - upper).exp_m1().recip(),
                None => 0.0,
            };
            own.row_mut(step).assign(&(-&above - gap(step)));
            own.row_mut(step + 1).assign(&(&below + gap(step + 1)));
            if let Some(guessing) = self.guessing() {
                let from_guessing = &below * (1.0 - guessing) / chances.row(1);
                own.row_mut(1).assign(&(&from_guessing * &above));
                scores.slice_mut(s![2, 0, ..]).fill(-guessing);
                scores
                    .slice_mut(s![2, 1, ..])
                    .assign(&(from_guessing * guessing));
            }
        }
        // A change in η is one in every intercept: of k times as much in GPCM's kth.
        let mut trends = Array2::zeros(chances.dim());
        for category in 1..categories {
            let times = if self.model == ItemModel::Gpcm {
                category as f64
            } else {
                1.0
            };
            trends.scaled_add(times, &scores.index_axis(Axis(0), category));
        }
        (scores.index_axis_mut(Axis(0), 0)).assign(&(&trends * &aview1(&quadrature.nodes)));
        Curves {
            chances,
            trends,
            scores,
        }
    }

    /// The Fisher information about θ at each node: a² Σ_k P_k (∂ ln P_k / ∂η)².
    pub(super) fn information(&self, quadrature: &Quadrature) -> Array1<f64> {
        let Curves {
            chances, trends, ..
        } = self.curves(quadrature);
        (chances * trends.pow2()).sum_axis(Axis(0)) * self.slope.powi(2)
    }
}

fn logistic(logit: f64) -> f64 {
    1.0 / (1.0 + (-logit).exp())
}
