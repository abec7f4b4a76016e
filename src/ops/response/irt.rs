//! The `irt` op, which fits the two-parameter logistic model.

use crate::ops::prelude::*;
use crate::ops::shared::em_controls::{EmControls, open_parameters};
use crate::ops::shared::fit_findings::{FitStatus, fit_findings};
use crate::ops::shared::response_fit::{
    ESTIMATES, FitStatistics, MODEL_SUMMARY, THETA, save_summary, task_error,
};
use crate::ops::shared::sample::Sample;
use crate::values::json_bytes;
use crate::values::model_summary::Family;
use crate::values::person_scores::PersonScores;
use crate::values::response_model::{self, Origin, ResponseModel, TwoPlItem};
use indexmap::IndexMap;
use numerics::response::identification::{self, Caution, Unidentified};
use numerics::response::{footprint, irt};

/// Fits the two-parameter logistic model, P(correct) = logistic(aθ + d), with standard errors.
///
/// Unavailable if the responses cannot identify the model, as with too few persons or under three items.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Irt {
    /// The responses. From a plain file, persons with fewer than two answers are dropped.
    responses: Input<Responses>,
    #[serde(flatten)]
    em: EmControls,
}

#[derive(Serialize)]
struct FitResult<'a> {
    #[serde(flatten)]
    statistics: FitStatistics,
    items: IndexMap<&'a ItemId, Option<Estimates>>,
}

#[derive(Serialize)]
struct Estimates {
    a: f64,
    d: f64,
    b: Option<f64>,
    se_a: Option<f64>,
    se_d: Option<f64>,
    se_b: Option<f64>,
}

impl Estimates {
    fn new(item: &irt::Item, errors: Option<irt::ItemErrors>) -> Self {
        Self {
            a: item.slope,
            d: item.intercept,
            b: item.difficulty(),
            se_a: errors.map(|errors| errors.slope),
            se_d: errors.map(|errors| errors.intercept),
            se_b: errors.map(|errors| errors.difficulty),
        }
    }
}

impl Op for Irt {
    const NAME: &'static str = "irt";
    const REVISION: u32 = 4;
    const COST: f64 = 0.03;
    const OUTPUTS: &'static [Output] = &[
        Output::open_table(
            "summary.csv",
            "The log-likelihood, AIC, BIC and convergence.",
        ),
        Output::open_table(
            "items.csv",
            "Per item: slope a, intercept d and difficulty b, with standard errors.",
        ),
        THETA,
        Output::file("result.json", "The whole fit, without the persons.").open(),
        MODEL_SUMMARY,
        ESTIMATES,
        Output::FINDINGS,
        Output::KEPT.open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = open_parameters!(EmControls);

    fn check(&self) -> Result<(), Invalid> {
        self.em.check()
    }

    fn preflight(&self, task: &PreflightTask) -> Result<()> {
        task.load(&self.responses).map(drop)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let sample = Sample::load(task, &self.responses, None)?;
        let patterns = &sample.patterns;
        let mut cautions = identification::two_pl(patterns).map_err(|it| sample.unavailable(it))?;
        let job = format!("a 2PL of {}", sample.size());
        let _memory = base::memory::reserve(job, footprint::two_pl(patterns))?;
        let fit = irt::fit(patterns, &self.em.controls()).map_err(task_error)?;
        if fit.items.iter().all(|item| item.on_boundary) {
            return Err(sample.unavailable(Unidentified::NoFiniteSlope));
        }
        let errors = fit.standard_errors();
        cautions.extend(fit.runaway_slopes().map(Caution::RunawaySlopes));
        cautions.extend(
            (errors.is_none() && fit.convergence.converged).then_some(Caution::NoStandardErrors),
        );
        let mut result = FitResult {
            statistics: FitStatistics::new(fit.criteria, fit.convergence, self.em.tolerance),
            items: IndexMap::new(),
        };
        let mut curves = IndexMap::new();
        let mut items = Table::new([
            "item", "answers", "a", "d", "b", "se_a", "se_d", "se_b", "boundary",
        ]);
        let mut boundary_items = 0;
        for (place, (id, &curve)) in sample.items().iter().zip(&fit.items).enumerate() {
            let errors = errors.as_ref().and_then(|errors| errors[place]);
            let it = Estimates::new(&curve, errors);
            let (se_a, se_b) = (it.se_a, it.se_b);
            let answers = sample.patterns.answered(place);
            let mut cells = row![id, answers];
            if answers > 0 {
                cells.extend(row![it.a, it.d, it.b, se_a, it.se_d, se_b]);
                cells.push(curve.on_boundary.into());
                boundary_items += usize::from(curve.on_boundary);
            }
            items.push(cells);
            result.items.insert(id, (answers > 0).then_some(it));
            curves.insert(id.clone(), TwoPlItem { curve, se_a, se_b });
        }
        let summary = sample.summary(
            Family::TwoPl,
            &result.statistics,
            errors.is_some(),
            boundary_items,
        );
        save_summary(task, &summary)?;
        let model = ResponseModel {
            unanswered: sample.unanswered(),
            converged: fit.convergence.converged,
            origin: Some(Origin::of(&summary)),
            estimates: response_model::Estimates::TwoPl(curves),
        };
        task.save(ESTIMATES.file, &model)?;
        task.keep(&FitStatus::new(&sample, &summary, cautions))?;
        task.save("items.csv", &items)?;
        let abilities = irt::abilities(&fit.items, &sample.patterns).map_err(task_error)?;
        sample.save_scores(task, &PersonScores::Theta(abilities), &model)?;
        task.write("result.json", &json_bytes(&result)?)
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        fit_findings(results, "2PL model")
    }
}
