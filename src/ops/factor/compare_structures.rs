//! The `compare_structures` op: compares oblique and bifactor fits by BIC.

use crate::ops::factor::adopt::check_tie_band;
use crate::ops::prelude::*;
use crate::ops::shared::gathered_fits::{available, same_data, usable};
use crate::values::fit::ParameterCount;
use numerics::factor::design::Structure;
use numerics::factor::markers::{TIE_BAND, Verdict};
use report::drawing::dots::dots;
use report::drawing::plot::Axis;
use std::collections::BTreeMap;

/// Sets the oblique fit of each Step-2 definition against its bifactor fit, by BIC.
///
/// Two fits are of one definition if they have the same design, and the same labels but for their structure.
/// BIC is by the rank count if both have it. A definition that lacks a fit stays as a row, with the reason.
#[serde_inline_default]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct CompareStructures {
    /// The oblique and bifactor fits, such as `"@step2[*]"`.
    fits: Gathered<Fit>,
    /// A fit in which every loading is free, of the same scores. A finding says so if it has a lower BIC than all of `fits`.
    unrestricted: Option<Gathered<Fit>>,
    /// BICs that differ by no more than this are a tie.
    #[serde_inline_default(TIE_BAND)]
    tie_band: f64,
}

const UNFOLDED_DEFINITIONS: usize = 24;
const COMPARED: [Structure; 2] = [Structure::Oblique, Structure::Bifactor];

impl Op for CompareStructures {
    const NAME: &'static str = "compare_structures";
    const REVISION: u32 = 2;
    const OUTPUTS: &'static [Output] = &[
        Output::open_table(
            "summary.csv",
            "A row per definition: both counts of parameters, both BICs, oblique less bifactor, and the verdict.",
        ),
        Output::FINDINGS,
        Output::KEPT.open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["tie_band"];
    const FIGURES: &'static [FigureSpec] =
        &[COUNT.figure("structures", "Oblique or bifactor", |stage| {
            stage.draw_each(figure)
        })];

    fn check(&self) -> Result<(), Invalid> {
        check_tie_band(self.tie_band)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let gathered = task.gather(&self.fits)?;
        let (mut rows, mut differences) = (Vec::new(), Vec::new());
        for (labels, members) in definitions(&gathered) {
            let (row, value) = self.compare(&members)?;
            rows.push(Member {
                labels: labels.clone(),
                value: Ok(row),
            });
            differences.push(Member { labels, value });
        }
        task.save("summary.csv", &stack(rows).table)?;
        let mut leads = Vec::new();
        for member in self
            .unrestricted
            .iter()
            .map(|it| task.gather(it))
            .collect::<Result<Vec<_>>>()?
            .iter()
            .flatten()
        {
            let Ok(free) = usable(member) else { continue };
            let mut lead = f64::INFINITY;
            for (labels, fit) in available(&gathered).filter(|it| it.1.outcome.converged) {
                same_data((labels, fit), (&member.labels, free))?;
                let count = ParameterCount::shared_by([fit, free]);
                lead = lead.min(fit.bic(count) - free.bic(count));
            }
            leads.extend((lead > self.tie_band && lead.is_finite()).then_some(lead));
        }
        task.keep(&Differences {
            unrestricted_lead: leads.into_iter().reduce(f64::max),
            definitions: differences,
            tie_band: self.tie_band,
        })
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        results.each(|it: &Differences| {
let caution = it.unrestricted_lead.map(|lead| Finding::caution(format!(
"A model in which every loading is free has a BIC {lead:.0} below that of any map, so the map simplifies the scores and is not their best description."
)));
[it.finding().shown_in("summary.csv")].into_iter().chain(caution).collect()
})
    }
}

/// Each definition's oblique BIC less its bifactor BIC.
#[derive(Clone, Serialize, Deserialize)]
struct Differences {
    definitions: Vec<Member<f64>>,
    /// By how much an unrestricted fit beats them all.
    unrestricted_lead: Option<f64>,
    tie_band: f64,
}

impl CompareStructures {
    fn compare(&self, members: &[&Member<Fit>]) -> Result<(Table, Result<f64, String>)> {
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
        let row = Table::single(record![
            "k" = design.map(|design| design.k()),
            (K_BY_HAND.column) = design.map(|design| design.k_by_hand),
            "parameter_count" = fits[0].or(fits[1]).map(|_| count.name()),
            "oblique_parameters" = fits[0].map(|fit| fit.parameters(count)),
            "bifactor_parameters" = fits[1].map(|fit| fit.parameters(count)),
            "oblique_bic" = fits[0].map(|fit| fit.bic(count)),
            "bifactor_bic" = fits[1].map(|fit| fit.bic(count)),
            "delta_bic" = difference.clone().ok(),
            "verdict" = verdict.as_ref().ok().map(|verdict| verdict.name()),
            UNAVAILABLE = verdict.as_ref().err()
        ]);
        Ok((row, difference))
    }
}

/// A definition's fit with its labels, or the reason why it has none to use.
type Found<'a> = Result<(&'a Labels, &'a Fit), String>;

fn fit_with<'a>(structure: Structure, members: &[&'a Member<Fit>]) -> Result<Found<'a>> {
    let name = structure.name();
    let mut matching = members.iter().filter(|member| {
        member
            .value
            .as_ref()
            .is_ok_and(|fit| fit.outcome.structure == structure)
    });
    match (matching.next(), matching.next()) {
        (Some(first), Some(second)) => Err(TaskError::failed(format!(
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

impl Differences {
    fn finding(&self) -> Finding {
        let tally = |wanted: Option<Verdict>| {
            let verdict =
                |it: &Member<f64>| Some(Verdict::of(*it.value.as_ref().ok()?, self.tie_band));
            self.definitions
                .iter()
                .filter(|it| verdict(it) == wanted)
                .count()
        };
        let all = self.definitions.len();
        if let Some(Member {
            value: Err(reason), ..
        }) = self.definitions.first().filter(|_| tally(None) == all)
        {
            return Finding::problem(format!("No Step-2 definition could be compared: {reason}."));
        }
        let others = [
            (Some(Verdict::Oblique), "the oblique model in"),
            (Some(Verdict::Tie), "neither in"),
            (None, "there is no comparison in"),
        ];
        let others = others.iter().filter(|(verdict, _)| tally(*verdict) > 0);
        let others: String = others
            .map(|(verdict, words)| format!("; {words} {}", tally(*verdict)))
            .collect();
        let wins = tally(Some(Verdict::Bifactor));
        let leads = self.definitions.iter().flat_map(|it| &it.value).copied();
        let by = span(leads.filter(|&it| it > self.tie_band), 0)
            .map(|it| format!(", by {it} points"))
            .unwrap_or_default();
        Finding::result(format!(
            "BIC favours the bifactor model in {wins} of {all} Step-2 definitions{by}{others}."
        ))
    }
}

fn figure(task: TaskView) -> Result<Option<Figure>> {
    let (Differences { definitions, .. }, data) = (task.kept()?, task.table("summary.csv")?);
    let emphasis = if definitions.len() > UNFOLDED_DEFINITIONS {
        Emphasis::Folded
    } else {
        Emphasis::Plain
    };
    let rows = definitions
        .into_iter()
        .map(|it| (it.labels.spoken(), [it.value.ok()]));
    let x = Axis::new("oblique BIC less bifactor BIC", &[]);
    let caption = "A dot to the right of the line favours the bifactor model. The direction counts, rather than the size.";
    let drawing = dots(["ΔBIC"], rows, x, Some((0.0, "tie".into())));
    Ok(drawing.map(|it| Figure {
        emphasis,
        ..Figure::new(caption, it, data)
    }))
}
