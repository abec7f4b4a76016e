//! What the engine notes about a task's outputs that their bytes cannot say.

use crate::engine::Task;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use tables::table::Table;

/// A caution that belongs to a value, and so to the findings of every task that reads the value.
#[derive(Clone, Copy)]
pub struct Caveat {
    /// The column that flags it in a table.
    pub column: &'static str,
    pub sentence: &'static str,
}

/// Kept as the output [`Notes::FILE`], unless there are none.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Notes {
    /// Each caveat's column and sentence.
    pub caveats: BTreeMap<String, String>,
    /// For each table, the columns of names that look like numbers, such as the item id `1.10`.
    pub name_columns: BTreeMap<String, BTreeSet<String>>,
}

impl Caveat {
    pub fn add_column(self, task: &Task, table: Table) -> Table {
        table.with_constant(self.column, task.has_caveat(self).into())
    }
}

impl Notes {
    pub const FILE: &str = ".itemflow-notes.json";
}
