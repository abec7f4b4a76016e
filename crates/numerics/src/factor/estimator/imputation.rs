//! Missing cells, which each iteration replaces by their expectations under the model so far.
//!
//! A missing Z_ij is taken as normal, with mean η_iᵀm_j and variance 1/τ_j, where η_i is the row's factor
//! scores. Only the incomplete rows are read here: the others stay summed up in S.

use crate::factor::standardize::{Standardized, fold_observed};
use crate::factor::statistics::Sample;
use crate::linalg::product;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

pub struct Imputation {
    /// The incomplete rows of Z as this iteration filled them, and as the one before did.
    pub filled: Array2<f64>,
    pub filled_before: Array2<f64>,
    /// The row and the item of each missing cell.
    gaps: Vec<(usize, usize)>,
    /// η, of the incomplete rows. It starts as all ones.
    factor_scores: Array2<f64>,
    /// Σ_i Z_ij², over every observed cell.
    observed_squares: Array1<f64>,
    /// The same with the missing cells' expected squares.
    expected_squares: Array1<f64>,
}

impl Imputation {
    /// `None` if no cell is missing.
    pub fn start(scores: &Standardized, factors: usize) -> Option<Self> {
        let rows = Some(&scores.incomplete).filter(|rows| !rows.is_empty())?;
        let missing = rows.indexed_iter().filter(|(_, cell)| cell.is_nan());
        let observed_squares =
            fold_observed(rows, |sum, cell| sum + cell * cell) + scores.cross_products.diag();
        Some(Self {
            filled: rows.clone(),
            filled_before: rows.clone(),
            gaps: missing.map(|(gap, _)| gap).collect(),
            factor_scores: Array2::ones((rows.nrows(), factors)),
            expected_squares: observed_squares.clone(),
            observed_squares,
        })
    }

    /// Sets each missing Z_ij to η_iᵀm_j, and gives S_jj = Σ_i Z_ij² + (the item's missing cells) / τ_j.
    pub fn fill(
        &mut self,
        loadings: ArrayView2<f64>,
        precisions: ArrayView1<f64>,
    ) -> ArrayView1<'_, f64> {
        std::mem::swap(&mut self.filled, &mut self.filled_before);
        self.expected_squares.assign(&self.observed_squares);
        let variances = precisions.recip();
        for &gap @ (row, item) in &self.gaps {
            let mean = self.factor_scores.row(row).dot(&loadings.row(item));
            self.filled[gap] = mean;
            self.expected_squares[item] += mean * mean + variances[item];
        }
        self.expected_squares.view()
    }

    /// Sets η = ZB, and gives the incomplete rows' part of C = Zᵀη.
    pub fn score(&mut self, weights: ArrayView2<f64>) -> Array2<f64> {
        self.factor_scores = product(self.filled.view(), weights);
        product(self.filled.t(), self.factor_scores.view())
    }

    /// Multiplies each factor's scores by its scale.
    pub fn rescale(&mut self, scale: &[f64]) {
        self.factor_scores *= &ArrayView1::from(&scale[..self.factor_scores.ncols()]);
    }

    /// The expected cross-products of all the rows, scaled to correlations.
    pub fn sample(&self, scores: &Standardized) -> Sample {
        let mut products = product(self.filled.t(), self.filled.view()) + &scores.cross_products;
        products.diag_mut().assign(&self.expected_squares);
        let deviations = (&self.expected_squares / (scores.rows() - 1) as f64).sqrt();
        let standardized = products / &deviations / deviations.view().insert_axis(Axis(1));
        Sample::new(&standardized, scores.rows())
    }
}
