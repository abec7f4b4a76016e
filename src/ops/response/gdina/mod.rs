//! The `gdina` op.

mod item_tables;
mod result;
mod tables;

use crate::ops::shared::fit_findings::{FitStatus, fit_findings};
use crate::ops::shared::identification::Named;
use crate::ops::shared::preflight::check_q_fits_responses;
use crate::ops::shared::response_fit::{
    ESTIMATES, MASTERY, MODEL_SUMMARY, Outcome, check_item_sizes, check_settings, default,
    save_summary, task_error,
};
use crate::ops::shared::sample::Sample;
use crate::values::items::ItemBank;
use crate::values::json_bytes;
use crate::values::person_scores::PersonScores;
use crate::values::q::QMatrix;
use crate::values::response_model::{Estimates, ResponseModel};
use crate::values::responses::Responses;
use ::tables::table::Table;
use flow::engine::present::Results;
use flow::engine::{Input, Invalid, Op, Output, PreflightTask, Task, TaskError};
use numerics::response::gdina::{
    self, Classification, Diagnostics, Distribution, Fit, Form, ItemErrors, ItemModel, Settings,
    StandardErrors,
};
use numerics::response::{Controls, Requirements};
use report::finding::Finding;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Fits G-DINA, DINA, DINO or the additive model, with standard errors, diagnostics and classification.
///
/// Unavailable if the responses cannot identify the model, as with too few persons or two attributes that have the same items.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Gdina {
    /// The Q matrix: a column `item`, and a column of 0 and 1 for each attribute.
    q: Input<QMatrix>,
    /// The responses. From a plain file, persons with fewer than two answers are dropped.
    responses: Input<Responses>,
    /// The item bank, if the Q matrix or the responses still list items that it dropped.
    items: Option<Input<ItemBank>>,
    /// How every item's chance of success depends on its attributes.
    #[serde(default)]
    model: ItemModel,
    /// Holds each item's chance of success from falling when one more attribute is mastered. `false` is R's model.
    #[serde(default = "default::monotone")]
    monotone: bool,
    /// The distribution of the attributes.
    #[serde(default)]
    distribution: Distribution,
    /// EM has converged when a plain step moves no probability by this much.
    #[serde(default = "default::tolerance")]
    tolerance: f64,
    /// The most EM steps.
    #[serde(default = "default::max_iterations")]
    max_iterations: usize,
    /// Lets a fit that has not converged by then go on, to five times as many steps.
    #[serde(default = "default::longer_run")]
    longer_run: bool,
    /// Extrapolates EM, never lowering the likelihood. `false` is plain EM.
    #[serde(default = "default::accelerate")]
    accelerate: bool,
    /// The number of starts: a fixed one, and the rest seeded. The best at a tolerance of 1e-4 is carried on.
    #[serde(default = "default::starts")]
    starts: usize,
    /// The most rounds of restarts, while the starts are at different maxima. A large model gets fewer.
    #[serde(default = "default::restarts")]
    restarts: usize,
    /// Seeds the starts after the first, and the restarts.
    #[serde(default = "default::seed")]
    seed: u64,
    /// The higher-order intercepts of the fixed start, one per column of the Q matrix. Zeros by default.
    #[serde(default)]
    start_intercepts: Vec<f64>,
}

/// A fit with all that is reported of it.
struct Report<'a> {
    sample: &'a Sample,
    attributes: &'a [String],
    q: &'a Requirements,
    form: Form,
    outcome: Outcome,
    errors: Option<StandardErrors>,
    diagnostics: Diagnostics,
    classification: Classification,
    fit: Fit<'a>,
}

impl Report<'_> {
    /// `None` for an item that no one answered.
    fn success(&self, item: usize) -> Option<&[f64]> {
        (self.sample.patterns.is_answered(item)).then(|| self.fit.success(item))
    }

    fn errors(&self, item: usize) -> Option<&ItemErrors> {
        self.errors.as_ref()?.items[item].as_ref()
    }
}

impl Gdina {
    fn form(&self) -> Form {
        Form {
            model: self.model,
            monotone: self.monotone,
        }
    }

    fn settings(&self) -> Settings {
        Settings {
            form: self.form(),
            distribution: self.distribution,
            controls: Controls {
                tolerance: self.tolerance,
                max_iterations: self.max_iterations,
                longer_run: self.longer_run,
                accelerate: self.accelerate,
            },
            starts: self.starts,
            first_start: 0,
            restarts: self.restarts,
            seed: self.seed,
            start_intercepts: self.start_intercepts.clone(),
        }
    }
}

impl Op for Gdina {
    const NAME: &'static str = "gdina";
    const REVISION: u32 = 4;
    const OUTPUTS: &'static [Output] = &[
        Output::of::<Table>(
            "summary.csv",
            "The log-likelihood, AIC, BIC, convergence and diagnostics.",
        ).open(),
        Output::of::<Table>(
            "probabilities.csv",
            "Per item and group: the success probability and its standard errors.",
        ).open(),
        Output::of::<Table>(
            "items.csv",
            "Per item: its attributes, guess and slip, boundary cells, decreases and residual.",
        ).open(),
        Output::of::<Table>(
            "effects.csv",
            "For DINA, DINO and the additive model: each item's intercept and effects (δ), with standard errors.",
        ).open(),
        Output::of::<Table>(
            "attributes.csv",
            "Per attribute: prevalence, higher-order parameters and classification accuracy.",
        ).open(),
        Output::of::<Table>("classes.csv", "The proportion of each class.").open(),
        Output::of::<Table>(
            "starts.csv",
            "Where each start had got to when the best was chosen.",
        ).open(),
        MASTERY,
        Output::file("result.json", "The whole fit, without the persons.").open(),
        MODEL_SUMMARY,
        ESTIMATES,
        Output::FINDINGS,
        Output::KEPT.open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &[
        "model",
        "monotone",
        "distribution",
        "tolerance",
        "max_iterations",
        "longer_run",
        "accelerate",
        "starts",
        "restarts",
        "seed",
        "start_intercepts",
    ];

    fn check(&self) -> Result<(), Invalid> {
        check_settings(&self.settings())?;
        let in_bounds = self
            .start_intercepts
            .iter()
            .all(|intercept| intercept.abs() <= gdina::INTERCEPT_BOUND);
        Invalid::unless(
            in_bounds,
            "start_intercepts",
            format!("must lie within ±{}", gdina::INTERCEPT_BOUND),
        )
    }

    fn cost(&self) -> f64 {
        0.05 * self.starts as f64
    }

    fn preflight(&self, task: &PreflightTask) -> Result<(), TaskError> {
        check_q_fits_responses(task, &self.q, &self.responses)
    }

    fn run(&self, task: &Task) -> Result<(), TaskError> {
        let sample = Sample::load(
            task,
            &self.responses,
            task.load_optional(&self.items)?.as_deref(),
        )?;
        let (attributes, q) = sample.load_q(task, &self.q, &self.items)?;
        check_item_sizes(self.model, &q, sample.items())?;
        let given = self.start_intercepts.len();
        if given != 0 && given != attributes.len() {
            return Err(TaskError::failed(format!(
                "`start_intercepts` has {given} values and the Q matrix has {} attributes; give one for each",
                attributes.len()
            )));
        }
        let named = Named {
            sample: &sample,
            attributes: &attributes,
        };
        let mut cautions = named.identify(&q, &self.settings())?;
        let _memory = named.reserve(&q, &self.settings())?;
        let fit = gdina::fit(&sample.patterns, &q, &self.settings())
            .map_err(task_error)?
            .oriented();
        let model = ResponseModel {
            converged: fit.convergence.converged,
            unanswered: sample.unanswered(),
            estimates: Estimates::Gdina {
                attributes: attributes.clone(),
                items: sample.items().iter().cloned().zip(fit.items()).collect(),
                class_proportions: fit.class_proportions().to_vec(),
            },
        };
        task.save(ESTIMATES.file, &model)?;
        let report = Report {
            sample: &sample,
            attributes: &attributes,
            q: &q,
            form: self.form(),
            outcome: Outcome::new(fit.criteria, fit.convergence, self.tolerance),
            errors: fit.standard_errors(),
            diagnostics: fit.diagnostics(),
            classification: fit.classification(),
            fit,
        };
        let summary = report.summary(self.distribution);
        save_summary(task, &summary)?;
        task.save("probabilities.csv", &report.probabilities())?;
        task.save("items.csv", &report.items())?;
        task.save("attributes.csv", &report.attributes())?;
        task.save("classes.csv", &report.classes())?;
        task.save("starts.csv", &report.starts())?;
        cautions.extend(
            report
                .errors
                .as_ref()
                .and_then(|it| report.fit.low_rank(it)),
        );
        task.keep(&FitStatus::new(named, &summary, cautions))?;
        if self.model != ItemModel::Gdina {
            task.save("effects.csv", &report.effects())?;
        }
        task.write("result.json", &json_bytes(&report.result())?)?;
        let scores = PersonScores::Mastery(attributes.clone(), report.classification);
        sample.save_scores(task, &scores, &model)
    }

    fn findings(results: &Results) -> Result<Vec<Finding>, TaskError> {
        fit_findings(results, "diagnostic model")
    }
}
