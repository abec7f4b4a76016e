//! Whether those who answered an item are a random part of the sample, as in booklets.
//!
//! They are not if items were routed by earlier answers, or skipped by the less able.

use super::Patterns;
use super::expectation::Expectation;
use super::tiles;

/// They are no random part if they differ from the sample by this many standard errors.
const SELECTIVE: f64 = 3.0;

/// For each item whose persons differ from the whole sample by more than chance, by how many standard deviations:
/// in their expected score on it, or in how far their expected totals lie from the mean. It follows an E-step.
pub fn shifts(patterns: &Patterns, expectation: &Expectation) -> Vec<Option<f64>> {
    let persons = patterns.persons() as f64;
    let shares = Vec::from_iter(expectation.class_sizes.iter().map(|size| size / persons));
    let mut totals = vec![0.0; shares.len()];
    for item in (0..patterns.items()).filter(|&item| patterns.is_answered(item)) {
        tiles::add(&mut totals, &expectation.expected_scores(item));
    }
    let spread = squared_deviations(&totals, &shares);
    let shift = |item: usize| {
        if !(1..patterns.persons()).contains(&patterns.answered(item)) {
            return None;
        }
        let sizes = expectation.answered_by_class(item);
        let answered: f64 = sizes.iter().sum();
        // The variance of the mean of a random part, for a quantity of variance 1.
        let sampling = (persons / answered - 1.0) / patterns.effective_persons().unwrap_or(persons);
        let in_deviations = |values: &Vec<f64>| {
            let difference =
                (tiles::dot(&sizes, values) / answered - tiles::dot(&shares, values)).abs();
            let variance = tiles::dot(&shares, &squared_deviations(values, &shares));
            // The last term is rounding, where the values do not vary.
            (difference > SELECTIVE * (variance * sampling).sqrt() + 1e-9)
                .then(|| difference / variance.sqrt())
        };
        let shifts = [&expectation.expected_scores(item), &spread].map(in_deviations);
        shifts.into_iter().flatten().reduce(f64::max)
    };
    (0..patterns.items()).map(shift).collect()
}

fn squared_deviations(values: &[f64], shares: &[f64]) -> Vec<f64> {
    let mean = tiles::dot(shares, values);
    values.iter().map(|value| (value - mean).powi(2)).collect()
}
