//! A statistic beside the values that it takes when the units are shuffled.

use super::random::{permutation, stream};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// The level below which a p-value counts as beyond chance.
pub const LEVEL: f64 = 0.05;
/// Shuffles that tie with the observed value must not fall short of it by rounding.
const ROUNDING: f64 = 1e-12;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tested {
    pub observed: f64,
    /// The mean over the shuffles.
    pub chance: f64,
    /// What one shuffle in twenty reaches.
    pub chance_95: f64,
    /// The share that reach the observed value, which counts as one of them.
    pub p: f64,
}

impl Tested {
    pub fn is_beyond_chance(self) -> bool {
        self.p < LEVEL
    }
}

/// One-sided tests of several statistics, which `statistics` computes for an order of the units.
/// One that has no value in the true order has no test, and a shuffle without a value is left out.
pub fn permutation_tests(
    units: usize,
    shuffles: usize,
    seed: u64,
    statistics: impl Fn(&[usize]) -> Vec<Option<f64>> + Sync,
) -> Vec<Option<Tested>> {
    let shuffled = |index| {
        statistics(&permutation(
            units,
            stream("itemflow shuffles", seed, index),
        ))
    };
    let all: Vec<_> = (0..shuffles).into_par_iter().map(shuffled).collect();
    let test = |(at, observed): (usize, Option<f64>)| {
        let (observed, mut null) = (
            observed?,
            Vec::from_iter(all.iter().filter_map(|it| it[at])),
        );
        null.sort_by(f64::total_cmp);
        let reached = null.iter().filter(|&&it| it >= observed - ROUNDING).count();
        Some(Tested {
            observed,
            chance_95: *null.get(null.len() * 19 / 20)?,
            chance: null.iter().sum::<f64>() / null.len() as f64,
            p: (1 + reached) as f64 / (1 + null.len()) as f64,
        })
    };
    let observed = statistics(&Vec::from_iter(0..units));
    observed.into_iter().enumerate().map(test).collect()
}
