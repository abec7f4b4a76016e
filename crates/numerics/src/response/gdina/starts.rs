//! G-DINA's starting values: the fixed start, and seeded ones.

use rand::Rng;

use super::{Distribution, ItemModel, Settings};
use crate::response::{AttributeSet, Requirements};
use crate::statistics::random;

/// The parameters at start number `start`, the fixed one being number 0.
pub fn parameters(q: &Requirements, settings: &Settings, start: usize) -> Vec<f64> {
    let mut generator = random::stream("itemflow G-DINA starts", settings.seed, start);
    let mut parameters = Vec::new();
    for (item, row) in q.rows().iter().enumerate() {
        let model = settings.model_of(item);
        if start == 0 {
            parameters.extend(climbing(model, 0.2, 0.6, &vec![1.0; row.len()]));
        } else {
            let [guess, slip] = [(); 2].map(|()| generator.random_range(0.05..0.35));
            let weights: Vec<f64> = row
                .members()
                .map(|_| generator.random_range(0.25..1.0))
                .collect();
            parameters.extend(climbing(model, guess, 1.0 - slip - guess, &weights));
        }
    }
    match settings.distribution {
        Distribution::Saturated => parameters.extend(vec![1.0 / q.classes() as f64; q.classes()]),
        Distribution::HigherOrder => {
            parameters.extend(vec![1.0; q.attributes()]);
            parameters.extend((0..q.attributes()).map(|attribute| {
                match start {
                    0 => settings
                        .start_intercepts
                        .get(attribute)
                        .copied()
                        .unwrap_or(0.0),
                    _ => generator.random_range(-1.0..1.0),
                }
            }));
        }
    }
    parameters
}

/// A random point, from a far wider range than the seeded starts'.
pub fn random_point(q: &Requirements, settings: &Settings, generator: &mut impl Rng) -> Vec<f64> {
    let mut parameters = Vec::new();
    let mut weight = |power| generator.random_range(0.05..1.0f64).powi(power);
    for (item, row) in q.rows().iter().enumerate() {
        let [guess, slip] = [(); 2].map(|()| 0.4 * weight(1));
        let weights: Vec<f64> = row.members().map(|_| weight(3)).collect();
        let model = settings.model_of(item);
        parameters.extend(climbing(model, guess, 1.0 - slip - guess, &weights));
    }
    match settings.distribution {
        Distribution::Saturated => {
            let weights: Vec<f64> = (0..q.classes()).map(|_| weight(3)).collect();
            let total: f64 = weights.iter().sum();
            parameters.extend(weights.iter().map(|weight| weight / total));
        }
        Distribution::HigherOrder => {
            parameters.extend((0..q.attributes()).map(|_| 3.0 * weight(1)));
            parameters.extend((0..q.attributes()).map(|_| 4.0 * weight(1) - 2.0));
        }
    }
    parameters
}

/// Success probabilities that climb from `guess` by `rise` in all: at once under DINA and DINO, and
/// otherwise with each attribute adding its weight's share on the link's scale.
fn climbing(model: ItemModel, guess: f64, rise: f64, weights: &[f64]) -> impl Iterator<Item = f64> {
    let total: f64 = weights.iter().sum();
    (0..1 << weights.len()).map(move |group| {
        let mastered: f64 = AttributeSet::from_index(group)
            .members()
            .map(|place| weights[place])
            .sum();
        match model.is_able(group, 1 << weights.len()) {
            _ if weights.is_empty() => 0.5,
            Some(is_able) => guess + rise * f64::from(is_able),
            None => {
                let link = model.link();
                link.inverse(
                    link.of(guess) + (link.of(guess + rise) - link.of(guess)) * mastered / total,
                )
            }
        }
    })
}
