//! The `sum_folds` op, which joins the folds' held-out log-likelihoods.

use crate::ops::prelude::*;
use crate::ops::shared::response_fit::{LIKELIHOOD_SUMMARY, LIKELIHOODS};
use crate::values::likelihoods::Likelihoods;

/// Joins the folds' held-out log-likelihoods into that of the whole sample.
///
/// Unavailable if any fold is, since a sum over fewer persons would look like a better fit.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct SumFolds {
    /// A `score_persons` stage with its folds gathered, such as `"@fold_scores[fold=*]"`.
    folds: Gathered<Likelihoods>,
    /// The responses that were split. The folds must hold each of their persons once.
    responses: Input<Responses>,
}

impl Op for SumFolds {
    const NAME: &'static str = "sum_folds";
    const REVISION: u32 = 2;
    const OUTPUTS: &'static [Output] = &[LIKELIHOOD_SUMMARY, LIKELIHOODS];

    fn preflight(&self, task: &PreflightTask) -> Result<()> {
        task.load(&self.responses).map(drop)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let (mut parts, mut reasons) = (Vec::new(), Vec::new());
        for fold in task.gather(&self.folds)? {
            match fold.value {
                Ok(part) => parts.push(part),
                Err(reason) => reasons.push(format!("{}: {reason}", fold.labels)),
            }
        }
        if let Some(first) = reasons.first() {
            return Err(TaskError::unavailable(format!(
                "unavailable in {} of {} folds; {first}",
                reasons.len(),
                reasons.len() + parts.len()
            )));
        }
        let (whole, responses) = (Likelihoods::joined(parts), task.load(&self.responses)?);
        if !whole.covers(&responses.persons) {
            return Err(TaskError::failed(format!(
                "the folds' {} persons are not the {} of `responses`, each once; \
                 score the held-out part of every fold of one split, and gather only the folds",
                whole.persons(),
                responses.persons.len()
            )));
        }
        task.save(LIKELIHOOD_SUMMARY.file, &whole.summary())?;
        task.save(LIKELIHOODS.file, &whole)
    }
}
