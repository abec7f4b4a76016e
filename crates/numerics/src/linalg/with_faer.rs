//! The decompositions through faer, which is built without its thread pool.

use faer::linalg::solvers::DenseSolveCore;
use faer::{MatRef, Side};
use ndarray::{Array1, Array2, ArrayView2};

use super::{Contiguous, Svd, SymmetricEigen};

pub fn symmetric_eigen(matrix: ArrayView2<f64>) -> Option<SymmetricEigen> {
    let eigen = Contiguous::new(matrix)
        .view()
        .self_adjoint_eigen(Side::Lower)
        .ok()?;
    Some(SymmetricEigen {
        values: eigen.S().column_vector().iter().copied().collect(),
        vectors: to_array(eigen.U()),
    })
}

pub fn symmetric_eigenvalues(matrix: ArrayView2<f64>) -> Option<Array1<f64>> {
    let values = Contiguous::new(matrix)
        .view()
        .self_adjoint_eigenvalues(Side::Lower)
        .ok()?;
    Some(values.into())
}

pub fn svd(matrix: ArrayView2<f64>) -> Option<Svd> {
    let parts = Contiguous::new(matrix).view().thin_svd().ok()?;
    Some(Svd {
        left: to_array(parts.U()),
        values: parts.S().column_vector().iter().copied().collect(),
        right: to_array(parts.V()),
    })
}

pub fn inverse_positive_definite(matrix: ArrayView2<f64>) -> Option<Array2<f64>> {
    let cholesky = Contiguous::new(matrix).view().llt(Side::Lower).ok()?;
    Some(to_array(cholesky.inverse().as_ref()))
}

pub fn cholesky_diagonal(matrix: ArrayView2<f64>) -> Option<Array1<f64>> {
    let cholesky = Contiguous::new(matrix).view().llt(Side::Lower).ok()?;
    Some(
        cholesky
            .L()
            .diagonal()
            .column_vector()
            .iter()
            .copied()
            .collect(),
    )
}

fn to_array(matrix: MatRef<f64>) -> Array2<f64> {
    Array2::from_shape_fn(matrix.shape(), |cell| matrix[cell])
}
