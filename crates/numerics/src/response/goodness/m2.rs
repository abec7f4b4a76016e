//! Maydeu-Olivares and Joe's M2, over the persons who answered each item and pair.
//!
//! With e the moments' excess, Ξ its covariance and Δ its derivatives, M2 = eᵀ(Ξ⁻¹ − Ξ⁻¹Δ(ΔᵀΞ⁻¹Δ)⁻ΔᵀΞ⁻¹)e:
//! what is left of the whitened excess after all that the parameters could explain. Two moments covary only through
//! the persons who have both, so Ξ is one person's covariance times their number.

use ndarray::{Array1, Array2, Axis, s};
use serde::{Deserialize, Serialize};

use super::moments::{Implied, Moments};
use super::{ClassModel, PairFit, Scores};
use crate::linalg::{self, Whitener, product};
use crate::response::Patterns;
use crate::response::blocks::weighted_product;
use crate::statistics::significance::{chi_square_tail, noncentrality};

/// The most moments, as of 140 binary items without gaps. The cost grows with their cube.
pub const MAX_MOMENTS: usize = 10_000;
/// Directions in which the parameters move the moments by less than this, in squares, are rounding.
const RANK_TOLERANCE: f64 = 1e-12;
/// The patterns or booklets in one matrix product.
const AT_ONCE: usize = 512;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct M2 {
    pub statistic: f64,
    pub freedom: usize,
    pub p: f64,
    pub rmsea: f64,
    /// The ends of its 90% interval.
    pub rmsea_interval: [f64; 2],
    /// Under sampling weights, what the statistic was divided by.
    pub design_effect: Option<f64>,
}

/// Why a fit has no M2.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoM2 {
    NoPairs,
    /// The parameters can match every moment.
    NoFreedom,
    TooManyMoments(usize),
    /// The model makes some moment a function of others.
    Singular,
}

pub fn test(
    model: &dyn ClassModel,
    scores: &Scores,
    patterns: &Patterns,
    pairs: &[PairFit],
) -> Result<M2, NoM2> {
    let moments = Moments::new(scores, pairs);
    match moments.count() {
        0 => return Err(NoM2::NoPairs),
        count if count > MAX_MOMENTS => return Err(NoM2::TooManyMoments(count)),
        _ => {}
    }
    let implied = moments.implied();
    let mut covariance = together(&moments, patterns);
    let sizes = covariance.diag().to_owned();
    covariance *= &moments.covariance(&implied);
    let whitener = Whitener::new(covariance.view()).ok_or(NoM2::Singular)?;
    drop(covariance);
    let derivatives = whitener.apply(moments.derivatives(&implied, model) * &sizes);
    let form = Form {
        basis: row_basis(derivatives).ok_or(NoM2::Singular)?,
        whitener,
    };
    let freedom = moments.count() - form.basis.ncols();
    if freedom == 0 {
        return Err(NoM2::NoFreedom);
    }
    let excess = moments.excess(&implied, patterns).insert_axis(Axis(0));
    let design_effect = design_effect(&form, &moments, &implied, patterns);
    let statistic = form.of(excess)[0] / design_effect.unwrap_or(1.0);
    if !statistic.is_finite() {
        return Err(NoM2::Singular);
    }
    // The mean pair's persons, so that the RMSEA is that of a sample without gaps.
    let persons = sizes
        .slice(s![moments.of_pairs()])
        .mean()
        .unwrap_or_default();
    let persons = persons / design_effect.unwrap_or(1.0);
    let rmsea = |noncentrality: f64| (noncentrality.max(0.0) / (freedom as f64 * persons)).sqrt();
    Ok(M2 {
        statistic,
        freedom,
        p: chi_square_tail(statistic, freedom),
        rmsea: rmsea(statistic - freedom as f64),
        rmsea_interval: [0.05, 0.95].map(|chance| rmsea(noncentrality(statistic, freedom, chance))),
        design_effect,
    })
}

/// M2's quadratic form.
struct Form {
    whitener: Whitener,
    /// Orthonormal columns that span what the parameters can explain.
    basis: Array2<f64>,
}

impl Form {
    /// Its value at each row.
    fn of(&self, rows: Array2<f64>) -> Array1<f64> {
        let whitened = self.whitener.apply(rows);
        let explained = product(whitened.view(), self.basis.view());
        let left = whitened.pow2().sum_axis(Axis(1)) - explained.pow2().sum_axis(Axis(1));
        left.mapv(|value| if value < 0.0 { 0.0 } else { value })
    }
}

/// For each two moments, the weighted number of persons who have both.
fn together(moments: &Moments, patterns: &Patterns) -> Array2<f64> {
    let of_some = |booklets: &[std::ops::Range<usize>]| {
        let (mut has, mut sizes) = (Array2::zeros((booklets.len(), moments.count())), Vec::new());
        for (booklet, mut row) in booklets.iter().zip(has.rows_mut()) {
            moments.observed(patterns, booklet.start, |moment, _| row[moment] = 1.0);
            sizes.push(patterns.frequencies()[booklet.clone()].iter().sum());
        }
        weighted_product(&has, &sizes, has.view())
    };
    let parts = patterns.booklets().chunks(AT_ONCE).map(of_some);
    parts.reduce(|sum, part| sum + part).unwrap_or_default()
}

/// Orthonormal columns that span the rows, from the smaller of their two Gram matrices.
fn row_basis(mut rows: Array2<f64>) -> Option<Array2<f64>> {
    for mut row in rows.rows_mut() {
        let length = row.dot(&row).sqrt();
        if length > 0.0 {
            row /= length;
        }
    }
    let is_wide = rows.nrows() < rows.ncols();
    let short = if is_wide { rows.view() } else { rows.t() };
    let eigen = linalg::symmetric_eigen(product(short, short.t()).view())?;
    let least = RANK_TOLERANCE * eigen.values.last()?;
    let discarded = eigen.values.iter().take_while(|&&it| it <= least).count();
    let vectors = eigen.vectors.slice(s![.., discarded..]);
    Some(match is_wide {
        true => product(rows.t(), vectors) / eigen.values.slice(s![discarded..]).sqrt(),
        false => vectors.to_owned(),
    })
}

/// Rao and Scott's first-order correction, Σ w² q / Σ w q, where q is the form at one person's moments.
/// Unlike Kish's, it allows for weights that depend on the answers.
fn design_effect(
    form: &Form,
    moments: &Moments,
    implied: &Implied,
    patterns: &Patterns,
) -> Option<f64> {
    let (squares, mut sums) = (patterns.squared_weights()?, [0.0; 2]);
    for first in (0..patterns.distinct()).step_by(AT_ONCE) {
        let some = first..patterns.distinct().min(first + AT_ONCE);
        let values = form.of(moments.deviations(implied, patterns, some.clone()));
        for (pattern, value) in some.zip(values) {
            sums[0] += squares[pattern] * value;
            sums[1] += patterns.frequencies()[pattern] * value;
        }
    }
    Some(sums[0] / sums[1])
}
