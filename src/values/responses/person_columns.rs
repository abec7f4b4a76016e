//! Finds and reads the columns that say who answered: the id, the sampling weight and the group.

use super::coding::Coding;
use super::{GROUP_COLUMN, WEIGHT_COLUMN};
use tables::DataError;
use tables::sheet::{Row, Sheet};

pub(super) const ID_COLUMNS: [&str; 2] = ["person", "id"];

pub(super) struct PersonColumns {
    pub id: Option<usize>,
    pub weight: Option<usize>,
    pub group: Option<usize>,
}

impl PersonColumns {
    pub fn of(sheet: &Sheet, coding: &Coding) -> Result<Self, DataError> {
        let find = |named: Option<&str>, usual: &[&str]| match named {
            Some(name) => sheet.require(&[name]).map(Some),
            None => sheet.column(usual),
        };
        Ok(Self {
            id: find(coding.id_column, &ID_COLUMNS)?,
            weight: find(coding.weight_column, &[WEIGHT_COLUMN])?,
            group: find(coding.group_column, &[GROUP_COLUMN])?,
        })
    }
}

pub(super) fn weight(row: &Row, column: usize) -> Result<f64, DataError> {
    row.check_mark(column)?;
    (row.as_number(column).filter(|weight| *weight >= 0.0)).ok_or_else(|| {
        let text = row.code(column);
        row.cell_error(
            column,
            format!("`{text}` is no weight; give everyone who answered a number, 0 or more"),
        )
    })
}

/// `None` if the cell is missing.
pub(super) fn group(row: &Row, column: usize) -> Result<Option<String>, DataError> {
    row.value(column).map(|_| row.shown(column)).transpose()
}
