//! Sorts gathered factor fits by their content, for the ops that compare them.

use crate::ops::prelude::*;
use ndarray::{Axis, s};
use numerics::factor::persistence::{Sweep, SweepFit};
use std::collections::{BTreeMap, BTreeSet};

/// The fits of one specification, by K.
pub struct FitsByCount<'a> {
    pub members: BTreeMap<usize, &'a Member<Fit>>,
    pub sweep: Sweep,
    /// How many columns of every design are the same backbone.
    pub backbone: usize,
}

impl<'a> FitsByCount<'a> {
    pub fn new(gathered: &'a [Member<Fit>]) -> Result<Self> {
        let (first_labels, first) = available(gathered)
            .next()
            .ok_or_else(|| none_usable(gathered))?;
        let backbone = available(gathered)
            .map(|(_, fit)| fit.design.backbone)
            .min()
            .unwrap_or_default();
        let mut members = BTreeMap::new();
        let mut fits = BTreeMap::new();
        for member in gathered {
            let k = count_of(member, gathered)?;
            let mixed = |other: &Labels, problem: &str| {
                TaskError::failed(format!(
                    "the fits [{other}] and [{}] {problem}; gather one specification over its K alone, as in `@sweep[k=*]`",
                    member.labels
                ))
            };
            if let Some(other) = members.insert(k, member) {
                return Err(mixed(&other.labels, &format!("both have K = {k}")));
            }
            let Ok(fit) = usable(member) else {
                fits.insert(k, None);
                continue;
            };
            let rows = same_data((first_labels, first), (&member.labels, fit))?;
            let cells = fit.design.cells.select(Axis(0), &rows);
            if fit.outcome.structure != first.outcome.structure
                || cells.slice(s![.., ..backbone]) != first.design.cells.slice(s![.., ..backbone])
            {
                return Err(mixed(first_labels, "differ in their structure or backbone"));
            }
            let loadings = fit.solution.loadings.select(Axis(0), &rows);
            fits.insert(
                k,
                Some(SweepFit {
                    loadings,
                    elbo: fit.outcome.elbo,
                    bic: fit.outcome.statistics.bic,
                }),
            );
        }
        Ok(Self {
            members,
            sweep: Sweep {
                fits,
                backbone: first.general_columns() + backbone,
            },
            backbone,
        })
    }
}

/// A fit's own K. An unavailable one has only its label, on the axis that gives the others' K or their added factors.
fn count_of(member: &Member<Fit>, gathered: &[Member<Fit>]) -> Result<usize> {
    let reason = match &member.value {
        Ok(fit) => return Ok(fit.design.k()),
        Err(reason) => reason,
    };
    let count_on =
        |labels: &Labels, axis: &str| labels.get(axis)?.parse::<u8>().ok().map(usize::from);
    let on_axis = |axis: &str| {
        let offset =
            |(labels, fit): (&Labels, &Fit)| fit.design.k().checked_sub(count_on(labels, axis)?);
        let offsets = BTreeSet::from_iter(available(gathered).map(offset));
        let offset = offsets.first().filter(|_| offsets.len() == 1).copied()??;
        Some((offset, count_on(&member.labels, axis)? + offset))
    };
    let counts = member.labels.iter().filter_map(|(axis, _)| on_axis(axis));
    counts.min().map(|(_, k)| k).ok_or_else(|| {
        TaskError::unavailable(format!(
            "the fit [{}] is unavailable, and its label does not give its K: {reason}",
            member.labels
        ))
    })
}

pub fn available(gathered: &[Member<Fit>]) -> impl Iterator<Item = (&Labels, &Fit)> {
    gathered
        .iter()
        .filter_map(|member| Some((&member.labels, member.value.as_ref().ok()?)))
}

/// A member's fit if it is available and has converged, or else why not.
pub fn usable(member: &Member<Fit>) -> Result<&Fit, String> {
    member.value.as_ref().map_err(String::clone)?.if_converged()
}

/// The end of a task that has no fit to work on: unavailable, for the first member's reason.
pub fn none_usable(gathered: &[Member<Fit>]) -> TaskError {
    let reason = gathered.iter().find_map(|member| usable(member).err());
    TaskError::unavailable(reason.as_deref().unwrap_or("there are no fits"))
}

/// Refuses fits that cannot be of the same scores. Gives the row in the second of each item of the first.
pub fn same_data(
    (first_labels, first): (&Labels, &Fit),
    (second_labels, second): (&Labels, &Fit),
) -> Result<Vec<usize>> {
    let names = [first_labels, second_labels].map(|labels| format!("the fit [{labels}]"));
    let words = [first, second].map(|fit| fit.outcome.statistics.words);
    if words[0] != words[1] || first.unit != second.unit {
        return Err(TaskError::failed(format!(
            "{} is of {} {} and {} of {} {}, so they cannot be compared; gather fits of the same scores",
            names[0],
            words[0],
            first.unit.plural(),
            names[1],
            words[1],
            second.unit.plural()
        )));
    }
    Ok(match_ids(
        (first.items(), &names[0]),
        (second.items(), &names[1]),
    )?)
}
