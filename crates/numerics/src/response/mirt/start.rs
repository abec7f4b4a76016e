//! Starting values, from the items' shares of each score and the signs of their covariances.

use super::Item;
use crate::response::irt::{self, ItemModel, Priors};
use crate::response::{Patterns, Requirements};

const POWER_STEPS: usize = 8;

/// A constant item gets no slope.
pub fn items(patterns: &Patterns, design: &Requirements) -> Vec<Item> {
    let signs =
        Vec::from_iter((0..design.attributes()).map(|factor| component(patterns, design, factor)));
    let item = |item: usize| {
        let factors = design.rows()[item]
            .members()
            .filter(|_| !patterns.is_constant(item));
        let slope = |(place, factor): (usize, usize)| {
            let size: f64 = if place == 0 { 1.0 } else { 0.6 };
            (factor, size.copysign(signs[factor][item]))
        };
        let model = irt::start(patterns, item, ItemModel::Graded, &Priors::default());
        Item {
            slopes: factors.enumerate().map(slope).collect(),
            intercepts: model.intercepts(),
        }
    };
    (0..patterns.items()).map(item).collect()
}

/// The first principal component of a factor's items, by the power method. Reversed items have the other sign.
fn component(patterns: &Patterns, design: &Requirements, factor: usize) -> Vec<f64> {
    let mean = |item| {
        let counts = || patterns.weighted_counts(item);
        counts()
            .enumerate()
            .map(|(score, count)| score as f64 * count)
            .sum::<f64>()
            / counts().sum::<f64>()
    };
    let means = Vec::from_iter((0..patterns.items()).map(mean));
    let own = |pattern| {
        let answers = patterns
            .answers(pattern)
            .iter()
            .filter(|it| design.rows()[it.item()].contains(factor));
        answers.map(|it| (it.item(), it.category() as f64 - means[it.item()]))
    };
    // Unequal, since equal weights miss a scale that is half reversed.
    let mut weights = Vec::from_iter((0..patterns.items()).map(|item| 1.0 / (1 + item % 7) as f64));
    for _ in 0..POWER_STEPS {
        let mut next = vec![0.0; weights.len()];
        for (pattern, frequency) in patterns.frequencies().iter().enumerate() {
            let score = frequency
                * own(pattern)
                    .map(|(item, value)| weights[item] * value)
                    .sum::<f64>();
            own(pattern).for_each(|(item, value)| next[item] += score * value);
        }
        weights = next;
    }
    weights
}
