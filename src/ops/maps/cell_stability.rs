//! The `cell_stability` op: counts how often each cell is selected over many fits.

use crate::ops::prelude::*;
use crate::ops::shared::aligned_fits::{Aligned, AlignedFits, Status};
use crate::ops::shared::map_agreement::{AGREEMENT_COLUMNS, PAIR_COLUMNS, agreement_columns};
use crate::ops::shared::map_figure::by_strongest;
use crate::values::cell_support::CellSupport;
use numerics::factor::design::Constraint;
use numerics::factor::stability::{CellClass, Recurrence, SupportAgreement, Tally};
use report::drawing::colour::{BLUE, GREY};
use report::drawing::grid::{Grid, Row, Tile};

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
    const REVISION: u32 = 2;
    const OUTPUTS: &'static [Output] = &[
        Output::open_table(
            "summary.csv",
            "One row: the fits counted and left out, the cells of each class, and how many of the always-free are selected throughout, sometimes and never.",
        ),
        Output::open_table(
            "cells.csv",
            "A row per item and group factor: its class, and how many of the counted fits select and impose it.",
        ),
        Output::open_table(
            "fits.csv",
            "A row per fit: whether it is counted, and its agreement with the baseline.",
        ),
        Output::open_table(
            "pairs.csv",
            "With `pairwise`: a row per two fits. PIPs and selections are compared on the always-free cells.",
        ),
        Output::of::<CellSupport>(
            "support.json",
            "What the baseline's figure shows of each cell.",
        )
        .internal()
        .open(),
        Output::FINDINGS,
        Output::KEPT.open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["pairwise"];
    const FIGURES: &'static [FigureSpec] =
        &[
            ROBUSTNESS.figure("cell-recurrence", "Do the cells come back", |stage| {
                stage.draw_each(figure)
            }),
        ];

    fn run(&self, task: &Task) -> Result<()> {
        let (baseline, gathered) = (task.load(&self.baseline)?, task.gather(&self.fits)?);
        let fits = AlignedFits::new(&baseline, &gathered)?;
        if self.pairwise {
            task.save("pairs.csv", &pairs_table(&fits)?)?;
        }
        task.save("summary.csv", &K_BY_HAND.add_column(task, summary(&fits)))?;
        task.save("cells.csv", &cells_table(&fits))?;
        task.save("fits.csv", &fits_table(&fits))?;
        let selected = fits.tallies.mapv(|it| it.selected);
        task.save(
            "support.json",
            &CellSupport {
                fits: fits.count(Status::Counted),
                selected,
            },
        )?;
        task.keep(&Stability::of(&fits))
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        results.each(|it: &Stability| vec![it.finding()])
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
}

fn cells_table(fits: &AlignedFits) -> Table {
    let mut table = Table::default();
    let factors = fits.baseline.factors();
    for (at @ (item, factor), own) in fits.baseline.map().cells().indexed_iter() {
        let (Some(own), tally) = (own, fits.tallies[at]) else {
            continue;
        };
        table.add(record![
            "item" = &fits.baseline.items()[item],
            "factor" = &factors[factor],
            "class" = tally.class.map(CellClass::name),
            "fits" = tally.maps,
            "selected" = tally.selected,
            "imposed" = tally.imposed,
            "selected_share" = tally.selected_share(),
            "mean_loading" = tally.mean_loading(),
            "baseline_loading" = own.loading,
            "baseline_selected" = own.selected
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
        let mut cells = record![
            "status" = fits.status(member).name(),
            "k" = aligned.fit.design.k()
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

fn pairs_table(fits: &AlignedFits) -> Result<Table> {
    let usable: Vec<_> = (fits.members.iter())
        .filter_map(|member| Some((&member.labels, member.value.as_ref().ok()?)))
        .collect();
    let mut table = Table::new(PAIR_COLUMNS.into_iter().chain(AGREEMENT_COLUMNS));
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

#[derive(Clone, Serialize, Deserialize)]
struct Stability {
    /// How many fits have each of [`Status::ALL`].
    fits: [usize; 4],
    factors: Vec<String>,
    items: Vec<(ItemId, Vec<CellCount>)>,
}

#[derive(Clone, Serialize, Deserialize)]
struct CellCount {
    selected: usize,
    share: Option<f64>,
    is_always_imposed: bool,
    /// The loading, if the baseline selects the cell.
    in_baseline: Option<f64>,
}

impl Stability {
    fn of(fits: &AlignedFits) -> Self {
        let (baseline, own) = (fits.baseline, fits.baseline.map().cells());
        let count = |at: (usize, usize)| {
            let (own, tally) = (own[at]?, fits.tallies[at]);
            Some(CellCount {
                selected: tally.selected,
                share: tally.selected_share(),
                is_always_imposed: tally.class == Some(CellClass::Always(Constraint::Present)),
                in_baseline: own.selected.then_some(own.loading),
            })
        };
        let row = |item| {
            (0..own.ncols())
                .filter_map(|factor| count((item, factor)))
                .collect()
        };
        Self {
            fits: Status::ALL.map(|status| fits.count(status)),

            factors: baseline.names.clone(),
            items: baseline
                .items()
                .iter()
                .cloned()
                .zip((0..).map(row))
                .collect(),
        }
    }

    fn finding(&self) -> Finding {
        let ([counted, collisions, other_k, unusable], all) =
            (self.fits, self.fits.iter().sum::<usize>());
        let cells = self.items.iter().flat_map(|it| &it.1);
        let found =
            Vec::from_iter(cells.filter(|it| it.in_baseline.is_some() && !it.is_always_imposed));
        let recurring = found
            .iter()
            .filter(|it| it.share >= Some(CellSupport::RECURS_FROM))
            .count();
        let mut text = match counted {
            0 => format!("None of {all} other fits can be laid over the map"),
            _ => format!(
                "Of the {} loadings that the map selects and the design does not impose throughout, {recurring} come back in at least {:.0}% of {counted} fits",
                found.len(),
                100.0 * CellSupport::RECURS_FROM
            ),
        };
        for (count, words) in [
            (collisions, "in which two factors merge"),
            (other_k, "with another number of factors"),
            (unusable, "unavailable or unconverged"),
        ] {
            if count > 0 {
                text += &format!(
                    "; not counted: {} {words}",
                    base::wording::counted(count, "fit")
                );
            }
        }
        Finding::result(text + ".").shown_in("cells.csv")
    }
}

fn figure(task: TaskView) -> Result<Option<Figure>> {
    let Stability {
        fits: [counted, ..],
        factors,
        items,
        ..
    } = task.kept()?;
    let tile = |cell: &CellCount| {
        let fill = if cell.is_always_imposed {
            GREY.at(0.45)
        } else {
            BLUE.at(cell.share.unwrap_or(0.0))
        };
        let text = if cell.selected > 0 {
            cell.selected.to_string()
        } else {
            String::new()
        };
        Tile::new(fill, text).framed(cell.in_baseline.is_some())
    };
    let strongest = |item: usize| {
        let cells = items[item].1.iter().enumerate();
        (cells.filter_map(|(at, cell)| Some((at, cell.in_baseline?.abs()))))
            .max_by(|a, b| a.1.total_cmp(&b.1))
    };
    let row = |item: usize| Row::new(&items[item].0, items[item].1.iter().map(tile));
    let grid = Grid {
        columns: factors,
        rows: by_strongest(items.len(), strongest)
            .into_iter()
            .map(row)
            .collect(),
        legend: vec![
            (Tile::blank().framed(true), "in the baseline"),
            (Tile::new(GREY.at(0.45), ""), "always imposed"),
        ],
    };
    let caption = format!("In how many of the {counted} aligned maps each cell is selected.");
    let figure = task.figure(&caption, grid.draw(), "cells.csv")?;
    Ok(figure.map(|it| Figure {
        emphasis: Emphasis::Folded,
        ..it
    }))
}
