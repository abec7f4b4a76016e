//! Over how many dimensions the profiles of a matrix's rows are spread.

use super::moments::centred_direction;
use crate::linalg::product;
use ndarray::{Array2, ArrayView2};

/// The participation ratio (Σλ)² / Σλ² of the correlations between the rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Concentration {
    /// `None` if no row varies.
    pub participation_ratio: Option<f64>,
    /// These have no correlations, and are left out.
    pub constant_rows: usize,
}

impl Concentration {
    /// With the rows centred and of length 1 as U, their correlations are UUᵀ. The far smaller UᵀU has
    /// the same nonzero eigenvalues, so Σλ is its trace and Σλ² the sum of its squares.
    pub fn of(matrix: ArrayView2<f64>) -> Self {
        let profiles = varying_rows(matrix);
        let varying = profiles.nrows();
        let squares = product(profiles.t(), profiles.view()).pow2().sum();
        Self {
            participation_ratio: (varying > 0).then(|| (varying as f64).powi(2) / squares),
            constant_rows: matrix.nrows() - varying,
        }
    }

    /// After giving the columns one mean and one variance. Constant columns are left out.
    pub fn of_standardized(matrix: ArrayView2<f64>) -> Self {
        Self::of(varying_rows(matrix.t()).t())
    }
}

/// The rows that are not constant, centred and of length 1.
fn varying_rows(matrix: ArrayView2<f64>) -> Array2<f64> {
    let rows = matrix.rows().into_iter();
    let rows: Vec<_> = rows.filter_map(centred_direction).collect();
    let shape = (rows.len(), matrix.ncols());
    Array2::from_shape_fn(shape, |(row, column)| rows[row][column])
}
