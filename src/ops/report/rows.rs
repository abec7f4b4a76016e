//! Reads a result table's cells by their columns' names.

use std::borrow::Cow;
use tables::table::Table;

#[derive(Clone, Copy)]
pub struct Row<'a> {
    table: &'a Table,
    at: usize,
}

pub fn rows(table: &Table) -> impl Iterator<Item = Row<'_>> + Clone {
    (0..table.rows().len()).map(move |at| Row { table, at })
}

pub fn numbers<'a>(table: &'a Table, column: &'a str) -> impl Iterator<Item = f64> + Clone + 'a {
    rows(table).filter_map(move |row| row.number(column))
}

/// How many columns come before this one. In a gathering op's table, those are its members' labels.
pub fn position(table: &Table, column: &str) -> Option<usize> {
    table.columns().iter().position(|name| name == column)
}

/// A label as a person would say it: a bare number or letter takes its axis's name.
pub fn spoken(axis: &str, label: &str) -> String {
    match label.parse::<f64>().is_ok() || label.len() == 1 {
        true => format!("{axis} {label}"),
        false => label.into(),
    }
}

impl<'a> Row<'a> {
    /// Empty if there is no such column.
    pub fn text(self, column: &str) -> Cow<'a, str> {
        position(self.table, column).map_or("".into(), |at| self.table.rows()[self.at][at].text())
    }

    pub fn number(self, column: &str) -> Option<f64> {
        self.text(column)
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite())
    }

    pub fn flag(self, column: &str) -> bool {
        self.text(column) == "TRUE"
    }

    /// The first `columns` cells, as a row's name: `content, depth 4`. Axes that only some rows have come last.
    pub fn label(self, columns: usize) -> String {
        let is_sparse = |&at: &usize| {
            self.table
                .rows()
                .iter()
                .any(|row| row[at].text().is_empty())
        };
        let (own, shared): (Vec<usize>, Vec<usize>) = (0..columns).partition(is_sparse);
        let parts = shared.into_iter().chain(own).map(|at| {
            (
                &self.table.columns()[at],
                self.table.rows()[self.at][at].text(),
            )
        });
        let named = parts
            .filter(|(_, text)| !text.is_empty())
            .map(|(name, text)| spoken(name, &text));
        Vec::from_iter(named).join(", ")
    }
}
