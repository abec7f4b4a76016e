//! Predicts an item's loadings as a quadratic function of its vector.
//!
//! Negating an item turns all its loadings round, whatever its topic. That is a product of two features, which
//! a linear function cannot give.

use super::descent::minimise;
use crate::linalg::{product, symmetric_eigen};
use crate::scales::keying::block;
use crate::statistics::random::stream;
use ndarray::{Array1, Array2, Array3, ArrayView2, Axis, concatenate, s};
use rand::Rng;

const FACTORS: usize = 10;
/// The principal components that enter the quadratic part.
const COMPONENTS: usize = 224;
/// The kernel's weights: constant + linear z·z′ + quadratic (y·y′)², with an item's own variance on the diagonal.
const CONSTANT: f64 = 0.04;
const LINEAR: f64 = 0.5;
const QUADRATIC: f64 = 0.6;
const OWN_VARIANCE: f64 = 0.01;
/// Added to the loadings' squared length, so that the direction of short ones counts less.
const DAMPING: f64 = 0.05;

/// Items, and the correlations that their loadings are to give.
pub struct Target {
    /// A unit vector in each row.
    pub directions: Array2<f64>,
    pub correlations: Array2<f64>,
    /// Of each pair's squared error; 0 on the diagonal and where no correlation is known.
    pub weights: Array2<f64>,
}

/// lₖ = constantₖ + z · linearₖ + yᵀ quadraticₖ y, where z is the centred vector at length 1, and y = z · basis.
pub struct LoadingModel {
    pub centre: Array1<f64>,
    pub basis: Array2<f64>,
    pub constant: Array1<f64>,
    /// A column for each factor.
    pub linear: Array2<f64>,
    /// A symmetric matrix for each factor.
    pub quadratic: Array3<f64>,
}

impl Target {
    pub fn only(&self, items: &[usize]) -> Self {
        Self {
            directions: self.directions.select(Axis(0), items),
            correlations: block(self.correlations.view(), items),
            weights: block(self.weights.view(), items),
        }
    }
}

pub(super) fn stacked<'a>(targets: impl IntoIterator<Item = &'a Target>) -> Option<Array2<f64>> {
    concatenate(
        Axis(0),
        &Vec::from_iter(targets.into_iter().map(|it| it.directions.view())),
    )
    .ok()
}

/// Each row divided by √(its squared length + `damping`).
fn normalised(rows: Array2<f64>, damping: f64) -> Array2<f64> {
    let lengths = (rows.pow2().sum_axis(Axis(1)) + damping).sqrt();
    rows / lengths.insert_axis(Axis(1))
}

/// The eigenvectors of rowsᵀ rows from the largest, each with a positive sum of cubes, and the eigenvalues.
pub(super) fn principal_axes(rows: ArrayView2<f64>) -> Option<(Array2<f64>, Array1<f64>)> {
    let axes = symmetric_eigen(product(rows.t(), rows).view())?;
    let signed = &axes.vectors * axes.vectors.powi(3).sum_axis(Axis(0)).signum();
    Some((
        signed.slice_move(s![.., ..;-1]),
        axes.values.slice_move(s![..;-1]),
    ))
}

/// Σ wᵢⱼ (lᵢ·lⱼ − rᵢⱼ)² over each target's pairs, and its gradient in the loadings.
fn misfit(targets: &[Target], loadings: ArrayView2<f64>) -> (f64, Array2<f64>) {
    let (mut sum, mut gradient, mut first) = (0.0, Array2::zeros(loadings.dim()), 0);
    for target in targets {
        let rows = s![first..first + target.directions.nrows(), ..];
        let own = loadings.slice(rows);
        let errors = product(own, own.t()) - &target.correlations;
        let weighted = &errors * &target.weights;
        sum += (errors * &weighted).sum();
        gradient
            .slice_mut(rows)
            .assign(&(product(weighted.view(), own) * 4.0));
        first += own.nrows();
    }
    (sum, gradient)
}

impl LoadingModel {
    /// Minimises the misfit plus the function's squared norm under the kernel. `None` if there are no items.
    pub fn fit(targets: &[Target], seed: u64) -> Option<Self> {
        let directions = stacked(targets)?;
        let centre = directions.mean_axis(Axis(0))?;
        let centred = normalised(directions - &centre, f64::EPSILON);
        let (axes, variances) = principal_axes(centred.view())?;
        let used = variances
            .iter()
            .take(COMPONENTS)
            .filter(|&&it| it > 1e-8)
            .count();
        let basis = axes.slice(s![.., ..used]).to_owned();
        let components = product(centred.view(), basis.view());
        let mut kernel = product(centred.view(), centred.t()) * LINEAR
            + product(components.view(), components.t()).pow2() * QUADRATIC
            + CONSTANT;
        kernel.diag_mut().mapv_inplace(|it| it + OWN_VARIANCE);

        let (mut generator, size) = (
            stream("itemflow calibration start", seed, 0),
            0.1 / (kernel.nrows() as f64).sqrt(),
        );
        let start = Array2::from_shape_simple_fn((kernel.nrows(), FACTORS), || {
            generator.random_range(-size..size)
        });
        let dual = minimise(kernel.view(), start, |loadings| misfit(targets, loadings));
        // Any rotation fits alike, so the principal axes are taken.
        let dual = product(
            dual.view(),
            principal_axes(product(kernel.view(), dual.view()).view())?
                .0
                .view(),
        );
        let dual = &dual
            * product(kernel.view(), dual.view())
                .powi(3)
                .sum_axis(Axis(0))
                .signum();

        let mut quadratic = Array3::zeros((FACTORS, used, used));
        for (mut form, weights) in quadratic.outer_iter_mut().zip(dual.columns()) {
            form.assign(
                &(product((&components.t() * &weights).view(), components.view()) * QUADRATIC),
            );
        }
        let (constant, linear) = (
            dual.sum_axis(Axis(0)) * CONSTANT,
            product(centred.t(), dual.view()) * LINEAR,
        );
        Some(Self {
            centre,
            basis,
            constant,
            linear,
            quadratic,
        })
    }

    /// For each pair, the cosine of the vectors times the damped cosine of the loadings.
    pub fn signed_cosines(&self, directions: ArrayView2<f64>) -> Array2<f64> {
        let centred = normalised(&directions - &self.centre, f64::EPSILON);
        let components = product(centred.view(), self.basis.view());
        let mut loadings = product(centred.view(), self.linear.view()) + &self.constant;
        for (mut factor, form) in loadings
            .columns_mut()
            .into_iter()
            .zip(self.quadratic.outer_iter())
        {
            factor += &(product(components.view(), form) * &components).sum_axis(Axis(1));
        }
        let loadings = normalised(loadings, DAMPING);
        product(loadings.view(), loadings.t()) * product(directions, directions.t())
    }
}
