//! Sets a fit beside other fits and beside the bank, with their items matched by id.

use super::design::unused_name;
use super::fit::Fit;
use super::items::{Framework, ItemBank};
use super::scores::Unit;
use crate::values::prelude::*;
use numerics::factor::alignment::{Alignment, Map, Selection};
use numerics::factor::map::Solution;
use numerics::factor::matching::Matching;
use std::collections::BTreeMap;

/// The labels in one column of the bank, sorted, and the rows of a fit that have each.
#[derive(Default)]
pub struct ItemSets {
    pub names: Vec<String>,
    pub rows: Vec<Vec<usize>>,
}

/// What any kind of factor analysis brings to a comparison.
pub struct NamedMap<'a> {
    pub items: &'a [ItemId],
    /// Of every column, a general one included.
    pub factors: Vec<String>,
    pub map: Map<'a>,
    /// What it was fitted to, and how many. Cosines of the items' vectors have no rows.
    pub rows: Option<(Unit, usize)>,
}

impl NamedMap<'_> {
    /// The number of group factors.
    pub fn k(&self) -> usize {
        self.factors.len() - self.map.general_columns
    }

    /// Another map's factors under the names and signs of their partners here.
    pub fn relabelled(&self, other: &NamedMap) -> Result<(Vec<String>, Solution), DataError> {
        let alignment = self.align(other, Matching::OneToOne)?;
        let unpaired = other
            .factors
            .iter()
            .map(|it| unused_name(it.clone(), &self.factors));
        let (mut names, mut solution) = (Vec::from_iter(unpaired), other.map.solution.clone());
        for pair in alignment.general.iter().chain(&alignment.groups) {
            names[pair.other].clone_from(&self.factors[pair.baseline]);
            if pair.flipped {
                solution.flip(pair.other);
            }
        }
        Ok((names, solution))
    }

    /// Aligns another map with this one, on the items that they share.
    pub fn align(&self, other: &NamedMap, matching: Matching) -> Result<Alignment, DataError> {
        let index = IdIndex::new(other.items)?;
        let rows = self.items.iter().enumerate();
        let rows = rows.filter_map(|(row, id)| Some((row, index.position(id)?)));
        Alignment::new(self.map, other.map, rows.collect(), matching).ok_or_else(|| {
            DataError::Whole(format!(
                "the fits share no item, so they cannot be compared; one has {}, and the other {}",
                first_few(self.items),
                first_few(other.items)
            ))
        })
    }
}

impl Fit {
    pub fn map(&self) -> Map<'_> {
        Map {
            solution: &self.solution,
            general_columns: self.general_columns(),
            selection: Selection::PipFrom(self.outcome.pip_threshold),
        }
    }

    pub fn named_map(&self) -> NamedMap<'_> {
        NamedMap {
            items: self.items(),
            factors: self.factors(),
            map: self.map(),
            rows: Some((self.unit, self.outcome.statistics.words)),
        }
    }

    /// The same fit, with each factor pointing where its selected cells do.
    pub fn oriented(&self) -> Self {
        let mut fit = self.clone();
        fit.solution.orient(fit.outcome.pip_threshold);
        fit
    }

    /// Aligns another fit with this one, on the items that they share.
    pub fn align(&self, other: &Self) -> Result<Alignment, DataError> {
        self.named_map()
            .align(&other.named_map(), Matching::Nearest)
    }

    /// The position in the bank of each of the fit's items.
    pub fn positions_in(&self, bank: &ItemBank) -> Result<Vec<usize>, DataError> {
        let index = bank.index()?;
        let position = |id| {
            index.position(id).ok_or_else(|| {
                DataError::Whole(format!(
                    "the fit has the item {id}, which the bank lacks; give the bank that was fitted"
                ))
            })
        };
        self.items().iter().map(position).collect()
    }

    /// The fit's items by their category in a framework.
    pub fn categories(&self, bank: &ItemBank, framework: &str) -> Result<ItemSets, DataError> {
        self.sets(bank, &bank.framework(framework)?)
    }

    fn sets(&self, bank: &ItemBank, framework: &Framework) -> Result<ItemSets, DataError> {
        let mut sets: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (row, position) in self.positions_in(bank)?.into_iter().enumerate() {
            if let Some(category) = framework.category_of[position] {
                sets.entry(category).or_default().push(row);
            }
        }
        let name = |&category: &usize| framework.categories[category].clone();
        Ok(ItemSets {
            names: sets.keys().map(name).collect(),
            rows: sets.into_values().collect(),
        })
    }

    /// Those of the bank's shared stems that two or more of the fit's items have.
    pub fn shared_stems(
        &self,
        bank: &ItemBank,
        column: Option<&str>,
    ) -> Result<ItemSets, DataError> {
        let ItemSets { names, rows } = self.sets(bank, &bank.shared_stems(column)?)?;
        let sets = names.into_iter().zip(rows);
        let (names, rows) = sets.filter(|(_, rows)| rows.len() > 1).unzip();
        Ok(ItemSets { names, rows })
    }
}
