//! The stopping rule, checked lazily.
//!
//! A stage ends when no weighted residual R_ij = τ_j |Z_ij − (Z B Mᵀ)_ij| has changed by the tolerance
//! since the previous iteration. One word is enough to refute that, and the word that refuted it last
//! time nearly always does so again. So the search starts there and ends at the first refutation: a
//! stage reads all the words about twice, and stops at the same iteration as if it always read them.

use super::lanes::Lanes;
use super::matrix::Matrix;
use super::state::State;
use crate::factor::standardize::Standardized;
use pulp::Simd;

pub struct StoppingRule<'a, S> {
    /// Z, word after word.
    scores: &'a [f64],
    items: usize,
    tolerance: f64,
    /// The last word whose residuals were still moving.
    witness: usize,
    word: Matrix<S>,
    current: Residuals<S>,
    previous: Residuals<S>,
}

/// The part of one iteration's state that gives R.
#[derive(Clone)]
struct Residuals<S> {
    score_weights: Matrix<S>,
    loadings: Matrix<S>,
    precisions: Matrix<S>,
    /// The factor scores of the word in hand.
    factor_scores: Vec<f64>,
}

impl<'a, S: Simd> StoppingRule<'a, S> {
    pub fn new(scores: &'a Standardized, state: &State<S>, tolerance: f64) -> Self {
        let residuals = Residuals {
            score_weights: state.score_weights.clone(),
            loadings: state.loadings.clone(),
            precisions: state.residual_precisions.clone(),
            factor_scores: vec![0.0; state.factors],
        };
        Self {
            scores: scores.rows.as_slice().unwrap_or_default(),
            items: scores.items(),
            tolerance,
            witness: 0,
            word: Matrix::zeros(state.simd, scores.items(), 1),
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
        let words = self.scores.len() / self.items;
        for word in (self.witness..words).chain(0..self.witness) {
            if self.largest_change(simd, word) >= self.tolerance {
                self.witness = word;
                return false;
            }
        }
        true
    }

    /// max_j |R_ij − previous R_ij| for the word i.
    #[inline(always)]
    fn largest_change(&mut self, simd: S, word: usize) -> f64 {
        self.word
            .set_column(&self.scores[word * self.items..][..self.items]);
        self.current.score(&self.word);
        self.previous.score(&self.word);
        let mut largest = Lanes::splat(simd, 0.0);
        for (band, &observed) in self.word.cells.iter().enumerate() {
            let change =
                self.current.weighted(band, observed) - self.previous.weighted(band, observed);
            largest = largest.max(change.abs());
        }
        largest.largest()
    }
}

impl<S: Simd> Residuals<S> {
    #[inline(always)]
    fn score(&mut self, word: &Matrix<S>) {
        for (k, score) in self.factor_scores.iter_mut().enumerate() {
            *score = self.score_weights.column_dot(k, word);
        }
    }

    #[inline(always)]
    fn weighted(&self, band: usize, observed: Lanes<S>) -> Lanes<S> {
        let mut residual = observed;
        for (&loading, &score) in self.loadings.band(band).iter().zip(&self.factor_scores) {
            residual = residual.minus_product(loading, score);
        }
        residual.abs() * self.precisions.cells[band]
    }
}
