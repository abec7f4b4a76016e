//! The stopping rule, checked lazily.
//!
//! The run at one spike variance ends when no weighted residual R_ij = τ_j |Z_ij − (Z B Mᵀ)_ij| has changed by the tolerance
//! since the previous iteration. One row is enough to refute that, and the row that refuted it last
//! time nearly always does so again. So the search starts there and ends at the first refutation: a
//! run reads all the rows about twice, and stops at the same iteration as if it always read them.

use super::lanes::Lanes;
use super::matrix::Matrix;
use super::state::State;
use ndarray::Array2;
use pulp::Simd;

pub struct StoppingRule<'a, S> {
    scores: &'a Array2<f64>,
    tolerance: f64,
    /// The last row whose residuals were still moving.
    last_moving_row: usize,
    current: Residuals<S>,
    previous: Residuals<S>,
}

/// The part of one iteration's state that gives R.
#[derive(Clone)]
struct Residuals<S> {
    score_weights: Matrix<S>,
    loadings: Matrix<S>,
    precisions: Matrix<S>,
    /// The row of Z in hand, and its factor scores.
    row: Matrix<S>,
    factor_scores: Vec<f64>,
}

impl<'a, S: Simd> StoppingRule<'a, S> {
    pub fn new(scores: &'a Array2<f64>, state: &State<S>, tolerance: f64) -> Self {
        let residuals = Residuals {
            score_weights: state.score_weights.clone(),
            loadings: state.loadings.clone(),
            precisions: state.residual_precisions.clone(),
            row: Matrix::zeros(state.simd, scores.ncols(), 1),
            factor_scores: vec![0.0; state.factors],
        };
        Self {
            scores,
            tolerance,
            last_moving_row: 0,
            current: residuals.clone(),
            previous: residuals,
        }
    }

    /// Takes note of the iteration that has just ended.
    #[inline(always)]
    pub fn record(&mut self, state: &State<S>) {
        std::mem::swap(&mut self.current, &mut self.previous);
        self.current.score_weights.copy_from(&state.score_weights);
        self.current.loadings.copy_from(&state.loadings);
        self.current
            .precisions
            .copy_from(&state.residual_precisions);
    }

    /// Whether the last two iterations recorded agree within the tolerance.
    #[inline(always)]
    pub fn is_met(&mut self, simd: S) -> bool {
        for row in (self.last_moving_row..self.scores.nrows()).chain(0..self.last_moving_row) {
            if self.largest_change(simd, row) >= self.tolerance {
                self.last_moving_row = row;
                return false;
            }
        }
        true
    }

    /// max_j |R_ij − previous R_ij| for the row i.
    #[inline(always)]
    fn largest_change(&mut self, simd: S, row: usize) -> f64 {
        self.current.score(self.scores, row);
        self.previous.score(self.scores, row);
        let mut largest = Lanes::splat(simd, 0.0);
        for band in 0..self.current.row.bands() {
            let change = self.current.weighted(band) - self.previous.weighted(band);
            largest = largest.max(change.abs());
        }
        largest.largest()
    }
}

impl<S: Simd> Residuals<S> {
    #[inline(always)]
    fn score(&mut self, rows: &Array2<f64>, row: usize) {
        self.row
            .set_column(rows.row(row).to_slice().unwrap_or_default());
        for (k, score) in self.factor_scores.iter_mut().enumerate() {
            *score = self.score_weights.column_dot(k, &self.row);
        }
    }

    #[inline(always)]
    fn weighted(&self, band: usize) -> Lanes<S> {
        let mut residual = self.row.cells[band];
        for (&loading, &score) in self.loadings.band(band).iter().zip(&self.factor_scores) {
            residual = residual.minus_product(loading, score);
        }
        residual.abs() * self.precisions.cells[band]
    }
}
