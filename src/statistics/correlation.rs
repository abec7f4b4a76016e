//! Correlations of two lists of the same length. They are `None` if either list is constant.

use super::moments::centred_direction;
use ndarray::{Array1, ArrayView1};

pub fn pearson(one: ArrayView1<f64>, other: ArrayView1<f64>) -> Option<f64> {
    let (one, other) = (centred_direction(one)?, centred_direction(other)?);
    (one.len() == other.len()).then(|| one.dot(&other).clamp(-1.0, 1.0))
}

pub fn spearman(one: ArrayView1<f64>, other: ArrayView1<f64>) -> Option<f64> {
    pearson(ranks(one).view(), ranks(other).view())
}

/// Equal values share the mean of their ranks.
fn ranks(values: ArrayView1<f64>) -> Array1<f64> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&one, &other| values[one].total_cmp(&values[other]));
    let (mut ranks, mut below) = (Array1::zeros(values.len()), 0);
    for tied in order.chunk_by(|&one, &other| values[one] == values[other]) {
        for &place in tied {
            ranks[place] = below as f64 + (tied.len() + 1) as f64 / 2.0;
        }
        below += tied.len();
    }
    ranks
}
