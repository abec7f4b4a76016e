//! The `compare_null` op, which sets a fit's log-likelihood against those of null models.

use crate::ops::prelude::*;
use crate::values::model_summary::ModelSummary;
use numerics::statistics::moments::Spread;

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
    const REVISION: u32 = 2;
    const OUTPUTS: &'static [Output] = &[
        Output::open_table(
            "summary.csv",
            "One row: the fit's log-likelihood, the null fits' spread, z, and how many fit at least as well.",
        ),
        Output::open_table("null.csv", "A row per null fit."),
        Output::FINDINGS,
        Output::KEPT.open(),
    ];

    fn run(&self, task: &Task) -> Result<()> {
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
        let summary = Table::single(record![
            "n_parameters" = fit.parameters,
            "logL" = observed,
            "null_fits" = null.len(),
            "null_left_out" = members.len() - null.len(),
            "null_mean" = spread.mean,
            "null_sd" = spread.deviation,
            "null_min" = spread.min,
            "null_max" = spread.max,
            "z" = spread.z(observed),
            "null_as_good" = as_good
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

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        results.each(|Standing { observed, as_good, fits, range: [least, most] }| {
            let sentence = format!("{as_good} of {fits} null fits reach the model's log-likelihood of {observed:.1}; theirs run from {least:.1} to {most:.1}.");
            vec![Finding::result(sentence).shown_in("summary.csv")]
        })
    }
}
