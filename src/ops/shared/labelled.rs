//! Turns gathered tasks into rows under their labels, for every op that makes a table of them.

use super::stacked::{Stacked, UNAVAILABLE};
use crate::ops::prelude::*;
use indexmap::IndexSet;
use std::collections::BTreeSet;

/// The members' axes, then the union of their columns, then the reason of each unavailable member.
pub fn stack(members: Vec<Member<Table>>) -> Stacked {
    let labels = members.iter().flat_map(|member| member.labels.iter());
    let axes: BTreeSet<&str> = labels.map(|(axis, _)| axis).collect();
    let mut columns: IndexSet<String> = axes.iter().map(|&axis| axis.to_owned()).collect();
    let tables = || {
        members
            .iter()
            .filter_map(|member| Some((&member.labels, member.value.as_ref().ok()?)))
    };
    // A column that only repeats an axis, as a fit's `k` does, is that axis. One that differs keeps its values apart.
    let clashes: BTreeSet<&String> = tables()
        .flat_map(|(labels, table)| {
            let differs = move |(at, name): &(usize, &String)| {
                let label = labels.get(name);
                label.is_some()
                    && table
                        .rows()
                        .iter()
                        .any(|row| Some(&*row[*at].text()) != label)
            };
            table
                .columns()
                .iter()
                .enumerate()
                .filter(differs)
                .map(|(_, name)| name)
        })
        .collect();
    let renamed = |name: &String| {
        if clashes.contains(name) {
            format!("{name}_value")
        } else {
            name.clone()
        }
    };
    columns.extend(tables().flat_map(|(_, table)| table.columns().iter().map(renamed)));
    columns.shift_remove(UNAVAILABLE);
    let (reason_column, _) = columns.insert_full(UNAVAILABLE.into());

    let mut stacked = Table::new(&columns);
    for Member { labels, value } in &members {
        let mut start: Vec<Cell> = axes.iter().map(|axis| labels.get(axis).into()).collect();
        start.resize(columns.len(), Cell::Empty);
        match value {
            Err(reason) => {
                start[reason_column] = reason.into();
                stacked.push(start);
            }
            Ok(table) => {
                let places: Vec<usize> = table
                    .columns()
                    .iter()
                    .filter_map(|name| columns.get_index_of(&renamed(name)))
                    .collect();
                for row in table.rows() {
                    let mut cells = start.clone();
                    places
                        .iter()
                        .zip(row)
                        .for_each(|(&at, cell)| cells[at] = cell.clone());
                    stacked.push(cells);
                }
            }
        }
    }
    Stacked {
        table: stacked,
        axes: axes.len(),
        any_available: tables().next().is_some(),
    }
}
