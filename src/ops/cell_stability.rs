//! The `cell_stability` op.

use super::aligned_fits::{Aligned, AlignedFits, Status};
use super::gathered_fits::K_BY_HAND;
use super::labelled::stack;
use crate::data::fit::Fit;
use crate::data::fit_reading::{AGREEMENT_COLUMNS, agreement_columns};
use flow::engine::{FINDINGS_FILE, Gathered, Halt, Input, Member, Op, Output, Task};
use numerics::factor::design::Constraint;
use numerics::factor::stability::{CellClass, Recurrence, SupportAgreement, Tally};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tables::row;
use tables::table::{Cell, Table};

/// Aligns many fits with a baseline, as `compare` does, and counts how often each item-by-group cell is selected.
///
/// A fit is counted if it converged, has the baseline's K, and aligns without a collision. The others are listed.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct CellStability {
    /// The map that gives the factors their order, names and signs. It is counted only if it is among `fits`.
    baseline: Input<Fit>,
    /// The fits, such as `"@step2[structure=bifactor, *]"`.
    fits: Gathered<Fit>,
    /// Also compares every two of the fits.
    #[serde(default)]
    pairwise: bool,
}

impl Op for CellStability {
    const NAME: &'static str = "cell_stability";
    const REVISION: u32 = 1;
    const OUTPUTS: &'static [Output] = &[
        Output::of::<Table>(
            "summary.csv",
            "One row: the fits counted and left out, the cells of each class, and how many of the always-free are selected throughout, sometimes and never.",
        ).open(),
        Output::of::<Table>(
            "cells.csv",
            "A row per item and group factor: its class, and how many of the counted fits select and impose it.",
        ).open(),
        Output::of::<Table>(
            "fits.csv",
            "A row per fit: whether it is counted, and its agreement with the baseline.",
        ).open(),
        Output::of::<Table>(
            "pairs.csv",
            "With `pairwise`: a row per two fits. PIPs and selections are compared on the always-free cells.",
        ).open(),
        Output::FINDINGS,
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["pairwise"];

    fn run(&self, task: &Task) -> Result<(), Halt> {
        let (baseline, gathered) = (task.load(&self.baseline)?, task.gather(&self.fits)?);
        let fits = AlignedFits::new(&baseline, &gathered)?;
        if self.pairwise {
            task.save("pairs.csv", &pairs_table(&fits)?)?;
        }
        task.save("summary.csv", &summary(&fits))?;
        task.save("cells.csv", &cells_table(&fits))?;
        task.save("fits.csv", &fits_table(&fits))?;
        task.write(FINDINGS_FILE, findings(&fits).as_bytes())
    }
}

fn cells_where(fits: &AlignedFits, holds: impl Fn(&Tally) -> bool) -> usize {
    fits.tallies.iter().filter(|tally| holds(tally)).count()
}

/// The always-free cells that are selected throughout, sometimes and never.
fn recurrences(fits: &AlignedFits) -> [usize; 3] {
    [
        Recurrence::Throughout,
        Recurrence::Changing,
        Recurrence::Never,
    ]
    .map(|wanted| cells_where(fits, |tally| tally.recurrence() == Some(wanted)))
}

fn summary(fits: &AlignedFits) -> Table {
    let of_class = |class| cells_where(fits, |tally| tally.class == Some(class));
    let [throughout, changing, never] = recurrences(fits);
    let mut counts = vec![
        ("k", fits.baseline.design.k()),
        ("fits", fits.members.len()),
    ];
    counts.extend(Status::ALL.map(|status| (status.name(), fits.count(status))));
    counts.extend([
        (
            "always_present",
            of_class(CellClass::Always(Constraint::Present)),
        ),
        ("mixed", of_class(CellClass::Mixed)),
        ("always_free", of_class(CellClass::Always(Constraint::Free))),
        ("selected_throughout", throughout),
        ("changing", changing),
        ("never_selected", never),
    ]);
    Table::single(counts.into_iter().map(|(name, count)| (name, count.into())))
        .with_constant("k_by_hand", fits.baseline.design.k_by_hand.into())
}

fn cells_table(fits: &AlignedFits) -> Table {
    let mut table = Table::new([
        "item",
        "factor",
        "class",
        "fits",
        "selected",
        "imposed",
        "selected_share",
        "mean_loading",
        "baseline_loading",
        "baseline_selected",
    ]);
    let factors = fits.baseline.factors();
    for (at @ (item, factor), own) in fits.baseline.map().cells().indexed_iter() {
        let (Some(own), tally) = (own, fits.tallies[at]) else {
            continue;
        };
        table.push(row![
            &fits.baseline.items()[item],
            &factors[factor],
            tally.class.map(CellClass::name),
            tally.maps,
            tally.selected,
            tally.imposed,
            tally.selected_share(),
            tally.mean_loading(),
            own.loading,
            own.selected
        ]);
    }
    table
}

fn fits_table(fits: &AlignedFits) -> Table {
    let own = fits.baseline.map().cells();
    let row = |member: &Member<Aligned>| {
        let aligned = member.value.as_ref().map_err(String::clone)?;
        let support = (aligned.overlay.as_ref())
            .map(|overlay| SupportAgreement::new(&own, overlay, fits.tallies.view()));
        let mut cells: Vec<(&str, Cell)> = vec![
            ("status", fits.status(member).name().into()),
            ("k", aligned.fit.design.k().into()),
        ];
        cells.extend(agreement_columns(&aligned.alignment, support));
        Ok(Table::single(cells))
    };
    let rows = fits.members.iter().map(|member| Member {
        labels: member.labels.clone(),
        value: row(member),
    });
    stack(rows.collect()).table
}

fn pairs_table(fits: &AlignedFits) -> Result<Table, Halt> {
    let usable: Vec<_> = (fits.members.iter())
        .filter_map(|member| Some((&member.labels, member.value.as_ref().ok()?)))
        .collect();
    let mut table = Table::new(["first", "second"].into_iter().chain(AGREEMENT_COLUMNS));
    for (at, (first_labels, first)) in usable.iter().enumerate() {
        for (second_labels, second) in &usable[at + 1..] {
            let overlays = first.overlay.as_ref().zip(second.overlay.as_ref());
            let support = overlays.map(|(a, b)| SupportAgreement::new(a, b, fits.tallies.view()));
            let columns = agreement_columns(&first.fit.align(second.fit)?, support);
            let mut cells = row![first_labels.to_string(), second_labels.to_string()];
            cells.extend(columns.map(|(_, cell)| cell));
            table.push(cells);
        }
    }
    Ok(table)
}

fn findings(fits: &AlignedFits) -> String {
    let [counted, collisions, other_k, unusable] = Status::ALL.map(|status| fits.count(status));
    let mut text = format!(
        "{counted} of {} maps have the baseline's K = {} and align with it",
        fits.members.len(),
        fits.baseline.design.k()
    );
    for (count, words) in [
        (collisions, "with a collision"),
        (other_k, "of another K"),
        (unusable, "unavailable or unconverged"),
    ] {
        if count > 0 {
            text += &format!("; {count} {words} left out");
        }
    }
    text += ".";
    if counted > 0 {
        let [throughout, changing, never] = recurrences(fits);
        text += &format!(
            " Of {} cells that are free in all of them, {throughout} are selected throughout, {never} never, and {changing} change.",
            throughout + changing + never
        );
    }
    if fits.baseline.design.k_by_hand {
        text += &format!(" {K_BY_HAND}");
    }
    text + "\n"
}
