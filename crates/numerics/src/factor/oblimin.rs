//! Direct oblimin rotation with γ = 0 (quartimin), by Jennrich's gradient projection.

use super::varimax::varimax;
use crate::linalg::{inverse_positive_definite, product};
use ndarray::{Array2, ArrayView2, Axis};

/// The rotation has converged when the projected gradient is shorter than this, or this share of the criterion.
const TOLERANCE: f64 = 1e-6;
const MAX_ITERATIONS: usize = 100_000;
const MAX_HALVINGS: usize = 50;

#[derive(Clone, Debug, PartialEq)]
pub struct Rotated {
    /// The pattern loadings.
    pub loadings: Array2<f64>,
    /// The factors' correlations.
    pub phi: Array2<f64>,
    /// ¼ Σ_j Σ_{k≠l} λ²_jk λ²_jl.
    pub criterion: f64,
}

/// Rotates from the given orthogonal loadings and from their varimax rotation, without Kaiser's
/// normalisation, and keeps the better. Columns are ordered by the variance that they account for, and
/// each has a positive sum. `None` if neither start converges.
pub fn oblimin(loadings: ArrayView2<f64>) -> Option<Rotated> {
    let starts = [loadings.to_owned(), varimax(loadings)?];
    let ends = starts.iter().filter_map(|start| descend(start.view()));
    let best = ends.min_by(|one, other| one.criterion.total_cmp(&other.criterion))?;

    let signs = best.loadings.sum_axis(Axis(0)).signum();
    let loadings = best.loadings * &signs;
    let phi = best.phi * &signs * signs.view().insert_axis(Axis(1));
    let sizes = (product(loadings.view(), phi.view()) * &loadings).sum_axis(Axis(0));
    let mut order: Vec<usize> = (0..sizes.len()).collect();
    order.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
    Some(Rotated {
        loadings: loadings.select(Axis(1), &order),
        phi: phi.select(Axis(0), &order).select(Axis(1), &order),
        criterion: best.criterion,
    })
}

fn descend(unrotated: ArrayView2<f64>) -> Option<Rotated> {
    let mut iterate = Iterate::new(unrotated, Array2::eye(unrotated.ncols()))?;
    let mut step = 1.0;
    for _ in 0..MAX_ITERATIONS {
        let slope = iterate.gradient.pow2().sum();
        if slope.sqrt() < TOLERANCE * iterate.rotated.criterion.max(1.0) {
            return Some(iterate.rotated);
        }
        step *= 4.0;
        // Armijo's rule: halve the step until it gains half of what the slope promises.
        iterate = (0..MAX_HALVINGS).find_map(|_| {
            step /= 2.0;
            let next = Iterate::new(unrotated, &iterate.axes - &iterate.gradient * step)?;
            let gain = iterate.rotated.criterion - next.rotated.criterion;
            (gain > 0.5 * slope * step).then_some(next)
        })?;
    }
    None
}

struct Iterate {
    /// T, whose columns have length 1. The loadings are Λ = A T⁻ᵀ, and Φ = TᵀT.
    axes: Array2<f64>,
    rotated: Rotated,
    /// The criterion's gradient in T, less the part that would change the columns' lengths.
    gradient: Array2<f64>,
}

impl Iterate {
    fn new(unrotated: ArrayView2<f64>, axes: Array2<f64>) -> Option<Self> {
        let axes = &axes / axes.pow2().sum_axis(Axis(0)).sqrt();
        let phi = product(axes.t(), axes.view());
        let dual_axes = product(axes.view(), inverse_positive_definite(phi.view())?.view());
        let loadings = product(unrotated, dual_axes.view());
        let squares = loadings.pow2();
        let other_squares = squares.sum_axis(Axis(1)).insert_axis(Axis(1)) - &squares;
        let by_loading = &loadings * &other_squares;
        let gradient = -product(
            dual_axes.view(),
            product(by_loading.t(), loadings.view()).view(),
        );
        Some(Self {
            gradient: &gradient - &axes * (&axes * &gradient).sum_axis(Axis(0)),
            axes,
            rotated: Rotated {
                criterion: (squares * other_squares).sum() / 4.0,
                loadings,
                phi,
            },
        })
    }
}
