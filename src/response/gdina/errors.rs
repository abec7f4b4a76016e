//! Standard errors of G-DINA's success probabilities, from the outer product of the persons' scores.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, s};

use super::Fit;
use crate::linalg;
use crate::response::posterior::Posterior;

/// The most item parameters whose information matrix is formed; its cost grows with their cube.
pub const MAX_JOINT_PARAMETERS: usize = 5000;
/// The pseudo-inverse discards eigenvalues up to this share of the largest.
const RANK_TOLERANCE: f64 = 1.0 / (1u64 << 26) as f64;
/// The most patterns whose scores are held at once.
const BATCH: usize = 256;

/// Standard errors by item and group. Where the rank falls short of the size, some cells are not
/// identified, and their standard errors look better than they are.
#[derive(Debug, Clone, PartialEq)]
pub struct StandardErrors {
    /// From the information of all items together.
    pub joint: Vec<Vec<f64>>,
    /// From each item's own block.
    pub itemwise: Vec<Vec<f64>>,
    pub information_rank: usize,
}

impl Fit<'_> {
    /// The number of item parameters.
    pub fn information_size(&self) -> usize {
        self.model.cells()
    }

    /// `None` past `MAX_JOINT_PARAMETERS`, or if the information cannot be decomposed.
    pub fn standard_errors(&self) -> Option<StandardErrors> {
        if self.information_size() > MAX_JOINT_PARAMETERS {
            return None;
        }
        let information = self.information();
        let (joint, information_rank) = pseudo_inverse_errors(information.view())?;
        let cells = || self.model.groups.iter().map(|groups| groups.cells.clone());
        let own_block = |cells: Range<usize>| {
            Some(pseudo_inverse_errors(information.slice(s![cells.clone(), cells]))?.0)
        };
        Some(StandardErrors {
            joint: cells().map(|cells| joint[cells].to_vec()).collect(),
            itemwise: cells().map(own_block).collect::<Option<_>>()?,
            information_rank,
        })
    }

    /// SᵀS, summed a booklet at a time over the cells of the items that it has.
    fn information(&self) -> Array2<f64> {
        let mut information = Array2::zeros((self.model.cells(), self.model.cells()));
        let mut posterior = self.posterior();
        for booklet in self.patterns.booklets() {
            let answers = self.patterns.answers(booklet.start).iter();
            let cells: Vec<usize> = answers
                .flat_map(|answer| self.model.groups[answer.item()].cells.clone())
                .collect();
            for first in booklet.clone().step_by(BATCH) {
                let batch = first..booklet.end.min(first + BATCH);
                let mut scores = Array2::zeros((batch.len(), cells.len()));
                for (pattern, scores) in batch.zip(scores.rows_mut()) {
                    self.score(
                        pattern,
                        &mut posterior,
                        scores.into_slice().unwrap_or_default(),
                    );
                }
                let block = linalg::product(scores.t(), scores.view());
                for (&cell, sums) in cells.iter().zip(block.rows()) {
                    let mut row = information.row_mut(cell);
                    cells
                        .iter()
                        .zip(sums)
                        .for_each(|(&other, sum)| row[other] += sum);
                }
            }
        }
        information
    }

    /// S_i,jg = P(group g | answers) (x_ij − p_jg) / (p_jg (1 − p_jg)), times the root of the pattern's frequency.
    fn score(&self, pattern: usize, posterior: &mut Posterior, scores: &mut [f64]) {
        let answers = self.patterns.answers(pattern);
        let weight = self.patterns.frequencies()[pattern].sqrt();
        let (shares, _) = posterior.given(answers);
        let mut first = 0;
        for answer in answers {
            let success = self.success(answer.item());
            let scores = &mut scores[first..][..success.len()];
            first += success.len();
            self.model.groups[answer.item()].sum(shares, scores);
            for (score, success) in scores.iter_mut().zip(success) {
                *score *= weight / (success - f64::from(!answer.is_correct()));
            }
        }
    }
}

/// The roots of the pseudo-inverse's diagonal, and the rank.
fn pseudo_inverse_errors(information: ArrayView2<f64>) -> Option<(Vec<f64>, usize)> {
    let eigen = linalg::symmetric_eigen(information)?;
    let least = RANK_TOLERANCE * eigen.values.last()?;
    let discarded = eigen
        .values
        .iter()
        .take_while(|&&value| value <= least)
        .count();
    let errors = eigen.vectors.rows().into_iter().map(|row| {
        let kept = row.iter().zip(&eigen.values).skip(discarded);
        kept.fold(0.0, |variance, (entry, value)| {
            variance + entry * entry / value
        })
        .sqrt()
    });
    Some((errors.collect(), eigen.values.len() - discarded))
}
