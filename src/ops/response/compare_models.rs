//! The `compare_models` op, which ranks response models by AIC and BIC.

use crate::ops::prelude::*;
use crate::ops::shared::ranking::{self, AIC, BIC, Labelled, eligible, favourite, ranks, verdict};
use crate::values::absolute_fit::AbsoluteFit;
use crate::values::model_summary::ModelSummary;

/// Ranks response models by AIC and BIC.
///
/// Only fits that converged and have standard errors are ranked. An unavailable fit stays as a row, with its reason.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct CompareModels {
    /// The fits, such as `"@cdm[*]"`. All must be of the same responses.
    fits: Gathered<ModelSummary>,
    /// IRT models to rank beside them.
    irt: Option<Gathered<ModelSummary>>,
    /// A `model_fit` stage of these fits, gathered. Each fit's M2, RMSEA2 and SRMSR then join its row.
    model_fit: Option<Gathered<AbsoluteFit>>,
}

impl Op for CompareModels {
    const NAME: &'static str = "compare_models";
    const REVISION: u32 = 2;
    const OUTPUTS: &'static [Output] = &[
        Output::open_table(
            "table.csv",
            "A row per model: its labels, criteria, ranks and boundary counts.",
        ),
        Output::open_table(
            "summary.csv",
            "The counts of models, and those that each criterion favours.",
        ),
        Output::FINDINGS,
        Output::KEPT.open(),
    ];
    const FIGURES: &'static [FigureSpec] = &[ranking::figure_spec(|stage| stage.draw_each(figure))];

    fn run(&self, task: &Task) -> Result<()> {
        let mut members = task.gather(&self.fits)?;
        if let Some(irt) = &self.irt {
            members.extend(task.gather(irt)?.into_iter().map(|member| Member {
                value: member.value.map_err(|reason| format!("IRT: {reason}")),
                ..member
            }));
        }
        let eligible = eligible(&members)?;
        let available = members.iter().filter(|member| member.value.is_ok());
        let tested = self
            .model_fit
            .as_ref()
            .map(|it| task.gather(it))
            .transpose()?;
        let rows = members
            .iter()
            .map(|it| it.map(|fit| ranked_row(fit, &eligible, tested.as_deref())));
        task.save("table.csv", &stack(rows.collect()).table)?;

        let summary = Table::single(record![
            "models" = members.len(),
            "available" = available.count(),
            "ranked" = eligible.len(),
            "favoured_by_AIC" = favourite(&eligible, AIC),
            "favoured_by_BIC" = favourite(&eligible, BIC)
        ]);
        task.save("summary.csv", &summary)?;
        task.keep(&members)
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        results.each(|members: &Vec<_>| {
            findings(&eligible(members).unwrap_or_default(), members.len())
        })
    }
}

fn ranked_row(
    fit: &ModelSummary,
    eligible: &[Labelled],
    tested: Option<&[Member<AbsoluteFit>]>,
) -> Table {
    let [aic_rank, bic_rank] = ranks(fit, eligible);
    let mut cells = fit.headline();
    cells.extend([("AIC_rank", aic_rank.into()), ("BIC_rank", bic_rank.into())]);
    if let Some(tested) = tested {
        let mut available = tested.iter().filter_map(|it| it.value.as_ref().ok());
        cells.extend(AbsoluteFit::cells(available.find(|it| it.origin.is(fit))));
    }
    Table::single(cells)
}

fn findings(eligible: &[Labelled], models: usize) -> Vec<Finding> {
    let Some(overall) = verdict(eligible) else {
        return vec![Finding::problem(
            "No response model can be ranked: each is unavailable, did not converge or lacks standard errors.",
        )];
    };
    let ranked = format!("{} of {models} ranked", eligible.len());
    let cdms = Vec::from_iter(
        eligible
            .iter()
            .copied()
            .filter(|(_, fit)| fit.gdina().is_some()),
    );
    let sentences = match verdict(&cdms).filter(|_| cdms.len() < eligible.len()) {
        Some(among) => [
            Some(format!("Among all response models ({ranked}), {overall}.")),
            Some(format!("Among the CDMs, {among}.")).filter(|_| among != overall),
        ],
        None => [
            Some(format!("Among the response models ({ranked}), {overall}.")),
            None,
        ],
    };
    let weighted = eligible.iter().find_map(|(_, fit)| fit.effective_persons).map(|size| {
        Finding::result(format!("The persons are weighted, so AIC and BIC count them as {size:.0}, their effective sample size."))
    });
    let results = sentences.into_iter().flatten().map(|it| {
        Finding::result(it)
            .answering(WHICH_MODEL)
            .shown_in("table.csv")
    });
    results.chain(weighted).collect()
}

fn figure(task: TaskView) -> Result<Option<Figure>> {
    let members: Vec<Member<ModelSummary>> = task.kept()?;
    let rows = members
        .iter()
        .map(|it| ranking::row(&it.labels, it.value.as_ref().ok(), None));
    Ok(ranking::figure(rows.collect(), task.table("table.csv")?))
}
