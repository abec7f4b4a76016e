//! Exploratory factors by least squares (minres), found by iterating the principal axes.

use crate::linalg::{inverse_positive_definite, symmetric_eigen};
use ndarray::{Array1, Array2, ArrayView2, Axis, s};

/// The bound of R's `psych::fa` and `stats::factanal`. An item that reaches it is a Heywood case.
pub const LEAST_UNIQUENESS: f64 = 0.005;

#[derive(Clone, Debug, PartialEq)]
pub struct Extraction {
    /// Orthogonal columns, the largest first.
    pub loadings: Array2<f64>,
    pub uniqueness: Array1<f64>,
    pub iterations: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ExtractionError {
    #[error("{items} items cannot identify {factors} factors; lower `k`")]
    TooManyFactors { items: usize, factors: usize },
    #[error("the correlations hold fewer than {0} common factors")]
    TooFewDimensions(usize),
    #[error("the extraction did not converge in {0} iterations")]
    NotConverged(usize),
    #[error("the extraction broke down")]
    Breakdown,
}

/// Minimises the squares of P − ΛΛᵀ − Ψ by turns: Λ is the leading principal axes of P − Ψ, and Ψ is the
/// diagonal of P − ΛΛᵀ. It starts from the squared multiple correlations, and ends when no uniqueness
/// changes by `tolerance`.
pub fn extract(
    correlations: ArrayView2<f64>,
    factors: usize,
    tolerance: f64,
    max_iterations: usize,
) -> Result<Extraction, ExtractionError> {
    let items = correlations.nrows();
    // Ledermann's bound: no more parameters than correlations.
    if factors == 0 || items.saturating_sub(factors).pow(2) < items.saturating_add(factors) {
        return Err(ExtractionError::TooManyFactors { items, factors });
    }
    let mut uniqueness = inverse_positive_definite(correlations)
        .map_or(Array1::zeros(items), |inverse| inverse.diag().recip());
    for iterations in 1..=max_iterations {
        let reduced = &correlations - Array2::from_diag(&uniqueness);
        let axes = symmetric_eigen(reduced.view()).ok_or(ExtractionError::Breakdown)?;
        let leading = items - factors..;
        let sizes = (axes.values.slice(s![leading.clone();-1])).mapv(|value| value.max(0.0));
        let loadings = &axes.vectors.slice(s![.., leading;-1]) * sizes.sqrt();
        let next = (1.0 - loadings.pow2().sum_axis(Axis(1))).mapv(|it| it.max(LEAST_UNIQUENESS));
        let settled = (&next - &uniqueness).iter().all(|it| it.abs() < tolerance);
        uniqueness = next;
        if settled && sizes[factors - 1] < tolerance {
            return Err(ExtractionError::TooFewDimensions(factors));
        }
        if settled {
            return Ok(Extraction {
                loadings,
                uniqueness,
                iterations,
            });
        }
    }
    Err(ExtractionError::NotConverged(max_iterations))
}
