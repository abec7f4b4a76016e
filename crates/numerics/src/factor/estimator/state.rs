//! What the estimator holds from one iteration to the next, its starting values, and its working space.

use super::lanes::LANES;
use super::matrix::Matrix;
use crate::factor::design::Constraint;
use ndarray::{Array2, ArrayView2, Axis};
use pulp::Simd;

/// The symbols are those of `docs/factor.md`; there are N words or persons, J items and K factors.
pub struct State<S> {
    pub simd: S,
    /// N, the number of words or persons
    pub observations: f64,
    /// K
    pub factors: usize,
    /// S = ZᵀZ (J × J)
    pub cross_products: Matrix<S>,
    /// S_jj (J)
    pub sums_of_squares: Matrix<S>,
    /// 1 where a loading is free, else 0 (J × K)
    pub free: Matrix<S>,
    /// 1 where a loading is free or present, else 0 (J × K)
    pub estimated: Matrix<S>,
    /// F, the number of free loadings
    pub free_cells: f64,

    /// M, the loadings' means (J × K)
    pub loadings: Matrix<S>,
    /// V, the loadings' variances (J × K)
    pub loading_variances: Matrix<S>,
    /// π, and 0 where a loading is not free (J × K)
    pub inclusion: Matrix<S>,
    /// ρ, the prior probability of inclusion
    pub inclusion_rate: f64,
    /// τ (J)
    pub residual_precisions: Matrix<S>,
    /// Π, the expected precision of the factors (K × K)
    pub factor_precision: Matrix<S>,
    /// Ω, the covariance of one observation's factor scores (K × K)
    pub score_covariance: Matrix<S>,
    /// B: the factor scores are ZB (J × K)
    pub score_weights: Matrix<S>,
    /// C = SB, the items' cross-products with the factor scores (J × K)
    pub item_score_products: Matrix<S>,
    /// E, the expected cross-products of the factor scores (K × K)
    pub score_products: Matrix<S>,

    /// diag(τ) M (J × K)
    pub weighted_loadings: Matrix<S>,
    /// U_jk = C_jk − Σ_{l>k} E_kl M_jl (J × K)
    pub unexplained: Matrix<S>,
    /// 1 / s_k, and zeros up to a whole band
    pub scale: Vec<f64>,
    pub identity: Matrix<S>,
    /// Room for inverting (K × K)
    pub spare: Matrix<S>,
}

pub fn starting_loadings(constraints: ArrayView2<Constraint>) -> Array2<f64> {
    Array2::from_shape_fn(constraints.dim(), |cell| match constraints[cell] {
        Constraint::Present => 0.8,
        Constraint::Free => 0.2,
        Constraint::Zero => 0.0,
    })
}

impl<S: Simd> State<S> {
    pub fn start(
        simd: S,
        observations: usize,
        cross_products: &Array2<f64>,
        constraints: ArrayView2<Constraint>,
    ) -> Self {
        let (items, factors) = constraints.dim();
        let matrix = |values: &Array2<f64>| Matrix::new(simd, values.view());
        let loadings = starting_loadings(constraints);
        let free = constraints.map(|&constraint| f64::from(constraint == Constraint::Free));
        let by_factor = Matrix::zeros(simd, items, factors);
        let identity = matrix(&Array2::eye(factors));
        Self {
            simd,
            observations: observations as f64,
            factors,
            cross_products: matrix(cross_products),
            sums_of_squares: Matrix::new(simd, cross_products.diag().insert_axis(Axis(1))),
            free: matrix(&free),
            estimated: matrix(
                &constraints.map(|&constraint| f64::from(constraint != Constraint::Zero)),
            ),
            free_cells: free.sum(),
            loadings: matrix(&loadings),
            loading_variances: matrix(&loadings.map(|mean| mean - mean * mean)),
            inclusion: by_factor.clone(),
            inclusion_rate: 0.5,
            residual_precisions: matrix(&Array2::ones((items, 1))),
            factor_precision: identity.clone(),
            score_covariance: identity.clone(),
            score_weights: by_factor.clone(),
            item_score_products: by_factor.clone(),
            score_products: identity.clone(),
            weighted_loadings: by_factor.clone(),
            unexplained: by_factor,
            scale: vec![0.0; factors.next_multiple_of(LANES)],
            spare: identity.clone(),
            identity,
        }
    }
}
