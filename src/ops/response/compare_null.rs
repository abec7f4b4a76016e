//! The `compare_null` op, which sets a fit's log-likelihood against those of null models.

use crate::ops::shared::labelled::stack;
use crate::values::model_summary::ModelSummary;
use flow::engine::present::Results;
use flow::engine::{Gathered, Input, Op, Output, Task, TaskError};
use numerics::statistics::moments::Spread;
use report::finding::Finding;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tables::table::Table;

/// Places a response model's log-likelihood among those of null models of the same size.
///
/// Null fits that are unavailable or did not converge are counted, and left out.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct CompareNull {
    /// The fit to judge.
    fit: Input<ModelSummary>,
    /// The null fits, such as those of a `permute_q` stage's matrices: `"@permuted_cdm[seed=*]"`.
    null: Gathered<ModelSummary>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Standing {
    observed: f64,
    as_good: usize,
    fits: usize,
    range: [f64; 2],
}

impl Op for CompareNull {
    const NAME: &'static str = "compare_null";
    const REVISION: u32 = 1;
    const OUTPUTS: &'static [Output] = &[
        Output::of::<Table>(
            "summary.csv",
            "One row: the fit's log-likelihood, the null fits' spread, z, and how many fit at least as well.",
        ).open(),
        Output::of::<Table>("null.csv", "A row per null fit.").open(),
        Output::FINDINGS,
        Output::KEPT.open(),
    ];

    fn run(&self, task: &Task) -> Result<(), TaskError> {
        let (fit, members) = (task.load(&self.fit)?, task.gather(&self.null)?);
        let mut null = Vec::new();
        for member in &members {
            let Ok(other) = &member.value else { continue };
            if (&other.responses, other.parameters) != (&fit.responses, fit.parameters) {
                return Err(TaskError::failed(format!(
                    "{} differs from `fit` in its responses or its number of parameters ({} and {}), so their \
                     likelihoods cannot be compared; give both the same responses and `distribution`, and permute the fit's own Q",
                    member.labels.task_name("null"),
                    other.parameters,
                    fit.parameters
                )));
            }
            null.extend(other.converged.then_some(other.log_likelihood));
        }
        if !fit.converged {
            return Err(TaskError::unavailable("the fit to judge did not converge"));
        }
        let spread = Spread::of(null.iter().copied())
            .ok_or_else(|| TaskError::unavailable("no null fit is available and converged"))?;
        let observed = fit.log_likelihood;
        let as_good = null.iter().filter(|&&other| other >= observed).count();
        let summary = Table::single([
            ("n_parameters", fit.parameters.into()),
            ("logL", observed.into()),
            ("null_fits", null.len().into()),
            ("null_left_out", (members.len() - null.len()).into()),
            ("null_mean", spread.mean.into()),
            ("null_sd", spread.deviation.into()),
            ("null_min", spread.min.into()),
            ("null_max", spread.max.into()),
            ("z", spread.z(observed).into()),
            ("null_as_good", as_good.into()),
        ]);
        let rows = members
            .iter()
            .map(|it| it.map(|other| Table::single(other.headline())));
        task.save("null.csv", &stack(rows.collect()).table)?;
        task.save("summary.csv", &summary)?;
        task.keep(&Standing {
            observed,
            as_good,
            fits: null.len(),
            range: [spread.min, spread.max],
        })
    }

    fn findings(results: &Results) -> Result<Vec<Finding>, TaskError> {
        results.each(|Standing { observed, as_good, fits, range: [least, most] }| {
            let sentence = format!("{as_good} of {fits} null fits reach the model's log-likelihood of {observed:.1}; theirs run from {least:.1} to {most:.1}.");
            vec![Finding::result(sentence).shown_in("summary.csv")]
        })
    }
}
