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
    /// Ids of the only items to use, such as a short form's. All others are dropped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    keep: Option<BTreeSet<ItemId>>,
}

impl Op for Items {
    const NAME: &'static str = "items";
    const REVISION: u32 = 2;
    const RUNS_IN_PREFLIGHT: bool = true;
    const OUTPUTS: &'static [Output] = &[
        Output::of::<ItemBank>("items.json", "The bank, and the ids that were dropped.").internal(),
        Output::of::<Table>("items.csv", "The items that the study uses."),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["drop", "keep"];

    fn check(&self) -> Result<(), Invalid> {
        Invalid::unless(
            self.keep.as_ref().is_none_or(|it| !it.is_empty()),
            "keep",
            "must name at least one item",
        )
    }

    fn run(&self, task: &Task) -> Result<()> {
        let whole = ItemBank::clone(&*task.load(&self.file)?);
        let mut dropped = self.drop.clone();
        if let Some(keep) = &self.keep {
            let (known, kept) = (whole.index()?, IdIndex::new(keep)?);
            if let Some(id) = keep.iter().find(|id| known.position(id).is_none()) {
                return Err(task.blame(
                    &self.file,
                    format!("`keep` names {id}, which is not in the bank"),
                ));
            }
            dropped.extend(
                whole
                    .ids()
                    .into_iter()
                    .filter(|id| kept.position(id).is_none()),
            );
        }
        let bank = whole.without(&dropped).blame(task, &self.file)?;
        task.save("items.csv", &bank.to_table())?;
        task.save("items.json", &bank)
    }
}
