//! Correlations of two lists of the same length, which are `None` if either is constant, and of a table's columns.

use super::moments::centred_direction;
use crate::linalg::product;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2};

/// Two rows always correlate perfectly.
pub const LEAST_SHARED_ROWS: usize = 3;
/// Values that hold less than this share of their column's sum of squares are equal, apart from rounding.
const CONSTANT_SHARE: f64 = 1e-12;

pub fn pearson(one: ArrayView1<f64>, other: ArrayView1<f64>) -> Option<f64> {
    let (one, other) = (centred_direction(one)?, centred_direction(other)?);
    (one.len() == other.len()).then(|| one.dot(&other).clamp(-1.0, 1.0))
}

pub fn spearman(one: ArrayView1<f64>, other: ArrayView1<f64>) -> Option<f64> {
    pearson(ranks(one).view(), ranks(other).view())
}

/// Each pair of columns' correlation over the rows in which neither is NaN. It is NaN if they share fewer
/// than [`LEAST_SHARED_ROWS`], or either is constant on them. The columns' means must be near 0.
pub fn pairwise(values: ArrayView2<f64>) -> Array2<f64> {
    let columns = values.ncols();
    let mut filled = values.as_standard_layout().into_owned();
    // A row's count, value and square in each column: summed over all rows, and over those that lack each column.
    let mut terms = Array2::<f64>::zeros((3, columns));
    let mut totals = terms.clone();
    let mut lacking = vec![terms.clone(); columns];
    for mut row in filled.rows_mut() {
        terms
            .row_mut(0)
            .zip_mut_with(&row, |count, value| *count = f64::from(!value.is_nan()));
        row.mapv_inplace(|value| if value.is_nan() { 0.0 } else { value });
        terms.row_mut(1).assign(&row);
        terms
            .row_mut(2)
            .zip_mut_with(&row, |square, value| *square = value * value);
        totals += &terms;
        for (sums, _) in lacking
            .iter_mut()
            .zip(terms.row(0))
            .filter(|it| *it.1 == 0.0)
        {
            *sums += &terms;
        }
    }
    let [counts, sums, squares] = [0, 1, 2].map(|term| {
        let shared =
            |(own, other): (usize, usize)| totals[(term, own)] - lacking[other][(term, own)];
        Array2::from_shape_fn((columns, columns), shared)
    });
    let products = product(filled.t(), filled.view());
    let variation = |cell: (usize, usize)| {
        Some(squares[cell] - sums[cell].powi(2) / counts[cell])
            .filter(|&variation| variation > CONSTANT_SHARE * totals[(2, cell.0)])
    };
    Array2::from_shape_fn(counts.dim(), |(one, other)| {
        let (cell, mirror) = (
            (one.min(other), one.max(other)),
            (one.max(other), one.min(other)),
        );
        match variation(cell).zip(variation(mirror)) {
            Some((own, theirs)) if counts[cell] >= LEAST_SHARED_ROWS as f64 => {
                (products[cell] - sums[cell] * sums[mirror] / counts[cell]) / (own * theirs).sqrt()
            }
            _ => f64::NAN,
        }
    })
}

/// The cells above the diagonal of a square matrix, one for each pair.
pub fn pairs(size: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..size).flat_map(move |one| (one + 1..size).map(move |other| (one, other)))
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
