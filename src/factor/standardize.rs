//! Scores with standardised columns, and the statistics that all their fits share.

use crate::linalg;
use ndarray::{Array2, ArrayView2, Axis};

/// A correlation matrix is singular when its least eigenvalue is under this share of its largest.
const SINGULAR_RATIO: f64 = 1e-13;
/// A column is constant when it varies by less than this share of its size, which is rounding error.
const CONSTANT_RATIO: f64 = 1e-13;

#[derive(Clone, Debug, PartialEq)]
pub struct Standardized {
    /// Z, words by items: each column has mean 0 and standard deviation 1 (divisor N − 1).
    pub(super) rows: Array2<f64>,
    /// S = ZᵀZ.
    pub(super) cross_products: Array2<f64>,
    /// ln|P| for the correlation matrix P, unless P is singular.
    pub(super) correlation_log_determinant: Option<f64>,
}

/// Why scores cannot be fitted. Columns are counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnfitScores {
    #[error(
        "there are {words} words for {items} items, and a fit needs at least one item and more words than items"
    )]
    TooFewWords { words: usize, items: usize },
    #[error("a score is not a finite number")]
    NotFinite { column: usize },
    #[error("every word has the same score")]
    Constant { column: usize },
}

impl Standardized {
    pub fn new(scores: ArrayView2<f64>) -> Result<Self, UnfitScores> {
        let (words, items) = scores.dim();
        if items == 0 || words <= items {
            return Err(UnfitScores::TooFewWords { words, items });
        }
        let degrees_of_freedom = (words - 1) as f64;
        let mut columns = scores.t().as_standard_layout().into_owned();
        for (column, mut values) in columns.axis_iter_mut(Axis(0)).enumerate() {
            if values.iter().any(|score| !score.is_finite()) {
                return Err(UnfitScores::NotFinite { column });
            }
            // Scores of any size are brought within ±1 first, so that their squares are representable.
            let largest = values.fold(f64::MIN_POSITIVE, |largest, score| largest.max(score.abs()));
            values /= largest;
            let mean = values.sum() / words as f64;
            values -= mean;
            let deviation = values.std(1.0);
            if deviation < CONSTANT_RATIO {
                return Err(UnfitScores::Constant { column });
            }
            values /= deviation;
        }
        let cross_products = linalg::product(columns.view(), columns.t());
        let correlation_log_determinant = linalg::symmetric_eigenvalues(cross_products.view())
            .filter(|values| values[0] > SINGULAR_RATIO * values[items - 1])
            .map(|values| {
                values
                    .iter()
                    .map(|value| (value / degrees_of_freedom).ln())
                    .sum()
            });
        let rows = columns.t().as_standard_layout().into_owned();
        Ok(Self {
            rows,
            cross_products,
            correlation_log_determinant,
        })
    }

    pub fn words(&self) -> usize {
        self.rows.nrows()
    }

    pub fn items(&self) -> usize {
        self.rows.ncols()
    }

    /// P = S / (N − 1).
    pub fn correlations(&self) -> Array2<f64> {
        &self.cross_products / (self.words() - 1) as f64
    }
}
