//! Matrix decompositions and products, forwarded to faer or, under the `lapack` feature, to LAPACK.
//!
//! Both are kept sequential, so results do not depend on the thread count. A decomposition
//! returns `None` when its matrix has the wrong shape, is empty or is not finite. Results are in row-major order.

#[cfg_attr(feature = "lapack", path = "with_lapack.rs")]
#[cfg_attr(not(feature = "lapack"), path = "with_faer.rs")]
mod backend;
mod exp;

pub use exp::{exp, exp_in_place, exp_in_range};

use faer::{Accum, MatMut, MatRef, Par};
use ndarray::{Array1, Array2, ArrayView2, CowArray, Ix2};

/// A symmetric matrix as `vectors · diag(values) · vectorsᵀ`.
#[derive(Debug, Clone)]
pub struct SymmetricEigen {
    /// In ascending order.
    pub values: Array1<f64>,
    /// One column per value.
    pub vectors: Array2<f64>,
}

/// A thin singular value decomposition, `left · diag(values) · rightᵀ`.
#[derive(Debug, Clone)]
pub struct Svd {
    pub left: Array2<f64>,
    /// In descending order.
    pub values: Array1<f64>,
    pub right: Array2<f64>,
}

/// The eigenvalues and eigenvectors of a symmetric matrix.
pub fn symmetric_eigen(matrix: ArrayView2<f64>) -> Option<SymmetricEigen> {
    backend::symmetric_eigen(finite_square(matrix)?)
}

/// The eigenvalues of a symmetric matrix, in ascending order.
pub fn symmetric_eigenvalues(matrix: ArrayView2<f64>) -> Option<Array1<f64>> {
    backend::symmetric_eigenvalues(finite_square(matrix)?)
}

/// The thin singular value decomposition.
pub fn svd(matrix: ArrayView2<f64>) -> Option<Svd> {
    backend::svd(finite(matrix)?)
}

/// The inverse of a symmetric matrix; `None` unless it is positive definite.
pub fn inverse_positive_definite(matrix: ArrayView2<f64>) -> Option<Array2<f64>> {
    backend::inverse_positive_definite(finite_square(matrix)?)
}

/// The log-determinant of a symmetric matrix; `None` unless it is positive definite.
pub fn log_determinant(matrix: ArrayView2<f64>) -> Option<f64> {
    let diagonal = backend::cholesky_diagonal(finite_square(matrix)?)?;
    Some(2.0 * diagonal.iter().map(|pivot| pivot.ln()).sum::<f64>())
}

/// Inverts a small symmetric matrix, row after row in `cells`, by Gauss–Jordan steps that allocate nothing.
/// `spare` is as long as a row. Gives its log-determinant; `None` unless it is positive definite.
#[inline(always)]
pub fn invert_in_place(cells: &mut [f64], spare: &mut [f64]) -> Option<f64> {
    let size = spare.len();
    // A logarithm costs more than a step, so the pivots are multiplied as far as a number holds them.
    let (mut logarithm, mut rest) = (0.0, 1.0);
    for at in 0..size {
        spare.copy_from_slice(&cells[at * size..][..size]);
        let pivot = std::mem::replace(&mut spare[at], 1.0);
        if !(pivot > 0.0 && pivot.is_finite()) {
            return None;
        }
        rest *= pivot;
        if !(1e-100..1e100).contains(&rest) {
            (logarithm, rest) = (logarithm + rest.ln(), 1.0);
        }
        let reciprocal = pivot.recip();
        spare.iter_mut().for_each(|cell| *cell *= reciprocal);
        for row in cells.chunks_exact_mut(size) {
            let weight = row[at];
            for (cell, step) in row.iter_mut().zip(&*spare) {
                *cell -= weight * step;
            }
            row[at] = -weight * reciprocal;
        }
        cells[at * size..][..size].copy_from_slice(spare);
    }
    Some(logarithm + rest.ln())
}

/// `left · right` on one thread, in row-major order. Transposed views cost no copy.
///
/// # Panics
/// If the inner dimensions differ.
pub fn product(left: ArrayView2<f64>, right: ArrayView2<f64>) -> Array2<f64> {
    let (rows, columns) = (left.nrows(), right.ncols());
    let (left, right) = (Contiguous::new(left), Contiguous::new(right));
    let mut result = Array2::zeros((rows, columns));
    if let Some(cells) = result.as_slice_mut() {
        let target = MatMut::from_row_major_slice_mut(cells, rows, columns);
        faer::linalg::matmul::matmul(
            target,
            Accum::Replace,
            left.view(),
            right.view(),
            1.0,
            Par::Seq,
        );
    }
    result
}

/// Makes vectors that have a given covariance uncorrelated, with variance 1. Like `product`, it always uses faer.
pub struct Whitener(faer::linalg::solvers::Llt<f64>);

impl Whitener {
    /// `None` unless the covariance is positive definite.
    pub fn new(covariance: ArrayView2<f64>) -> Option<Self> {
        let covariance = Contiguous::new(finite_square(covariance)?);
        covariance.view().llt(faer::Side::Lower).ok().map(Self)
    }

    /// Replaces each row x by L⁻¹x, where the covariance is LLᵀ.
    ///
    /// # Panics
    /// If a row is not as long as the covariance's.
    pub fn apply(&self, rows: Array2<f64>) -> Array2<f64> {
        let mut rows = rows.as_standard_layout().into_owned();
        let (count, length) = rows.dim();
        if let Some(cells) = rows.as_slice_mut() {
            let columns = MatMut::from_column_major_slice_mut(cells, length, count);
            faer::linalg::triangular_solve::solve_lower_triangular_in_place(
                self.0.L(),
                columns,
                Par::Seq,
            );
        }
        rows
    }
}

/// The inner product, summed in order.
#[inline]
pub(crate) fn dot(one: &[f64], other: &[f64]) -> f64 {
    one.iter().zip(other).map(|(a, b)| a * b).sum()
}

fn finite(matrix: ArrayView2<'_, f64>) -> Option<ArrayView2<'_, f64>> {
    (!matrix.is_empty() && matrix.iter().all(|cell| cell.is_finite())).then_some(matrix)
}

fn finite_square(matrix: ArrayView2<'_, f64>) -> Option<ArrayView2<'_, f64>> {
    finite(matrix).filter(|matrix| matrix.is_square())
}

/// A matrix in one block of memory, which faer can borrow.
struct Contiguous<'a> {
    row_major: CowArray<'a, f64, Ix2>,
    transposed: bool,
}

impl<'a> Contiguous<'a> {
    fn new(matrix: ArrayView2<'a, f64>) -> Self {
        let transposed = matrix.t().is_standard_layout();
        let matrix = if transposed {
            matrix.reversed_axes()
        } else {
            matrix
        };
        let row_major = if matrix.is_standard_layout() {
            matrix.into()
        } else {
            matrix.as_standard_layout().into_owned().into()
        };
        Self {
            row_major,
            transposed,
        }
    }

    fn view(&self) -> MatRef<'_, f64> {
        let (rows, columns) = self.row_major.dim();
        let cells = self.row_major.as_slice().unwrap_or_default();
        let view = MatRef::from_row_major_slice(cells, rows, columns);
        if self.transposed {
            view.transpose()
        } else {
            view
        }
    }
}
