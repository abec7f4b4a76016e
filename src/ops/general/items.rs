//! The `items` op.

use crate::ops::prelude::*;
use std::collections::BTreeSet;

/// Reads the item bank.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Items {
    /// A table with the columns `id` and `text`, optionally `options`, `key` and `keying`, and a
    /// column for each framework. For other names: `{ path = "bank.xlsx", sheet = "Items", columns = { text = "Stem" } }`.
    file: Input<ItemBank>,
    /// Ids of items to remove from the whole study.
    #[serde(default)]
    drop: BTreeSet<ItemId>,
}

impl Op for Items {
    const NAME: &'static str = "items";
    const REVISION: u32 = 2;
    const RUNS_IN_PREFLIGHT: bool = true;
    const OUTPUTS: &'static [Output] = &[
        Output::of::<ItemBank>("items.json", "The bank, and the ids that were dropped.").internal(),
        Output::of::<Table>("items.csv", "The items that the study uses."),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["drop"];

    fn run(&self, task: &Task) -> Result<()> {
        let whole = ItemBank::clone(&*task.load(&self.file)?);
        let bank = whole.without(&self.drop).blame(task, &self.file)?;
        task.save("items.csv", &bank.to_table())?;
        task.save("items.json", &bank)
    }
}
