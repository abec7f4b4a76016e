//! Where each row of the scores stands on each factor.

use super::map::Solution;
use super::standardize::Standardized;
use crate::linalg::{inverse_positive_definite, product};
use ndarray::{Array2, Axis};

/// The regression scores Z Ψ⁻¹Λ (Φ⁻¹ + ΛᵀΨ⁻¹Λ)⁻¹, a row per word. `None` if the factors are
/// collinear, or a cell is missing.
pub fn regression_scores(solution: &Solution, scores: &Standardized) -> Option<Array2<f64>> {
    if scores.missing_cells() > 0 {
        return None;
    }
    let weighted = &solution.loadings / &solution.uniqueness.view().insert_axis(Axis(1));
    let precision = inverse_positive_definite(solution.phi.view())?
        + product(solution.loadings.t(), weighted.view());
    let weights = product(
        weighted.view(),
        inverse_positive_definite(precision.view())?.view(),
    );
    Some(product(scores.values.view(), weights.view()))
}
