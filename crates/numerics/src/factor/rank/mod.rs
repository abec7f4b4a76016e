//! The rank count: how many of a solution's parameters its covariance matrix can tell apart.
//!
//! It is the number of singular values of the Jacobian ∂vech Σ / ∂θ above 1e-6 of the largest. The
//! Jacobian has J(J + 1)/2 rows and is never formed: the squares of its singular values are the
//! eigenvalues of its p × p cross-product, each entry of which has a short closed form.
//! That takes time in p³, so a large model is counted item by item.

mod by_items;

pub use by_items::rank_by_items;

use super::design::Structure;
use super::map::Solution;
use crate::linalg::{product, symmetric_eigenvalues};
use ndarray::{Array2, Axis, s};

/// Up to this many parameters, the whole cross-product takes a fraction of a second.
const FEW_PARAMETERS: usize = 1_000;
const LEAST_SINGULAR_RATIO: f64 = 1e-6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the Jacobian's singular values could not be computed")]
pub struct RankError;

/// Every derivative of Σ is uvᵀ + vuᵀ for two vectors u and v. With e_j an item's unit vector, λ_k a
/// column of Λ and w_k one of ΛΦ, they are (e_j, w_k) for a loading, (λ_k, λ_l) for a factor
/// correlation, and (e_j, e_j / 2) for a uniqueness.
struct Derivative {
    /// Columns of [I, ΛΦ, Λ].
    u: usize,
    v: usize,
    weight: f64,
}

/// About the most memory that [`rank_count`] takes.
pub fn rank_bytes(solution: &Solution, structure: Structure, threshold: f64) -> u64 {
    let (items, factors) = solution.loadings.dim();
    let size = (derivatives(solution, structure, threshold).len())
        .min(FEW_PARAMETERS.max(by_items::size(factors)));
    8 * (3 * size * size + 4 * items * items.max(size)) as u64
}

pub fn rank_count(
    solution: &Solution,
    structure: Structure,
    threshold: f64,
) -> Result<usize, RankError> {
    let derivatives = derivatives(solution, structure, threshold);
    if derivatives.len() > FEW_PARAMETERS.max(by_items::size(solution.loadings.ncols())) {
        return rank_by_items(solution, structure, threshold).ok_or(RankError);
    }
    let cross_product = jacobian_cross_product(&basis(solution, threshold), &derivatives);
    let squares = symmetric_eigenvalues(cross_product.view()).ok_or(RankError)?;
    let least = squares.fold(0.0_f64, |largest, &square| largest.max(square))
        * LEAST_SINGULAR_RATIO.powi(2);
    Ok(squares.iter().filter(|&&square| square > least).count())
}

/// [I, ΛΦ, Λ]
fn basis(solution: &Solution, threshold: f64) -> Array2<f64> {
    let loadings = solution.selected_loadings(threshold);
    let (items, factors) = loadings.dim();
    let mut basis = Array2::zeros((items, items + 2 * factors));
    basis.diag_mut().fill(1.0);
    basis
        .slice_mut(s![.., items..items + factors])
        .assign(&product(loadings.view(), solution.phi.view()));
    basis.slice_mut(s![.., items + factors..]).assign(&loadings);
    basis
}

/// Σ's derivatives in the uniquenesses, the loadings, and last the factor correlations.
fn derivatives(solution: &Solution, structure: Structure, threshold: f64) -> Vec<Derivative> {
    let (items, factors) = solution.loadings.dim();
    let mut derivatives: Vec<_> = (0..items)
        .map(|item| Derivative {
            u: item,
            v: item,
            weight: 0.5,
        })
        .collect();
    for ((item, factor), &selected) in solution.selected(threshold).indexed_iter() {
        if selected {
            derivatives.push(Derivative {
                u: item,
                v: items + factor,
                weight: 1.0,
            });
        }
    }
    if structure == Structure::Oblique {
        let loadings = items + factors;
        for u in loadings..loadings + factors {
            derivatives.extend((loadings..u).map(|v| Derivative { u, v, weight: 1.0 }));
        }
    }
    derivatives
}

/// vech(uvᵀ + vuᵀ) · vech(xyᵀ + yxᵀ) = (u·x)(v·y) + (u·y)(v·x) + 2 Σ_j u_j v_j x_j y_j
fn jacobian_cross_product(basis: &Array2<f64>, derivatives: &[Derivative]) -> Array2<f64> {
    let dots = product(basis.t(), basis.view());
    let side = |column: fn(&Derivative) -> usize| {
        basis.select(Axis(1), &derivatives.iter().map(column).collect::<Vec<_>>())
    };
    let diagonals = side(|derivative| derivative.u) * side(|derivative| derivative.v);
    let mut cross_product = product(diagonals.t(), diagonals.view());
    for ((row, column), entry) in cross_product.indexed_iter_mut() {
        let (a, b) = (&derivatives[row], &derivatives[column]);
        let whole = dots[(a.u, b.u)] * dots[(a.v, b.v)] + dots[(a.u, b.v)] * dots[(a.v, b.u)];
        *entry = a.weight * b.weight * (whole + 2.0 * *entry);
    }
    cross_product
}
