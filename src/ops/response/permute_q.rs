//! The `permute_q` op, which shuffles a Q matrix's rows, to make a null model.

use crate::ops::prelude::*;
use numerics::statistics::random::{permutation, stream};

/// Deals a Q matrix's rows to its items at random, which keeps its density and its number of parameters.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct PermuteQ {
    /// The Q matrix: a column `item`, and a column of 0 and 1 for each attribute.
    q: Input<QMatrix>,
    /// Seeds the permutation. Sweep it, as in `each.seed = "1:100"`.
    seed: u64,
}

impl Op for PermuteQ {
    const NAME: &'static str = "permute_q";
    const REVISION: u32 = 1;
    const OUTPUTS: &'static [Output] =
        &[Output::of::<QMatrix>("q.csv", "The permuted Q matrix.").open()];
    const OPEN_PARAMETERS: &'static [&'static str] = &["seed"];

    fn items_from(&self) -> Option<&dyn Handle> {
        Some(&self.q)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let q = task.load(&self.q)?;
        let order = permutation(q.items().len(), stream("itemflow permuted Q", self.seed, 0));
        let rows = order.into_iter().map(|row| q.rows()[row].clone());
        let permuted = QMatrix::new(q.attributes().to_vec(), q.items().iter().cloned().zip(rows))?;
        task.save("q.csv", &permuted)
    }
}
