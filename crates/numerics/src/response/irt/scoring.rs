//! What the items' estimates say of any responses, whether or not they were fitted to them.

use ndarray::{Array1, Array2};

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

pub(super) fn check_shapes(items: &[Item], patterns: &Patterns) -> Result<(), ResponseError> {
    let fits = |(place, item): (usize, &Item)| {
        item.is_valid() && item.categories() == patterns.categories(place)
    };
    match items.len() == patterns.items() && items.iter().enumerate().all(fits) {
        true => Ok(()),
        false => Err(ResponseError::Shape),
    }
}

fn posterior(items: &[Item], patterns: &Patterns, quadrature: &Quadrature) -> Posterior {
    let mut probabilities = ClassTable::zeros(patterns.answer_rows(), quadrature.nodes.len());
    for (place, item) in items.iter().enumerate() {
        probabilities.set_rows(patterns.rows(place), &item.chances(quadrature));
    }
    Posterior::new(&quadrature.weights, &probabilities)
}

/// θ from −4 to 4 in steps of a quarter, and each item's Fisher information there.
pub fn information(items: &[Item]) -> (Vec<f64>, Vec<Array1<f64>>) {
    let points = Quadrature::new(33, 4.0);
    let by_item = items.iter().map(|item| item.information(&points)).collect();
    (points.nodes, by_item)
}

/// θ for each pattern.
pub fn abilities(items: &[Item], patterns: &Patterns) -> Result<Vec<Ability>, ResponseError> {
    check_shapes(items, patterns)?;
    let quadrature = Grid::for_scoring(items).quadrature();
    let nodes = &quadrature.nodes;
    let squares: Vec<f64> = nodes.iter().map(|node| node * node).collect();
    let mut posterior = posterior(items, patterns, &quadrature);
    let ability = |pattern| {
        let (shares, log_likelihood) = posterior.of_pattern(patterns, pattern);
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

/// Yen's Q3 under the 2PL: the correlation of answer − P(correct | EAP θ), over the persons who answered both items.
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
    pub(super) fn new(items: Vec<Item>) -> Self {
        let quadrature = Grid::for_scoring(&items).quadrature();
        Self { items, quadrature }
    }
}

impl ClassModel for Estimates {
    fn prior(&self) -> &[f64] {
        &self.quadrature.weights
    }

    fn probabilities(&self, item: usize) -> Array2<f64> {
        self.items[item].chances(&self.quadrature)
    }

    fn item_derivatives(&self, item: usize) -> Vec<Array2<f64>> {
        let curves = self.items[item].curves(&self.quadrature);
        Vec::from_iter(
            curves
                .scores
                .outer_iter()
                .map(|scores| &scores * &curves.chances),
        )
    }

    fn prior_derivatives(&self) -> PriorDerivatives {
        PriorDerivatives::Of(Array2::zeros((0, self.prior().len())))
    }

    fn size(&self) -> usize {
        self.items.iter().map(|item| item.parameters().len()).sum()
    }
}
