//! Exploratory factors by least squares (minres), found by iterating the principal axes.

use crate::linalg::{inverse_positive_definite, product, symmetric_eigen};
use ndarray::{Array1, Array2, ArrayView2, Axis, s};

/// The bound of R's `psych::fa` and `stats::factanal`. An item that reaches it is a Heywood case.
pub const LEAST_UNIQUENESS: f64 = 0.005;
const MAX_GAUSS_NEWTON_STEPS: usize = 2_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Extraction {
    /// Orthogonal columns, the largest first.
    pub loadings: Array2<f64>,
    pub uniqueness: Array1<f64>,
    /// Of P − Ψ, in descending order.
    pub eigenvalues: Array1<f64>,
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
/// changes by `tolerance`. A turn takes time in J³, so cheaper Gauss–Newton steps follow turns 1, 2, 4, 8, ….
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
        let next = uniqueness_of(&loadings);
        let settled = (&next - &uniqueness).iter().all(|it| it.abs() < tolerance);
        uniqueness = next;
        if settled && sizes[factors - 1] < tolerance {
            return Err(ExtractionError::TooFewDimensions(factors));
        }
        if settled {
            return Ok(Extraction {
                loadings,
                uniqueness,
                eigenvalues: axes.values.slice_move(s![..;-1]),
                iterations,
            });
        }
        if iterations.is_power_of_two()
            && let Some(ahead) = accelerate(correlations, &loadings, tolerance, max_iterations)
            && residual_squares(correlations, &ahead) <= residual_squares(correlations, &loadings)
        {
            uniqueness = uniqueness_of(&ahead);
        }
    }
    Err(ExtractionError::NotConverged(max_iterations))
}

/// Ψ = diag(I − ΛΛᵀ), within its bound.
fn uniqueness_of(loadings: &Array2<f64>) -> Array1<f64> {
    loadings.map_axis(Axis(1), |row| (1.0 - row.dot(&row)).max(LEAST_UNIQUENESS))
}

/// The sum of the squares of P − ΛΛᵀ − Ψ.
fn residual_squares(correlations: ArrayView2<f64>, loadings: &Array2<f64>) -> f64 {
    let mut excess = product(loadings.view(), loadings.t()) - correlations;
    excess.diag_mut().scaled_add(1.0, &uniqueness_of(loadings));
    excess.pow2().sum()
}

/// Repeats [`gauss_newton_step`] with Nesterov's momentum, which starts anew whenever it points uphill.
fn accelerate(
    correlations: ArrayView2<f64>,
    start: &Array2<f64>,
    tolerance: f64,
    max_steps: usize,
) -> Option<Array2<f64>> {
    let (mut loadings, mut ahead, mut run) = (start.clone(), start.clone(), 0.0);
    for _ in 0..max_steps.min(MAX_GAUSS_NEWTON_STEPS) {
        let step = gauss_newton_step(correlations, &ahead)?;
        let next = ahead + &step;
        let moved = &next - loadings;
        run = if (&step * &moved).sum() > 0.0 {
            run + 1.0
        } else {
            0.0
        };
        ahead = moved * (run / (run + 3.0)) + &next;
        loadings = next;
        // A step is far shorter than the way that is left.
        if step.iter().all(|it| it.abs() < tolerance / 100.0) {
            break;
        }
    }
    Some(loadings)
}

/// Half a Gauss–Newton step, in time J²K: ½(D − ½ΛWΛᵀD), where W = (ΛᵀΛ)⁻¹ and D = (P − Ψ)ΛW − Λ.
fn gauss_newton_step(correlations: ArrayView2<f64>, loadings: &Array2<f64>) -> Option<Array2<f64>> {
    let inverse = inverse_positive_definite(product(loadings.t(), loadings.view()).view())?;
    let dual = product(loadings.view(), inverse.view());
    let unique = &dual * &uniqueness_of(loadings).insert_axis(Axis(1));
    let descent = product(correlations, dual.view()) - unique - loadings;
    let within = product(dual.view(), product(loadings.t(), descent.view()).view());
    Some(descent * 0.5 - within * 0.25)
}
