//! Item ids, and matching two lists of them.

use crate::values::prelude::*;
use std::collections::HashMap;
use std::fmt;
use tables::sheet::Row;
use tables::summary_row::names_summary;

pub use numerics::response::MAX_ITEMS;

#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(transparent)]
#[schemars(inline)]
pub struct ItemId(String);

impl ItemId {
    pub fn new(id: impl Into<String>) -> Self {
        Self(id.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Ids are compared without letter case, which SPSS and R packages change freely.
    pub(super) fn folded(&self) -> String {
        self.0.to_lowercase()
    }
}

impl From<&ItemId> for tables::table::Cell {
    fn from(id: &ItemId) -> Self {
        id.as_str().into()
    }
}

impl fmt::Display for ItemId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A key that sorts ids without letter case and with numbers by value, so that I2 precedes I10.
pub fn id_order(id: &ItemId) -> impl Ord + use<> {
    let folded = id.folded();
    let runs = folded
        .as_bytes()
        .chunk_by(|one, other| one.is_ascii_digit() && other.is_ascii_digit());
    let padded = runs.flat_map(|run| {
        let zeros = if run[0].is_ascii_digit() {
            20usize.saturating_sub(run.len())
        } else {
            0
        };
        std::iter::repeat_n(b'0', zeros).chain(run.iter().copied())
    });
    (padded.collect::<Vec<u8>>(), folded)
}

/// Finds items' positions in a list.
pub struct IdIndex(HashMap<String, usize>);

impl IdIndex {
    /// Refuses a list that repeats an id or is longer than the limit.
    pub fn new<'a>(ids: impl IntoIterator<Item = &'a ItemId>) -> Result<Self, DataError> {
        let mut positions = HashMap::new();
        for (position, id) in ids.into_iter().enumerate() {
            if position == MAX_ITEMS {
                return Err(DataError::Whole(too_many_items()));
            }
            if positions.insert(id.folded(), position).is_some() {
                return Err(DataError::Whole(format!(
                    "item {id} appears twice; give each item an id of its own"
                )));
            }
        }
        Ok(Self(positions))
    }

    pub fn position(&self, id: &ItemId) -> Option<usize> {
        self.0.get(&id.folded()).copied()
    }
}

/// Reads a table's column of item ids, and refuses at its row one that is repeated or past the limit.
pub struct IdColumn {
    column: usize,
    lines: HashMap<String, u64>,
}

impl IdColumn {
    pub fn new(column: usize) -> Self {
        Self {
            column,
            lines: HashMap::new(),
        }
    }

    pub fn read(&mut self, row: &Row) -> Result<ItemId, DataError> {
        let id = ItemId::new(row.required(self.column)?);
        match self.lines.insert(id.folded(), row.line()) {
            Some(first) => Err(row.error(format!(
                "item {id} appears twice, first in row {first}; give each item an id of its own"
            ))),
            None if self.lines.len() > MAX_ITEMS => Err(row.error(too_many_items())),
            None => Ok(id),
        }
    }
}

/// Refuses a person's id that comes twice, and a last row of totals. `lines` are where the sheet had each.
pub(super) fn check_persons(sheet: &Sheet, ids: &[String], lines: &[u64]) -> Result<(), DataError> {
    if let Some((last, &line)) = ids
        .last()
        .zip(lines.last())
        .filter(|(id, _)| names_summary(id))
    {
        return Err(sheet.error_at(line, format!("the row `{last}` is no person; remove it")));
    }
    // Ids that count upwards, as most do, need no table.
    if ids.is_sorted_by(|one, next| (one.len(), one) < (next.len(), next)) {
        return Ok(());
    }
    let mut seen = HashMap::with_capacity(ids.len());
    for (id, &line) in ids.iter().zip(lines) {
        if let Some(first) = seen.insert(id, line) {
            let occasion = sheet.column(&["redcap_event_name"]).ok().flatten();
            let occasion = occasion.map_or("wave", |at| &sheet.header()[at]);
            let problem = format!(
                "the person `{id}` is already in row {first}; if the rows are of several occasions, choose one on a \
                 `responses` stage, as in `where = {{ {occasion} = \"…\" }}`; if they are of different persons, name another `id_column`"
            );
            return Err(sheet.error_at(line, problem));
        }
    }
    Ok(())
}

pub(super) fn too_many_items() -> String {
    format!("there are more items than the limit of {MAX_ITEMS}")
}

/// The position in `found` of each id of `wanted`, when both hold the same items.
/// Each list comes with what to call it in a message, such as "the responses".
pub fn match_ids(
    (wanted, wanted_name): (&[ItemId], &str),
    (found, found_name): (&[ItemId], &str),
) -> Result<Vec<usize>, DataError> {
    let (in_wanted, in_found) = (IdIndex::new(wanted)?, IdIndex::new(found)?);
    let differences: Vec<String> = [
        (wanted, wanted_name, &in_found, found_name),
        (found, found_name, &in_wanted, wanted_name),
    ]
    .into_iter()
    .filter_map(|(ids, name, other, other_name)| {
        let absent: Vec<_> = ids
            .iter()
            .filter(|id| other.position(id).is_none())
            .collect();
        (!absent.is_empty())
            .then(|| format!("in {name} but not in {other_name}: {}", first_few(&absent)))
    })
    .collect();
    if differences.is_empty() {
        Ok(wanted
            .iter()
            .filter_map(|id| in_found.position(id))
            .collect())
    } else {
        Err(DataError::Whole(format!(
            "the items differ, and both must hold the same ids; {}",
            differences.join("; ")
        )))
    }
}
