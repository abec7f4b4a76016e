//! The factor scores given only the ratings that each person gave, summed up for each item.
//!
//! An item's mean is its loading on a last, constant factor. So L = [M μ] has K + 1 columns, and
//! every sum here is a square of that size, held as a flat row.

use super::patterns::Patterns;
use crate::linalg::{invert_in_place, product};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};
use pulp::{Simd, WithSimd};
use std::f64::consts::TAU;

pub struct ScoreMoments {
    /// E_j: the expected cross-products of (η, 1) over the persons who rated the item, a row per item.
    pub by_item: Array2<f64>,
    /// E: the same over all persons.
    pub total: Array2<f64>,
    /// C_j = Σ_i Z_ij (η_i, 1) over those who rated the item (J × (K + 1)).
    pub item_score_products: Array2<f64>,
    /// Σ_i ln|Ω_i|
    pub log_determinants: f64,
    /// Σ_i η_iᵀΩ_i⁻¹η_i
    explained: f64,
}

impl ScoreMoments {
    /// With sums over the items that person i rated, Ω_i = (Σ_j τ_j (m_j m_jᵀ + diag V_j) + Π)⁻¹ and
    /// η_i = Ω_i Σ_j τ_j m_j (Z_ij − μ_j). `None` unless each Ω_i is positive definite.
    pub fn new(
        patterns: &Patterns,
        loadings: ArrayView2<f64>,
        variances: ArrayView2<f64>,
        precisions: ArrayView1<f64>,
        factor_precision: ArrayView2<f64>,
    ) -> Option<Self> {
        let (items, width) = loadings.dim();
        let weighted = &loadings * &precisions.insert_axis(Axis(1));
        let mut information = Array2::zeros((items, width * width));
        for (item, mut row) in information.rows_mut().into_iter().enumerate() {
            let (weighted, loadings) = (weighted.row(item), loadings.row(item).to_vec());
            let square = row.as_slice_mut()?;
            for (part, &weight) in square.chunks_exact_mut(width).zip(weighted) {
                add_scaled(part, weight, &loadings);
            }
            for (k, variance) in variances.row(item).iter().enumerate() {
                square[k * width + k] += precisions[item] * variance;
            }
        }
        pulp::Arch::new().dispatch(Pass {
            patterns,
            information,
            scores: product(patterns.rows.view(), weighted.view()),
            factor_precision: factor_precision.iter().copied().collect(),
        })
    }
}

/// One pass over the patterns, which pulp compiles for each instruction set.
struct Pass<'a> {
    patterns: &'a Patterns,
    /// τ_j (l_j l_jᵀ + diag V_j), a row per item.
    information: Array2<f64>,
    /// Z diag(τ) L, which the pass turns into (η, 1).
    scores: Array2<f64>,
    factor_precision: Vec<f64>,
}

impl WithSimd for Pass<'_> {
    type Output = Option<ScoreMoments>;

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, _: S) -> Self::Output {
        let (items, width) = (self.patterns.items(), self.scores.ncols());
        let (factors, size) = (width - 1, width * width);
        let of_all_items = self.information.sum_axis(Axis(0)).to_vec();
        let (information, scores) = (self.information.as_slice()?, self.scores.as_slice_mut()?);
        let constants = &self.patterns.constants;
        let mut by_item = vec![0.0; items * size];
        let [mut total, mut to_every_item, mut sum, mut own] = [(); 4].map(|()| vec![0.0; size]);
        let (mut covariance, mut pull) = (vec![0.0; factors * factors], vec![0.0; factors]);
        let (mut log_determinants, mut explained) = (0.0, 0.0);
        for pattern in &self.patterns.groups {
            let sign = if pattern.lists_missing { -1.0 } else { 1.0 };
            match pattern.lists_missing {
                true => sum.copy_from_slice(&of_all_items),
                false => sum.fill(0.0),
            }
            for &item in &pattern.items {
                add_scaled(&mut sum, sign, &information[item * size..][..size]);
            }
            covariance.copy_from_slice(&self.factor_precision);
            for (row, addend) in covariance
                .chunks_exact_mut(factors)
                .zip(sum.chunks_exact(width))
            {
                add_scaled(row, 1.0, addend);
            }
            log_determinants -= pattern.persons * invert_in_place(&mut covariance, &mut pull)?;

            own.fill(0.0);
            for (row, addend) in own
                .chunks_exact_mut(width)
                .zip(covariance.chunks_exact(factors))
            {
                add_scaled(row, pattern.persons, addend);
            }
            for row in pattern.rows.clone() {
                let score = &mut scores[row * width..][..width];
                pull.copy_from_slice(&score[..factors]);
                add_scaled(&mut pull, -constants[row], &sum[factors * width..]);
                score.fill(0.0);
                score[factors] = constants[row];
                for (addend, &weight) in covariance.chunks_exact(factors).zip(&pull) {
                    add_scaled(score, weight, addend);
                }
                for (score, pull) in score.iter().zip(&pull) {
                    explained += score * pull;
                }
                for (part, &weight) in own.chunks_exact_mut(width).zip(&*score) {
                    add_scaled(part, weight, score);
                }
            }
            add_scaled(&mut total, 1.0, &own);
            if pattern.lists_missing {
                add_scaled(&mut to_every_item, 1.0, &own);
            }
            for &item in &pattern.items {
                add_scaled(&mut by_item[item * size..][..size], sign, &own);
            }
        }
        Some(ScoreMoments {
            by_item: Array2::from_shape_vec((items, size), by_item).ok()?
                + Array1::from(to_every_item),
            total: Array2::from_shape_vec((width, width), total).ok()?,
            item_score_products: product(self.patterns.rows.t(), self.scores.view()),
            log_determinants,
            explained,
        })
    }
}

/// As far as the shorter of the two goes.
#[inline(always)]
fn add_scaled(sum: &mut [f64], weight: f64, addend: &[f64]) {
    for (sum, addend) in sum.iter_mut().zip(addend) {
        *sum += weight * addend;
    }
}

/// Of the ratings that were given, under Σ = ΛΦΛᵀ + Ψ. `loadings` is [Λ μ]. By Woodbury's identity,
/// −2ℓ = Σ_ij (ln 2πψ_j + (Z_ij − μ_j)²/ψ_j) + Σ_i (ln|Φ| − ln|Ω_i| − η_iᵀΩ_i⁻¹η_i).
pub fn log_likelihood(
    patterns: &Patterns,
    loadings: ArrayView2<f64>,
    phi: ArrayView2<f64>,
    uniqueness: ArrayView1<f64>,
) -> Option<f64> {
    let (items, factors) = (loadings.nrows(), phi.nrows());
    let mut inverse = phi.as_standard_layout().into_owned();
    let log_phi = invert_in_place(inverse.as_slice_mut()?, &mut vec![0.0; factors])?;
    let moments = ScoreMoments::new(
        patterns,
        loadings,
        Array2::zeros((items, factors)).view(),
        uniqueness.recip().view(),
        inverse.view(),
    )?;
    // Each item's ratings have the sum 0, and their squares the sum n_j − 1.
    let raters = patterns.raters();
    let squares = &raters - 1.0 + &raters * loadings.column(factors).pow2();
    let of_items = (&raters * (&uniqueness * TAU).ln() + squares / uniqueness).sum();
    let of_persons = patterns.persons * log_phi - moments.log_determinants - moments.explained;
    Some(-0.5 * (of_items + of_persons))
}
