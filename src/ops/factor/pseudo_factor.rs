//! The `pseudo_factor` op: fits exploratory factors to the cosines between items' vectors.

use crate::ops::prelude::*;
use crate::ops::shared::bank_inputs::load_cosines;
use crate::ops::shared::exploratory::{Exploration, PHI, Q, RESULT, SUMMARY, Similarities};
use crate::ops::shared::map_figure::{exploratory, map_spec};
use crate::ops::shared::relabelled;
use crate::values::exploratory::{Exploratory, Rotation};
use ndarray::Axis;

/// Pseudo factor analysis, which needs no corpus: takes the cosines between the items' vectors as their
/// correlations, fits exploratory factors by least squares (minres), and rotates them.
///
/// Unavailable if the extraction or the rotation does not converge.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct PseudoFactor {
    /// An `embed_items` stage, or a file of item vectors.
    vectors: Input<Vectors>,
    /// The item bank, for `framework`, or if the vectors still hold items that it dropped.
    items: Option<Input<ItemBank>>,
    #[serde(flatten)]
    exploration: Exploration,
    /// How the factors are rotated.
    #[serde(default)]
    rotation: Rotation,
}

impl Op for PseudoFactor {
    const NAME: &'static str = "pseudo_factor";
    const REVISION: u32 = 2;
    const COST: f64 = 0.05;
    const METHOD: Option<Method> = Method::new(
        "The cosines between the items were factored by least squares ({k} factors; rotation: {rotation}).",
        &[],
    );
    const OUTPUTS: &'static [Output] = &[
        SUMMARY,
        Output::open_table(
            "loadings.csv",
            "Each item's pattern loading on each factor, and whether it is selected.",
        ),
        PHI,
        Q,
        RESULT,
        Output::FINDINGS,
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &[
        "k",
        "framework",
        "rotation",
        "threshold",
        "tolerance",
        "max_iterations",
    ];
    const FIGURES: &'static [FigureSpec] = &[map_spec("Pseudo factor analysis", exploratory)];

    fn check(&self) -> Result<(), Invalid> {
        self.exploration.check(self.items.is_some())
    }

    fn aligned(results: &Results) -> Result<Vec<(&'static str, Table)>> {
        let fit = relabelled::exploratory(results)?;
        Ok(vec![
            ("loadings.csv", fit.cells_table()),
            (PHI.file, fit.phi_table()),
            (Q.file, fit.q()?.to_table()),
        ])
    }

    fn run(&self, task: &Task) -> Result<()> {
        let bank = task.load_optional(&self.items)?;
        let (items, cosines) = load_cosines(task, &self.vectors, bank.as_deref())?;
        let similarities = Similarities {
            items: &items,
            values: cosines.view(),
            rows: None,
            bank: bank.as_deref(),
        };
        let blame = |error| task.blame(&self.vectors, error);
        let fit = self
            .exploration
            .run(task, similarities, self.rotation, blame)?;
        task.save("loadings.csv", &fit.cells_table())
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        let fits = results.load::<Exploratory>(RESULT.file)?;
        Ok(results.labelled(
            fits.iter()
                .map(|(labels, fit)| (*labels, vec![finding(fit)])),
        ))
    }
}

fn finding(fit: &Exploratory) -> Finding {
    let memberships = fit.selected().mapv(usize::from).sum_axis(Axis(1));
    let with = |count: usize| memberships.iter().filter(|&&it| it == count).count();
    let (items, none, one) = (fit.items.len(), with(0), with(1));
    let sentence = format!(
        "In the pseudo factor analysis of {items} items' cosines with K = {}, the items that load above {} on one factor number {one}, on several {}, and on none {none}. \
         Cosines have no sample behind them, so there are no tests of fit.",
        fit.factors.len(),
        fit.threshold,
        items - none - one,
    );
    Finding::result(sentence).shown_in("loadings.csv")
}
