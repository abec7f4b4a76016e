//! Mantel's test on some of the pairs: does what was observed of a pair go with its units' similarity?

use super::correlation::{pearson, spearman};
use super::moments::Spread;
use super::random::{permutation, stream};
use ndarray::{Array1, ArrayView2};
use rayon::prelude::*;

/// What was observed of two units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pair {
    pub units: [usize; 2],
    pub value: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Association {
    pub pearson: f64,
    pub spearman: f64,
    /// Pearson's r when the units trade their similarities at random, and the pairs keep their values.
    pub null: Option<Spread>,
}

/// `similarities` has a row and a column for each unit. `None` if the pairs' values or their
/// similarities are constant.
pub fn mantel(
    pairs: &[Pair],
    similarities: ArrayView2<f64>,
    permutations: usize,
    seed: u64,
) -> Option<Association> {
    let values: Array1<f64> = pairs.iter().map(|pair| pair.value).collect();
    let similarities_under = |order: &[usize]| -> Array1<f64> {
        let cells = pairs.iter().map(|pair| pair.units.map(|unit| order[unit]));
        cells.map(|cell| similarities[cell]).collect()
    };
    let units = similarities.nrows();
    let permuted = |index| {
        let order = permutation(units, stream("itemflow mantel", seed, index));
        pearson(values.view(), similarities_under(&order).view())
    };
    let observed = similarities_under(&Vec::from_iter(0..units));
    let null = (0..permutations).into_par_iter().filter_map(permuted);
    Some(Association {
        pearson: pearson(values.view(), observed.view())?,
        spearman: spearman(values.view(), observed.view())?,
        null: Spread::of(null.collect::<Vec<_>>()),
    })
}
