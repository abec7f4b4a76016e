//! The `compare_held_out` op.

use crate::data::likelihoods::{Difference, Likelihoods};
use crate::data::model_summary::ModelSummary;
use crate::data::summarise::UNAVAILABLE;
use crate::ops::compare_models::{Labelled, eligible, ranks, verdict};
use crate::ops::labelled::stack;
use flow::engine::{FINDINGS_FILE, Gathered, Halt, Labels, Member, Op, Output, Task};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tables::table::Table;

/// Ranks response models by their held-out log-likelihood, beside the whole sample's AIC and BIC.
///
/// A model keeps its row if either is unavailable, with the reason.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct CompareHeldOut {
    /// A `sum_folds` stage, gathered.
    held_out: Gathered<Likelihoods>,
    /// The same models fitted to the whole sample, under the same labels.
    fits: Gathered<ModelSummary>,
}

/// One model, judged both ways.
struct Model<'a> {
    labels: &'a Labels,
    held_out: &'a Result<Likelihoods, String>,
    fit: &'a Result<ModelSummary, String>,
}

/// A model that has a held-out log-likelihood.
type Scored<'a> = (&'a Labels, &'a Likelihoods);

impl Op for CompareHeldOut {
    const NAME: &'static str = "compare_held_out";
    const REVISION: u32 = 1;
    const OUTPUTS: &'static [Output] = &[
        Output::of::<Table>(
            "table.csv",
            "A row per model: AIC, BIC, the held-out log-likelihood, its distance from the best with a standard error, and the ranks.",
        ).open(),
        Output::of::<Table>(
            "summary.csv",
            "The counts of models, and the one that predicts best.",
        ).open(),
        Output::FINDINGS,
    ];

    fn run(&self, task: &Task) -> Result<(), Halt> {
        let (held_out, fits) = (task.gather(&self.held_out)?, task.gather(&self.fits)?);
        let models = paired(&held_out, &fits)?;
        let eligible = eligible(&fits)?;
        let mut scored: Vec<Scored> = (models.iter())
            .filter_map(|model| Some((model.labels, model.held_out.as_ref().ok()?)))
            .collect();
        scored.sort_by(|one, other| other.1.total().total_cmp(&one.1.total()));

        let rows = models.iter().map(|model| {
            Ok(Member {
                labels: model.labels.clone(),
                value: Ok(model.row(&scored, &eligible)?),
            })
        });
        task.save(
            "table.csv",
            &stack(rows.collect::<Result<_, Halt>>()?).table,
        )?;
        let best = scored.first().map(|&(labels, _)| name(labels));
        let summary = Table::single([
            ("models", models.len().into()),
            ("cross_validated", scored.len().into()),
            ("favoured_held_out", best.into()),
        ]);
        task.save("summary.csv", &summary)?;
        let findings = findings(&scored, &eligible, models.len())?;
        task.write(FINDINGS_FILE, findings.as_bytes())
    }
}

/// Gathered members come in the order of their labels.
fn paired<'a>(
    held_out: &'a [Member<Likelihoods>],
    fits: &'a [Member<ModelSummary>],
) -> Result<Vec<Model<'a>>, Halt> {
    for at in 0..held_out.len().max(fits.len()) {
        let labels = [
            held_out.get(at).map(|member| &member.labels),
            fits.get(at).map(|member| &member.labels),
        ];
        if labels[0] != labels[1] {
            let [one, other] = labels.map(|it| it.map_or("nothing".into(), name));
            return Err(Halt::failed(format!(
                "`held_out` has {one} where `fits` has {other}; gather the same models under the same labels in both"
            )));
        }
    }
    let models = held_out.iter().zip(fits).map(|(held_out, fit)| Model {
        labels: &held_out.labels,
        held_out: &held_out.value,
        fit: &fit.value,
    });
    Ok(models.collect())
}

impl Model<'_> {
    /// `scored` has the best first.
    fn row(&self, scored: &[Scored], eligible: &[Labelled]) -> Result<Table, Halt> {
        let (fit, held_out) = (self.fit.as_ref().ok(), self.held_out.as_ref().ok());
        if let (Some(fit), Some(held_out)) = (fit, held_out)
            && fit.persons != held_out.persons()
        {
            return Err(Halt::failed(format!(
                "{} was fitted to {} persons and cross-validated on {}; split the responses that it was fitted to",
                name(self.labels),
                fit.persons,
                held_out.persons()
            )));
        }
        if let (Some(fit), Some(held_out)) = (fit, held_out)
            && fit.effective_persons.is_some() != held_out.is_weighted()
        {
            return Err(Halt::failed(format!(
                "{} has sampling weights in only one of `fits` and `held_out`; split the responses that it was fitted to",
                name(self.labels)
            )));
        }
        let from_best = (held_out.zip(scored.first()))
            .map(|(own, &best)| difference((self.labels, own), best))
            .transpose()?;
        let total = held_out.map(Likelihoods::total);
        let rank = |total| 1 + scored.iter().filter(|it| it.1.total() > total).count();
        let [aic_rank, bic_rank] = fit.map_or([None; 2], |fit| ranks(fit, eligible));
        let reasons = [
            (self.fit.as_ref().err()).map(|reason| format!("whole sample: {reason}")),
            (self.held_out.as_ref().err()).map(|reason| format!("held out: {reason}")),
        ];
        let reasons: Vec<String> = reasons.into_iter().flatten().collect();
        Ok(Table::single([
            ("n_parameters", fit.map(|fit| fit.parameters).into()),
            ("logL", fit.map(|fit| fit.log_likelihood).into()),
            ("AIC", fit.map(|fit| fit.aic).into()),
            ("BIC", fit.map(|fit| fit.bic).into()),
            ("held_out_logL", total.into()),
            ("held_out_deviance", total.map(|it| -2.0 * it).into()),
            ("from_best", from_best.map(|it| it.total).into()),
            (
                "from_best_se",
                from_best.and_then(|it| it.standard_error).into(),
            ),
            ("AIC_rank", aic_rank.into()),
            ("BIC_rank", bic_rank.into()),
            ("held_out_rank", total.map(rank).into()),
            (UNAVAILABLE, reasons.join("; ").into()),
        ]))
    }
}

fn name(labels: &Labels) -> String {
    labels.task_name("model")
}

fn difference(one: Scored, other: Scored) -> Result<Difference, Halt> {
    one.1.less(other.1).ok_or_else(|| {
        Halt::failed(format!(
            "{} and {} were scored on different persons or weights, so they cannot be ranked; give every model the same responses",
            name(one.0),
            name(other.0)
        ))
    })
}

fn findings(scored: &[Scored], eligible: &[Labelled], models: usize) -> Result<String, Halt> {
    let Some(&best) = scored.first() else {
        return Ok(
            "No response model has a held-out log-likelihood: each is unavailable in some fold.\n"
                .into(),
        );
    };
    let mut text = format!(
        "Held-out persons are predicted best by {} (log-likelihood {:.1}; {} of {models} models are available in every fold)",
        name(best.0),
        best.1.total(),
        scored.len()
    );
    let tied = scored.partition_point(|other| other.1.total() == best.1.total());
    if tied > 1 {
        text += &format!(", tied with {} more", tied - 1);
    }
    if let Some(&next) = scored.get(tied) {
        let lead = difference(best, next)?;
        let error = (lead.standard_error).map(|error| format!(" (SE {error:.1})"));
        let error = error.unwrap_or_default();
        text += &format!(", {:.1}{error} ahead of {}", lead.total, name(next.0));
    }
    let criteria = verdict(eligible).map(|verdict| format!("On the whole sample, {verdict}.\n"));
    Ok(format!("{text}.\n{}", criteria.unwrap_or_default()))
}
