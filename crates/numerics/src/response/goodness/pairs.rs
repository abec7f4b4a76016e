//! The observed against the implied association of each pair of items.

use ndarray::Array2;

use super::Scores;
use crate::linalg::product;
use crate::response::Patterns;
use crate::response::blocks::{Block, add_at, weighted_product};
use crate::response::identification::FEW;
use crate::statistics::significance::{holm, normal_two_sided};

/// Scores with less variance than this are constant, apart from rounding.
const LEAST_VARIANCE: f64 = 1e-12;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PairFit {
    /// The earlier item first.
    pub items: [usize; 2],
    pub persons: usize,
    /// The correlation among these persons, unless one of the items is constant among them.
    pub observed: Option<f64>,
    pub implied: f64,
    /// The observed less the implied covariance, as a standard normal deviate.
    pub z: f64,
    pub p: f64,
    /// Corrected for the number of pairs.
    pub p_holm: f64,
    /// Σ_i w_i (u_ij u_il − the implied covariance), where u is a score less the model's mean.
    pub(super) excess: f64,
}

impl PairFit {
    pub fn residual(&self) -> Option<f64> {
        Some(self.observed? - self.implied)
    }
}

/// Σ_i weight_i u_ijᵃ u_ilᵇ over those who answered both items, for each of these [a, b].
fn sums<const N: usize>(
    scores: &Scores,
    patterns: &Patterns,
    weights: &[f64],
    powers: [[usize; 2]; N],
) -> [Array2<f64>; N] {
    let mut sums = powers.map(|_| Array2::zeros((patterns.items(), patterns.items())));
    for block in Block::all(patterns) {
        let mut values = [(); 3].map(|()| Array2::zeros((block.patterns.len(), block.items.len())));
        for (row, pattern) in block.patterns.clone().enumerate() {
            for answer in patterns.answers(pattern) {
                let centred = answer.category() as f64 - scores.means[answer.item()];
                for (values, value) in values.iter_mut().zip([1.0, centred, centred * centred]) {
                    values[(row, block.place_of_item[answer.item()])] = value;
                }
            }
        }
        for (sums, [one, other]) in sums.iter_mut().zip(powers) {
            let weights = &weights[block.patterns.clone()];
            let part = weighted_product(&values[one], weights, values[other].view());
            add_at(sums, &block.items, &block.items, &part);
        }
    }
    sums
}

pub fn assess(scores: &Scores, patterns: &Patterns, is_used: &[bool]) -> Vec<PairFit> {
    let powers = [[0, 0], [1, 0], [2, 0], [1, 1]];
    let [sizes, firsts, seconds, products] = sums(scores, patterns, patterns.frequencies(), powers);
    let weighted = patterns.squared_weights().map(|squares| {
        let headcounts = Vec::from_iter(patterns.headcounts().iter().map(|&count| count as f64));
        (
            sums(scores, patterns, &headcounts, [[0, 0]]),
            sums(scores, patterns, patterns.frequencies(), [[2, 2]]),
            sums(scores, patterns, squares, [[0, 0], [1, 1], [2, 2]]),
        )
    });
    // The model's means of u_j u_l, its square and its cube.
    let [implied, squares, cubes] = [1, 2, 3].map(|power| {
        let by_class = scores.by_class(power);
        product((&by_class * &scores.prior).view(), by_class.t())
    });
    let variances = scores.by_class(2).dot(&scores.prior);

    let pair = |at @ (one, other): (usize, usize)| {
        let (size, mean) = (sizes[at], implied[at]);
        let (persons, design_effect) = match &weighted {
            None => (size, 1.0),
            // Σ w² (u u − mean)² / Σ w (u u − mean)², which allows for weights that depend on the answers.
            Some(([headcounts], [fourths], [w2, w2_products, w2_fourths])) => (
                headcounts[at],
                (w2_fourths[at] - 2.0 * mean * w2_products[at] + mean * mean * w2[at])
                    / (fourths[at] - 2.0 * mean * products[at] + mean * mean * size),
            ),
        };
        let [(x, xx), (y, yy)] = [at, (other, one)].map(|at| {
            let mean = firsts[at] / size;
            (mean, seconds[at] / size - mean * mean)
        });
        let (excess, variance) = (products[at] - size * mean, squares[at] - mean * mean);
        let third = cubes[at] - 3.0 * mean * variance - mean.powi(3);
        let skewness = third / variance.powf(1.5) / (size / design_effect).sqrt();
        let z = unskewed(excess / (size * design_effect * variance).sqrt(), skewness);
        (persons >= FEW as f64 && z.is_finite()).then(|| PairFit {
            items: [one, other],
            persons: persons as usize,
            observed: (xx.min(yy) > LEAST_VARIANCE)
                .then(|| (products[at] / size - x * y) / (xx * yy).sqrt()),
            implied: mean / (variances[one] * variances[other]).sqrt(),
            z,
            p: normal_two_sided(z),
            p_holm: 1.0,
            excess,
        })
    };
    let used = |from: usize| (from..patterns.items()).filter(|&item| is_used[item]);
    let all = used(0).flat_map(|one| used(one + 1).map(move |other| (one, other)));
    let mut pairs = Vec::from_iter(all.filter_map(pair));
    let adjusted = holm(&Vec::from_iter(pairs.iter().map(|pair| pair.p)));
    (pairs.iter_mut().zip(adjusted)).for_each(|(pair, p)| pair.p_holm = p);
    pairs
}

/// Draws in the long tail of a standardised sum by Wilson and Hilferty's cube root. Without it, two rare answers
/// that a few persons happen to share would look like misfit. The short tail is left as it is, which errs on the safe side.
fn unskewed(z: f64, skewness: f64) -> f64 {
    if z * skewness < 1e-6 {
        return z;
    }
    let drawn_in = 6.0 / skewness * ((1.0 + skewness * z / 2.0).cbrt() - 1.0) + skewness / 6.0;
    if drawn_in.abs() < z.abs() {
        drawn_in
    } else {
        z
    }
}
