//! Scores with standardised columns, and the statistics that all their fits share.

use super::missing::{Patterns, Saturated, depends_on_ratings};
use crate::linalg::{product, symmetric_eigenvalues};
use crate::statistics::correlation::pairwise;
use ndarray::{Array1, Array2, ArrayView2, Axis};
use std::sync::OnceLock;

/// A correlation matrix is singular when its least eigenvalue is under this share of its largest.
const SINGULAR_RATIO: f64 = 1e-13;
/// A column is constant when it varies by less than this share of its size, which is rounding error.
const CONSTANT_RATIO: f64 = 1e-13;

/// Z, in which each column's observed cells have mean 0 and standard deviation 1 (divisor n − 1).
#[derive(Clone, Debug, PartialEq)]
pub struct Standardized {
    /// Z, with NaN where a cell is missing. The complete rows come first.
    pub(super) values: Array2<f64>,
    sample: Sample,
}

/// What a fit reads of the scores, and is judged against.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Sample {
    Complete(Complete),
    Incomplete(Incomplete),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Complete {
    /// S = ZᵀZ
    pub cross_products: Array2<f64>,
    /// P = S / (N − 1)
    pub correlations: Array2<f64>,
    /// ln|P|, unless P is singular.
    pub log_determinant: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Incomplete {
    pub patterns: Patterns,
    saturated: OnceLock<Option<Saturated>>,
}

impl Complete {
    fn new(values: &Array2<f64>) -> Self {
        let cross_products = product(values.t(), values.view());
        let correlations = &cross_products / (values.nrows() - 1) as f64;
        let log_determinant = symmetric_eigenvalues(correlations.view())
            .filter(|values| values[0] > SINGULAR_RATIO * values[values.len() - 1])
            .map(|values| values.ln().sum());
        Self {
            cross_products,
            correlations,
            log_determinant,
        }
    }
}

impl Incomplete {
    /// Estimated on first use.
    pub fn saturated(&self) -> Option<&Saturated> {
        self.saturated
            .get_or_init(|| Saturated::new(&self.patterns))
            .as_ref()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "who rated an item depends on their other ratings, so the correlations need the full likelihood, and {patterns} patterns of missing ratings over {items} items are too many for it; use fewer items"
)]
pub struct TooManyPatterns {
    patterns: usize,
    items: usize,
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
    /// About the most memory that making this and its correlations takes, with the scores themselves.
    pub fn peak_bytes(scores: ArrayView2<f64>) -> u64 {
        let copies = if scores.iter().any(|cell| cell.is_nan()) {
            5
        } else {
            2
        };
        8 * (copies * scores.len() + 2 * copies * scores.ncols().pow(2)) as u64
    }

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
        let mut values = standardize(scores)?;
        if complete.len() < values.nrows() {
            complete.extend(&incomplete);
            values =
                Array2::from_shape_fn((rows, items), |(row, item)| values[(complete[row], item)]);
        }
        let sample = match incomplete.is_empty() {
            true => Sample::Complete(Complete::new(&values)),
            false => Sample::Incomplete(Incomplete {
                patterns: Patterns::new(values.view()),
                saturated: OnceLock::new(),
            }),
        };
        Ok(Self { values, sample })
    }

    /// N
    pub fn rows(&self) -> usize {
        self.values.nrows()
    }

    pub fn items(&self) -> usize {
        self.values.ncols()
    }

    /// How many rows have both items.
    pub fn rows_with(&self, one: usize, other: usize) -> usize {
        match &self.sample {
            Sample::Complete(_) => self.rows(),
            Sample::Incomplete(sample) => sample.patterns.together[(one, other)] as usize,
        }
    }

    pub fn missing_cells(&self) -> usize {
        (0..self.items())
            .map(|item| self.rows() - self.rows_with(item, item))
            .sum()
    }

    pub(super) fn sample(&self) -> &Sample {
        &self.sample
    }

    /// Whether who rated an item depends on their other ratings.
    pub(super) fn is_selected(&self) -> bool {
        match &self.sample {
            Sample::Complete(_) => false,
            Sample::Incomplete(sample) => {
                depends_on_ratings(self.values.view(), &sample.patterns.together)
            }
        }
    }

    /// Each pair's correlation over the rows that have both items, and NaN if it has none. If those
    /// rows are a selected group, the saturated model's correlations stand in their place.
    pub fn correlations(&self) -> Result<Array2<f64>, TooManyPatterns> {
        let sample = match &self.sample {
            Sample::Complete(sample) => return Ok(sample.correlations.clone()),
            Sample::Incomplete(sample) => sample,
        };
        let mut correlations = pairwise(self.values.view());
        if self.is_selected() {
            let saturated = sample.saturated().ok_or(TooManyPatterns {
                patterns: sample.patterns.groups.len(),
                items: self.items(),
            })?;
            correlations.zip_mut_with(&saturated.correlations, |own, &full| {
                *own = if own.is_nan() { *own } else { full };
            });
        }
        Ok(correlations)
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
fn fold_observed(scores: &Array2<f64>, fold: impl Fn(f64, f64) -> f64) -> Array1<f64> {
    scores.fold_axis(Axis(0), 0.0, |&so_far, &score| match score.is_nan() {
        true => so_far,
        false => fold(so_far, score),
    })
}
