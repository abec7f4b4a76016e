//! Picks columns from a stacked table, and summarises it by groups.

use crate::ops::prelude::*;
use indexmap::{IndexMap, IndexSet};

/// The last column of a stacked table: the reason why a row has no values.
pub const UNAVAILABLE: &str = "unavailable";

/// A table whose first columns are axes and whose last is [`UNAVAILABLE`].
pub struct Stacked {
    pub table: Table,
    pub axes: usize,
    /// With every member unavailable, nothing tells which columns there would have been.
    pub any_available: bool,
}

impl Stacked {
    fn position(&self, name: &str) -> Result<Option<usize>, DataError> {
        let columns = self.table.columns();
        match columns.iter().position(|column| column == name) {
            None if self.any_available => Err(DataError::Whole(format!(
                "the tables have no column `{name}`; they have {}",
                columns.join(", ")
            ))),
            position => Ok(position),
        }
    }

    fn positions<'a>(
        &self,
        names: impl IntoIterator<Item = &'a String>,
    ) -> Result<Vec<Option<usize>>, DataError> {
        names.into_iter().map(|name| self.position(name)).collect()
    }
}

fn cells_at(row: &[Cell], positions: &[Option<usize>]) -> Vec<Cell> {
    positions
        .iter()
        .map(|at| at.map_or(Cell::Empty, |at| row[at].clone()))
        .collect()
}

/// The axes, the named columns, and the reasons.
pub fn select<'a>(
    stacked: &Stacked,
    names: impl Iterator<Item = &'a String>,
) -> Result<Stacked, DataError> {
    let axes = stacked.table.columns()[..stacked.axes].iter().cloned();
    let mut kept: IndexSet<String> = axes
        .chain(names.cloned())
        .filter(|name| name != UNAVAILABLE)
        .collect();
    kept.insert(UNAVAILABLE.into());
    let positions = stacked.positions(&kept)?;
    let mut table = Table::new(kept);
    stacked
        .table
        .rows()
        .iter()
        .for_each(|row| table.push(cells_at(row, &positions)));
    Ok(Stacked { table, ..*stacked })
}

/// Per group: `count` of rows with values, `unavailable_count`, and each numeric column's mean and SD.
/// The columns in `named` must be numeric.
pub fn summarise(stacked: &Stacked, by: &[String], named: &[String]) -> Result<Table, DataError> {
    let (columns, rows) = (stacked.table.columns(), stacked.table.rows());
    let (grouping, reason) = (stacked.positions(by)?, columns.len() - 1);
    let is_text = |at: usize| {
        rows.iter()
            .any(|row| row[at].number().is_none() && !matches!(&*row[at].text(), "" | "NA" | "NaN"))
    };
    let is_numeric =
        |&at: &usize| !is_text(at) && rows.iter().any(|row| row[at].number().is_some());
    let measures: Vec<usize> = (stacked.axes..reason)
        .filter(|at| !grouping.contains(&Some(*at)))
        .filter(is_numeric)
        .collect();

    if let Some(at) = (stacked.axes..reason)
        .find(|&at| named.contains(&columns[at]) && !by.contains(&columns[at]) && is_text(at))
    {
        return Err(DataError::Whole(format!(
            "the column `{}` holds text, so it has no mean; group `by` it, or leave it out",
            columns[at]
        )));
    }
    let mut groups: IndexMap<Vec<String>, Vec<&Vec<Cell>>> = IndexMap::new();
    for row in rows {
        let group = cells_at(row, &grouping)
            .iter()
            .map(|cell| cell.text().into_owned())
            .collect();
        groups.entry(group).or_default().push(row);
    }
    let statistics = measures
        .iter()
        .flat_map(|&at| ["mean", "sd"].map(|it| format!("{}_{it}", columns[at])));
    let mut table = Table::new(
        by.iter()
            .cloned()
            .chain(["count".into(), "unavailable_count".into()])
            .chain(statistics),
    );
    for (group, rows) in groups {
        let available = rows.iter().filter(|row| row[reason] == Cell::Empty).count();
        let mut cells: Vec<Cell> = group.into_iter().map(Cell::from).collect();
        cells.extend(row![available, rows.len() - available]);
        for &at in &measures {
            let values: ndarray::Array1<f64> =
                rows.iter().filter_map(|row| row[at].number()).collect();
            cells.extend(row![
                values.mean(),
                (values.len() > 1).then(|| values.std(1.0))
            ]);
        }
        table.push(cells);
    }
    Ok(table)
}
