//! The `gdina` op, which fits a cognitive diagnostic model under a Q matrix.

mod item_tables;
mod result;
mod structure;
mod tables;

use crate::ops::prelude::*;
use crate::ops::shared::attribute_names::by_digits;
use crate::ops::shared::em_controls::{GdinaControls, like_r, open_parameters};
use crate::ops::shared::fit_findings::{FitStatus, fit_findings};
use crate::ops::shared::preflight::check_q_fits_responses;
use crate::ops::shared::response_fit::{
    ESTIMATES, FitStatistics, MASTERY, MODEL_SUMMARY, check_item_sizes, save_summary, task_error,
};
use crate::ops::shared::sample::Sample;
use crate::values::json_bytes;
use crate::values::person_scores::PersonScores;
use crate::values::response_model::{Estimates, Origin, ResponseModel};
use numerics::response::Requirements;
use numerics::response::gdina::{
    self, Classification, Diagnostics, Distribution, Fit, Form, ItemErrors, ItemModel, Settings,
    StandardErrors,
};

use structure::Structure;

const MAX_RESTARTS: usize = 10_000;

/// Fits G-DINA or its reduced forms, in any mix, with standard errors, diagnostics and classification.
///
/// Unavailable if the responses cannot identify the model, as with too few persons or two attributes that have the same items.
#[serde_inline_default]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Gdina {
    /// The Q matrix: a column `item`, and a column of 0 and 1 for each attribute.
    q: Input<QMatrix>,
    /// The responses. From a plain file, persons with fewer than two answers are dropped.
    responses: Input<Responses>,
    /// The item bank, if the Q matrix or the responses still list items that it dropped.
    items: Option<Input<ItemBank>>,
    #[serde(flatten)]
    structure: Structure,
    /// Takes responses with a `scale`: each step from one score to the next is then an item, for those who reached it.
    /// The Q's row `I1:2` is for the step to the score 2 of `I1`; a step without one has its item's.
    #[serde(default)]
    sequential: bool,
    /// The distribution of the attributes.
    #[serde(default)]
    distribution: Distribution,
    #[serde(flatten)]
    controls: GdinaControls,
    /// The most rounds of restarts, while the starts are at different maxima. A large model gets fewer.
    #[serde_inline_default(Settings::default().restarts)]
    restarts: usize,
    /// The higher-order intercepts of the fixed start, one per column of the Q matrix. Zeros by default.
    #[serde(default)]
    start_intercepts: Vec<f64>,
}

/// A fit with all that is reported of it.
struct FittedModel<'a> {
    sample: &'a Sample,
    attributes: &'a [String],
    q: &'a Requirements,
    form: Form,
    statistics: FitStatistics,
    errors: Option<StandardErrors>,
    diagnostics: Diagnostics,
    classification: Classification,
    fit: Fit<'a>,
}

impl FittedModel<'_> {
    /// `None` for an item that no one answered.
    fn success(&self, item: usize) -> Option<&[f64]> {
        (self.sample.patterns.is_answered(item)).then(|| self.fit.success(item))
    }

    fn errors(&self, item: usize) -> Option<&ItemErrors> {
        self.errors.as_ref()?.items[item].as_ref()
    }
}

impl Gdina {
    fn settings(&self, sample: &Sample) -> Result<Settings> {
        Ok(Settings {
            item_models: self.structure.item_models(sample.items())?,
            hierarchy: self.structure.hierarchy(&sample.attributes)?,
            distribution: self.distribution,
            restarts: self.restarts,
            start_intercepts: self.start_intercepts.clone(),
            ..self.controls.settings(self.structure.model)
        })
    }

    /// Writes the Wald tests, and gives the models that they choose.
    fn select(
        &self,
        task: &Task,
        sample: &Sample,
        q: &Requirements,
        settings: &Settings,
    ) -> Result<Vec<ItemModel>> {
        let fit = gdina::fit(&sample.patterns, q, settings)
            .map_err(task_error)?
            .oriented();
        let errors = fit.standard_errors().filter(|_| fit.convergence.converged).ok_or_else(|| {
            TaskError::unavailable("G-DINA did not converge or has no standard errors, so no Wald test can choose the items' models")
        })?;
        let (models, tests) = self.structure.select(sample, &fit, &errors);
        task.save("selection.csv", &tests)?;
        Ok(models)
    }
}

impl Op for Gdina {
    const NAME: &'static str = "gdina";
    const REVISION: u32 = 4;
    const PRESET: Option<Preset> = like_r!("restarts = 0");
    const METHOD: Option<Method> = Method::new(
        "Diagnostic models of the G-DINA family (model: {model}; attribute distribution: {distribution}; monotone: {monotone}) were fitted by EM from {starts} starts, to a tolerance of {tolerance}.",
        &[cite::DE_LA_TORRE],
    );
    const OUTPUTS: &'static [Output] = &[
        Output::open_table(
            "summary.csv",
            "The log-likelihood, AIC, BIC, convergence and diagnostics.",
        ),
        Output::open_table(
            "probabilities.csv",
            "Per item and group: the success probability and its standard errors.",
        ),
        Output::open_table(
            "items.csv",
            "Per item: its attributes, guess and slip, boundary cells, decreases and residual.",
        ),
        Output::open_table(
            "effects.csv",
            "For each item with a reduced model: its intercept and effects (δ) on the link's scale, with standard errors.",
        ),
        Output::open_table(
            "selection.csv",
            "With `select_models`: the Wald test of each reduced model for each item.",
        ),
        Output::open_table(
            "attributes.csv",
            "Per attribute: prevalence with its standard error, higher-order parameters and classification accuracy.",
        ),
        Output::open_table(
            "classes.csv",
            "The proportion of each class, and the share of its persons who are classified there.",
        ),
        Output::open_table(
            "starts.csv",
            "Where each start had got to when the best was chosen.",
        ),
        MASTERY,
        Output::file("result.json", "The whole fit, without the persons.").open(),
        MODEL_SUMMARY,
        ESTIMATES,
        Output::FINDINGS,
        Output::KEPT.open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = open_parameters!(
        GdinaControls,
        "model",
        "item_models",
        "select_models",
        "hierarchy",
        "sequential",
        "distribution",
        "restarts",
        "start_intercepts"
    );

    fn check(&self) -> Result<(), Invalid> {
        self.controls.check()?;
        self.structure.check()?;
        let is_saturated = self.distribution == Distribution::Saturated;
        Invalid::unless(
            is_saturated || self.structure.hierarchy.is_empty(),
            "hierarchy",
            "needs the saturated `distribution`",
        )?;
        Invalid::unless(
            self.restarts <= MAX_RESTARTS,
            "restarts",
            format!("must be at most the limit of {MAX_RESTARTS}"),
        )?;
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
        0.05 * self.controls.starts as f64
    }

    fn preflight(&self, task: &PreflightTask) -> Result<()> {
        match self.sequential {
            true => task.load(&self.responses).map(drop),
            false => check_q_fits_responses(task, &self.q, &self.responses),
        }
    }

    fn run(&self, task: &Task) -> Result<()> {
        let (sample, q) =
            Sample::load_with_q(task, &self.responses, &self.q, &self.items, self.sequential)?;
        let mut settings = self.settings(&sample)?;
        check_item_sizes(&settings, &q, sample.items())?;
        let given = self.start_intercepts.len();
        if given != 0 && given != sample.attributes.len() {
            return Err(TaskError::failed(format!(
                "`start_intercepts` has {given} values and the Q matrix has {} attributes; give one for each",
                sample.attributes.len()
            )));
        }
        let mut cautions = sample.identify(&q, &settings)?;
        let _memory = sample.reserve_gdina(&q, &settings)?;
        if self.structure.select_models {
            settings.item_models = self.select(task, &sample, &q, &settings)?;
            cautions = sample.identify(&q, &settings)?;
        }
        let fit = gdina::fit(&sample.patterns, &q, &settings)
            .map_err(task_error)?
            .oriented();
        let fitted = FittedModel {
            sample: &sample,
            attributes: &sample.attributes,
            q: &q,
            form: settings.form,
            statistics: FitStatistics::new(
                fit.criteria,
                fit.convergence,
                settings.controls.tolerance,
            ),
            errors: fit.standard_errors(),
            diagnostics: fit.diagnostics(),
            classification: fit.classification(),
            fit,
        };
        let summary = fitted.summary(self.distribution);
        save_summary(task, &summary)?;
        let fit = &fitted.fit;
        let model = ResponseModel {
            converged: fit.convergence.converged,
            unanswered: sample.unanswered(),
            priors: None,
            errors: (sample.items().iter().enumerate())
                .filter_map(|(item, id)| {
                    Some((
                        id.clone(),
                        by_digits(&fitted.errors(item)?.joint.groups)
                            .into_values()
                            .collect(),
                    ))
                })
                .collect(),
            categories: sample.categories.clone(),
            origin: Some(Origin::of(&summary)),
            estimates: Estimates::Gdina {
                attributes: sample.attributes.clone(),
                items: sample.items().iter().cloned().zip(fit.items()).collect(),
                class_proportions: fit.class_proportions().to_vec(),
                monotone: settings.form.monotone,
                hierarchy: settings.hierarchy.clone(),
                prevalence_errors: fitted
                    .errors
                    .iter()
                    .flat_map(|it| it.prevalences.clone())
                    .collect(),
                higher_order: fit.higher_order().map(|(slopes, intercepts)| gdina::Trait {
                    slopes: slopes.to_vec(),
                    intercepts: intercepts.to_vec(),
                }),
            },
        };
        task.save(ESTIMATES.file, &model)?;
        task.save("probabilities.csv", &fitted.probabilities())?;
        task.save("items.csv", &fitted.items())?;
        task.save("attributes.csv", &fitted.attributes())?;
        task.save("classes.csv", &fitted.classes())?;
        task.save("starts.csv", &fitted.starts())?;
        cautions.extend(
            fitted
                .errors
                .iter()
                .filter_map(|it| fitted.fit.undetermined(it)),
        );
        task.keep(&FitStatus::new(&sample, &summary, cautions))?;
        if settings
            .item_models
            .iter()
            .any(|&model| model != ItemModel::Gdina)
        {
            task.save("effects.csv", &fitted.effects())?;
        }
        task.write("result.json", &json_bytes(&fitted.result())?)?;
        let scores = PersonScores::Mastery(sample.attributes.clone(), fitted.classification);
        sample.save_scores(task, &scores, &model)
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        fit_findings(results, "diagnostic model")
    }
}
