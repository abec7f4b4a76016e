//! The `compare_structures` op.

use super::adopt::{check_tie_band, tie_band};
use super::gathered_fits::{K_BY_HAND, available, same_data, usable};
use super::labelled::stack;
use crate::data::fit::{Fit, ParameterCount};
use crate::data::summarise::UNAVAILABLE;
use flow::engine::{FINDINGS_FILE, Gathered, Halt, Invalid, Labels, Member, Op, Output, Task};
use numerics::factor::design::Structure;
use numerics::factor::markers::Verdict;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use tables::table::Table;

/// Sets the oblique fit of each Step-2 definition against its bifactor fit, by BIC.
///
/// Two fits are of one definition if they have the same design, and the same labels but for their structure.
/// BIC is by the rank count if both have it. A definition that lacks a fit stays as a row, with the reason.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct CompareStructures {
    /// The oblique and bifactor fits, such as `"@step2[*]"`.
    fits: Gathered<Fit>,
    /// BICs that differ by no more than this are a tie.
    #[serde(default = "tie_band")]
    tie_band: f64,
}

const COMPARED: [Structure; 2] = [Structure::Oblique, Structure::Bifactor];

impl Op for CompareStructures {
    const NAME: &'static str = "compare_structures";
    const REVISION: u32 = 1;
    const OUTPUTS: &'static [Output] = &[
        Output::of::<Table>(
            "summary.csv",
            "A row per definition: both counts of parameters, both BICs, oblique less bifactor, and the verdict.",
        ).open(),
        Output::FINDINGS,
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["tie_band"];

    fn check(&self) -> Result<(), Invalid> {
        check_tie_band(self.tie_band)
    }

    fn run(&self, task: &Task) -> Result<(), Halt> {
        let gathered = task.gather(&self.fits)?;
        let (mut rows, mut verdicts) = (Vec::new(), Vec::new());
        for (labels, members) in definitions(&gathered) {
            let (row, verdict) = self.compare(&members)?;
            rows.push(Member {
                labels,
                value: Ok(row),
            });
            verdicts.push(verdict);
        }
        task.save("summary.csv", &stack(rows).table)?;
        let k_by_hand = available(&gathered).any(|(_, fit)| fit.design.k_by_hand);
        task.write(FINDINGS_FILE, findings(&verdicts, k_by_hand).as_bytes())
    }
}

impl CompareStructures {
    fn compare(&self, members: &[&Member<Fit>]) -> Result<(Table, Result<Verdict, String>), Halt> {
        let [oblique, bifactor] = COMPARED.map(|structure| fit_with(structure, members));
        let (oblique, bifactor) = (oblique?, bifactor?);
        let fits = [&oblique, &bifactor].map(|found| found.as_ref().ok().map(|&(_, fit)| fit));
        let count = ParameterCount::shared_by(fits.into_iter().flatten());
        let difference = match (oblique, bifactor) {
            (Ok(oblique), Ok(bifactor)) => {
                same_data(oblique, bifactor)?;
                Ok(oblique.1.bic(count) - bifactor.1.bic(count))
            }
            (Err(reason), _) | (_, Err(reason)) => Err(reason),
        };
        let verdict = difference
            .clone()
            .map(|difference| Verdict::of(difference, self.tie_band));
        let design = members
            .iter()
            .find_map(|member| Some(&member.value.as_ref().ok()?.design));
        let row = Table::single([
            ("k", design.map(|design| design.k()).into()),
            ("k_by_hand", design.map(|design| design.k_by_hand).into()),
            (
                "parameter_count",
                fits[0].or(fits[1]).map(|_| count.name()).into(),
            ),
            (
                "oblique_parameters",
                fits[0].map(|fit| fit.parameters(count)).into(),
            ),
            (
                "bifactor_parameters",
                fits[1].map(|fit| fit.parameters(count)).into(),
            ),
            ("oblique_bic", fits[0].map(|fit| fit.bic(count)).into()),
            ("bifactor_bic", fits[1].map(|fit| fit.bic(count)).into()),
            ("delta_bic", difference.ok().into()),
            (
                "verdict",
                verdict.as_ref().ok().map(|verdict| verdict.name()).into(),
            ),
            (UNAVAILABLE, verdict.as_ref().err().into()),
        ]);
        Ok((row, verdict))
    }
}

/// A definition's fit with its labels, or the reason why it has none to use.
type Found<'a> = Result<(&'a Labels, &'a Fit), String>;

fn fit_with<'a>(structure: Structure, members: &[&'a Member<Fit>]) -> Result<Found<'a>, Halt> {
    let name = structure.name();
    let mut matching = members.iter().filter(|member| {
        member
            .value
            .as_ref()
            .is_ok_and(|fit| fit.outcome.structure == structure)
    });
    match (matching.next(), matching.next()) {
        (Some(first), Some(second)) => Err(Halt::failed(format!(
            "the fits [{}] and [{}] are both {name} fits of one design; gather one of them",
            first.labels, second.labels
        ))),
        (Some(member), None) => Ok(usable(member)
            .map(|fit| (&member.labels, fit))
            .map_err(|reason| format!("{name}: {reason}"))),
        _ => {
            let reason = members
                .iter()
                .find_map(|member| member.value.as_ref().err().cloned());
            Ok(Err(reason.unwrap_or_else(|| {
                format!("there is no {name} fit of this design")
            })))
        }
    }
}

/// The members that share their labels, the structure's aside, and their design.
fn definitions(gathered: &[Member<Fit>]) -> Vec<(Labels, Vec<&Member<Fit>>)> {
    let structure_axis = structure_axis(gathered);
    let mut by_labels: BTreeMap<Labels, Vec<Vec<&Member<Fit>>>> = BTreeMap::new();
    for member in gathered {
        let labels = member
            .labels
            .iter()
            .filter(|&(axis, _)| Some(axis) != structure_axis)
            .collect();
        let groups = by_labels.entry(labels).or_default();
        let agrees = |other: &&Member<Fit>| match (&member.value, &other.value) {
            (Ok(fit), Ok(other)) => fit.design == other.design,
            _ => true,
        };
        match groups.iter_mut().find(|group| group.iter().all(agrees)) {
            Some(group) => group.push(member),
            None => groups.push(vec![member]),
        }
    }
    by_labels
        .into_iter()
        .flat_map(|(labels, groups)| groups.into_iter().map(move |group| (labels.clone(), group)))
        .collect()
}

/// The axis whose labels are the structures' names or, failing that, one whose labels tell the structures apart.
fn structure_axis(gathered: &[Member<Fit>]) -> Option<&str> {
    let axes = || {
        gathered
            .first()
            .into_iter()
            .flat_map(|member| member.labels.iter().map(|(axis, _)| axis))
    };
    let names_structures = |axis: &&str| {
        gathered.iter().all(|member| match &member.value {
            Ok(fit) => member.labels.get(axis) == Some(fit.outcome.structure.name()),
            Err(_) => COMPARED
                .iter()
                .any(|structure| member.labels.get(axis) == Some(structure.name())),
        })
    };
    let tells_apart = |axis: &&str| {
        let mut seen = BTreeMap::new();
        let consistent = available(gathered).all(|(labels, fit)| {
            *seen
                .entry(labels.get(axis))
                .or_insert(fit.outcome.structure)
                == fit.outcome.structure
        });
        consistent
            && COMPARED
                .iter()
                .all(|structure| seen.values().any(|seen| seen == structure))
    };
    axes()
        .find(names_structures)
        .or_else(|| axes().find(tells_apart))
}

fn findings(verdicts: &[Result<Verdict, String>], k_by_hand: bool) -> String {
    let tally = |wanted: Option<Verdict>| {
        verdicts
            .iter()
            .filter(|verdict| verdict.as_ref().ok() == wanted.as_ref())
            .count()
    };
    let mut text = match verdicts.first() {
        Some(Err(reason)) if tally(None) == verdicts.len() => {
            format!("No Step-2 definition could be compared: {reason}.")
        }
        _ => {
            let others = [
                (Some(Verdict::Oblique), "the oblique model in"),
                (Some(Verdict::Tie), "neither in"),
                (None, "there is no comparison in"),
            ];
            let others: String = others
                .iter()
                .filter(|(verdict, _)| tally(*verdict) > 0)
                .map(|(verdict, words)| format!("; {words} {}", tally(*verdict)))
                .collect();
            format!(
                "BIC favours the bifactor model in {} of {} Step-2 definitions{others}.",
                tally(Some(Verdict::Bifactor)),
                verdicts.len()
            )
        }
    };
    if k_by_hand {
        text += &format!(" {K_BY_HAND}");
    }
    text + "\n"
}
