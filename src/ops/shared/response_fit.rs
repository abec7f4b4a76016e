//! What the ops of the response models share: their controls, and parts of their results.

use crate::values::ids::ItemId;
use crate::values::model_summary::ModelSummary;
use crate::values::response_model::ResponseModel;
use base::wording::grouped;
use flow::engine::{Input, Invalid, Output, Task, TaskError};
use numerics::response::gdina::{ItemModel, MAX_ITEM_ATTRIBUTES, Settings};
use numerics::response::{Controls, Convergence, Criteria, Requirements, ResponseError};
use serde::Serialize;
use std::sync::Arc;
use tables::table::Table;

pub const MAX_STARTS: usize = 1_000;
const MAX_RESTARTS: usize = 10_000;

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

/// The defaults of parameters, for serde.
pub mod default {
    use super::{Controls, Settings};

    pub fn tolerance() -> f64 {
        Controls::default().tolerance
    }

    pub fn max_iterations() -> usize {
        Controls::default().max_iterations
    }

    pub fn longer_run() -> bool {
        Controls::default().longer_run
    }

    pub fn accelerate() -> bool {
        Controls::default().accelerate
    }

    pub fn starts() -> usize {
        Settings::default().starts
    }

    pub fn restarts() -> usize {
        Settings::default().restarts
    }

    pub fn monotone() -> bool {
        Settings::default().form.monotone
    }

    pub fn seed() -> u64 {
        Settings::default().seed
    }
}

pub fn check_controls(controls: &Controls) -> Result<(), Invalid> {
    Invalid::unless(
        controls.tolerance > 0.0 && controls.tolerance < 1.0,
        "tolerance",
        "must be above 0 and below 1",
    )?;
    Invalid::unless(
        controls.max_iterations > 0,
        "max_iterations",
        "must be at least 1",
    )
}

pub fn check_settings(settings: &Settings) -> Result<(), Invalid> {
    check_controls(&settings.controls)?;
    Invalid::unless(
        settings.restarts <= MAX_RESTARTS,
        "restarts",
        format!("must be at most the limit of {MAX_RESTARTS}"),
    )?;
    Invalid::unless(
        (1..=MAX_STARTS).contains(&settings.starts),
        "starts",
        format!("must be from 1 to the limit of {MAX_STARTS}"),
    )
}

/// Refuses an item that has too many attributes for the model.
pub fn check_item_sizes(
    model: ItemModel,
    q: &Requirements,
    items: &[ItemId],
) -> Result<(), TaskError> {
    let Some(item) = model.oversized_item(q) else {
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

/// A numerical breakdown is a finding; anything else is a fault in the input.
pub fn task_error(error: ResponseError) -> TaskError {
    match error {
        ResponseError::Breakdown => TaskError::unavailable(error),
        _ => TaskError::failed(error),
    }
}

/// Reads a fit's estimates. Nothing is built on one that did not converge.
pub fn load_converged(
    task: &Task,
    input: &Input<ResponseModel>,
) -> Result<Arc<ResponseModel>, TaskError> {
    Some(task.load(input)?)
        .filter(|model| model.converged)
        .ok_or_else(|| TaskError::unavailable("the response model did not converge"))
}

pub fn save_summary(task: &Task, summary: &ModelSummary) -> Result<(), TaskError> {
    task.save(MODEL_SUMMARY.file, summary)?;
    task.save("summary.csv", &summary.to_table())
}

/// How a fit ended, under the names that every `result.json` uses.
#[derive(Clone, Copy, Serialize)]
pub struct Outcome {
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

impl Outcome {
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
