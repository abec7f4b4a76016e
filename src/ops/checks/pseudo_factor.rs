//! The `pseudo_factor` op.

use super::exploratory::{
    Exploration, PHI, Q, RESULT, SUMMARY, Similarities, max_iterations, threshold, tolerance,
};
use super::load_cosines;
use crate::data::exploratory::{Exploratory, Rotation};
use crate::data::items::ItemBank;
use crate::data::vectors::Vectors;
use flow::engine::{FINDINGS_FILE, Halt, Input, Invalid, Op, Output, Task};
use ndarray::Axis;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tables::table::Table;

/// Pseudo factor analysis, which needs no corpus: takes the cosines between the items' vectors as their
/// correlations, fits exploratory factors by least squares (minres), and rotates them.
///
/// Unavailable if the extraction or the rotation does not converge.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct PseudoFactor {
    /// An `embed_items` stage, or a file of item vectors.
    vectors: Input<Vectors>,
    /// The item bank, if the vectors still hold items that it dropped.
    items: Option<Input<ItemBank>>,
    /// The number of factors.
    k: usize,
    /// How the factors are rotated.
    #[serde(default)]
    rotation: Rotation,
    /// An item is a member of a factor, and its cell is selected, if its absolute loading is above this.
    #[serde(default = "threshold")]
    threshold: f64,
    /// The extraction has converged when no uniqueness changes by this much.
    #[serde(default = "tolerance")]
    tolerance: f64,
    /// The most iterations of the extraction.
    #[serde(default = "max_iterations")]
    max_iterations: usize,
}

impl Op for PseudoFactor {
    const NAME: &'static str = "pseudo_factor";
    const REVISION: u32 = 1;
    const OUTPUTS: &'static [Output] = &[
        SUMMARY,
        Output::of::<Table>(
            "loadings.csv",
            "Each item's pattern loading on each factor, and whether it is selected.",
        )
        .open(),
        PHI,
        Q,
        RESULT,
        Output::FINDINGS,
    ];
    const OPEN_PARAMETERS: &'static [&'static str] =
        &["k", "rotation", "threshold", "tolerance", "max_iterations"];

    fn check(&self) -> Result<(), Invalid> {
        self.exploration().check()
    }

    fn cost(&self) -> f64 {
        0.05
    }

    fn run(&self, task: &Task) -> Result<(), Halt> {
        let bank = task.load_optional(&self.items)?;
        let (items, cosines) = load_cosines(task, &self.vectors, bank.as_deref())?;
        let similarities = Similarities {
            items: &items,
            values: cosines.view(),
            rows: None,
        };
        let blame = |error| task.blame(&self.vectors, error);
        let fit = self.exploration().run(task, similarities, blame)?;
        task.save("loadings.csv", &fit.cells_table())?;
        task.write(FINDINGS_FILE, findings(&fit).as_bytes())
    }
}

impl PseudoFactor {
    fn exploration(&self) -> Exploration {
        Exploration {
            k: self.k,
            rotation: self.rotation,
            threshold: self.threshold,
            tolerance: self.tolerance,
            max_iterations: self.max_iterations,
        }
    }
}

fn findings(fit: &Exploratory) -> String {
    let memberships = fit.selected().mapv(usize::from).sum_axis(Axis(1));
    let with = |count: usize| memberships.iter().filter(|&&it| it == count).count();
    let (items, none, one) = (fit.items.len(), with(0), with(1));
    format!(
        "In the pseudo factor analysis of {items} items' cosines with K = {}, the items that load above {} on one factor number {one}, on several {}, and on none {none}. \
         Cosines have no sample behind them, so there are no tests of fit.\n",
        fit.factors.len(),
        fit.threshold,
        items - none - one,
    )
}
