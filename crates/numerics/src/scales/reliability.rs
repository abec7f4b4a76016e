//! A scale's reliability and its items' part in it. Missing ratings are left out pair by pair, as in R's psych.

use crate::factor::least_squares::LEAST_UNIQUENESS;
use crate::linalg::product;
use crate::statistics::correlation::LEAST_SHARED_ROWS;
use crate::statistics::f_distribution::f_quantile;
use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use rayon::prelude::*;

/// The share left out on each side of a 95% interval.
const TAIL: f64 = 0.025;
const JACKKNIFE_GROUPS: usize = 100;
const MAX_SWEEPS: usize = 5_000;

/// For each pair of items, sums over the persons who rated both.
pub struct PairSums {
    persons: Array2<f64>,
    /// Of the row's item.
    sums: Array2<f64>,
    squares: Array2<f64>,
    products: Array2<f64>,
}

impl PairSums {
    /// `ratings` has a row per person, and NaN where one is missing.
    pub fn new(ratings: ArrayView2<f64>) -> Self {
        Self::of_centred(centred(ratings).view())
    }

    fn of_centred(ratings: ArrayView2<f64>) -> Self {
        let given = ratings.mapv(|it| f64::from(!it.is_nan()));
        let filled = ratings.mapv(|it| if it.is_nan() { 0.0 } else { it });
        Self {
            persons: product(given.t(), given.view()),
            sums: product(filled.t(), given.view()),
            squares: product(filled.pow2().t(), given.view()),
            products: product(filled.t(), filled.view()),
        }
    }

    fn without(&self, part: &Self) -> Self {
        Self {
            persons: &self.persons - &part.persons,
            sums: &self.sums - &part.sums,
            squares: &self.squares - &part.squares,
            products: &self.products - &part.products,
        }
    }

    /// NaN for a pair that too few persons share.
    pub fn covariances(&self) -> Array2<f64> {
        let freedom = self.persons.mapv(|it| {
            if it < LEAST_SHARED_ROWS as f64 {
                f64::NAN
            } else {
                it - 1.0
            }
        });
        (&self.products - &self.sums * &self.sums.t() / &self.persons) / freedom
    }

    /// NaN also for a pair of which one item is constant.
    pub fn correlations(&self) -> Array2<f64> {
        let variances = (&self.squares - self.sums.pow2() / &self.persons) / (&self.persons - 1.0);
        let deviations = variances.mapv(|it| if it > 1e-12 { it.sqrt() } else { f64::NAN });
        self.covariances() / (&deviations * &deviations.t())
    }
}

fn centred(ratings: ArrayView2<f64>) -> Array2<f64> {
    let means = ratings.map_axis(Axis(0), |item| {
        let given = item.iter().filter(|it| !it.is_nan());
        given.clone().sum::<f64>() / given.count() as f64
    });
    &ratings - means
}

/// α = J / (J − 1) · (1 − Σ variances / the variance of the sum).
fn alpha_from(items: usize, variances: f64, total: f64) -> Option<f64> {
    (items > 1 && total > 0.0)
        .then(|| items as f64 / (items as f64 - 1.0) * (1.0 - variances / total))
}

/// Cronbach's α. `None` for one item, or a sum that does not vary.
pub fn alpha(covariances: ArrayView2<f64>) -> Option<f64> {
    alpha_from(
        covariances.nrows(),
        covariances.diag().sum(),
        covariances.sum(),
    )
}

/// Spearman and Brown's reliability of items with this mean correlation: J r / (1 + (J − 1) r).
pub fn standardized_alpha(items: usize, mean_correlation: f64) -> Option<f64> {
    let count = items as f64;
    alpha_from(
        items,
        count,
        count + count * (count - 1.0) * mean_correlation,
    )
}

/// Feldt's 95% interval: (1 − the true α) / (1 − α) is F, with N − 1 and (N − 1)(J − 1) degrees of freedom.
pub fn alpha_interval(alpha: f64, persons: usize, items: usize) -> [f64; 2] {
    let freedom = persons as f64 - 1.0;
    [1.0 - TAIL, TAIL].map(|chance| {
        1.0 - (1.0 - alpha) * f_quantile(chance, freedom, freedom * (items as f64 - 1.0))
    })
}

/// For each item: its correlation with the sum of the others, and their α.
pub fn without_each(covariances: ArrayView2<f64>) -> Vec<(Option<f64>, Option<f64>)> {
    let (total, variances) = (covariances.sum(), covariances.diag().sum());
    let of_item = |item: usize| {
        let (own, with_all) = (covariances[(item, item)], covariances.row(item).sum());
        let rest = total - 2.0 * with_all + own;
        let correlation = Some((with_all - own) / (own * rest).sqrt()).filter(|it| it.is_finite());
        (
            correlation,
            alpha_from(covariances.nrows() - 1, variances - own, rest),
        )
    };
    (0..covariances.nrows()).map(of_item).collect()
}

/// One factor by least squares: in turn, λᵢ = Σ rᵢⱼ λⱼ / Σ λⱼ² over j ≠ i. `None` for under three items, or without convergence.
pub fn one_factor(correlations: ArrayView2<f64>) -> Option<Array1<f64>> {
    let (items, bound) = (correlations.nrows(), (1.0 - LEAST_UNIQUENESS).sqrt());
    if items < 3 || correlations.iter().any(|it| it.is_nan()) {
        return None;
    }
    let mut loadings = Array1::<f64>::from_elem(items, 0.5);
    for _ in 0..MAX_SWEEPS {
        let mut change = 0.0f64;
        for item in 0..items {
            let old = std::mem::replace(&mut loadings[item], 0.0);
            let others = loadings.dot(&loadings).max(f64::MIN_POSITIVE);
            loadings[item] = (correlations.row(item).dot(&loadings) / others).clamp(-bound, bound);
            change = change.max((loadings[item] - old).abs());
        }
        if change < 1e-9 {
            return Some(&loadings * loadings.sum().signum());
        }
    }
    None
}

/// McDonald's ω total from one factor: 1 − Σ(1 − λ²) / the sum of the correlations.
pub fn omega(correlations: ArrayView2<f64>) -> Option<f64> {
    let uniqueness = (1.0 - one_factor(correlations)?.pow2()).sum();
    Some(correlations.sum())
        .filter(|&total| total > 0.0)
        .map(|total| 1.0 - uniqueness / total)
}

/// A 95% interval for ω, from a jackknife of ln(1 − ω) over groups of persons.
pub fn omega_interval(ratings: ArrayView2<f64>) -> Option<[f64; 2]> {
    let (ratings, groups) = (centred(ratings), ratings.nrows().min(JACKKNIFE_GROUPS));
    let log_error =
        |sums: &PairSums| omega(sums.correlations().view()).map(|it| libm::log(1.0 - it));
    let all = PairSums::of_centred(ratings.view());
    let estimate = log_error(&all)?;
    let without = |group: usize| {
        log_error(&all.without(&PairSums::of_centred(ratings.slice(s![group..;groups, ..]))))
    };
    let estimates = Array1::from(
        (0..groups)
            .into_par_iter()
            .map(without)
            .collect::<Option<Vec<f64>>>()?,
    );
    let freedom = groups as f64 - 1.0;
    let reach = (estimates.var(0.0) * freedom * f_quantile(1.0 - 2.0 * TAIL, 1.0, freedom)).sqrt();
    Some([reach, -reach].map(|it| 1.0 - libm::exp(estimate + it)))
}
