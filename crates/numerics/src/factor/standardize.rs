//! Scores with standardised columns, and the statistics that all their fits share.

use super::statistics::Sample;
use crate::linalg::product;
use crate::statistics::correlation::pairwise;
use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate};

/// A column is constant when it varies by less than this share of its size, which is rounding error.
const CONSTANT_RATIO: f64 = 1e-13;

/// Z, in which each column's observed cells have mean 0 and standard deviation 1 (divisor n − 1).
#[derive(Clone, Debug, PartialEq)]
pub struct Standardized {
    /// The rows of Z that lack no cell.
    pub(super) complete: Array2<f64>,
    /// S = ZᵀZ, over those rows.
    pub(super) cross_products: Array2<f64>,
    /// The other rows, with NaN where a cell is missing.
    pub(super) incomplete: Array2<f64>,
    /// What fits are judged against. If cells are missing, each fit has its own.
    sample: Option<Sample>,
}

/// Why scores cannot be fitted. Columns are counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnfitScores {
    #[error("there are {rows} rows for {items} items, and a fit needs more rows than items")]
    TooFewRows { rows: usize, items: usize },
    #[error("a score is not a finite number")]
    NotFinite { column: usize },
    #[error("a column has fewer than two scores")]
    Unobserved { column: usize },
    #[error("a column is constant")]
    Constant { column: usize },
}

impl Standardized {
    /// NaN is a missing cell. A row that has nothing else is left out.
    pub fn new(scores: ArrayView2<f64>) -> Result<Self, UnfitScores> {
        let items = scores.ncols();
        let (mut complete, mut incomplete) = (Vec::new(), Vec::new());
        for (row, cells) in scores.rows().into_iter().enumerate() {
            match cells.fold(0, |missing, cell| missing + usize::from(cell.is_nan())) {
                0 => complete.push(row),
                missing if missing < items => incomplete.push(row),
                _ => {}
            }
        }
        let rows = complete.len() + incomplete.len();
        if items == 0 || rows <= items {
            return Err(UnfitScores::TooFewRows { rows, items });
        }
        let all = standardize(scores)?;
        let rows_at = |at: &[usize]| {
            Array2::from_shape_fn((at.len(), items), |(row, item)| all[(at[row], item)])
        };
        let incomplete = rows_at(&incomplete);
        let complete = match complete.len() == all.nrows() {
            true => all,
            false => rows_at(&complete),
        };
        let cross_products = product(complete.t(), complete.view());
        Ok(Self {
            sample: (incomplete.is_empty()).then(|| Sample::new(&cross_products, rows)),
            complete,
            cross_products,
            incomplete,
        })
    }

    /// N
    pub fn rows(&self) -> usize {
        self.complete.nrows() + self.incomplete.nrows()
    }

    pub fn items(&self) -> usize {
        self.complete.ncols()
    }

    pub fn missing_cells(&self) -> usize {
        self.incomplete.iter().filter(|cell| cell.is_nan()).count()
    }

    pub(super) fn sample(&self) -> Option<&Sample> {
        self.sample.as_ref()
    }

    /// Z, with the complete rows first.
    pub(super) fn all_rows(&self) -> Array2<f64> {
        concatenate![Axis(0), self.complete, self.incomplete]
    }

    /// Each pair's correlation over the rows that have both items, and NaN if it has none.
    pub fn correlations(&self) -> Array2<f64> {
        match &self.sample {
            Some(sample) => sample.correlations.clone(),
            None => pairwise(self.all_rows().view()),
        }
    }
}

fn standardize(scores: ArrayView2<f64>) -> Result<Array2<f64>, UnfitScores> {
    let mut scores = scores.as_standard_layout().into_owned();
    let counts = fold_observed(&scores, |count, _| count + 1.0);
    if let Some(column) = counts.iter().position(|&count| count < 2.0) {
        return Err(UnfitScores::Unobserved { column });
    }
    let largest = fold_observed(&scores, |largest, score| largest.max(score.abs()));
    if let Some(column) = largest.iter().position(|size| size.is_infinite()) {
        return Err(UnfitScores::NotFinite { column });
    }
    // Scores of any size are brought within ±1 first, so that their squares are representable.
    scores /= &largest.mapv(|size| size.max(f64::MIN_POSITIVE));
    scores -= &(fold_observed(&scores, |sum, score| sum + score) / &counts);
    let squares = fold_observed(&scores, |sum, score| sum + score * score);
    let deviations = (squares / (counts - 1.0)).sqrt();
    if let Some(column) = deviations.iter().position(|&it| it < CONSTANT_RATIO) {
        return Err(UnfitScores::Constant { column });
    }
    Ok(scores / deviations)
}

/// Folds each column's observed cells, from 0.
pub(super) fn fold_observed(scores: &Array2<f64>, fold: impl Fn(f64, f64) -> f64) -> Array1<f64> {
    scores.fold_axis(Axis(0), 0.0, |&so_far, &score| match score.is_nan() {
        true => so_far,
        false => fold(so_far, score),
    })
}
