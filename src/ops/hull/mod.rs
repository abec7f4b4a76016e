//! The `hull` op.

mod report;

use super::identification::Named;
use super::response_fit::{Outcome, check_settings, default, halt};
use super::sample::Sample;
use crate::data::items::ItemBank;
use crate::data::json_bytes;
use crate::data::q::QMatrix;
use crate::data::responses::Responses;
use flow::engine::{Halt, Input, Invalid, Op, Output, Task};
use numerics::response::Controls;
use numerics::response::gdina::{self, Distribution, Settings};
use numerics::response::hull::{self, Ending, Search};
use report::Report;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tables::table::Table;

/// How the reason for a search that came back to an earlier Q begins.
pub const LOOP: &str = "Hull loop";

/// Revises a Q matrix by the Hull method on PVAF, refitting saturated G-DINA until no row changes.
///
/// An item that is constant or that no one answered keeps its row.
/// Unavailable after a loop, an attribute with no item, the step limit or a fit that does not converge.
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
    /// Seeds the starts after the first.
    #[serde(default = "default::seed")]
    seed: u64,
}

fn max_steps() -> usize {
    100
}

impl Hull {
    fn settings(&self) -> Settings {
        Settings {
            controls: Controls {
                tolerance: self.tolerance,
                max_iterations: self.max_iterations,
                longer_run: self.longer_run,
                accelerate: self.accelerate,
            },
            starts: self.starts,
            seed: self.seed,
            ..Settings::default()
        }
    }
}

impl Op for Hull {
    const NAME: &'static str = "hull";
    const REVISION: u32 = 3;
    const OUTPUTS: &'static [Output] = &[
        Output::of::<QMatrix>("q.csv", "The revised Q matrix.").open(),
        Output::of::<Table>(
            "summary.csv",
            "The counts of memberships, additions, removals and refits.",
        )
        .open(),
        Output::of::<Table>("edits.csv", "Each membership that was added or removed.").open(),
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
        Output::file("result.json", "The whole search.").open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &[
        "max_steps",
        "tolerance",
        "max_iterations",
        "longer_run",
        "accelerate",
        "starts",
        "seed",
    ];

    fn check(&self) -> Result<(), Invalid> {
        check_settings(&self.settings())?;
        Invalid::unless(self.max_steps > 0, "max_steps", "must be at least 1")
    }

    fn cost(&self) -> f64 {
        0.3 * self.starts as f64
    }

    fn run(&self, task: &Task) -> Result<(), Halt> {
        let sample = Sample::load(
            task,
            &self.responses,
            task.load_optional(&self.items)?.as_deref(),
        )?;
        let (attributes, q) = sample.load_q(task, &self.q, &self.items)?;
        let named = Named {
            sample: &sample,
            attributes: &attributes,
        };
        named.identify_start(&q, &self.settings())?;
        let _memory = named.reserve(&q, &self.settings())?;
        let search =
            hull::search(&sample.patterns, &q, &self.settings(), self.max_steps).map_err(halt)?;
        if let Some(reason) = why_unavailable(&search, &attributes) {
            return Err(Halt::unavailable(reason));
        }
        named.identify(&search.last().q, &self.settings())?;
        let settings = Settings {
            distribution: Distribution::HigherOrder,
            ..self.settings()
        };
        let higher_order = (!search.refits.is_empty())
            .then(|| gdina::fit(&sample.patterns, &search.last().q, &settings).ok())
            .flatten()
            .map(|fit| Outcome::new(fit.criteria, fit.convergence, self.tolerance));

        let report = Report {
            items: sample.items(),
            attributes: &attributes,
            search: &search,
            tolerance: self.tolerance,
        };
        task.save("q.csv", &report.revised_q()?)?;
        task.save("summary.csv", &report.summary())?;
        task.save("edits.csv", &report.edits())?;
        task.save("path.csv", &report.path())?;
        task.save("first_pass.csv", &report.first_pass())?;
        task.write("result.json", &json_bytes(&report.result(higher_order))?)
    }
}

fn why_unavailable(search: &Search, attributes: &[String]) -> Option<String> {
    let q_of = |step: usize| match step {
        0 => "the initial Q".to_owned(),
        _ => format!("the Q of step {step}"),
    };
    let (steps, next) = (search.refits.len(), search.refits.len() + 1);
    Some(match search.ending {
        Ending::Stable => return None,
        Ending::Loop { stage } => format!("{LOOP}: step {next} returns to {}", q_of(stage)),
        Ending::EmptyAttribute { attribute } => {
            format!(
                "Hull empty attribute: step {next} leaves `{}` with no item",
                attributes[attribute]
            )
        }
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
