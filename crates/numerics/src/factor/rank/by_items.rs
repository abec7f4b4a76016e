//! The rank count in time that is linear in the number of loadings.
//!
//! An item's loadings and uniqueness meet another item's only through K² numbers. With ΛΦ = QRᵀ for
//! orthonormal Q, the Jacobian's cross-product is G = [B + UPUᵀ, C; Cᵀ, F]. B has a block for each item,
//! F is the factor correlations' own, U_(jk),(ab) = R_ka Q_jb, and P exchanges (ab) with (ba).
//!
//! By Haynsworth's additivity of inertia, G − tI has as many negative eigenvalues as B − tI and
//! S = [F − tI, 0; 0, −P] − [C U]ᵀ(B − tI)⁻¹[C U] have together, less those of −P.

use super::{Derivative, LEAST_SINGULAR_RATIO, basis, derivatives, jacobian_cross_product};
use crate::factor::design::Structure;
use crate::factor::map::Solution;
use crate::linalg::{product, svd, symmetric_eigen, symmetric_eigenvalues};
use ndarray::{Array1, Array2, ArrayView1, Axis, s};

/// They place the threshold within a few per cent, which is far finer than its meaning.
const POWER_ITERATIONS: usize = 40;
/// Rows of [C U] that go into S in one product.
const ROWS_AT_ONCE: usize = 256;

/// The number of S's rows, which is what the count costs.
pub(super) fn size(factors: usize) -> usize {
    factors * factors + factors * factors.saturating_sub(1) / 2
}

/// Gives what [`super::rank_count`] does. `None` if a decomposition breaks down.
pub fn rank_by_items(solution: &Solution, structure: Structure, threshold: f64) -> Option<usize> {
    let (items, basis) = (solution.loadings.nrows(), basis(solution, threshold));
    let all = derivatives(solution, structure, threshold);
    let of_phi = &all[all.partition_point(|derivative| derivative.u < items)..];
    let gram = Gram::new(&basis, of_phi, largest_eigenvalue(&basis, &all))?;
    let (least, axes) = (LEAST_SINGULAR_RATIO.powi(2), gram.sizes.ncols());
    let (first, size) = (of_phi.len(), of_phi.len() + axes * axes);

    let mut rest = Array2::zeros((size, size));
    let own =
        jacobian_cross_product(&basis, of_phi) / gram.largest - Array2::<f64>::eye(first) * least;
    rest.slice_mut(s![..first, ..first]).assign(&own);
    for at in 0..axes * axes {
        rest[(first + at, first + at % axes * axes + at / axes)] = -1.0;
    }
    let (mut links, mut pivots, mut negative) = (Array2::zeros((0, size)), Vec::new(), 0);
    for (item, selected) in solution.selected(threshold).rows().into_iter().enumerate() {
        let factors = Vec::from_iter((0..selected.len()).filter(|&factor| selected[factor]));
        let block = symmetric_eigen(gram.block(item, &factors).view())?;
        let turned = product(block.vectors.t(), gram.links(item, &factors).view());
        links.append(Axis(0), turned.view()).ok()?;
        pivots.extend(block.values - least);
        if pivots.len() >= ROWS_AT_ONCE || item + 1 == items {
            negative += pivots.iter().filter(|&&pivot| pivot < 0.0).count();
            let divided = &links / &ArrayView1::from(&pivots).insert_axis(Axis(1));
            rest -= &product(links.t(), divided.view());
            (links, pivots) = (Array2::zeros((0, size)), Vec::new());
        }
    }
    let values = symmetric_eigenvalues(rest.view())?;
    negative += values.iter().filter(|&&value| value < 0.0).count();
    all.len()
        .checked_sub(negative.checked_sub(axes * (axes + 1) / 2)?)
}

/// The parts of G, in units of its largest eigenvalue.
struct Gram<'a> {
    basis: &'a Array2<f64>,
    of_phi: &'a [Derivative],
    largest: f64,
    /// Each column of ΛΦ times each column of the basis.
    dots: Array2<f64>,
    /// Q and R
    directions: Array2<f64>,
    sizes: Array2<f64>,
}

impl<'a> Gram<'a> {
    fn new(basis: &'a Array2<f64>, of_phi: &'a [Derivative], largest: f64) -> Option<Self> {
        let items = basis.nrows();
        let weights = basis.slice(s![.., items..items + (basis.ncols() - items) / 2]);
        let parts = svd(weights)?;
        Some(Self {
            basis,
            of_phi,
            largest,
            dots: product(weights.t(), basis.view()),
            directions: parts.left,
            sizes: parts.right * parts.values,
        })
    }

    /// An item's row of ΛΦ.
    fn weight(&self, item: usize, factor: usize) -> f64 {
        self.dots[(factor, item)]
    }

    /// An item's block of B: its loadings on these factors, and then its uniqueness.
    fn block(&self, item: usize, factors: &[usize]) -> Array2<f64> {
        let items = self.basis.nrows();
        let entry = |(row, column): (usize, usize)| match (factors.get(row), factors.get(column)) {
            (Some(&k), Some(&l)) => {
                self.dots[(k, items + l)] + 2.0 * self.weight(item, k) * self.weight(item, l)
            }
            (Some(&k), None) | (None, Some(&k)) => 2.0 * self.weight(item, k),
            (None, None) => 1.0,
        };
        Array2::from_shape_fn((factors.len() + 1, factors.len() + 1), entry) / self.largest
    }

    /// The same parameters' rows of [C U].
    fn links(&self, item: usize, factors: &[usize]) -> Array2<f64> {
        let (first, axes) = (self.of_phi.len(), self.sizes.ncols());
        let with_phi = |factor: Option<&usize>, &Derivative { u, v, .. }: &Derivative| {
            let (on_u, on_v) = (self.basis[(item, u)], self.basis[(item, v)]);
            factor.map_or(2.0 * on_u * on_v, |&k| {
                on_u * self.dots[(k, v)]
                    + on_v * self.dots[(k, u)]
                    + 2.0 * self.weight(item, k) * on_u * on_v
            })
        };
        Array2::from_shape_fn(
            (factors.len() + 1, first + axes * axes),
            |(row, column)| match (factors.get(row), column.checked_sub(first)) {
                (factor, None) => with_phi(factor, &self.of_phi[column]) / self.largest,
                (Some(&k), Some(at)) => {
                    self.sizes[(k, at / axes)] * self.directions[(item, at % axes)]
                        / self.largest.sqrt()
                }
                (None, Some(_)) => 0.0,
            },
        )
    }
}

/// G's largest eigenvalue, by the power method.
/// The Jacobian takes parameters to a change in Σ. Its transpose takes that to uᵀHv
/// for each derivative, where H is the change with its diagonal doubled.
fn largest_eigenvalue(basis: &Array2<f64>, derivatives: &[Derivative]) -> f64 {
    let items = basis.nrows();
    let dense = basis.slice(s![.., items..]);
    let mut parameters = Array1::from_shape_fn(derivatives.len(), |at| 1.0 + (at as f64).sin());
    let mut length = parameters.dot(&parameters).sqrt();
    for _ in 0..POWER_ITERATIONS {
        // Row v sums the vectors u that are paired with it.
        let mut partners = Array2::<f64>::zeros((dense.ncols(), items));
        let mut diagonal = Array1::<f64>::zeros(items);
        for (it, step) in derivatives.iter().zip(&parameters / length) {
            match it.v.checked_sub(items) {
                None => diagonal[it.u] += step,
                Some(v) if it.u < items => partners[(v, it.u)] += step,
                Some(v) => partners.row_mut(v).scaled_add(step, &basis.column(it.u)),
            }
        }
        let half = product(dense, partners.view());
        let mut change = &half + &half.t();
        (change.diag_mut()).zip_mut_with(&diagonal, |cell, step| *cell = 2.0 * (*cell + step));
        let images = product(change.view(), dense);
        let back = |it: &Derivative| match it.v.checked_sub(items) {
            None => it.weight * change[(it.u, it.v)],
            Some(v) if it.u < items => images[(it.u, v)],
            Some(v) => basis.column(it.u).dot(&images.column(v)),
        };
        parameters = derivatives.iter().map(back).collect();
        length = parameters.dot(&parameters).sqrt();
    }
    length
}
