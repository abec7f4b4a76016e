//! The `count_stability` op.

use super::labelled::stack;
use crate::data::persistence::Persistence;
use flow::engine::{FINDINGS_FILE, Gathered, Halt, Labels, Member, Op, Output, Task};
use numerics::factor::persistence::Reading;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use tables::row;
use tables::table::Table;

/// Counts how often each K_p and layer comes back when the search is repeated, per specification and profile.
///
/// A repeat belongs to the specification all of whose labels it has.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct CountStability {
    /// The study's own searches, such as `"@study:persistence[*]"`.
    baseline: Gathered<Persistence>,
    /// The same searches under other conditions, such as `"@persistence[*]"`.
    repeats: Gathered<Persistence>,
}

impl Op for CountStability {
    const NAME: &'static str = "count_stability";
    const REVISION: u32 = 1;
    const OUTPUTS: &'static [Output] = &[
        Output::of::<Table>(
            "summary.csv",
            "A row per specification and profile: the baseline's K_p and layer, and the repeats that give the same.",
        ).open(),
        Output::of::<Table>(
            "outcomes.csv",
            "A row per specification, profile, K_p and layer: the repeats that give it, the commonest first.",
        ).open(),
        Output::FINDINGS,
    ];

    fn run(&self, task: &Task) -> Result<(), Halt> {
        let (baseline, repeats) = (task.gather(&self.baseline)?, task.gather(&self.repeats)?);
        let mut specifications = Vec::new();
        for (member, repeats) in baseline.iter().zip(assign(&baseline, &repeats)?) {
            let value = match &member.value {
                Ok(search) => Ok((search.profiles.iter())
                    .map(|reading| Repeated::new(reading, &repeats))
                    .collect::<Result<Vec<_>, _>>()?),
                Err(reason) => Err(reason.clone()),
            };
            let labels = member.labels.clone();
            specifications.push(Member { labels, value });
        }
        let stacked = |table: fn(&[Repeated]) -> Table| {
            let rows = specifications.iter().map(|member| Member {
                labels: member.labels.clone(),
                value: member.value.as_deref().map(table).map_err(String::clone),
            });
            stack(rows.collect()).table
        };
        task.save("summary.csv", &stacked(summary))?;
        task.save("outcomes.csv", &stacked(outcomes))?;
        let profiles = (specifications.iter()).flat_map(|member| member.value.iter().flatten());
        task.write(FINDINGS_FILE, findings(profiles.collect()).as_bytes())
    }
}

type Search = Member<Persistence>;

/// The repeats of each baseline search.
fn assign<'a>(baseline: &[Search], repeats: &'a [Search]) -> Result<Vec<Vec<&'a Search>>, Halt> {
    let mut assigned = vec![Vec::new(); baseline.len()];
    for repeat in repeats {
        let is_within = |labels: &Labels| {
            let mut pairs = labels.iter();
            pairs.all(|(axis, label)| repeat.labels.get(axis) == Some(label))
        };
        let own = baseline.iter().position(|it| is_within(&it.labels));
        let own = own.ok_or_else(|| {
            format!(
                "the repeat [{}] has the labels of no search in `baseline`; gather the same specifications in both",
                repeat.labels
            )
        })?;
        assigned[own].push(repeat);
    }
    Ok(assigned)
}

/// One profile of one specification.
struct Repeated<'a> {
    baseline: &'a Reading,
    readings: Vec<&'a Reading>,
    unavailable: usize,
}

impl<'a> Repeated<'a> {
    fn new(baseline: &'a Reading, repeats: &[&'a Search]) -> Result<Self, String> {
        let (profile, mut readings) = (baseline.profile(), Vec::new());
        for Member { labels, value } in repeats {
            let Ok(search) = value else { continue };
            let reading = search.profiles.iter().find(|it| it.profile() == profile);
            readings.push(reading.ok_or_else(|| {
                format!("the repeat [{labels}] lacks the baseline's profile {profile}; give both the same `profiles`")
            })?);
        }
        Ok(Self {
            baseline,
            unavailable: repeats.len() - readings.len(),
            readings,
        })
    }

    fn count(&self, holds: impl Fn(&Reading) -> bool) -> usize {
        self.readings.iter().filter(|it| holds(it)).count()
    }

    /// Where the baseline has no K_p, a repeat agrees only if it has none for the same reason.
    fn same_k_p(&self) -> usize {
        let own = self.baseline;
        self.count(|it| it.k == own.k && (own.k.is_some() || it.layer == own.layer))
    }
}

fn summary(profiles: &[Repeated]) -> Table {
    let mut table = Table::new([
        "cutoff",
        "horizon",
        "baseline_k_p",
        "baseline_layer",
        "repeats",
        "same_k_p",
        "same_layer",
        "baseline_k_persists",
        "unavailable_repeats",
    ]);
    for profile in profiles {
        let own = profile.baseline;
        table.push(row![
            own.cutoff,
            own.horizon,
            own.k,
            own.layer.name(),
            profile.readings.len(),
            profile.same_k_p(),
            profile.count(|it| it.layer == own.layer),
            own.k
                .map(|k| profile.count(|it| it.persistent.contains(&k))),
            profile.unavailable
        ]);
    }
    table
}

fn outcomes(profiles: &[Repeated]) -> Table {
    let mut table = Table::new([
        "cutoff",
        "horizon",
        "k_p",
        "layer",
        "repeats",
        "share",
        "as_baseline",
    ]);
    for profile in profiles {
        let outcome = |reading: &Reading| (reading.k, reading.layer.name());
        let mut counts: BTreeMap<_, usize> = BTreeMap::new();
        for reading in &profile.readings {
            *counts.entry(outcome(reading)).or_default() += 1;
        }
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.sort_by_key(|&(_, count)| Reverse(count));
        for (found @ (k, layer), count) in counts {
            table.push(row![
                profile.baseline.cutoff,
                profile.baseline.horizon,
                k,
                layer,
                count,
                count as f64 / profile.readings.len() as f64,
                found == outcome(profile.baseline)
            ]);
        }
    }
    table
}

fn findings(profiles: Vec<&Repeated>) -> String {
    let tally = |has_k_p: bool| {
        let chosen = || (profiles.iter()).filter(|it| it.baseline.k.is_some() == has_k_p);
        let same: usize = chosen().map(|it| it.same_k_p()).sum();
        let all: usize = chosen().map(|it| it.readings.len()).sum();
        format!("{same} of {all}")
    };
    format!(
        "Over all specifications and profiles, the baseline's K_p comes back in {} repeats; where it has none, {} repeats agree.\n",
        tally(true),
        tally(false)
    )
}
