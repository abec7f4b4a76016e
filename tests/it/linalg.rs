//! The decompositions, through whichever library the build uses.

use ndarray::{Array2, array, s};
use numerics::linalg::{
    inverse_positive_definite, log_determinant, product, svd, symmetric_eigen,
    symmetric_eigenvalues,
};

fn assert_close(left: &Array2<f64>, right: &Array2<f64>) {
    assert!(
        (left - right).iter().all(|gap| gap.abs() < 1e-12),
        "{left} is not {right}"
    );
}

fn positive_definite() -> Array2<f64> {
    array![[4.0, 1.0, 0.5], [1.0, 3.0, -1.0], [0.5, -1.0, 2.0]]
}

#[test]
fn products_agree_with_ndarray_in_every_layout() {
    let matrix = Array2::from_shape_fn((6, 6), |(row, column)| (row * 7 + column * column) as f64);
    let views = [matrix.view(), matrix.t(), matrix.slice(s![..;-1, ..])];
    for left in views {
        for right in [
            matrix.slice(s![.., 1..4]),
            matrix.slice(s![..2, ..]).reversed_axes(),
        ] {
            assert_close(&product(left, right), &left.dot(&right));
        }
    }
}

#[test]
fn decompositions_rebuild_their_matrix() {
    let matrix = positive_definite();
    let eigen = symmetric_eigen(matrix.view()).unwrap();
    assert!(eigen.values[0] < eigen.values[2]);
    assert_close(
        &(&eigen.vectors * &eigen.values).dot(&eigen.vectors.t()),
        &matrix,
    );
    let values = symmetric_eigenvalues(matrix.view()).unwrap();
    assert!((values.product().ln() - log_determinant(matrix.view()).unwrap()).abs() < 1e-12);
    assert_close(
        &inverse_positive_definite(matrix.view())
            .unwrap()
            .dot(&matrix),
        &Array2::eye(3),
    );

    let tall = matrix.slice(s![.., ..2]);
    let parts = svd(tall).unwrap();
    assert_close(
        &(&parts.left * &parts.values).dot(&parts.right.t()),
        &tall.to_owned(),
    );
}

/// Callers take them as slices.
#[test]
fn results_are_in_row_major_order() {
    let matrix = positive_definite();
    let parts = svd(matrix.view()).unwrap();
    let results = [
        parts.left,
        parts.right,
        symmetric_eigen(matrix.view()).unwrap().vectors,
        inverse_positive_definite(matrix.view()).unwrap(),
    ];
    assert!(results.iter().all(Array2::is_standard_layout));
}

#[test]
fn unfit_matrices_give_none() {
    assert!(log_determinant(array![[1.0, 2.0], [2.0, 1.0]].view()).is_none());
    assert!(inverse_positive_definite(array![[1.0, 0.0]].view()).is_none());
    assert!(symmetric_eigen(array![[f64::NAN]].view()).is_none());
}
