//! The correlations between items, for the ops that need one for every pair.

use crate::ops::prelude::*;
use ndarray::Array2;
use numerics::factor::standardize::Standardized;
use numerics::statistics::correlation::{LEAST_SHARED_ROWS, pairs};

/// Unavailable if missing ratings leave some pair without one.
pub fn every_correlation(scores: &Standardized, items: &[ItemId]) -> Result<Array2<f64>> {
    let correlations = scores.correlations().map_err(TaskError::unavailable)?;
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
