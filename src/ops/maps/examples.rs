//! The `examples` op: picks four cells that show what a selection can mean.

use crate::ops::prelude::*;
use crate::ops::shared::aligned_fits::AlignedFits;
use crate::ops::shared::gathered_fits::usable;
use crate::values::fit_matching::ItemSets;
use numerics::factor::alignment::Association;
use numerics::factor::composition::leading_set;
use numerics::factor::design::Constraint;
use numerics::factor::stability::{Recurrence, Tally};

/// Picks four associations that show what a selected cell can mean, each by a fixed rule.
///
/// `recurring` is the map's largest absolute loading among the cells that every definition leaves free and selects.
/// `cross_domain` is the PCFA's largest positive loading that is free and selected. `sensitive` is the map's selected
/// cell with the PIP nearest its threshold, among those that are always free and that only some definitions select.
/// `shared_context` is the largest absolute loading within a shared stem, on the factor of which a stem holds most.
/// A rule that finds nothing keeps its row, with the reason.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Examples {
    /// The map, such as `"@adopted"`.
    fit: Input<Fit>,
    /// The definitions' fits, which are aligned and counted as by `cell_stability`.
    definitions: Gathered<Fit>,
    /// One fit in which the official memberships are present and all else is free.
    pcfa: Gathered<Fit>,
    /// The item bank.
    items: Input<ItemBank>,
    /// The bank's column of shared stems. By default `stem`, if there is one.
    stem_column: Option<String>,
    /// The stem for the `shared_context` example. By default, any.
    stem: Option<String>,
}

/// An item and a factor, and what a fit says there.
type Placed = ((usize, usize), Association);

impl Op for Examples {
    const NAME: &'static str = "examples";
    const REVISION: u32 = 2;
    const OUTPUTS: &'static [Output] = &[Output::of::<Table>(
        "summary.csv",
        "A row per rule: the fit that it is from, the item and factor, the loading and PIP, the definitions that select the cell, and the item's text.",
    ).item_text()];
    const OPEN_PARAMETERS: &'static [&'static str] = &["stem_column"];

    fn run(&self, task: &Task) -> Result<()> {
        let (map, bank) = (task.load(&self.fit)?.oriented(), task.load(&self.items)?);
        let (definitions, pcfa) = (task.gather(&self.definitions)?, task.gather(&self.pcfa)?);
        let pcfa = match &pcfa[..] {
            [only] => usable(only).map(Fit::oriented),
            _ => return Err(TaskError::failed("`pcfa` must be one fit; pick its labels")),
        };
        let tallies = AlignedFits::new(&map, &definitions)?.tallies;
        let blame = |error| task.blame(&self.items, error);
        let stems = (map.shared_stems(&bank, self.stem_column.as_deref()))
            .and_then(|stems| self.chosen(stems))
            .map_err(blame)?;

        let among = |recurrence, score: &dyn Fn(&Association) -> Option<f64>| {
            best(&map, |at, cell| {
                score(cell).filter(|_| tallies[at].recurrence() == Some(recurrence))
            })
        };
        let threshold = map.outcome.pip_threshold;
        let recurring = among(Recurrence::Throughout, &|cell| Some(cell.loading.abs()));
        let sensitive = among(Recurrence::Changing, &|cell| {
            Some(threshold - cell.pip.filter(|_| cell.selected)?)
        });
        let of_map = |found: Option<Placed>, otherwise: &str| {
            let found = found.ok_or(otherwise)?;
            Ok((&map, found, Some(tallies[found.0])))
        };
        let cross_domain = pcfa.as_ref().map_err(String::clone).and_then(|pcfa| {
            let found = best(pcfa, |_, cell| {
                let added = cell.selected && cell.constraint == Constraint::Free;
                (added && cell.loading > 0.0).then_some(cell.loading)
            });
            Ok((pcfa, found.ok_or("the PCFA adds no positive cell")?, None))
        });
        let examples: [(&str, Result<_, String>); 4] = [
            (
                "recurring",
                of_map(recurring, "no free cell is selected in every definition"),
            ),
            ("cross_domain", cross_domain),
            (
                "sensitive",
                of_map(
                    sensitive,
                    "no selected free cell changes across definitions",
                ),
            ),
            (
                "shared_context",
                of_map(within_stem(&map, &stems), "no items share a stem"),
            ),
        ];

        let mut table = Table::new(COLUMNS);
        for (rule, example) in examples {
            let mut cells = row![rule];
            match example {
                Ok((fit, found, tally)) => {
                    cells.push(
                        if std::ptr::eq(fit, &map) {
                            "the map"
                        } else {
                            "the PCFA, not the map"
                        }
                        .into(),
                    );
                    cells.extend(describe(fit, found, tally, &bank).map_err(blame)?);
                }
                Err(reason) => {
                    cells.resize(COLUMNS.len() - 1, Cell::Empty);
                    cells.push(reason.into());
                }
            }
            table.push(cells);
        }
        task.save("summary.csv", &table)
    }
}

const COLUMNS: [&str; 12] = [
    "rule",
    "fit",
    "item",
    "factor",
    "loading",
    "pip",
    "imposed",
    "definitions_selecting",
    "definitions",
    "text",
    K_BY_HAND.column,
    UNAVAILABLE,
];

fn describe(
    fit: &Fit,
    ((item, factor), cell): Placed,
    tally: Option<Tally>,
    bank: &ItemBank,
) -> Result<Vec<Cell>, DataError> {
    Ok(row![
        &fit.items()[item],
        &fit.factors()[factor],
        cell.loading,
        cell.pip,
        cell.constraint == Constraint::Present,
        tally.map(|tally| tally.selected),
        tally.map(|tally| tally.maps),
        &bank.items[fit.positions_in(bank)?[item]].text,
        fit.design.k_by_hand
    ])
}

impl Examples {
    /// The rows of each stem that the example may come from.
    fn chosen(&self, stems: ItemSets) -> Result<Vec<Vec<usize>>, DataError> {
        let Some(wanted) = &self.stem else {
            return Ok(stems.rows);
        };
        let mut named = stems.names.iter().zip(stems.rows);
        let found = named.find(|(name, _)| name.to_lowercase() == wanted.to_lowercase());
        found.map(|(_, rows)| vec![rows]).ok_or_else(|| {
            DataError::Whole(format!(
                "no two of the map's items have the stem `{wanted}`; correct `stem` or leave it out"
            ))
        })
    }
}

/// The group cell with the highest score, the first on a tie.
fn best(fit: &Fit, score: impl Fn((usize, usize), &Association) -> Option<f64>) -> Option<Placed> {
    let cells = fit.map().cells();
    let scored =
        (cells.indexed_iter()).filter_map(|(at, &cell)| Some((score(at, &cell?)?, (at, cell?))));
    let (_, found) = scored.min_by(|a, b| b.0.total_cmp(&a.0))?;
    Some(found)
}

fn within_stem(fit: &Fit, stems: &[Vec<usize>]) -> Option<Placed> {
    let loadings = &fit.solution.loadings;
    let (factor, (stem, _)) = (fit.general_columns()..loadings.ncols())
        .filter_map(|factor| Some((factor, leading_set(stems, loadings.column(factor))?)))
        .min_by(|(_, a), (_, b)| b.1.total_cmp(&a.1))?;
    best(fit, |at, cell| {
        (at.1 == factor && stems[stem].contains(&at.0)).then_some(cell.loading.abs())
    })
}
