//! How well a solution's selected loadings reproduce the correlations.

use super::design::Structure;
use super::map::Solution;
use crate::linalg::{inverse_positive_definite, log_determinant, product, symmetric_eigenvalues};
use ndarray::{Array1, Array2, ArrayView2};
use serde::{Deserialize, Serialize};
use std::f64::consts::TAU;

/// A correlation matrix is singular when its least eigenvalue is under this share of its largest.
const SINGULAR_RATIO: f64 = 1e-13;

/// The correlations that a fit is judged against.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    /// N
    rows: usize,
    /// P = S / (N − 1)
    pub(super) correlations: Array2<f64>,
    /// ln|P|, unless P is singular.
    log_determinant: Option<f64>,
}

impl Sample {
    /// From S = ZᵀZ, for standardised Z with this many rows.
    pub(super) fn new(cross_products: &Array2<f64>, rows: usize) -> Self {
        let correlations = cross_products / (rows - 1) as f64;
        let log_determinant = symmetric_eigenvalues(correlations.view())
            .filter(|values| values[0] > SINGULAR_RATIO * values[values.len() - 1])
            .map(|values| values.ln().sum());
        Self {
            rows,
            correlations,
            log_determinant,
        }
    }
}

/// The statistics by the nominal count of parameters. χ² and those that rest on it need a correlation
/// matrix that is not singular; RMSEA, CFI and TLI also need degrees of freedom.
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
    pub srmr: f64,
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
    /// `None` with fewer than two items.
    pub fn new(
        correlations: ArrayView2<f64>,
        loadings: ArrayView2<f64>,
        phi: ArrayView2<f64>,
    ) -> Option<Self> {
        let sizes: Array1<f64> = (&correlations - common_covariance(loadings, phi))
            .indexed_iter()
            .filter(|((row, column), _)| row > column)
            .map(|(_, residual)| residual.abs())
            .collect();
        Some(Self {
            rms: sizes.pow2().mean()?.sqrt(),
            mean: sizes.mean()?,
            largest: sizes.fold(0.0, |largest, &size| size.max(largest)),
        })
    }
}

impl FitStatistics {
    /// With Λ the selected loadings, Σ = ΛΦΛᵀ + diag(uniqueness) and P the correlations:
    /// ℓ = −½n(J ln 2π + ln|Σ| + tr(PΣ⁻¹)), and χ² = n(ln|Σ| + tr(PΣ⁻¹) − ln|P| − J).
    pub fn new(
        sample: &Sample,
        solution: &Solution,
        structure: Structure,
        threshold: f64,
    ) -> Result<Self, ImproperCovariance> {
        let (words, (items, factors)) = (sample.rows, solution.loadings.dim());
        let (n, j) = (words as f64 - 1.0, items as f64);
        let loadings = solution.selected_loadings(threshold);
        let mut implied = common_covariance(loadings.view(), solution.phi.view());
        implied.diag_mut().scaled_add(1.0, &solution.uniqueness);
        let correlations = &sample.correlations;
        let inverse = inverse_positive_definite(implied.view()).ok_or(ImproperCovariance)?;
        let discrepancy = log_determinant(implied.view()).ok_or(ImproperCovariance)?
            + (inverse * correlations).sum();
        let log_likelihood = -0.5 * n * (j * TAU.ln() + discrepancy);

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
        let moments = items * (items + 1) / 2;
        let df = moments as i64 - parameters as i64;

        let squared_residuals = (correlations - implied).pow2();
        let lower_triangle = (squared_residuals.sum() + squared_residuals.diag().sum()) / 2.0;

        let tests = sample.log_determinant.map(|log_determinant| {
            let model = ChiSquare {
                value: n * (discrepancy - log_determinant - j),
                df: df as f64,
            };
            let independence = ChiSquare {
                value: -n * log_determinant,
                df: (moments - items) as f64,
            };
            (model, independence)
        });
        let index = |formula: &dyn Fn(ChiSquare, ChiSquare) -> f64| {
            let (model, independence) = tests.filter(|_| df > 0)?;
            Some(formula(model, independence)).filter(|index| index.is_finite())
        };
        Ok(Self {
            words,
            log_likelihood,
            parameters,
            aic: aic(log_likelihood, parameters),
            bic: bic(log_likelihood, parameters, words),
            chi_square: tests.map(|(model, _)| model.value),
            df,
            rmsea: index(&|model, _| (model.excess() / (model.df * n)).sqrt()),
            srmr: (lower_triangle / moments as f64).sqrt(),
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
    pub fn caveat(&self) -> Option<&'static str> {
        if self.chi_square.is_none() {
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
