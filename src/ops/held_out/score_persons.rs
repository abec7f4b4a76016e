//! The `score_persons` op.

use super::{LIKELIHOODS, save_likelihoods};
use crate::data::response_model::ResponseModel;
use crate::data::responses::Responses;
use crate::engine::{Halt, Input, Op, Output, Task};
use crate::ops::response_fit::{Sample, load_converged};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Gives each person's marginal log-likelihood under a fitted response model, which is not refitted.
///
/// Unavailable if the model did not converge.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct ScorePersons {
    /// A `gdina` or `irt` stage.
    fit: Input<ResponseModel>,
    /// The persons to score, such as `"@split/held_out.csv"`.
    responses: Input<Responses>,
}

impl Op for ScorePersons {
    const NAME: &'static str = "score_persons";
    const REVISION: u32 = 1;
    const OUTPUTS: &'static [Output] = LIKELIHOODS;

    fn run(&self, task: &Task) -> Result<(), Halt> {
        let sample = Sample::load(task, &self.responses, None)?;
        let by_pattern = load_converged(task, &self.fit)?
            .log_likelihoods((sample.items(), "the responses"), &sample.patterns)
            .map_err(|error| task.blame(&self.fit, error))?;
        let patterns = sample.patterns.pattern_of_person().iter();
        let values = patterns.map(|&pattern| by_pattern[pattern]);
        let persons = sample.responses.persons.iter().cloned();
        save_likelihoods(task, &persons.zip(values).collect())
    }
}
