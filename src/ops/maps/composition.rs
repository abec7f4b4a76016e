//! The `composition` op: says which items, categories and stems make up each factor.

use crate::ops::prelude::*;
use crate::values::fit_matching::ItemSets;
use numerics::factor::composition::{Composition, compose, leading_set, share_of};
use std::cmp::Reverse;

/// Says what each factor of a map is made of: its weight, its largest loadings, and its items by category and shared stem.
///
/// Shares are of all the squared loadings, selected or not. Unavailable if the fit did not converge.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Compose {
    /// The map, such as `"@adopted"`.
    fit: Input<Fit>,
    /// The item bank.
    items: Input<ItemBank>,
    /// The bank's column of shared stems. By default `stem`, if there is one.
    stem_column: Option<String>,
    /// A column of the bank, by whose categories the selected items are counted.
    framework: Option<String>,
}

const LARGEST_SHOWN: usize = 3;
const LEADING_STEM: &str = "leading_stem";

impl Op for Compose {
    const NAME: &'static str = "composition";
    const REVISION: u32 = 2;
    const OUTPUTS: &'static [Output] = &[
        Output::of::<Table>(
            "summary.csv",
            "A row per factor: its share of the squared loadings, relative effect, selected items, three largest loadings, categories and leading stem.",
        ),
        Output::open_table(
            "factors.csv",
            "The summary, without the leading stem's name.",
        ),
        Output::open_table(
            "categories.csv",
            "A row per factor and category: the selected items, and the category's share of the factor.",
        ),
        Output::of::<Table>("stems.csv", "The same per factor and shared stem."),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["stem_column", "framework"];

    fn run(&self, task: &Task) -> Result<()> {
        let (fit, bank) = (task.load(&self.fit)?, task.load(&self.items)?);
        let fit = fit
            .if_converged()
            .map_err(TaskError::unavailable)?
            .oriented();
        let blame = |error| task.blame(&self.items, error);
        let categories = (self.framework.as_ref()).map(|name| fit.categories(&bank, name));
        let factors = Factors {
            categories: categories.transpose().map_err(blame)?.unwrap_or_default(),
            stems: fit
                .shared_stems(&bank, self.stem_column.as_deref())
                .map_err(blame)?,
            compositions: compose(fit.map()),
            fit,
        };
        let summary = K_BY_HAND.add_column(task, factors.summary());
        task.save("summary.csv", &summary)?;
        task.save(
            "factors.csv",
            &summary.without(|column| column == LEADING_STEM),
        )?;
        task.save(
            "categories.csv",
            &factors.by_set("category", &factors.categories),
        )?;
        task.save("stems.csv", &factors.by_set("stem", &factors.stems))
    }
}

struct Factors {
    fit: Fit,
    compositions: Vec<Composition>,
    categories: ItemSets,
    stems: ItemSets,
}

impl Factors {
    fn mapped_among(&self, factor: usize, rows: &[usize]) -> usize {
        let mapped = self.compositions[factor].mapped.iter();
        mapped.filter(|item| rows.contains(item)).count()
    }

    /// Such as `algebra 11; number 7`.
    fn listed_categories(&self, factor: usize) -> String {
        let sets = self.categories.names.iter().zip(&self.categories.rows);
        let mut counts: Vec<_> = sets
            .map(|(name, rows)| (name, self.mapped_among(factor, rows)))
            .filter(|&(_, count)| count > 0)
            .collect();
        counts.sort_by_key(|&(_, count)| Reverse(count));
        let listed = counts.iter().map(|(name, count)| format!("{name} {count}"));
        listed.collect::<Vec<_>>().join("; ")
    }

    fn summary(&self) -> Table {
        let largest = (1..=LARGEST_SHOWN)
            .flat_map(|rank| [format!("item_{rank}"), format!("loading_{rank}")]);
        let before = ["factor", "share", "relative_effect", "mapped", "negative"];
        let after = ["categories", LEADING_STEM, "stem_share"];
        let mut table = Table::new(
            (before.map(String::from).into_iter())
                .chain(largest)
                .chain(after.map(String::from)),
        );
        for (factor, name) in self.fit.factors().iter().enumerate() {
            let loadings = self.fit.solution.loadings.column(factor);
            let composition = &self.compositions[factor];
            let mapped = &composition.mapped;
            let mut cells: Vec<Cell> = row![
                name,
                composition.share,
                composition.relative_effect,
                mapped.len(),
                mapped.iter().filter(|&&item| loadings[item] < 0.0).count()
            ];
            for item in (0..LARGEST_SHOWN).map(|rank| mapped.get(rank).copied()) {
                cells.extend(row![
                    item.map(|item| &self.fit.items()[item]),
                    item.map(|item| loadings[item])
                ]);
            }
            let stem = leading_set(&self.stems.rows, loadings);
            cells.extend(row![
                self.listed_categories(factor),
                stem.map(|(stem, _)| &self.stems.names[stem]),
                stem.map(|(_, share)| share)
            ]);
            table.push(cells);
        }
        table
    }

    fn by_set(&self, heading: &str, sets: &ItemSets) -> Table {
        let mut table = Table::new(["factor", heading, "items", "mapped", "share"]);
        for (factor, name) in self.fit.factors().iter().enumerate() {
            for (set, rows) in sets.names.iter().zip(&sets.rows) {
                table.push(row![
                    name,
                    set,
                    rows.len(),
                    self.mapped_among(factor, rows),
                    share_of(rows, self.fit.solution.loadings.column(factor))
                ]);
            }
        }
        table
    }
}
