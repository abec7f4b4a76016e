//! Anchors: for each category of a framework, its most typical items in order.

use super::items::ItemBank;
use crate::values::prelude::*;
use std::collections::{BTreeMap, BTreeSet};

/// Frameworks and categories are in lower case, since they are matched without it.
#[derive(Clone, Debug, PartialEq)]
pub struct Anchors(BTreeMap<Place, ItemId>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    framework: String,
    category: String,
    rank: usize,
}

impl Anchors {
    pub fn from_sheet(mut sheet: Sheet) -> Result<Self, DataError> {
        let (framework, category) = (
            sheet.require(&["framework"])?,
            sheet.require(&["category"])?,
        );
        let (rank, item) = (sheet.require(&["rank"])?, sheet.require(&["item", "id"])?);
        let (mut anchors, mut listed) = (BTreeMap::new(), BTreeSet::new());
        while let Some(row) = sheet.next_row()? {
            let whole =
                (row.as_number(rank)).filter(|number| *number >= 0.0 && number.fract() == 0.0);
            let number = whole.ok_or_else(|| {
                row.cell_error(
                    rank,
                    "a rank must be a whole number, such as 1 for the first anchor",
                )
            })?;
            let place = Place {
                framework: row.required(framework)?.to_lowercase(),
                category: row.required(category)?.to_lowercase(),
                rank: number as usize,
            };
            let id = ItemId::new(row.required(item)?);
            if !listed.insert((place.framework.clone(), place.category.clone(), id.folded())) {
                return Err(row.error(format!(
                    "{id} already anchors `{}`; list it once",
                    place.category
                )));
            }
            if let Some(other) = anchors.insert(place, id) {
                return Err(row.error(format!(
                    "{other} already has rank {number} in this category; give each anchor its own"
                )));
            }
        }
        Ok(Self(anchors))
    }

    pub fn to_table(&self) -> Table {
        let mut table = Table::new(["framework", "category", "rank", "item"]);
        for (place, item) in &self.0 {
            table.push(row![&place.framework, &place.category, place.rank, item]);
        }
        table
    }

    /// For each of a framework's categories, the positions in the bank of its anchors, in order of
    /// rank. Dropped items are passed over.
    pub fn positions(
        &self,
        bank: &ItemBank,
        framework: &str,
        categories: &[String],
    ) -> Result<Vec<Vec<usize>>, DataError> {
        let (index, wanted) = (bank.index()?, framework.to_lowercase());
        // Other frameworks' rows are passed over, and so would be one of ours under a mistyped name.
        let is_mistyped = |place: &Place| {
            bank.framework(&place.framework).is_err()
                && categories
                    .iter()
                    .any(|name| name.to_lowercase() == place.category)
        };
        if let Some((place, id)) = self
            .0
            .iter()
            .find(|(place, _)| place.framework != wanted && is_mistyped(place))
        {
            return Err(DataError::Whole(format!(
                "the anchor {id} is for the framework `{}`, which the bank does not have; if it means `{framework}`, correct it",
                place.framework
            )));
        }
        let mut positions = vec![Vec::new(); categories.len()];
        for (place, id) in self
            .0
            .iter()
            .filter(|(place, id)| place.framework == wanted && !bank.is_dropped(id))
        {
            let position = index.position(id).ok_or_else(|| {
                DataError::Whole(format!(
                    "the anchor {id} of `{}` is not in the bank; correct its id or remove its row",
                    place.category
                ))
            })?;
            let category = categories
                .iter()
                .position(|name| name.to_lowercase() == place.category)
                .ok_or_else(|| {
                    DataError::Whole(format!(
                        "the anchor {id} is for `{}`, but the categories of `{framework}` are: {}",
                        place.category,
                        first_few(categories)
                    ))
                })?;
            positions[category].push(position);
        }
        match categories
            .iter()
            .zip(&positions)
            .find(|(_, anchors)| anchors.is_empty())
        {
            Some((category, _)) => Err(DataError::Whole(format!(
                "the category `{category}` of `{framework}` has no anchor among the items in use; add a row for one"
            ))),
            None => Ok(positions),
        }
    }
}

impl Format for Anchors {
    const NAME: &'static str = "anchors";
    const EXTENSION: &'static str = "csv";
    const REVISION: u32 = 2;
    const FROM_SHEET: Option<FromSheet<Self>> = Some(Self::from_sheet);

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(self.to_table().to_csv()?)
    }
}
