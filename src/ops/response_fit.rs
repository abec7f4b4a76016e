//! What the ops of the response models share: their inputs, their controls and parts of their results.

use crate::data::ids::{ItemId, match_ids};
use crate::data::items::ItemBank;
use crate::data::model_summary::ModelSummary;
use crate::data::q::QMatrix;
use crate::data::response_model::ResponseModel;
use crate::data::responses::Responses;
use crate::data::table::{Cell, write_csv};
use crate::engine::{Halt, Input, Invalid, Output, Task};
use crate::response::gdina::Settings;
use crate::response::{Controls, Convergence, Criteria, Patterns, Requirements, ResponseError};
use serde::Serialize;
use std::sync::Arc;

const MAX_STARTS: usize = 1_000;

pub const MODEL_SUMMARY: Output =
    Output::of::<ModelSummary>("summary.json", "The summary, as `compare_models` reads it.");

pub const ESTIMATES: Output = Output::of::<ResponseModel>(
    "estimates.json",
    "The estimates, as later stages read them.",
);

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
        (1..=MAX_STARTS).contains(&settings.starts),
        "starts",
        format!("must be from 1 to the limit of {MAX_STARTS}"),
    )
}

/// A numerical breakdown is a finding; anything else is a fault in the input.
pub fn halt(error: ResponseError) -> Halt {
    match error {
        ResponseError::Breakdown => Halt::unavailable(error),
        _ => Halt::failed(error),
    }
}

/// Reads a fit's estimates. Nothing is built on one that did not converge.
pub fn load_converged(
    task: &Task,
    input: &Input<ResponseModel>,
) -> Result<Arc<ResponseModel>, Halt> {
    Some(task.load(input)?)
        .filter(|model| model.converged)
        .ok_or_else(|| Halt::unavailable("the response model did not converge"))
}

/// Responses, ready to be fitted.
pub struct Sample {
    pub responses: Arc<Responses>,
    pub patterns: Patterns,
}

impl Sample {
    /// Passes over the items that the bank has dropped.
    pub fn load(
        task: &Task,
        input: &Input<Responses>,
        bank: Option<&ItemBank>,
    ) -> Result<Self, Halt> {
        let mut responses = task.load(input)?;
        if let Some(bank) =
            bank.filter(|bank| responses.items.iter().any(|item| bank.is_dropped(item)))
        {
            responses = Arc::new(
                responses
                    .without_dropped(bank)
                    .map_err(|error| task.blame(input, error))?,
            );
        }
        let patterns = Patterns::new(responses.items.len(), &responses.cells)
            .map_err(|error| task.blame(input, error))?;
        Ok(Self {
            responses,
            patterns,
        })
    }

    pub fn items(&self) -> &[ItemId] {
        &self.responses.items
    }

    /// Reads a Q for this sample's items, passing over those that the bank has dropped.
    pub fn load_q(
        &self,
        task: &Task,
        input: &Input<QMatrix>,
        bank: &Option<Input<ItemBank>>,
    ) -> Result<(Vec<String>, Requirements), Halt> {
        let (q, bank) = (task.load(input)?, task.load_optional(bank)?);
        let is_kept = |item: &ItemId| !bank.as_ref().is_some_and(|bank| bank.is_dropped(item));
        let (items, rows): (Vec<_>, Vec<_>) = q
            .items()
            .iter()
            .cloned()
            .zip(q.rows())
            .filter(|(item, _)| is_kept(item))
            .unzip();
        let places = match_ids((self.items(), "the responses"), (&items, "the Q matrix"))
            .map_err(|error| task.blame(input, error))?;
        let requirements = Requirements::new(
            q.attributes().len(),
            places.into_iter().map(|place| rows[place]),
        )
        .map_err(|error| task.blame(input, error))?;
        match requirements.unused_attribute() {
            Some(attribute) => Err(Halt::unavailable(format!(
                "no item of the Q matrix has the attribute `{}`",
                q.attributes()[attribute]
            ))),
            None => Ok((q.attributes().to_vec(), requirements)),
        }
    }

    /// The ids of the items whose positions pass a test.
    pub fn items_where(&self, holds: impl Fn(usize) -> bool) -> Vec<String> {
        let items = self.items().iter().enumerate();
        items
            .filter(|&(item, _)| holds(item))
            .map(|(_, id)| id.to_string())
            .collect()
    }

    pub fn summary(
        &self,
        outcome: &Outcome,
        has_standard_errors: bool,
        boundary_items: usize,
    ) -> ModelSummary {
        ModelSummary {
            responses: self.patterns.fingerprint(),
            persons: self.patterns.persons(),
            items: self.patterns.items(),
            parameters: outcome.n_parameters,
            log_likelihood: outcome.log_likelihood,
            aic: outcome.aic,
            bic: outcome.bic,
            iterations: outcome.iterations,
            converged: outcome.converged,
            has_standard_errors,
            boundary_items,
            constant_items: self.items_where(|item| self.patterns.is_constant(item)),
            gdina: None,
        }
    }

    /// Writes a row per person: their id, and the `cells` of their response pattern.
    pub fn write_by_person(
        &self,
        task: &Task,
        file: &str,
        columns: &[&str],
        cells: impl Fn(usize) -> Vec<Cell>,
    ) -> Result<(), Halt> {
        let persons = self
            .responses
            .persons
            .iter()
            .zip(self.patterns.pattern_of_person());
        let rows = persons.map(|(person, &pattern)| [vec![person.into()], cells(pattern)].concat());
        task.write_stream(file, |to| {
            Ok(write_csv(&[&["person"], columns].concat(), rows, to)?)
        })
    }
}

pub fn save_summary(task: &Task, summary: &ModelSummary) -> Result<(), Halt> {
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
