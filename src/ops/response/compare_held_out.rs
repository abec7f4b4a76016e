//! The `compare_held_out` op, which ranks response models by their held-out log-likelihood.

use crate::ops::prelude::*;
use crate::ops::shared::ranking::{self, Labelled, eligible, ranks, verdict};
use crate::values::likelihoods::{Difference, Likelihoods};
use crate::values::model_summary::ModelSummary;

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
type CrossValidated<'a> = (&'a Labels, &'a Likelihoods);

impl Op for CompareHeldOut {
    const NAME: &'static str = "compare_held_out";
    const REVISION: u32 = 2;
    const OUTPUTS: &'static [Output] = &[
        Output::open_table(
            "table.csv",
            "A row per model: AIC, BIC, the held-out log-likelihood, its distance from the best with a standard error, and the ranks.",
        ),
        Output::open_table(
            "summary.csv",
            "The counts of models, and the one that predicts best.",
        ),
        Output::FINDINGS,
        Output::KEPT.open(),
    ];
    const FIGURES: &'static [FigureSpec] = &[ranking::figure_spec(|stage| stage.draw_each(figure))];

    fn run(&self, task: &Task) -> Result<()> {
        let (held_out, fits) = (task.gather(&self.held_out)?, task.gather(&self.fits)?);
        let models = paired(&held_out, &fits)?;
        let eligible = eligible(&fits)?;
        let mut scored: Vec<CrossValidated> = (models.iter())
            .filter_map(|model| Some((model.labels, model.held_out.as_ref().ok()?)))
            .collect();
        scored.sort_by(|one, other| other.1.total().total_cmp(&one.1.total()));

        let rows = models.iter().map(|model| {
            Ok(Member {
                labels: model.labels.clone(),
                value: Ok(model.row(&scored, &eligible)?),
            })
        });
        task.save("table.csv", &stack(rows.collect::<Result<_>>()?).table)?;
        let best = scored.first().map(|&(labels, _)| name(labels));
        let summary = Table::single(record![
            "models" = models.len(),
            "cross_validated" = scored.len(),
            "favoured_held_out" = best
        ]);
        task.save("summary.csv", &summary)?;
        let lead = scored.first().and_then(|best| {
            Some((
                best,
                scored.iter().find(|it| it.1.total() != best.1.total())?,
            ))
        });
        let lead = lead
            .map(|(&best, &next)| difference(best, next))
            .transpose()?;
        task.keep(&Ranking {
            totals: scored
                .iter()
                .map(|&(labels, it)| (labels.clone(), it.total()))
                .collect(),
            lead: lead.map(|it| (it.total, it.standard_error)),
            fits: fits.clone(),
        })
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        results.each(findings)
    }
}

/// Gathered members come in the order of their labels.
fn paired<'a>(
    held_out: &'a [Member<Likelihoods>],
    fits: &'a [Member<ModelSummary>],
) -> Result<Vec<Model<'a>>> {
    for at in 0..held_out.len().max(fits.len()) {
        let labels = [
            held_out.get(at).map(|member| &member.labels),
            fits.get(at).map(|member| &member.labels),
        ];
        if labels[0] != labels[1] {
            let [one, other] = labels.map(|it| it.map_or("nothing".into(), name));
            return Err(TaskError::failed(format!(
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
    fn row(&self, scored: &[CrossValidated], eligible: &[Labelled]) -> Result<Table> {
        let (fit, held_out) = (self.fit.as_ref().ok(), self.held_out.as_ref().ok());
        if let (Some(fit), Some(held_out)) = (fit, held_out)
            && fit.persons != held_out.persons()
        {
            return Err(TaskError::failed(format!(
                "{} was fitted to {} persons and cross-validated on {}; split the responses that it was fitted to",
                name(self.labels),
                fit.persons,
                held_out.persons()
            )));
        }
        if let (Some(fit), Some(held_out)) = (fit, held_out)
            && fit.effective_persons.is_some() != held_out.is_weighted()
        {
            return Err(TaskError::failed(format!(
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
        Ok(Table::single(record![
            "n_parameters" = fit.map(|fit| fit.parameters),
            "logL" = fit.map(|fit| fit.log_likelihood),
            "AIC" = fit.map(|fit| fit.aic),
            "BIC" = fit.map(|fit| fit.bic),
            "held_out_logL" = total,
            "held_out_deviance" = total.map(|it| -2.0 * it),
            "from_best" = from_best.map(|it| it.total),
            "from_best_se" = from_best.and_then(|it| it.standard_error),
            "AIC_rank" = aic_rank,
            "BIC_rank" = bic_rank,
            "held_out_rank" = total.map(rank),
            UNAVAILABLE = reasons.join("; ")
        ]))
    }
}

fn name(labels: &Labels) -> String {
    labels.task_name("model")
}

fn difference(one: CrossValidated, other: CrossValidated) -> Result<Difference> {
    one.1.difference(other.1).ok_or_else(|| {
        TaskError::failed(format!(
            "{} and {} were scored on different persons or weights, so they cannot be ranked; give every model the same responses",
            name(one.0),
            name(other.0)
        ))
    })
}

#[derive(Clone, Serialize, Deserialize)]
struct Ranking {
    /// The held-out log-likelihoods, the best first.
    totals: Vec<(Labels, f64)>,
    /// Of the best over the first that does not tie with it, and its standard error.
    lead: Option<(f64, Option<f64>)>,
    fits: Vec<Member<ModelSummary>>,
}

fn findings(Ranking { totals, lead, fits }: &Ranking) -> Vec<Finding> {
    let Some((best, total)) = totals.first() else {
        return vec![Finding::problem(
            "No response model has a held-out log-likelihood: each is unavailable in some fold.",
        )];
    };
    let name = |labels: &Labels| {
        let fit = fits.iter().find(|it| it.labels == *labels);
        let fit = fit.and_then(|it| it.value.as_ref().ok());
        fit.map_or_else(|| name(labels), |fit| ranking::spoken((labels, fit)))
    };
    let mut text = format!(
        "Held-out persons are predicted best by {} (log-likelihood {total:.1}; {} of {} models are available in every fold)",
        name(best),
        totals.len(),
        fits.len()
    );
    let tied = totals.partition_point(|other| other.1 == *total);
    if tied > 1 {
        text += &format!(", tied with {} more", tied - 1);
    }
    if let Some(((lead, error), (next, _))) = lead.zip(totals.get(tied)) {
        let error = error.map(|error| {
            format!(
                " (SE {error:.1}{})",
                if lead < 2.0 * error {
                    ", so within chance"
                } else {
                    ""
                }
            )
        });
        text += &format!(
            ", {lead:.1}{} ahead of {}",
            error.unwrap_or_default(),
            name(next)
        );
    }
    let criteria = verdict(&eligible(fits).unwrap_or_default())
        .map(|it| format!("On the whole sample, {it}."));
    let sentences = [text + "."].into_iter().chain(criteria);
    sentences
        .map(|it| {
            Finding::result(it)
                .answering(WHICH_MODEL)
                .shown_in("table.csv")
        })
        .collect()
}

fn figure(task: TaskView) -> Result<Option<Figure>> {
    let Ranking { totals, fits, .. } = task.kept()?;
    let rows = fits.iter().map(|Member { labels, value }| {
        let total = totals.iter().find(|it| it.0 == *labels);
        ranking::row(labels, value.as_ref().ok(), total.map(|it| -2.0 * it.1))
    });
    Ok(ranking::figure(rows.collect(), task.table("table.csv")?))
}
