//! The `hull` op, which revises a Q matrix by the responses.

mod agreement;
mod outputs;
mod revision;

use crate::ops::prelude::*;
use crate::ops::shared::em_controls::{GdinaControls, check_starts, like_r, open_parameters};
use crate::ops::shared::preflight::check_q_fits_responses;
use crate::ops::shared::response_fit::{FitStatistics, check_item_sizes, task_error};
use crate::ops::shared::sample::Sample;
use crate::values::json_bytes;
use numerics::response::gdina::{self, Distribution, ItemModel, MAX_ITEM_ATTRIBUTES, Settings};
use numerics::response::hull::{Ending, Search, Searches};
use outputs::Validation;

const UNSTABLE: &str =
    "Hull found no stable Q: its searches ended at different ones, as its `agreement.csv` shows";

/// Revises a Q matrix by the Hull method on PVAF, refitting saturated G-DINA until no row changes.
///
/// The search is repeated from other starting values, and there is a revised Q only if one recurs.
/// An item that is constant or that no one answered keeps its row. Unavailable if every search ends in a loop,
/// an attribute with no item, the step limit or a fit that does not converge.
#[serde_inline_default]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Hull {
    /// The Q matrix: a column `item`, and a column of 0 and 1 for each attribute.
    q: Input<QMatrix>,
    /// The responses. From a plain file, persons with fewer than two answers are dropped.
    responses: Input<Responses>,
    /// The item bank, if the Q matrix or the responses still list items that it dropped.
    items: Option<Input<ItemBank>>,
    /// The most revisions, each with its refit.
    #[serde_inline_default(100)]
    max_steps: usize,
    /// The most searches. They stop once one result recurs. With 1 there is no such check, as in cdmTools.
    #[serde_inline_default(10)]
    searches: usize,
    #[serde(flatten)]
    controls: GdinaControls,
}

impl Op for Hull {
    const NAME: &'static str = "hull";
    const REVISION: u32 = 3;
    const PRESET: Option<Preset> = like_r!("searches = 1");
    const METHOD: Option<Method> = Method::new(
        "Q matrices were revised by the Hull method, in up to {searches} searches (monotone: {monotone}).",
        &[cite::NAJERA],
    );
    const OUTPUTS: &'static [Output] = &[
        Output::of::<QMatrix>("q.csv", "The revised Q matrix, if one is stable.")
            .open()
            .or_unavailable(UNSTABLE),
        Output::open_table(
            "summary.csv",
            "The counts of memberships, additions, removals, refits and searches, and whether the Q is stable.",
        ),
        Output::open_table(
            "edits.csv",
            "Each membership that a stable Q adds or removes.",
        )
        .or_unavailable(UNSTABLE),
        Output::open_table(
            "agreement.csv",
            "Per item and attribute: the share of the searches that ended with that membership.",
        ),
        Output::open_table(
            "path.csv",
            "The fit of each Q matrix on the way, the initial one first.",
        ),
        Output::open_table(
            "first_pass.csv",
            "Per item and size: the best row under the initial fit, its PVAF and its st.",
        ),
        Output::file(
            "result.json",
            "The whole search that ended at the commonest Q.",
        )
        .open(),
        Output::FINDINGS,
        Output::KEPT.open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] =
        open_parameters!(GdinaControls, "max_steps", "searches");
    const FIGURES: &'static [FigureSpec] =
        &[Q_MATRICES.figure("q", "Before and after Hull", |stage| {
            stage.draw_each(revision::figure)
        })];

    fn check(&self) -> Result<(), Invalid> {
        self.controls.check()?;
        check_starts(self.searches, "searches")?;
        Invalid::if_zero(self.max_steps, "max_steps")
    }

    fn cost(&self) -> f64 {
        0.3 * (self.controls.starts * self.searches.min(3)) as f64
    }

    fn preflight(&self, task: &PreflightTask) -> Result<()> {
        check_q_fits_responses(task, &self.q, &self.responses)
    }

    fn items_from(&self) -> Option<&dyn Handle> {
        Some(&self.q)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let (sample, q) = Sample::load_with_q(task, &self.responses, &self.q, &self.items, false)?;
        check_item_sizes(&Settings::default(), &q, sample.items())?;
        let (patterns, settings) = (&sample.patterns, self.controls.settings(ItemModel::Gdina));
        sample.identify_start(&q, &settings)?;
        let _memory = sample.reserve_gdina(&q, &settings)?;
        let searches = Searches::run(patterns, &q, &settings, self.max_steps, self.searches)
            .map_err(task_error)?;
        let search = searches.commonest();
        if let Some(reason) = why_unavailable(search, sample.items(), &sample.attributes) {
            return Err(TaskError::unavailable_for(search.ending, reason));
        }
        let is_revision = searches.is_revision();
        if is_revision {
            sample.identify(&search.last().q, &settings)?;
        }
        let settings = Settings {
            distribution: Distribution::HigherOrder,
            ..settings
        };
        let higher_order = (is_revision && !search.refits.is_empty())
            .then(|| gdina::fit(patterns, &search.last().q, &settings).ok())
            .flatten()
            .map(|fit| {
                FitStatistics::new(fit.criteria, fit.convergence, self.controls.em.tolerance)
            });

        let validation = Validation {
            items: sample.items(),
            attributes: &sample.attributes,
            searches: &searches,
            search,
            tolerance: self.controls.em.tolerance,
        };
        if is_revision {
            task.save("q.csv", &validation.revised_q()?)?;
            task.save("edits.csv", &validation.edits())?;
        }
        task.keep(&revision::Revision::of(&validation))?;
        task.save("summary.csv", &validation.summary())?;
        task.save("agreement.csv", &validation.agreement())?;
        task.save("path.csv", &validation.path())?;
        task.save("first_pass.csv", &validation.first_pass())?;
        task.write(
            "result.json",
            &json_bytes(&validation.result(higher_order))?,
        )
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        revision::findings(results)
    }
}

fn why_unavailable(search: &Search, items: &[ItemId], attributes: &[String]) -> Option<String> {
    let q_of = |step: usize| match step {
        0 => "the initial Q".to_owned(),
        _ => format!("the Q of step {step}"),
    };
    let (steps, next) = (search.refits.len(), search.refits.len() + 1);
    Some(match search.ending {
        Ending::Settled => return None,
        Ending::Loop { stage } => format!("Hull loop: step {next} returns to {}", q_of(stage)),
        Ending::EmptyAttribute { attribute } => {
            format!(
                "Hull empty attribute: step {next} leaves `{}` with no item",
                attributes[attribute]
            )
        }
        Ending::OversizedItem { item } => format!(
            "Hull oversized item: step {next} gives `{}` more than {MAX_ITEM_ATTRIBUTES} attributes",
            items[item]
        ),
        Ending::StepLimit => {
            format!("Hull step limit: rows still change after step {steps}, which is `max_steps`")
        }
        Ending::NotConverged => format!(
            "Hull's fit of {} did not converge in {} EM steps",
            q_of(steps),
            search.last().convergence.iterations
        ),
    })
}
