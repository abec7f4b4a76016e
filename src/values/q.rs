//! The Q matrix: which attributes each item requires.

use super::ids::id_order;
use crate::values::prelude::*;
use std::collections::HashSet;

pub use numerics::response::MAX_ATTRIBUTES;

/// Its items are in id order, however they were given. An item may have no attribute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QMatrix {
    items: Vec<ItemId>,
    attributes: Vec<String>,
    rows: Vec<Vec<bool>>,
}

impl QMatrix {
    /// From each item's id and its membership in each attribute.
    pub fn new(
        attributes: Vec<String>,
        rows: impl IntoIterator<Item = (ItemId, Vec<bool>)>,
    ) -> Result<Self, DataError> {
        let mut rows: Vec<_> = rows.into_iter().collect();
        rows.sort_by_cached_key(|(item, _)| id_order(item));
        let (items, rows): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        IdIndex::new(&items)?;
        let mut names = HashSet::new();
        let problem = if items.is_empty() || attributes.is_empty() {
            "a Q matrix needs a row for each item and a column for each attribute".into()
        } else if let Some(name) = attributes
            .iter()
            .find(|name| !names.insert(name.to_lowercase()))
        {
            format!("two attributes are named `{name}`; rename one")
        } else if rows.iter().any(|row| row.len() != attributes.len()) {
            "every row of a Q matrix needs one cell per attribute".into()
        } else {
            return Ok(Self {
                items,
                attributes,
                rows,
            });
        };
        Err(DataError::Whole(problem))
    }

    /// Reads a column `item` or `id`, and a column of 0 and 1 for each attribute.
    pub fn from_sheet(mut sheet: Sheet) -> Result<Self, DataError> {
        let id = sheet.label_column(&["item", "id"])?;
        let (columns, attributes): (Vec<_>, Vec<_>) =
            sheet.other_columns(&[id]).into_iter().unzip();
        if attributes.len() > MAX_ATTRIBUTES {
            return Err(sheet.header_error(format!(
                "{} attributes are more than the limit of {MAX_ATTRIBUTES}",
                attributes.len()
            )));
        }
        let (mut ids, mut rows) = (IdColumn::new(id), Vec::new());
        while let Some(row) = sheet.next_row()? {
            let item = ids.read(&row)?;
            let membership = |&column: &usize| {
                row.binary(column).ok_or_else(|| {
                    row.data_error(
                        column,
                        format!("item {item} has `{}`; write 0 or 1", row.text(column)),
                    )
                })
            };
            let memberships = columns.iter().map(membership).collect::<Result<_, _>>()?;
            rows.push((item, memberships));
        }
        Self::new(attributes, rows)
    }

    pub fn to_table(&self) -> Table {
        let mut table = Table::new(
            ["item"]
                .into_iter()
                .chain(self.attributes.iter().map(String::as_str)),
        );
        for (item, row) in self.items.iter().zip(&self.rows) {
            let memberships = row.iter().map(|&member| Cell::Integer(member.into()));
            table.push([item.into()].into_iter().chain(memberships).collect());
        }
        table
    }

    pub fn items(&self) -> &[ItemId] {
        &self.items
    }

    pub fn attributes(&self) -> &[String] {
        &self.attributes
    }

    /// By item, and then by attribute.
    pub fn rows(&self) -> &[Vec<bool>] {
        &self.rows
    }
}

impl Format for QMatrix {
    const NAME: &'static str = "q";
    const EXTENSION: &'static str = "csv";
    const REVISION: u32 = 2;
    const FROM_SHEET: Option<FromSheet<Self>> = Some(Self::from_sheet);

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(self.to_table().to_csv()?)
    }
}
