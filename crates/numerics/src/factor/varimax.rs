//! Kaiser's varimax rotation, for showing the loadings of an unrestricted orthogonal model.

use crate::linalg::{product, svd};
use ndarray::{Array2, ArrayView2, Axis};

/// The stopping rule of R's `stats::varimax`, so that the two show the same loadings.
const LEAST_RELATIVE_GAIN: f64 = 1e-5;
const MAX_ITERATIONS: usize = 1_000;

/// Rotates with Kaiser's row normalisation, then orders the columns by their sum of squares and gives
/// each a positive sum. `None` if the loadings are empty or not finite.
pub fn varimax(loadings: ArrayView2<f64>) -> Option<Array2<f64>> {
    let length = |sum_of_squares: f64| sum_of_squares.sqrt().max(f64::MIN_POSITIVE);
    let normalized = &loadings
        / loadings
            .pow2()
            .sum_axis(Axis(1))
            .mapv(length)
            .insert_axis(Axis(1));
    let mut rotation = Array2::eye(loadings.ncols());
    let mut criterion = 0.0;
    for _ in 0..MAX_ITERATIONS {
        // The next rotation is the orthogonal matrix nearest to the criterion's gradient.
        let rotated = product(normalized.view(), rotation.view());
        let centred_squares = rotated.pow2() - rotated.pow2().mean_axis(Axis(0))?;
        let gradient = svd(product(normalized.t(), (rotated * centred_squares).view()).view())?;
        rotation = product(gradient.left.view(), gradient.right.t());
        let previous = std::mem::replace(&mut criterion, gradient.values.sum());
        if criterion <= previous * (1.0 + LEAST_RELATIVE_GAIN) {
            break;
        }
    }
    let rotated = product(loadings, rotation.view());
    let rotated = &rotated * rotated.sum_axis(Axis(0)).signum();
    let sizes = rotated.pow2().sum_axis(Axis(0));
    let mut order: Vec<usize> = (0..sizes.len()).collect();
    order.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
    Some(rotated.select(Axis(1), &order))
}
