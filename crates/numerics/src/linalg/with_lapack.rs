//! The decompositions through ndarray-linalg and the system's OpenBLAS.

use ndarray::{Array1, Array2, ArrayView2, ShapeBuilder};
use ndarray_linalg::{CholeskyInto, EigValshInto, EighInto, InverseCInto, JobSvd, SVDDCInto, UPLO};

use super::{Svd, SymmetricEigen};

#[link(name = "openblas")]
unsafe extern "C" {
    safe fn openblas_set_num_threads(count: std::ffi::c_int);
}

pub fn symmetric_eigen(matrix: ArrayView2<f64>) -> Option<SymmetricEigen> {
    let (values, vectors) = column_major(matrix).eigh_into(UPLO::Lower).ok()?;
    Some(SymmetricEigen {
        values,
        vectors: row_major(vectors),
    })
}

pub fn symmetric_eigenvalues(matrix: ArrayView2<f64>) -> Option<Array1<f64>> {
    column_major(matrix).eigvalsh_into(UPLO::Lower).ok()
}

pub fn svd(matrix: ArrayView2<f64>) -> Option<Svd> {
    let (left, values, right) = column_major(matrix).svddc_into(JobSvd::Some).ok()?;
    Some(Svd {
        left: row_major(left?),
        values,
        right: row_major(right?.reversed_axes()),
    })
}

pub fn inverse_positive_definite(matrix: ArrayView2<f64>) -> Option<Array2<f64>> {
    column_major(matrix).invc_into().ok().map(row_major)
}

pub fn cholesky_diagonal(matrix: ArrayView2<f64>) -> Option<Array1<f64>> {
    Some(
        column_major(matrix)
            .cholesky_into(UPLO::Lower)
            .ok()?
            .into_diag(),
    )
}

fn row_major(matrix: Array2<f64>) -> Array2<f64> {
    matrix.as_standard_layout().into_owned()
}

/// A copy in LAPACK's own order, for it to overwrite.
fn column_major(matrix: ArrayView2<f64>) -> Array2<f64> {
    // The engine already has a task on every core, and OpenBLAS's sums depend on its thread count.
    static ONE_THREAD: std::sync::Once = std::sync::Once::new();
    ONE_THREAD.call_once(|| openblas_set_num_threads(1));
    Array2::from_shape_fn(matrix.raw_dim().f(), |cell| matrix[cell])
}
