//! The `irt` op, which fits an item response model of one trait, or of a design's factors.

mod factors;
mod tables;

use self::tables::{Estimates, FitResult, FittedItems, INFORMATION, draw_information};
use crate::ops::prelude::*;
use crate::ops::shared::em_controls::open_parameters;
use crate::ops::shared::fit_findings::{FitStatus, fit_findings};
use crate::ops::shared::irt_models::IrtModels;
use crate::ops::shared::preflight::check_responses;
use crate::ops::shared::response_fit::{
    ESTIMATES, FitStatistics, MODEL_SUMMARY, THETA, save_summary, task_error,
};
use crate::ops::shared::sample::Sample;
use crate::values::json_bytes;
use crate::values::loading_pattern::LoadingPattern;
use crate::values::model_summary::Family;
use crate::values::person_scores::PersonScores;
use crate::values::response_model::{self, IrtItem, Origin, ResponseModel};
use numerics::response::identification::{self, Caution, Unidentified};
use numerics::response::{footprint, irt};

/// Fits the 2PL, P(correct) = logistic(aθ + d), the 3PL, the graded model or the GPCM, in any mix, with standard errors.
///
/// With a `design` it fits the 2PL or the graded model on up to 12 factors.
/// Unavailable if the responses cannot identify the model, as with too few persons or under three items.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Irt {
    /// The responses; for more than two scores, a `responses` stage with a `scale`. From a plain file, persons with fewer than two answers are dropped.
    responses: Input<Responses>,
    /// The factors that each item loads on: a map, such as `"@adopted"`, or a table with a column `item` and a column of 0 and 1 for each factor.
    design: Option<Input<LoadingPattern>>,
    /// Whether a design's factors may correlate. By default they may, unless one is general: that one has every item, and never correlates.
    correlated: Option<bool>,
    #[serde(flatten)]
    models: IrtModels,
}

impl Op for Irt {
    const NAME: &'static str = "irt";
    const REVISION: u32 = 4;
    const METHOD: Option<Method> = Method::new(
        "The item response model was fitted by marginal maximum likelihood, to a tolerance of {tolerance}.",
        &[cite::BOCK],
    );
    const OUTPUTS: &'static [Output] = &[
        Output::open_table(
            "summary.csv",
            "The log-likelihood, AIC, BIC and convergence.",
        ),
        Output::open_table(
            "items.csv",
            "Per item: slope a and, if it has two scores, intercept d, difficulty b and any guessing g, with standard errors.",
        ),
        Output::open_table(
            "steps.csv",
            "For responses with a `scale`: d and b for each item's scores but the lowest, with standard errors.",
        ),
        Output::open_table(
            INFORMATION,
            "Per θ: the test's information, and the standard error that it gives.",
        ),
        Output::open_table(
            "item_information.csv",
            "Per item and θ: the item's information.",
        ),
        Output::open_table(
            "slopes.csv",
            "With a `design`: each slope with its standard error, and as a standardised loading.",
        ),
        Output::open_table(
            "correlations.csv",
            "With a `design` whose factors may correlate: each pair's correlation and its standard error.",
        ),
        THETA,
        Output::file("result.json", "The whole fit, without the persons.").open(),
        MODEL_SUMMARY,
        ESTIMATES,
        Output::FINDINGS,
        Output::KEPT.open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = open_parameters!(IrtModels, "correlated");
    const FIGURES: &'static [FigureSpec] = &[FigureSpec {
        name: "information",
        title: "Test information",
        section: RESPONSE_MODELS,
        draw: |stage| stage.draw_each(draw_information),
    }];

    fn check(&self) -> Result<(), Invalid> {
        let has_design = self.design.is_some();
        Invalid::unless(
            has_design || self.correlated.is_none(),
            "correlated",
            "needs a `design`",
        )?;
        Invalid::unless(
            !has_design || self.models.is_graded(),
            "design",
            "takes the models `2pl` and `graded` only",
        )?;
        self.models.check()
    }

    fn cost(&self) -> f64 {
        if self.design.is_some() { 2.0 } else { 0.03 }
    }

    fn preflight(&self, task: &PreflightTask) -> Result<()> {
        match self.models.is_ordered() {
            true => task.load(&self.responses).map(drop),
            false => check_responses(task, Some(&self.responses)),
        }
    }

    fn run(&self, task: &Task) -> Result<()> {
        let sample = match self.models.is_ordered() {
            true => Sample::load_ordered(task, &self.responses, None)?,
            false => Sample::load(task, &self.responses, None)?,
        };
        if let Some(design) = &self.design {
            return self.run_with_design(task, design, sample);
        }
        let (patterns, settings) = (&sample.patterns, self.models.settings(&sample)?);
        let parameters = settings.parameters(patterns);
        let mut cautions =
            identification::irt(patterns, parameters).map_err(|it| sample.unavailable(it))?;
        let job = format!("an IRT model of {}", sample.size());
        let _memory = base::memory::reserve(job, footprint::irt(patterns, parameters))?;
        let fit = irt::fit(patterns, &settings).map_err(task_error)?;
        if fit.items.iter().all(|item| item.on_boundary) {
            return Err(sample.unavailable(Unidentified::NoFiniteSlope));
        }
        let errors = fit.standard_errors();
        cautions.extend(sample.unused_scores());
        cautions.extend(fit.cautions());
        cautions.extend(
            (errors.is_none() && fit.convergence.converged).then_some(Caution::NoStandardErrors),
        );

        let estimates = Vec::from_iter(fit.items.iter().enumerate().map(|(place, item)| {
            let errors = errors.as_ref().and_then(|errors| errors[place].as_ref());
            (patterns.is_answered(place)).then(|| Estimates::new(item, errors))
        }));
        let result = FitResult {
            statistics: FitStatistics::new(
                fit.criteria,
                fit.convergence,
                settings.controls.tolerance,
            ),
            items: sample
                .items()
                .iter()
                .zip(estimates.iter().map(Option::as_ref))
                .collect(),
        };
        let answered = || {
            (fit.items.iter().zip(&estimates)).filter_map(|(item, it)| it.as_ref().map(|_| item))
        };
        let summary = sample.summary(
            Family::of_irt(answered().map(|item| item.model)),
            &result.statistics,
            errors.is_some(),
            answered().filter(|item| item.on_boundary).count(),
        );
        save_summary(task, &summary)?;
        task.keep(&FitStatus::new(&sample, &summary, cautions))?;

        let stored = fit.items.iter().zip(&estimates).map(|(curve, it)| IrtItem {
            curve: curve.clone(),
            se_a: it.as_ref().and_then(|it| it.se_a),
            se_b: it.as_ref().and_then(|it| it.step?.se_b),
        });
        let model = ResponseModel {
            unanswered: sample.unanswered(),
            converged: fit.convergence.converged,
            origin: Some(Origin::of(&summary)),
            priors: Some(settings.priors),
            errors: (sample.items().iter().zip(errors.iter().flatten()))
                .filter_map(|(id, errors)| Some((id.clone(), errors.as_ref()?.in_order())))
                .collect(),
            categories: sample.categories.clone(),
            estimates: response_model::Estimates::Irt(
                sample.items().iter().cloned().zip(stored).collect(),
            ),
        };
        task.save(ESTIMATES.file, &model)?;
        let fitted = FittedItems {
            sample: &sample,
            curves: &fit.items,
            estimates: &estimates,
        };
        task.save("items.csv", &fitted.items())?;
        if let Some(steps) = fitted.steps() {
            task.save("steps.csv", &steps)?;
        }
        let [of_test, of_items] = fitted.information();
        task.save(INFORMATION, &of_test)?;
        task.save("item_information.csv", &of_items)?;
        let abilities = irt::abilities(&fit.items, patterns).map_err(task_error)?;
        sample.save_scores(task, &PersonScores::Theta(abilities), &model)?;
        task.write("result.json", &json_bytes(&result)?)
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        fit_findings(results, "IRT model")
    }
}
