//! What the ops of the response models share: their outputs, their errors and the statistics of a fit.

use crate::ops::prelude::*;
use crate::values::likelihoods::Likelihoods;
use crate::values::model_summary::ModelSummary;
use crate::values::response_model::{Origin, ResponseModel};
use numerics::response::gdina::{MAX_ITEM_ATTRIBUTES, Settings};
use numerics::response::{Convergence, Criteria, Requirements, ResponseError};
use std::sync::Arc;

pub const MODEL_SUMMARY: Output =
    Output::of::<ModelSummary>("summary.json", "The summary, as `compare_models` reads it.").open();

pub const ESTIMATES: Output = Output::of::<ResponseModel>(
    "estimates.json",
    "The estimates, as later stages read them.",
)
.open();

pub const MASTERY: Output = Output::of::<Table>(
    "mastery.csv",
    "Per person, from a `gdina` fit: the probability of each attribute, the most probable class and the number of answers.",
)
.personal();

pub const THETA: Output = Output::of::<Table>(
    "theta.csv",
    "Per person, from an `irt` fit: the posterior mean (EAP) of θ, its standard deviation and the number of answers.",
)
.personal();

pub const LIKELIHOOD_SUMMARY: Output = Output::open_table(
    "summary.csv",
    "One row: the persons and their total log-likelihood.",
);

pub const LIKELIHOODS: Output = Output::of::<Likelihoods>(
    "persons.csv",
    "Each person's log-likelihood and number of scored answers.",
)
.personal();

/// Refuses an item that has too many attributes for the model.
pub fn check_item_sizes(settings: &Settings, q: &Requirements, items: &[ItemId]) -> Result<()> {
    let Some(item) = settings.oversized_item(q) else {
        return Ok(());
    };
    let attributes = q.rows()[item].len();
    Err(TaskError::failed(format!(
        "the item `{}` requires {attributes} attributes, so G-DINA would give it {} success probabilities. \
         The limit is {MAX_ITEM_ATTRIBUTES} attributes: give it fewer, or use `gdina` with `model = \"acdm\"`, `\"dina\"` or `\"dino\"`",
        items[item],
        grouped(1 << attributes),
    )))
}

/// A numerical breakdown makes the task unavailable; anything else is a fault in the input.
pub fn task_error(error: ResponseError) -> TaskError {
    match error {
        ResponseError::Breakdown => TaskError::unavailable(error),
        _ => TaskError::failed(error),
    }
}

/// Reads a fit's estimates. Nothing is built on one that did not converge.
pub fn load_converged(task: &Task, input: &Input<ResponseModel>) -> Result<Arc<ResponseModel>> {
    Some(task.load(input)?)
        .filter(|model| model.converged)
        .ok_or_else(|| TaskError::unavailable("the response model did not converge"))
}

/// As `load_converged`, for an op that needs to know what model the estimates are of.
pub fn load_with_origin(
    task: &Task,
    input: &Input<ResponseModel>,
) -> Result<(Arc<ResponseModel>, Origin)> {
    let model = load_converged(task, input)?;
    let problem = "these estimates do not say what they were fitted to; fit the model again";
    let origin = model.origin.clone().ok_or(problem).blame(task, input)?;
    Ok((model, origin))
}

/// `p = 0.031`, or `p < 0.001`.
pub fn p_value(p: f64) -> String {
    match p {
        ..0.001 => "p < 0.001".into(),
        _ => format!("p = {p:.3}"),
    }
}

pub fn save_summary(task: &Task, summary: &ModelSummary) -> Result<()> {
    task.save(MODEL_SUMMARY.file, summary)?;
    task.save("summary.csv", &summary.to_table())
}

/// How a fit ended, under the names that every `result.json` uses.
#[derive(Clone, Copy, Serialize)]
pub struct FitStatistics {
    #[serde(rename = "logL")]
    pub log_likelihood: f64,
    pub n_parameters: usize,
    #[serde(rename = "AIC")]
    pub aic: f64,
    #[serde(rename = "BIC")]
    pub bic: f64,
    pub tolerance: f64,
    pub iterations: usize,
    pub converged: bool,
}

impl FitStatistics {
    pub fn new(criteria: Criteria, convergence: Convergence, tolerance: f64) -> Self {
        Self {
            log_likelihood: criteria.log_likelihood,
            n_parameters: criteria.parameters,
            aic: criteria.aic,
            bic: criteria.bic,
            tolerance,
            iterations: convergence.iterations,
            converged: convergence.converged,
        }
    }
}
