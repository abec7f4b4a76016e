//! How well a solution's selected loadings reproduce the correlations.

use super::design::Structure;
use super::estimator::Estimate;
use super::missing::log_likelihood;
use super::standardize::{Complete, Incomplete, Sample, Standardized};
use crate::linalg::{inverse_positive_definite, log_determinant, product};
use crate::statistics::correlation::pairs;
use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate};
use serde::{Deserialize, Serialize};
use std::f64::consts::TAU;

/// Each item's mean and standard deviation over all the persons, in units of those of its raters.
#[derive(Clone, Debug, PartialEq)]
pub struct Metric {
    pub means: Array1<f64>,
    pub deviations: Array1<f64>,
}

/// The statistics by the nominal count of parameters. χ² and those that rest on it need a saturated
/// model whose likelihood has a maximum; RMSEA, CFI and TLI also need degrees of freedom.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FitStatistics {
    /// N: words, or persons.
    pub words: usize,
    pub log_likelihood: f64,
    /// Selected loadings, uniquenesses and, if oblique, factor correlations.
    pub parameters: usize,
    pub aic: f64,
    pub bic: f64,
    pub chi_square: Option<f64>,
    pub df: i64,
    pub rmsea: Option<f64>,
    /// With missing ratings: the RMSEA by the mean number of persons who rated a pair, in place of N.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rmsea_per_pair: Option<f64>,
    pub srmr: Option<f64>,
    pub cfi: Option<f64>,
    pub tli: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the covariance matrix that the selected loadings imply is not positive definite")]
pub struct ImproperCovariance;

/// AIC = −2ℓ + 2p
pub fn aic(log_likelihood: f64, parameters: usize) -> f64 {
    -2.0 * log_likelihood + 2.0 * parameters as f64
}

/// BIC = −2ℓ + p ln n, with n = N − 1
pub fn bic(log_likelihood: f64, parameters: usize, words: usize) -> f64 {
    -2.0 * log_likelihood + parameters as f64 * (words as f64 - 1.0).ln()
}

/// ΛΦΛᵀ
pub fn common_covariance(loadings: ArrayView2<f64>, phi: ArrayView2<f64>) -> Array2<f64> {
    product(product(loadings, phi).view(), loadings.t())
}

/// The sizes of the off-diagonal entries of P − ΛΦΛᵀ.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Residuals {
    pub rms: f64,
    pub mean: f64,
    pub largest: f64,
}

impl Residuals {
    /// Over the pairs that have a correlation, and `None` if none has.
    pub fn new(
        correlations: ArrayView2<f64>,
        loadings: ArrayView2<f64>,
        phi: ArrayView2<f64>,
    ) -> Option<Self> {
        let sizes: Array1<f64> = (&correlations - common_covariance(loadings, phi))
            .indexed_iter()
            .filter(|((row, column), residual)| row > column && !residual.is_nan())
            .map(|(_, residual)| residual.abs())
            .collect();
        Some(Self {
            rms: sizes.pow2().mean()?.sqrt(),
            mean: sizes.mean()?,
            largest: sizes.fold(0.0, |largest, &size| size.max(largest)),
        })
    }
}

/// A model beside the saturated one and the one of independent items.
struct Comparison {
    log_likelihood: f64,
    /// The pairs of items that have been seen together.
    pairs: usize,
    /// The sample size of the RMSEA, and the mean of the pairs' own if they differ.
    rows: f64,
    rows_per_pair: Option<f64>,
    /// χ² of the model, and of independence.
    chi_squares: Option<(f64, f64)>,
    srmr: Option<f64>,
}

impl Comparison {
    /// With Σ the implied covariances, P the correlations and n = N − 1:
    /// ℓ = −½n(J ln 2π + ln|Σ| + tr(PΣ⁻¹)), and χ² = n(ln|Σ| + tr(PΣ⁻¹) − ln|P| − J).
    fn of_complete(sample: &Complete, rows: usize, implied: Array2<f64>) -> Option<Self> {
        let (items, correlations) = (implied.nrows(), &sample.correlations);
        let (n, j) = (rows as f64 - 1.0, items as f64);
        let inverse = inverse_positive_definite(implied.view())?;
        let discrepancy = log_determinant(implied.view())? + (inverse * correlations).sum();
        let squared_residuals = (correlations - implied).pow2();
        let lower_triangle = (squared_residuals.sum() + squared_residuals.diag().sum()) / 2.0;
        Some(Self {
            log_likelihood: -0.5 * n * (j * TAU.ln() + discrepancy),
            pairs: items * (items - 1) / 2,
            rows: n,
            rows_per_pair: None,
            chi_squares: (sample.log_determinant)
                .map(|own| (n * (discrepancy - own - j), -n * own)),
            srmr: Some((lower_triangle / (j * (j + 1.0) / 2.0)).sqrt()),
        })
    }

    /// ℓ is that of the ratings that were given, and χ² twice its distance from the saturated model's.
    /// The SRMR is of that model's correlations, over the variances and the pairs seen together.
    fn of_incomplete(sample: &Incomplete, log_likelihood: f64, implied: &Array2<f64>) -> Self {
        let (patterns, saturated) = (&sample.patterns, sample.saturated());
        let seen = || pairs(patterns.items()).filter(|&pair| patterns.together[pair] > 0.0);
        let (count, raters) = (seen().count(), patterns.raters());
        let independence = -0.5 * (&raters * (((1.0 - raters.recip()) * TAU).ln() + 1.0)).sum();
        let srmr = saturated.map(|saturated| {
            let residual = |pair @ (one, other): (usize, usize)| {
                let scale = (implied[(one, one)] * implied[(other, other)]).sqrt();
                (saturated.correlations[pair] - implied[pair] / scale).powi(2)
            };
            (seen().map(residual).sum::<f64>() / (count + patterns.items()) as f64).sqrt()
        });
        Self {
            log_likelihood,
            pairs: count,
            rows: patterns.persons,
            rows_per_pair: Some(
                seen().map(|pair| patterns.together[pair]).sum::<f64>() / count as f64,
            ),
            chi_squares: saturated.and_then(|it| it.log_likelihood).map(|best| {
                (
                    (2.0 * (best - log_likelihood)).max(0.0),
                    2.0 * (best - independence),
                )
            }),
            srmr,
        }
    }
}

impl FitStatistics {
    /// Of Σ = ΛΦΛᵀ + diag(uniqueness), with Λ the selected loadings of an estimate from these scores.
    pub fn new(
        scores: &Standardized,
        estimate: &Estimate,
        structure: Structure,
        threshold: f64,
    ) -> Result<Self, ImproperCovariance> {
        let solution = &estimate.solution;
        let (words, (items, factors)) = (scores.rows(), solution.loadings.dim());
        let loadings = solution.selected_loadings(threshold);
        let mut implied = common_covariance(loadings.view(), solution.phi.view());
        implied.diag_mut().scaled_add(1.0, &solution.uniqueness);
        let comparison = match scores.sample() {
            Sample::Complete(sample) => Comparison::of_complete(sample, words, implied),
            Sample::Incomplete(sample) => estimate.metric.as_ref().and_then(|metric| {
                let [means, deviations] =
                    [&metric.means, &metric.deviations].map(|it| it.view().insert_axis(Axis(1)));
                let own = log_likelihood(
                    &sample.patterns,
                    concatenate![Axis(1), loadings * deviations, means].view(),
                    solution.phi.view(),
                    (&solution.uniqueness * metric.deviations.pow2()).view(),
                )?;
                Some(Comparison::of_incomplete(sample, own, &implied))
            }),
        };
        let comparison = comparison.ok_or(ImproperCovariance)?;

        let selected = solution
            .selected(threshold)
            .iter()
            .filter(|&&selected| selected)
            .count();
        let factor_correlations = if structure == Structure::Oblique {
            factors * (factors - 1) / 2
        } else {
            0
        };
        let parameters = selected + items + factor_correlations;
        let df = (comparison.pairs + items) as i64 - parameters as i64;

        let index = |formula: &dyn Fn(ChiSquare, ChiSquare) -> f64| {
            let (model, independence) = comparison.chi_squares.filter(|_| df > 0)?;
            let [model, independence] =
                [(model, df as f64), (independence, comparison.pairs as f64)]
                    .map(|(value, df)| ChiSquare { value, df });
            Some(formula(model, independence)).filter(|index| index.is_finite())
        };
        let rmsea = |rows: f64| index(&|model, _| (model.excess() / (model.df * rows)).sqrt());
        let log_likelihood = comparison.log_likelihood;
        Ok(Self {
            words,
            log_likelihood,
            parameters,
            aic: aic(log_likelihood, parameters),
            bic: bic(log_likelihood, parameters, words),
            chi_square: comparison.chi_squares.map(|(model, _)| model),
            df,
            rmsea: rmsea(comparison.rows),
            rmsea_per_pair: comparison.rows_per_pair.and_then(rmsea),
            srmr: comparison.srmr,
            cfi: index(&|model, independence| {
                1.0 - model.excess()
                    / independence
                        .excess()
                        .max(model.excess())
                        .max(f64::MIN_POSITIVE)
            }),
            tli: index(&|model, independence| {
                (independence.ratio() - model.ratio()) / (independence.ratio() - 1.0)
            }),
        })
    }

    /// Why some statistics are missing, if any are.
    pub fn caveat(&self, incomplete: bool) -> Option<&'static str> {
        if self.srmr.is_none() {
            Some(
                "the items and their patterns of missing ratings are too many to fit the saturated model, so there is no chi-square, RMSEA, SRMR, CFI or TLI",
            )
        } else if self.chi_square.is_none() && incomplete {
            Some(
                "the saturated model reached no maximum, as when few persons rated the same items or two items have the same ratings, so there is no chi-square, RMSEA, CFI or TLI",
            )
        } else if self.chi_square.is_none() {
            Some(
                "the correlation matrix is singular, as when two items have the same scores, so there is no chi-square, RMSEA, CFI or TLI",
            )
        } else if self.df <= 0 {
            Some("the model has no degrees of freedom, so there is no RMSEA, CFI or TLI")
        } else {
            None
        }
    }
}

#[derive(Clone, Copy)]
struct ChiSquare {
    value: f64,
    df: f64,
}

impl ChiSquare {
    fn excess(self) -> f64 {
        (self.value - self.df).max(0.0)
    }

    fn ratio(self) -> f64 {
        self.value / self.df
    }
}
