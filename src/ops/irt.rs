//! The `irt` op.

use super::response_fit::{
    ESTIMATES, MODEL_SUMMARY, Outcome, Sample, check_controls, default, halt, save_summary,
};
use crate::data::ids::ItemId;
use crate::data::json_bytes;
use crate::data::response_model::{self, ResponseModel, TwoPlItem};
use crate::data::responses::Responses;
use crate::data::table::Table;
use crate::engine::{Halt, Input, Invalid, Op, Output, Task};
use crate::response::{Controls, irt};
use crate::row;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Fits the two-parameter logistic model, P(correct) = logistic(aθ + d), with standard errors.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Irt {
    /// The responses. From a plain file, persons with fewer than two answers are dropped.
    responses: Input<Responses>,
    /// EM has converged when a plain step moves no slope or intercept by this much.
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
}

#[derive(Serialize)]
struct FitResult<'a> {
    #[serde(flatten)]
    outcome: Outcome,
    items: IndexMap<&'a ItemId, Estimates>,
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

impl Irt {
    fn controls(&self) -> Controls {
        Controls {
            tolerance: self.tolerance,
            max_iterations: self.max_iterations,
            longer_run: self.longer_run,
            accelerate: self.accelerate,
        }
    }
}

impl Op for Irt {
    const NAME: &'static str = "irt";
    const REVISION: u32 = 2;
    const OUTPUTS: &'static [Output] = &[
        Output::of::<Table>(
            "summary.csv",
            "The log-likelihood, AIC, BIC and convergence.",
        ),
        Output::of::<Table>(
            "items.csv",
            "Per item: slope a, intercept d and difficulty b, with standard errors.",
        ),
        Output::of::<Table>(
            "theta.csv",
            "Per person: the posterior mean (EAP) of θ and its standard deviation.",
        )
        .personal(),
        Output::file("result.json", "The whole fit, without the persons."),
        MODEL_SUMMARY,
        ESTIMATES,
    ];

    fn check(&self) -> Result<(), Invalid> {
        check_controls(&self.controls())
    }

    fn cost(&self) -> f64 {
        0.03
    }

    fn run(&self, task: &Task) -> Result<(), Halt> {
        let sample = Sample::load(task, &self.responses, None)?;
        let fit = irt::fit(&sample.patterns, &self.controls()).map_err(halt)?;
        let errors = fit.standard_errors();
        let mut result = FitResult {
            outcome: Outcome::new(fit.criteria, fit.convergence, self.tolerance),
            items: IndexMap::new(),
        };
        let mut curves = IndexMap::new();
        let mut items = Table::new([
            "item", "answers", "a", "d", "b", "se_a", "se_d", "se_b", "boundary",
        ]);
        for (place, (id, item)) in sample.items().iter().zip(&fit.items).enumerate() {
            let errors = errors.as_ref().and_then(|errors| errors[place]);
            let estimates @ Estimates {
                a,
                d,
                b,
                se_a,
                se_d,
                se_b,
            } = Estimates {
                a: item.slope,
                d: item.intercept,
                b: item.difficulty(),
                se_a: errors.map(|errors| errors.slope),
                se_d: errors.map(|errors| errors.intercept),
                se_b: errors.map(|errors| errors.difficulty),
            };
            items.push(row![
                id,
                sample.patterns.answered(place),
                a,
                d,
                b,
                se_a,
                se_d,
                se_b,
                item.on_boundary
            ]);
            result.items.insert(id, estimates);
            let curve = *item;
            curves.insert(id.clone(), TwoPlItem { curve, se_a, se_b });
        }
        let model = ResponseModel {
            converged: fit.convergence.converged,
            estimates: response_model::Estimates::TwoPl(curves),
        };
        task.save(ESTIMATES.file, &model)?;
        let boundary_items = fit.items.iter().filter(|item| item.on_boundary).count();
        save_summary(
            task,
            &sample.summary(&result.outcome, errors.is_some(), boundary_items),
        )?;
        task.save("items.csv", &items)?;
        let abilities = irt::abilities(&fit.items, &sample.patterns).map_err(halt)?;
        sample.write_by_person(task, "theta.csv", &["theta", "sd"], |pattern| {
            row![abilities[pattern].mean, abilities[pattern].deviation]
        })?;
        task.write("result.json", &json_bytes(&result)?)
    }
}
