//! The `compare_models` op.

use super::labelled::stack;
use crate::data::model_summary::ModelSummary;
use flow::engine::{FINDINGS_FILE, Gathered, Halt, Labels, Member, Op, Output, Task};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tables::table::Table;

/// Ranks response models by AIC and BIC.
///
/// Only fits that converged and have standard errors are ranked. An unavailable fit stays as a row, with its reason.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct CompareModels {
    /// The fits, such as `"@cdm[*]"`. All must be of the same responses.
    fits: Gathered<ModelSummary>,
    /// A 2PL to rank beside them.
    irt: Option<Gathered<ModelSummary>>,
}

/// A fit that is available, with its labels.
pub type Labelled<'a> = (&'a Labels, &'a ModelSummary);
type Criterion = fn(&ModelSummary) -> f64;

const AIC: Criterion = |fit| fit.aic;
const BIC: Criterion = |fit| fit.bic;

impl Op for CompareModels {
    const NAME: &'static str = "compare_models";
    const REVISION: u32 = 1;
    const OUTPUTS: &'static [Output] = &[
        Output::of::<Table>(
            "table.csv",
            "A row per model: its labels, criteria, ranks and boundary counts.",
        )
        .open(),
        Output::of::<Table>(
            "summary.csv",
            "The counts of models, and those that each criterion favours.",
        )
        .open(),
        Output::FINDINGS,
    ];

    fn run(&self, task: &Task) -> Result<(), Halt> {
        let mut members = task.gather(&self.fits)?;
        if let Some(irt) = &self.irt {
            members.extend(task.gather(irt)?.into_iter().map(|member| Member {
                value: member.value.map_err(|reason| format!("2PL: {reason}")),
                ..member
            }));
        }
        let eligible = eligible(&members)?;
        let available = members.iter().filter(|member| member.value.is_ok());
        let rows = members.iter().map(|member| Member {
            labels: member.labels.clone(),
            value: member.value.clone().map(|fit| ranked_row(&fit, &eligible)),
        });
        task.save("table.csv", &stack(rows.collect()).table)?;

        let summary = Table::single([
            ("models", members.len().into()),
            ("available", available.count().into()),
            ("ranked", eligible.len().into()),
            ("favoured_by_AIC", favourite(&eligible, AIC).into()),
            ("favoured_by_BIC", favourite(&eligible, BIC).into()),
        ]);
        task.save("summary.csv", &summary)?;
        task.write(FINDINGS_FILE, findings(&eligible, members.len()).as_bytes())
    }
}

/// The fits that may be ranked. Fits of different responses are refused.
pub fn eligible(members: &[Member<ModelSummary>]) -> Result<Vec<Labelled<'_>>, Halt> {
    let available: Vec<Labelled> = members
        .iter()
        .filter_map(|member| Some((&member.labels, member.value.as_ref().ok()?)))
        .collect();
    if let Some(&[one, other]) = available
        .windows(2)
        .find(|pair| pair[0].1.responses != pair[1].1.responses)
    {
        return Err(Halt::failed(format!(
            "{} and {} were fitted to different responses or weights ({} and {} persons), so their likelihoods cannot be ranked; \
                 give every model the same responses, or leave their axis out of the gathering",
            name(one),
            name(other),
            one.1.persons,
            other.1.persons
        )));
    }
    Ok(available
        .into_iter()
        .filter(|(_, fit)| fit.is_eligible())
        .collect())
}

/// By AIC and by BIC. Fits that tie share a rank.
pub fn ranks(fit: &ModelSummary, eligible: &[Labelled]) -> [Option<usize>; 2] {
    [AIC, BIC].map(|criterion| {
        let better = eligible
            .iter()
            .filter(|(_, other)| criterion(other) < criterion(fit));
        fit.is_eligible().then(|| 1 + better.count())
    })
}

fn ranked_row(fit: &ModelSummary, eligible: &[Labelled]) -> Table {
    let [aic_rank, bic_rank] = ranks(fit, eligible);
    let mut cells = fit.headline();
    cells.extend([("AIC_rank", aic_rank.into()), ("BIC_rank", bic_rank.into())]);
    Table::single(cells)
}

fn name((labels, fit): Labelled) -> String {
    let model = fit.gdina.as_ref().map(|gdina| gdina.form.name());
    labels.task_name(model.as_deref().unwrap_or("the 2PL"))
}

/// The name of the fit with the lowest criterion, if there is any fit.
fn favourite(fits: &[Labelled], criterion: Criterion) -> Option<String> {
    let best = *fits
        .iter()
        .min_by(|one, other| criterion(one.1).total_cmp(&criterion(other.1)))?;
    Some(
        match fits
            .iter()
            .filter(|(_, fit)| criterion(fit) == criterion(best.1))
            .count()
            - 1
        {
            0 => name(best),
            ties => format!("{} (tied with {ties} more)", name(best)),
        },
    )
}

pub fn verdict(fits: &[Labelled]) -> Option<String> {
    let (aic, bic) = (favourite(fits, AIC)?, favourite(fits, BIC)?);
    Some(if aic == bic {
        format!("AIC and BIC favour {aic}")
    } else {
        format!("AIC favours {aic} and BIC favours {bic}")
    })
}

fn findings(eligible: &[Labelled], models: usize) -> String {
    let Some(overall) = verdict(eligible) else {
        return "No response model can be ranked: each is unavailable, did not converge or lacks standard errors.\n".into();
    };
    let ranked = format!("{} of {models} ranked", eligible.len());
    let cdms: Vec<Labelled> = eligible
        .iter()
        .copied()
        .filter(|(_, fit)| fit.gdina.is_some())
        .collect();
    let verdicts = match verdict(&cdms).filter(|_| cdms.len() < eligible.len()) {
        Some(among) => {
            format!("Among the CDMs, {among}.\nAmong all response models ({ranked}), {overall}.\n")
        }
        None => format!("Among the response models ({ranked}), {overall}.\n"),
    };
    match eligible.iter().find_map(|(_, fit)| fit.effective_persons) {
        Some(size) => format!(
            "{verdicts}The persons are weighted (effective sample size {size:.0}), so these are pseudo-likelihoods, and AIC and BIC are descriptive.\n"
        ),
        None => verdicts,
    }
}
