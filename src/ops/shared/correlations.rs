//! The correlations between items, for the ops that need one for every pair.

use crate::ops::prelude::*;
use ndarray::Array2;
use numerics::factor::polychoric::{MAX_RATINGS, NotOrdinal, Ordinal};
use numerics::factor::standardize::Standardized;
use numerics::statistics::correlation::{LEAST_SHARED_ROWS, pairs};

/// How two items' association is measured.
#[derive(Clone, Copy, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Correlations {
    /// Of the scores as they are.
    #[default]
    Pearson,
    /// Of the normal variables that ratings, or answers of 0 and 1, would be cut from.
    Polychoric,
}

impl Correlations {
    /// The ratings' categories, if these correlations need them.
    pub fn ordinal(self, scores: &Standardized, items: &[ItemId]) -> Result<Option<Ordinal>> {
        let ordinal = matches!(self, Self::Polychoric).then(|| Ordinal::new(scores));
        ordinal.transpose().map_err(|cause| match cause {
            NotOrdinal::TooManyRatings { column } => TaskError::failed(format!(
                "the item {} has over {MAX_RATINGS} different scores, and polychoric correlations are for ratings; use `correlations = \"pearson\"`",
                items[column]
            )),
            NotOrdinal::Selected => TaskError::unavailable(
                "who rated an item depends on their other ratings, which would bias polychoric correlations; `correlations = \"pearson\"` allows for that",
            ),
        })
    }
}

/// Polychoric if `ordinal` is given. Unavailable if missing ratings leave some pair without one.
pub fn every_correlation(
    scores: &Standardized,
    ordinal: Option<&Ordinal>,
    items: &[ItemId],
) -> Result<Array2<f64>> {
    let correlations = match ordinal {
        Some(ordinal) => ordinal.correlations(),
        None => scores.correlations().map_err(TaskError::unavailable)?,
    };
    let mut lacking = pairs(items.len()).filter(|&pair| correlations[pair].is_nan());
    let Some((one, other)) = lacking.next() else {
        return Ok(correlations);
    };
    Err(TaskError::unavailable(format!(
        "the items {} and {} have no correlation, since fewer than {LEAST_SHARED_ROWS} persons answered both or their answers do not vary ({} such pairs in all)",
        items[one],
        items[other],
        lacking.count() + 1
    )))
}
