//! The `score_persons` op, which scores persons under a model that is already fitted.

use crate::ops::prelude::*;
use crate::ops::shared::response_fit::{
    LIKELIHOOD_SUMMARY, LIKELIHOODS, MASTERY, THETA, load_converged,
};
use crate::ops::shared::sample::Sample;
use crate::values::likelihoods::{Likelihoods, PersonLikelihood};
use crate::values::response_model::ResponseModel;

/// Scores persons under a fitted response model, which is not refitted: their mastery or θ, and their log-likelihood.
///
/// Answers to an item that no one in the fitted sample answered are left out, and the item is named.
/// Someone with no scored answer gets empty cells. Unavailable if the model did not converge.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct ScorePersons {
    /// A `gdina` or `irt` stage, or the `estimates.json` that one wrote.
    fit: Input<ResponseModel>,
    /// The persons to score. If they were not given some of the fit's items, declare those `absent` in a `responses` stage.
    responses: Input<Responses>,
}

impl Op for ScorePersons {
    const NAME: &'static str = "score_persons";
    const REVISION: u32 = 3;
    const OUTPUTS: &'static [Output] = &[LIKELIHOOD_SUMMARY, MASTERY, THETA, LIKELIHOODS];

    fn preflight(&self, task: &PreflightTask) -> Result<()> {
        task.load(&self.responses).map(drop)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let model = load_converged(task, &self.fit)?;
        let sample = Sample::load_for(&model, task, &self.responses, None)?;
        let job = format!("scoring {}", sample.size());
        let _memory = base::memory::reserve(job, model.footprint(&sample.patterns))?;
        let scores = model
            .score((sample.items(), "the responses"), &sample.patterns)
            .blame(task, &self.fit)?;
        sample.save_scores(task, &scores, &model)?;

        let weights = sample.responses.weights();
        let scored =
            |(place, (person, pattern, answers)): (usize, (&str, usize, usize))| PersonLikelihood {
                person: person.to_owned(),
                log_likelihood: (answers > 0).then(|| scores.log_likelihood(pattern)),
                answers: Some(answers),
                weight: weights.map(|weights| weights[place]),
            };
        let likelihoods: Likelihoods = sample.persons().enumerate().map(scored).collect();
        let unscored: Vec<&str> = model.unanswered.iter().map(|item| item.as_str()).collect();
        let summary =
            (likelihoods.summary()).with_constant("unscored_items", unscored.join("; ").into());
        task.save(LIKELIHOOD_SUMMARY.file, &summary)?;
        task.save(LIKELIHOODS.file, &likelihoods)
    }
}
