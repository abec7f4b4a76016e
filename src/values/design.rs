//! A design with its items and factors named, and where its added columns came from.

use super::caveats::K_BY_HAND;
use super::ids::match_ids;
use super::{DataError, rows};
use crate::values::prelude::*;
use ndarray::{Array2, ArrayView2, Axis};
use numerics::factor::design::{Constraint, MAX_FACTORS, UnknownConstraint, padded};
use numerics::factor::markers::MarkerRule;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Design {
    pub items: Vec<ItemId>,
    pub factors: Vec<String>,
    #[serde(with = "rows")]
    pub cells: Array2<Constraint>,
    /// How many leading columns have a meaning given beforehand. The others were added by the search.
    pub backbone: usize,
    /// If the backbone was made from categories: all the items of each, anchors or not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub categories: Vec<Vec<ItemId>>,
    /// How the added columns got their markers, in a Step-2 design.
    pub marking: Option<Marking>,
    /// Whether the user set the number of factors, in place of the persistence rule.
    pub k_by_hand: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Marking {
    pub rule: MarkerRule,
    pub per_factor: usize,
}

impl Design {
    /// A design that is all backbone.
    pub fn new(
        items: Vec<ItemId>,
        factors: Vec<String>,
        cells: Array2<Constraint>,
    ) -> Result<Self, DataError> {
        Self {
            items,
            backbone: factors.len(),
            factors,
            cells,
            categories: Vec::new(),
            marking: None,
            k_by_hand: false,
        }
        .checked()
    }

    /// Every item present on every one of the factors F1, F2, …
    pub fn all_present(items: Vec<ItemId>, factors: usize) -> Result<Self, DataError> {
        let cells = Array2::from_elem((items.len(), factors), Constraint::Present);
        Self::new(items, with_added_names(&[], factors), cells)
    }

    pub fn from_sheet(mut sheet: Sheet) -> Result<Self, DataError> {
        let item = sheet.label_column(&["item", "id"])?;
        let (columns, factors): (Vec<usize>, Vec<String>) =
            sheet.other_columns(&[item]).into_iter().unzip();
        let (mut ids, mut items, mut cells) = (IdColumn::new(item), Vec::new(), Vec::new());
        while let Some(row) = sheet.next_row()? {
            items.push(ids.read(&row)?);
            for &column in &columns {
                let code = row.as_number(column).filter(|code| code.fract() == 0.0);
                let cell = code
                    .ok_or(UnknownConstraint)
                    .and_then(|code| Constraint::try_from(code as i64));
                cells.push(cell.map_err(|error| {
                    row.data_error(column, format!("{error}, not `{}`", row.text(column)))
                })?);
            }
        }
        let cells = Array2::from_shape_vec((items.len(), factors.len()), cells);
        Self::new(
            items,
            factors,
            cells.map_err(|error| DataError::Whole(error.to_string()))?,
        )
    }

    pub fn checked(self) -> Result<Self, DataError> {
        IdIndex::new(&self.items)?;
        let repeated =
            || (1..self.k()).find(|&at| is_among(&self.factors[at], &self.factors[..at]));
        let problem = if self.k() > MAX_FACTORS {
            format!(
                "the design has {} factors, and the limit is {MAX_FACTORS}",
                self.k()
            )
        } else if self.cells.is_empty() || self.cells.dim() != (self.items.len(), self.k()) {
            "a design needs the column `item`, then a column per factor, and a row per item".into()
        } else if self.backbone > self.k() || self.categories.len() > self.backbone {
            "the design's backbone is wider than the design".into()
        } else if let Some(at) = repeated() {
            format!("two factors are named `{}`; rename one", self.factors[at])
        } else {
            return Ok(self);
        };
        Err(DataError::Whole(problem))
    }

    /// The number of columns.
    pub fn k(&self) -> usize {
        self.factors.len()
    }

    /// The same design with its rows in the order of `items`, which must be the same ones.
    pub fn ordered_as(&self, items: &[ItemId], their_name: &str) -> Result<Self, DataError> {
        let positions = match_ids((items, their_name), (&self.items, "the design"))?;
        Ok(Self {
            items: items.to_vec(),
            ..self.with_rows(&positions)
        })
    }

    /// The design of the items at these positions.
    pub fn with_rows(&self, positions: &[usize]) -> Self {
        Self {
            items: positions.iter().map(|&at| self.items[at].clone()).collect(),
            cells: self.cells.select(Axis(0), positions),
            ..self.clone()
        }
    }

    /// With free columns added, up to `k`.
    pub fn padded(self, k: usize) -> Result<Self, DataError> {
        if k < self.k() {
            return Err(DataError::Whole(format!(
                "`k` is {k}, but the design already has {} columns; raise `k`, or `exclude` this combination",
                self.k()
            )));
        }
        Self {
            factors: with_added_names(&self.factors, k),
            cells: padded(self.cells.view(), k),
            ..self
        }
        .checked()
    }

    pub fn to_table(&self) -> Table {
        wide_table(
            &self.items,
            &self.factors,
            self.cells.mapv(i64::from).view(),
        )
    }
}

/// The column `item`, then one for each factor.
pub fn wide_table<T: Copy + Into<Cell>>(
    items: &[ItemId],
    factors: &[String],
    values: ArrayView2<T>,
) -> Table {
    let mut table = Table::new(std::iter::once("item").chain(factors.iter().map(String::as_str)));
    for (item, values) in items.iter().zip(values.rows()) {
        table.push(
            std::iter::once(item.into())
                .chain(values.iter().map(|&value| value.into()))
                .collect(),
        );
    }
    table
}

/// The names, then F5, F6 and so on by position, up to `k` in all.
pub fn with_added_names(names: &[String], k: usize) -> Vec<String> {
    let added = (names.len() + 1..=k).map(|position| unused_name(format!("F{position}"), names));
    names.iter().cloned().chain(added).collect()
}

/// The name, with underscores after it if a user's factor has it already.
pub fn unused_name(mut name: String, taken: &[String]) -> String {
    while is_among(&name, taken) {
        name.push('_');
    }
    name
}

fn is_among(name: &str, names: &[String]) -> bool {
    names
        .iter()
        .any(|other| other.to_lowercase() == name.to_lowercase())
}

impl Format for Design {
    const NAME: &'static str = "design";
    const EXTENSION: &'static str = "json";
    const REVISION: u32 = 2;
    const FROM_SHEET: Option<FromSheet<Self>> = Some(Self::from_sheet);

    fn caveats(&self) -> Vec<Caveat> {
        Vec::from_iter(self.k_by_hand.then_some(K_BY_HAND))
    }

    fn read(bytes: &[u8], extension: &str) -> Result<Self, AnyError> {
        Ok(match extension {
            "json" => serde_json::from_slice::<Self>(bytes)?.checked()?,
            _ => Self::from_sheet(Sheet::open(bytes)?)?,
        })
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(json_bytes(self)?)
    }
}
