//! The `misspecify_q` op, which plants random errors in a Q matrix.

use crate::ops::prelude::*;
use numerics::response::misspecify::misspecify;

/// Plants errors in a Q matrix, by flipping cells at random.
///
/// No item loses its last attribute, and no attribute its last item. A higher rate under one seed adds to the same errors.
#[serde_inline_default]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct MisspecifyQ {
    /// The true Q matrix.
    q: Input<QMatrix>,
    /// The share of all the Q's cells to flip, rounded to a whole number of cells.
    rate: f64,
    /// Which errors to plant.
    #[serde(default)]
    errors: Errors,
    /// Items whose rows stay right.
    #[serde(default)]
    keep: Vec<ItemId>,
    /// Seeds the choice of cells. Other ops draw unrelated numbers from the same seed.
    #[serde_inline_default(SEED)]
    seed: u64,
}

#[derive(Clone, Copy, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Errors {
    /// Any cell may flip.
    #[default]
    Both,
    /// Only a 0 becomes a 1.
    Additions,
    /// Only a 1 becomes a 0.
    Removals,
}

impl MisspecifyQ {
    /// The cells that may flip, as an item and an attribute.
    fn candidates(&self, q: &QMatrix) -> Result<Vec<(usize, usize)>> {
        let (index, mut is_kept) = (IdIndex::new(q.items())?, vec![false; q.items().len()]);
        for item in &self.keep {
            let unknown =
                || format!("`keep` names {item}, which the Q matrix lacks; correct the id");
            is_kept[index.position(item).ok_or_else(unknown)?] = true;
        }
        let free = (0..q.items().len()).filter(|&item| !is_kept[item]);
        let cells = free.flat_map(|item| (0..q.attributes().len()).map(move |at| (item, at)));
        let may_flip = |&(item, attribute): &(usize, usize)| match self.errors {
            Errors::Both => true,
            Errors::Additions => !q.rows()[item][attribute],
            Errors::Removals => q.rows()[item][attribute],
        };
        Ok(cells.filter(may_flip).collect())
    }
}

impl Op for MisspecifyQ {
    const NAME: &'static str = "misspecify_q";
    const REVISION: u32 = 1;
    const OUTPUTS: &'static [Output] = &[
        Output::of::<QMatrix>("q.csv", "The Q matrix with its errors.").open(),
        Output::open_table("edits.csv", "Each membership that was added or removed."),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["rate", "errors", "keep", "seed"];

    fn check(&self) -> Result<(), Invalid> {
        Invalid::unless_share(self.rate, "rate")
    }

    fn run(&self, task: &Task) -> Result<()> {
        let q = task.load(&self.q)?;
        let wanted = (self.rate * (q.items().len() * q.attributes().len()) as f64).round() as usize;
        let mut rows = q.rows().to_vec();
        let mut flipped = misspecify(&mut rows, &self.candidates(&q)?, wanted, self.seed);
        if flipped.len() < wanted {
            return Err(TaskError::failed(format!(
                "`rate` asks for {wanted} errors, and only {} can be planted, given `errors`, `keep` and that no \
                 row or column may become empty; lower `rate`",
                flipped.len()
            )));
        }
        flipped.sort_unstable();
        let mut edits = Table::new(["item", "attribute", "change"]);
        for (item, attribute) in flipped {
            let change = if rows[item][attribute] {
                "addition"
            } else {
                "removal"
            };
            edits.push(row![&q.items()[item], &q.attributes()[attribute], change]);
        }
        task.save("edits.csv", &edits)?;
        let items = q.items().iter().cloned();
        task.save(
            "q.csv",
            &QMatrix::new(q.attributes().to_vec(), items.zip(rows))?,
        )
    }
}
