//! The `hull` op, which revises a Q matrix by the responses.

mod agreement;
mod outputs;
mod revision;

use crate::ops::shared::identification::Named;
use crate::ops::shared::preflight::check_q_fits_responses;
use crate::ops::shared::response_fit::{
    MAX_STARTS, Outcome, check_item_sizes, check_settings, default, task_error,
};
use crate::ops::shared::sample::Sample;
use crate::ops::shared::sections::Q_MATRICES;
use crate::values::ids::ItemId;
use crate::values::items::ItemBank;
use crate::values::json_bytes;
use crate::values::q::QMatrix;
use crate::values::responses::Responses;
use flow::engine::present::{FigureSpec, Results};
use flow::engine::{Handle, Input, Invalid, Op, Output, PreflightTask, Task, TaskError};
use numerics::response::Controls;
use numerics::response::gdina::{
    self, Distribution, Form, ItemModel, MAX_ITEM_ATTRIBUTES, Settings,
};
use numerics::response::hull::{Ending, Search, Searches};
use outputs::Report;
use report::finding::Finding;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tables::table::Table;

const UNSTABLE: &str =
    "Hull found no stable Q: its searches ended at different ones, as its `agreement.csv` shows";

/// Revises a Q matrix by the Hull method on PVAF, refitting saturated G-DINA until no row changes.
///
/// The search is repeated from other starting values, and there is a revised Q only if one recurs.
/// An item that is constant or that no one answered keeps its row. Unavailable if every search ends in a loop,
/// an attribute with no item, the step limit or a fit that does not converge.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Hull {
    /// The Q matrix: a column `item`, and a column of 0 and 1 for each attribute.
    q: Input<QMatrix>,
    /// The responses. From a plain file, persons with fewer than two answers are dropped.
    responses: Input<Responses>,
    /// The item bank, if the Q matrix or the responses still list items that it dropped.
    items: Option<Input<ItemBank>>,
    /// The most revisions, each with its refit.
    #[serde(default = "max_steps")]
    max_steps: usize,
    /// The most searches. They stop once one result recurs. With 1 there is no such check, as in cdmTools.
    #[serde(default = "searches")]
    searches: usize,
    /// Holds each item's chance of success from falling when one more attribute is mastered. `false` is R's model.
    #[serde(default = "default::monotone")]
    monotone: bool,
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
    /// The number of starts of each fit, all seeded but one in the first search. The best at a tolerance of 1e-4 is carried on.
    #[serde(default = "default::starts")]
    starts: usize,
    /// Seeds the starts after the first.
    #[serde(default = "default::seed")]
    seed: u64,
}

fn max_steps() -> usize {
    100
}

fn searches() -> usize {
    10
}

impl Hull {
    fn settings(&self) -> Settings {
        Settings {
            form: Form {
                model: ItemModel::Gdina,
                monotone: self.monotone,
            },
            controls: Controls {
                tolerance: self.tolerance,
                max_iterations: self.max_iterations,
                longer_run: self.longer_run,
                accelerate: self.accelerate,
            },
            starts: self.starts,
            restarts: 0,
            seed: self.seed,
            ..Settings::default()
        }
    }
}

impl Op for Hull {
    const NAME: &'static str = "hull";
    const REVISION: u32 = 3;
    const OUTPUTS: &'static [Output] = &[
        Output::of::<QMatrix>("q.csv", "The revised Q matrix, if one is stable.").open().or_unavailable(UNSTABLE),
        Output::of::<Table>(
            "summary.csv",
            "The counts of memberships, additions, removals, refits and searches, and whether the Q is stable.",
        ).open(),
        Output::of::<Table>("edits.csv", "Each membership that a stable Q adds or removes.").open().or_unavailable(UNSTABLE),
        Output::of::<Table>(
            "agreement.csv",
            "Per item and attribute: the share of the searches that ended with that membership.",
        ).open(),
        Output::of::<Table>(
            "path.csv",
            "The fit of each Q matrix on the way, the initial one first.",
        )
        .open(),
        Output::of::<Table>(
            "first_pass.csv",
            "Per item and size: the best row under the initial fit, its PVAF and its st.",
        )
        .open(),
        Output::file("result.json", "The whole search that ended at the commonest Q.").open(),
        Output::FINDINGS,
        Output::KEPT.open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &[
        "max_steps",
        "searches",
        "monotone",
        "tolerance",
        "max_iterations",
        "longer_run",
        "accelerate",
        "starts",
        "seed",
    ];
    const FIGURES: &'static [FigureSpec] = &[FigureSpec {
        name: "q",
        title: "Before and after Hull",
        section: Q_MATRICES,
        draw: |stage| stage.draw_each(revision::figure),
    }];

    fn check(&self) -> Result<(), Invalid> {
        check_settings(&self.settings())?;
        Invalid::unless(
            (1..=MAX_STARTS).contains(&self.searches),
            "searches",
            format!("must be from 1 to the limit of {MAX_STARTS}"),
        )?;
        Invalid::unless(self.max_steps > 0, "max_steps", "must be at least 1")
    }

    fn cost(&self) -> f64 {
        0.3 * (self.starts * self.searches.min(3)) as f64
    }

    fn preflight(&self, task: &PreflightTask) -> Result<(), TaskError> {
        check_q_fits_responses(task, &self.q, &self.responses)
    }

    fn items_from(&self) -> Option<&dyn Handle> {
        Some(&self.q)
    }

    fn run(&self, task: &Task) -> Result<(), TaskError> {
        let sample = Sample::load(
            task,
            &self.responses,
            task.load_optional(&self.items)?.as_deref(),
        )?;
        let (attributes, q) = sample.load_q(task, &self.q, &self.items)?;
        check_item_sizes(ItemModel::Gdina, &q, sample.items())?;
        let (patterns, settings) = (&sample.patterns, self.settings());
        let named = Named {
            sample: &sample,
            attributes: &attributes,
        };
        named.identify_start(&q, &settings)?;
        let _memory = named.reserve(&q, &settings)?;
        let searches = Searches::run(patterns, &q, &settings, self.max_steps, self.searches)
            .map_err(task_error)?;
        let search = searches.commonest();
        if let Some(reason) = why_unavailable(search, sample.items(), &attributes) {
            return Err(TaskError::unavailable_for(search.ending, reason));
        }
        let is_revision = searches.is_revision();
        if is_revision {
            named.identify(&search.last().q, &settings)?;
        }
        let settings = Settings {
            distribution: Distribution::HigherOrder,
            ..settings
        };
        let higher_order = (is_revision && !search.refits.is_empty())
            .then(|| gdina::fit(patterns, &search.last().q, &settings).ok())
            .flatten()
            .map(|fit| Outcome::new(fit.criteria, fit.convergence, self.tolerance));

        let report = Report {
            items: sample.items(),
            attributes: &attributes,
            searches: &searches,
            search,
            tolerance: self.tolerance,
        };
        if is_revision {
            task.save("q.csv", &report.revised_q()?)?;
            task.save("edits.csv", &report.edits())?;
        }
        task.keep(&revision::Revision::of(&report))?;
        task.save("summary.csv", &report.summary())?;
        task.save("agreement.csv", &report.agreement())?;
        task.save("path.csv", &report.path())?;
        task.save("first_pass.csv", &report.first_pass())?;
        task.write("result.json", &json_bytes(&report.result(higher_order))?)
    }

    fn findings(results: &Results) -> Result<Vec<Finding>, TaskError> {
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
