//! The 2PL's standard errors, from the observed information by Louis's identity.

use ndarray::{Array2, Axis};
use pulp::{Simd, WithSimd};

use super::{Fit, ItemErrors, NODES};
use crate::linalg;
use crate::response::patterns::Answer;
use crate::response::tiles::{self, LANES};

const WIDTH: usize = NODES.next_multiple_of(LANES);

type ByNode = [f64; WIDTH];

impl Fit<'_> {
    /// By item, with none for an item on the boundary; `None` if the information is not positive definite.
    pub fn standard_errors(&self) -> Option<Vec<Option<ItemErrors>>> {
        let free: Vec<usize> = (0..self.items.len())
            .filter(|&item| !self.items[item].on_boundary)
            .collect();
        let places: Vec<usize> = free
            .iter()
            .flat_map(|item| [2 * item, 2 * item + 1])
            .collect();
        let information = self
            .information()
            .select(Axis(0), &places)
            .select(Axis(1), &places);
        let covariance = linalg::inverse_positive_definite(information.view())?;

        let mut errors = vec![None; self.items.len()];
        for (place, item) in free.into_iter().enumerate() {
            let (a, d) = (2 * place, 2 * place + 1);
            let (slope, intercept) = (self.items[item].slope, self.items[item].intercept);
            // The delta method for b = −d / a.
            let (by_slope, by_intercept) = (intercept / (slope * slope), -1.0 / slope);
            let variance = by_slope * by_slope * covariance[(a, a)]
                + 2.0 * by_slope * by_intercept * covariance[(a, d)]
                + by_intercept * by_intercept * covariance[(d, d)];
            errors[item] = Some(ItemErrors {
                slope: covariance[(a, a)].sqrt(),
                intercept: covariance[(d, d)].sqrt(),
                difficulty: variance.sqrt(),
            });
        }
        Some(errors)
    }

    /// −∇² logL: the complete-data information, less each person's posterior covariance of the scores.
    fn information(&self) -> Array2<f64> {
        let items = self.items.len();
        let mut blocks = pulp::Arch::new().dispatch(ScoreCovariances(self));
        for (item, estimates) in self.items.iter().enumerate() {
            let [wrong, right] = [false, true].map(|correct| {
                self.model
                    .expectation
                    .counts
                    .row(Answer::new(item, correct).row())
            });
            let trials: ByNode = std::array::from_fn(|node| wrong[node] + right[node]);
            let sums = self.model.quadrature.regression(
                &trials,
                right,
                estimates.slope,
                estimates.intercept,
            );
            let complete = [
                sums.slope_information,
                sums.cross_information,
                sums.cross_information,
                sums.intercept_information,
            ];
            tiles::add_scaled(&mut blocks[item * items + item], -1.0, &complete);
        }
        Array2::from_shape_fn((2 * items, 2 * items), |(row, column)| {
            let (row, column) = (row.max(column), row.min(column));
            -blocks[row / 2 * items + column / 2][2 * (row % 2) + column % 2]
        })
    }

    /// For each pair of items j ≥ l, at j · J + l, the summed covariances of their scores
    /// (x − P)(θ, 1), in the order aa, ad, da, dd.
    #[inline(always)]
    fn score_covariances(&self, simd: impl Simd) -> Vec<[f64; 4]> {
        let items = self.items.len();
        let nodes: ByNode = std::array::from_fn(|node| {
            self.model
                .quadrature
                .nodes
                .get(node)
                .copied()
                .unwrap_or(0.0)
        });
        // x − P is the chance of the other answer, negated for a wrong one.
        let residual = |item, correct: bool| -> ByNode {
            let other = self
                .model
                .expectation
                .chances
                .row(Answer::new(item, !correct).row());
            std::array::from_fn(|node| if correct { other[node] } else { -other[node] })
        };
        let residuals: Vec<ByNode> = (0..items)
            .flat_map(|item| [residual(item, false), residual(item, true)])
            .collect();

        let mut blocks = vec![[0.0; 4]; items * items];
        let mut posterior = self.posterior();
        let mut means = Vec::new();
        for (pattern, &frequency) in self.patterns.frequencies().iter().enumerate() {
            let answers = self.patterns.answers(pattern);
            let (shares, _) = posterior.given(answers);
            means.clear();
            for answer in answers {
                let plain = times(&residuals[answer.row()], shares);
                let by_trait = times(&plain, &nodes);
                let weights = [plain, by_trait, times(&by_trait, &nodes)];
                let [intercept, slope, _] = moments(simd, &weights, &[1.0; WIDTH]);
                means.push((slope, intercept));
                for (other, (other_slope, other_intercept)) in answers.iter().zip(&means) {
                    let [intercepts, cross, slopes] =
                        moments(simd, &weights, &residuals[other.row()]);
                    let covariances = [
                        slopes - slope * other_slope,
                        cross - slope * other_intercept,
                        cross - intercept * other_slope,
                        intercepts - intercept * other_intercept,
                    ];
                    tiles::add_scaled(
                        &mut blocks[answer.item() * items + other.item()],
                        frequency,
                        &covariances,
                    );
                }
            }
        }
        blocks
    }
}

struct ScoreCovariances<'a>(&'a Fit<'a>);

impl WithSimd for ScoreCovariances<'_> {
    type Output = Vec<[f64; 4]>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        self.0.score_covariances(simd)
    }
}

/// The inner products of `values` with three sets of weights.
#[inline(always)]
fn moments<S: Simd>(simd: S, weights: &[ByNode; 3], values: &ByNode) -> [f64; 3] {
    let mut sums = [simd.splat_f64s(0.0); 3];
    for (place, &value) in S::as_simd_f64s(values).0.iter().enumerate() {
        for (sum, weights) in sums.iter_mut().zip(weights) {
            *sum = simd.mul_add_e_f64s(S::as_simd_f64s(weights).0[place], value, *sum);
        }
    }
    [
        simd.reduce_sum_f64s(sums[0]),
        simd.reduce_sum_f64s(sums[1]),
        simd.reduce_sum_f64s(sums[2]),
    ]
}

#[inline(always)]
fn times(left: &ByNode, right: &[f64]) -> ByNode {
    let mut product = *left;
    for (product, factor) in product.iter_mut().zip(right) {
        *product *= factor;
    }
    product
}
