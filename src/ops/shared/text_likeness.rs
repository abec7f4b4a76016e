//! How alike each two items are, in their text or in people's ratings.

use crate::ops::prelude::*;
use crate::ops::shared::bank_inputs::{load_cosines, places_in};
use ndarray::Array2;

/// Between the bank's items: the correlations of their scores, or else the cosines of their vectors.
pub fn text_likeness(
    task: &Task,
    scores: &Option<Input<Scores>>,
    vectors: &Option<Input<Vectors>>,
    bank: &ItemBank,
) -> Result<Array2<f64>> {
    match (scores, vectors) {
        (Some(scores), _) => correlations(task, scores, Unit::Word, bank),
        (None, Some(vectors)) => Ok(load_cosines(task, vectors, Some(bank))?.1),
        (None, None) => Err(TaskError::failed("there are neither scores nor vectors")),
    }
}

/// Between the bank's items, in its order.
pub fn correlations(
    task: &Task,
    input: &Input<Scores>,
    unit: Unit,
    bank: &ItemBank,
) -> Result<Array2<f64>> {
    let scores = task.load(input)?;
    if (scores.unit() == Unit::Person) != (unit == Unit::Person) {
        let problem = format!(
            "its rows are {}; `scores` takes words' scores, and `ratings` persons' ratings",
            scores.unit().plural()
        );
        return Err(task.blame(input, problem));
    }
    let places = places_in(task, input, bank, (scores.items(), "the scores"))?;
    let scores = scores.only(&places)?;
    let standardized = scores.standardized().blame(task, input)?;
    standardized.correlations().map_err(TaskError::unavailable)
}
