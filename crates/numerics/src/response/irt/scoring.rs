//! What a 2PL's estimates say of any responses, whether or not they were fitted to them.

use ndarray::Array2;

use super::{Ability, Grid, Item};
use crate::response::goodness::{ClassModel, PriorDerivatives};
use crate::response::patterns::Answer;
use crate::response::posterior::Posterior;
use crate::response::quadrature::Quadrature;
use crate::response::tiles::{self, ClassTable};
use crate::response::{Patterns, ResponseError};

/// Residuals with less variance than this are constant, apart from rounding.
const LEAST_VARIANCE: f64 = 1e-12;

/// Two items that someone answered both of.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ResidualPair {
    /// The earlier item first.
    pub items: [usize; 2],
    pub persons: usize,
    /// `None` if either item's residuals are constant among these persons.
    pub correlation: Option<f64>,
}

fn posterior(items: &[Item], quadrature: &Quadrature) -> Posterior {
    let mut probabilities = ClassTable::zeros(2 * items.len(), quadrature.nodes.len());
    for (place, item) in items.iter().enumerate() {
        let curves = quadrature.curve(item.slope, item.intercept);
        for (correct, curve) in [false, true].into_iter().zip(curves) {
            probabilities.row_mut(Answer::new(place, correct).row())[..curve.len()]
                .copy_from_slice(&curve);
        }
    }
    Posterior::new(&quadrature.weights, &probabilities)
}

/// θ for each pattern.
pub fn abilities(items: &[Item], patterns: &Patterns) -> Result<Vec<Ability>, ResponseError> {
    if items.len() != patterns.items() {
        return Err(ResponseError::Shape);
    }
    let quadrature = Grid::for_scoring(items).quadrature();
    let nodes = &quadrature.nodes;
    let squares: Vec<f64> = nodes.iter().map(|node| node * node).collect();
    let mut posterior = posterior(items, &quadrature);
    let ability = |pattern| {
        let (shares, log_likelihood) = posterior.given(patterns.answers(pattern));
        let shares = &shares[..nodes.len()];
        let mean = tiles::dot(shares, nodes);
        Ability {
            mean,
            deviation: (tiles::dot(shares, &squares) - mean * mean).max(0.0).sqrt(),
            log_likelihood,
        }
    };
    Ok((0..patterns.distinct()).map(ability).collect())
}

/// Yen's Q3: the correlation of answer − P(correct | EAP θ), over the persons who answered both items.
pub fn residual_correlations(
    items: &[Item],
    patterns: &Patterns,
) -> Result<Vec<ResidualPair>, ResponseError> {
    // For the row's item, among those who also answered the column's: the weighted Σ1, Σx, Σx² and Σxy.
    let mut sums = Array2::from_elem((items.len(), items.len()), [0.0; 4]);
    let mut headcounts = Array2::zeros(sums.dim());
    for (pattern, ability) in abilities(items, patterns)?.iter().enumerate() {
        let residual = |answer: &Answer| {
            let expected = items[answer.item()].success(ability.mean);
            (answer.item(), f64::from(answer.is_correct()) - expected)
        };
        let residuals: Vec<_> = patterns.answers(pattern).iter().map(residual).collect();
        let frequency = patterns.frequencies()[pattern];
        for &(one, x) in &residuals {
            for &(other, y) in &residuals {
                tiles::add_scaled(&mut sums[(one, other)], frequency, &[1.0, x, x * x, x * y]);
                headcounts[(one, other)] += patterns.headcounts()[pattern];
            }
        }
    }
    let given = (sums.indexed_iter()).filter(|&((one, other), sums)| one < other && sums[0] > 0.0);
    let pair = |((one, other), &[persons, ..]): ((usize, usize), &[f64; 4])| {
        let [[_, x, xx, xy], [_, y, yy, _]] =
            [(one, other), (other, one)].map(|cell| sums[cell].map(|sum| sum / persons));
        let variances = [xx - x * x, yy - y * y];
        ResidualPair {
            items: [one, other],
            persons: headcounts[(one, other)],
            correlation: (variances[0].min(variances[1]) > LEAST_VARIANCE)
                .then(|| (xy - x * y) / (variances[0] * variances[1]).sqrt()),
        }
    };
    Ok(given.map(pair).collect())
}

/// A fit's items, on nodes that serve these responses.
pub struct Estimates {
    items: Vec<Item>,
    quadrature: Quadrature,
}

impl Estimates {
    pub fn new(items: Vec<Item>) -> Self {
        let quadrature = Grid::for_scoring(&items).quadrature();
        Self { items, quadrature }
    }
}

impl ClassModel for Estimates {
    fn prior(&self) -> &[f64] {
        &self.quadrature.weights
    }

    fn probabilities(&self, item: usize) -> Array2<f64> {
        let curves = (self.quadrature).curve(self.items[item].slope, self.items[item].intercept);
        Array2::from_shape_fn((2, self.prior().len()), |(correct, node)| {
            curves[correct][node]
        })
    }

    fn item_derivatives(&self, item: usize) -> Vec<Array2<f64>> {
        let chances = self.probabilities(item);
        let of_intercept = ndarray::array![[-1.0], [1.0]] * (&chances.row(0) * &chances.row(1));
        vec![
            &of_intercept * &ndarray::aview1(&self.quadrature.nodes),
            of_intercept,
        ]
    }

    fn prior_derivatives(&self) -> PriorDerivatives {
        PriorDerivatives::Of(Array2::zeros((0, self.prior().len())))
    }

    fn size(&self) -> usize {
        2 * self.items.len()
    }
}
