//! The `table` op.

use super::labelled::stack;
use crate::data::summarise::{select, summarise};
use flow::engine::{Gathered, Halt, Op, Output, Task};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tables::table::Table;

/// Stacks one CSV output of many tasks, with their axes as columns.
///
/// An unavailable task stays as a row, with its reason in the column `unavailable`.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Stack {
    /// The tables to stack, such as `"@sweep[*]/summary.csv"`. With a table of label → reference,
    /// the labels make the column `source`.
    from: Gathered<Table>,
    /// The columns to keep beside the axes, in this order. All by default.
    columns: Option<Vec<String>>,
    /// Summarises by these axes or columns: per group the count of rows and of unavailable tasks,
    /// and the mean and standard deviation of each numeric column. `[]` makes one group of all.
    by: Option<Vec<String>>,
}

impl Op for Stack {
    const NAME: &'static str = "table";
    const REVISION: u32 = 1;
    const PASSES_ON: bool = true;
    const OUTPUTS: &'static [Output] =
        &[Output::of::<Table>("table.csv", "The stacked or summarised table.").open()];
    const OPEN_PARAMETERS: &'static [&'static str] = &["columns", "by"];

    fn run(&self, task: &Task) -> Result<(), Halt> {
        let mut stacked = stack(task.gather(&self.from)?);
        if let Some(columns) = &self.columns {
            let groups = self.by.iter().flatten();
            stacked = select(&stacked, groups.chain(columns))?;
        }
        match &self.by {
            Some(by) => task.save(
                "table.csv",
                &summarise(&stacked, by, self.columns.as_deref().unwrap_or_default())?,
            ),
            None => task.save("table.csv", &stacked.table),
        }
    }
}
