//! The `count_stability` op: counts how often repeated searches give each number of factors.

use crate::ops::prelude::*;
use crate::ops::shared::count_tally::CountTally;
use crate::values::persistence::Persistence;
use indexmap::IndexSet;
use numerics::factor::persistence::{MAX_G_CP, ProfileResult, choose_count};
use report::drawing::colour::BLUE;
use report::drawing::grid::{Grid, Row, Tile};
use std::cmp::Reverse;
use std::collections::BTreeMap;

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
    const REVISION: u32 = 2;
    const OUTPUTS: &'static [Output] = &[
        Output::open_table(
            "summary.csv",
            "A row per specification and profile: the baseline's K_p and layer, and the repeats that give the same.",
        ),
        Output::open_table(
            "outcomes.csv",
            "A row per specification, profile, K_p and layer: the repeats that give it, the commonest first.",
        ),
        Output::FINDINGS,
        Output::KEPT.open(),
    ];
    const FIGURES: &'static [FigureSpec] =
        &[
            ROBUSTNESS.figure("count-recurrence", "Does the count come back", |stage| {
                stage.draw_each(figure)
            }),
        ];

    fn run(&self, task: &Task) -> Result<()> {
        let (baseline, repeats) = (task.gather(&self.baseline)?, task.gather(&self.repeats)?);
        let (mut specifications, mut choices) = (Vec::new(), Vec::new());
        for (member, repeats) in baseline.iter().zip(assign(&baseline, &repeats)?) {
            let chosen = |it: &Search| choose_count(&it.value.as_ref().ok()?.profiles, MAX_G_CP);
            choices.push((
                chosen(member),
                Vec::from_iter(repeats.iter().copied().map(chosen)),
            ));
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
            let rows = specifications
                .iter()
                .map(|it| it.map(|profiles| table(profiles)));
            stack(rows.collect()).table
        };
        task.save("summary.csv", &stacked(summary))?;
        task.save("outcomes.csv", &stacked(outcomes))?;
        let recurrence = |it: &Repeated| Recurrence {
            baseline: it.baseline.clone(),
            same: it.same_k_p(),
            repeats: it.readings.len(),
        };
        let kept = specifications
            .iter()
            .map(|it| it.map(|all| Vec::from_iter(all.iter().map(recurrence))));
        task.keep(&Support {
            by_profile: kept.collect(),
            choices,
        })
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        results.each(|it: &Support| {
            vec![
                Finding::result(it.sentence())
                    .answering(HOW_SURE)
                    .shown_in("outcomes.csv"),
            ]
        })
    }
}

type Search = Member<Persistence>;

/// The repeats of each baseline search.
fn assign<'a>(baseline: &[Search], repeats: &'a [Search]) -> Result<Vec<Vec<&'a Search>>> {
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
    baseline: &'a ProfileResult,
    readings: Vec<&'a ProfileResult>,
    unavailable: usize,
}

impl<'a> Repeated<'a> {
    fn new(baseline: &'a ProfileResult, repeats: &[&'a Search]) -> Result<Self, String> {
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

    fn count(&self, holds: impl Fn(&ProfileResult) -> bool) -> usize {
        self.readings.iter().filter(|it| holds(it)).count()
    }

    /// Where the baseline has no K_p, a repeat agrees only if it has none for the same reason.
    fn same_k_p(&self) -> usize {
        let own = self.baseline;
        self.count(|it| it.k == own.k && (own.k.is_some() || it.layer == own.layer))
    }
}

fn summary(profiles: &[Repeated]) -> Table {
    let mut table = Table::default();
    for profile in profiles {
        let own = profile.baseline;
        table.add(record![
            "cutoff" = own.cutoff,
            "horizon" = own.horizon,
            "baseline_k_p" = own.k,
            "baseline_layer" = own.layer.name(),
            "repeats" = profile.readings.len(),
            "same_k_p" = profile.same_k_p(),
            "same_layer" = profile.count(|it| it.layer == own.layer),
            "baseline_k_persists" = own
                .k
                .map(|k| profile.count(|it| it.persistent.contains(&k))),
            "unavailable_repeats" = profile.unavailable
        ]);
    }
    table
}

fn outcomes(profiles: &[Repeated]) -> Table {
    let mut table = Table::default();
    for profile in profiles {
        let outcome = |reading: &ProfileResult| (reading.k, reading.layer.name());
        let mut counts: BTreeMap<_, usize> = BTreeMap::new();
        for reading in &profile.readings {
            *counts.entry(outcome(reading)).or_default() += 1;
        }
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.sort_by_key(|&(_, count)| Reverse(count));
        for (found @ (k, layer), count) in counts {
            table.add(record![
                "cutoff" = profile.baseline.cutoff,
                "horizon" = profile.baseline.horizon,
                "k_p" = k,
                "layer" = layer,
                "repeats" = count,
                "share" = count as f64 / profile.readings.len() as f64,
                "as_baseline" = found == outcome(profile.baseline)
            ]);
        }
    }
    table
}

/// How many repeats give the baseline's K_p under one profile.
#[derive(Clone, Serialize, Deserialize)]
struct Recurrence {
    baseline: ProfileResult,
    same: usize,
    repeats: usize,
}

#[derive(Clone, Serialize, Deserialize)]
struct Support {
    /// For each specification, each of its profiles'.
    by_profile: Vec<Member<Vec<Recurrence>>>,
    /// For each specification, the count that it would take to Step 2, and each repeat's.
    choices: Vec<(Option<usize>, Vec<Option<usize>>)>,
}

impl Support {
    fn sentence(&self) -> String {
        let [(own, repeats)] = &self.choices[..] else {
            let [with, without] = [true, false].map(|has_count| {
                let chosen = self.choices.iter().filter(|it| it.0.is_some() == has_count);
                let agrees = Vec::from_iter(
                    chosen.flat_map(|(own, repeats)| repeats.iter().map(move |it| it == own)),
                );
                format!(
                    "{} of {}",
                    agrees.iter().filter(|&&it| it).count(),
                    agrees.len()
                )
            });
            return format!(
                "Over all specifications, the number of factors comes back in {with} repeats of the search; where there was none, {without} repeats find none either."
            );
        };
        let (same, all) = (
            repeats.iter().filter(|it| *it == own).count(),
            repeats.len(),
        );
        let others = CountTally::of(repeats.iter().copied().filter(|it| it != own));
        let others = if same < all {
            format!("; {others}")
        } else {
            String::new()
        };
        let support = match 10 * same / all.max(1) {
            8.. => "firm",
            5.. => "only moderate",
            _ => "weak",
        };
        match own {
            Some(k) => format!(
                "Support for {} is {support}: the number comes back in {same} of {all} repeats of the search{others}.",
                counted(*k, "group factor")
            ),
            None => format!(
                "The search settles on no number of factors, and neither do {same} of its {all} repeats{others}."
            ),
        }
    }
}

fn figure(task: TaskView) -> Result<Option<Figure>> {
    let specifications = task.kept::<Support>()?.by_profile;
    let heading = |it: &Recurrence| format!("({}, {})", it.baseline.cutoff, it.baseline.horizon);
    let all = specifications
        .iter()
        .flat_map(|it| it.value.iter().flatten());
    let columns = Vec::from_iter(IndexSet::<String>::from_iter(all.map(heading)));
    let tile = |Recurrence {
                    baseline,
                    same,
                    repeats,
                }: &Recurrence| {
        let k = baseline.k.map_or("–".into(), |k| k.to_string());
        Tile::new(
            BLUE.at(*same as f64 / *repeats as f64),
            format!("{k}: {same}/{repeats}"),
        )
    };
    let row = |member: &Member<Vec<Recurrence>>| {
        let under = |profile: &String| {
            member
                .value
                .iter()
                .flatten()
                .find(|it| it.repeats > 0 && heading(it) == *profile)
        };
        Row::new(
            member.labels.spoken(),
            columns
                .iter()
                .map(|it| under(it).map_or(Tile::blank(), tile)),
        )
    };
    let grid = Grid {
        rows: specifications.iter().map(row).collect(),
        columns,
        legend: Vec::new(),
    };
    let caption = "For each specification and profile: the baseline's persistent count (a dash if it has none), and how many of the repeats give the same.";
    let data = task.table("summary.csv")?;
    Ok((!grid.columns.is_empty()).then(|| Figure::new(caption, grid.draw(), data)))
}
