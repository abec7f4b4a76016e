//! Which way items point.

use crate::linalg::symmetric_eigen;
use ndarray::{Array1, Array2, ArrayView2, Axis};

/// The rows and columns of these items.
pub fn block(matrix: ArrayView2<f64>, items: &[usize]) -> Array2<f64> {
    Array2::from_shape_fn([items.len(); 2], |(a, b)| matrix[(items[a], items[b])])
}

/// −1 for a reversed item, and else 1.
pub fn signs(reversed: impl IntoIterator<Item = bool>) -> Array1<f64> {
    Array1::from_iter(reversed.into_iter().map(|it| if it { -1.0 } else { 1.0 }))
}

/// The correlations or covariances after multiplying each item by its factor, such as its sign.
pub fn rescaled(matrix: ArrayView2<f64>, factors: &Array1<f64>) -> Array2<f64> {
    &matrix * factors * factors.view().insert_axis(Axis(1))
}

/// The loadings on the first principal component, with most of them positive, or on a tie the first.
pub fn first_component(correlations: ArrayView2<f64>) -> Option<Array1<f64>> {
    let last = correlations.nrows().checked_sub(1)?;
    let axes = symmetric_eigen(correlations)?;
    let loadings = &axes.vectors.column(last) * axes.values[last].max(0.0).sqrt();
    let votes = loadings.signum().sum() + loadings[0].signum() / 2.0;
    Some(loadings * votes.signum())
}

/// The mean of the cells off the diagonal; NaN for one item.
pub fn mean_correlation(correlations: ArrayView2<f64>) -> f64 {
    let items = correlations.nrows() as f64;
    (correlations.sum() - correlations.diag().sum()) / (items * (items - 1.0))
}

/// The mean correlation once every item points as the first principal component does.
pub fn keyed_mean_correlation(correlations: ArrayView2<f64>) -> Option<f64> {
    let signs = first_component(correlations)?.signum();
    Some(mean_correlation(rescaled(correlations, &signs).view())).filter(|it| it.is_finite())
}

/// Whether ratings are reverse-scored already: within scales, reversed items then go with the others.
pub fn are_keyed(correlations: ArrayView2<f64>, scales: &[Vec<usize>], reversed: &[bool]) -> bool {
    let pairs = scales.iter().flat_map(|items| {
        items
            .iter()
            .flat_map(move |&one| items.iter().map(move |&other| (one, other)))
    });
    let opposite = pairs.filter(|&(one, other)| reversed[one] && !reversed[other]);
    opposite
        .map(|pair| correlations[pair])
        .filter(|it| !it.is_nan())
        .sum::<f64>()
        >= 0.0
}
