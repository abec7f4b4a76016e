//! The `efa` op: fits and rotates exploratory factors of scores or ratings.

use crate::ops::prelude::*;
use crate::ops::shared::correlations::{Correlations, every_correlation};
use crate::ops::shared::exploratory::{Exploration, PHI, Q, RESULT, SUMMARY, Similarities};
use crate::ops::shared::map_figure::{exploratory, map_spec};
use crate::ops::shared::preflight::check_scores;
use crate::ops::shared::relabelled;
use crate::values::exploratory::Rotation;

/// Fits exploratory factors to scores or ratings by least squares (minres), rotates them by oblimin, and cuts
/// the loadings into memberships.
///
/// Two items' ratings are correlated over the persons who gave both or, if those are a selected group, by the full
/// likelihood. Unavailable if some pair has no correlation, or if the extraction or the rotation does not converge.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Efa {
    /// A `scores` stage, a `responses` stage with a `scale`, or a file with the column `word` or `person`, then a column per item.
    scores: Input<Scores>,
    /// The item bank, for `framework`.
    items: Option<Input<ItemBank>>,
    /// The kind of correlation.
    #[serde(default)]
    correlations: Correlations,
    #[serde(flatten)]
    exploration: Exploration,
}

impl Op for Efa {
    const NAME: &'static str = "efa";
    const REVISION: u32 = 3;
    const COST: f64 = 0.05;
    const METHOD: Option<Method> = Method::new(
        "Exploratory factors ({k}) were extracted by least squares and rotated by oblimin.",
        &[],
    );
    const OUTPUTS: &'static [Output] = &[
        SUMMARY,
        Output::open_table("loadings.csv", "The pattern loadings, a column per factor."),
        PHI,
        Q,
        RESULT,
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &[
        "correlations",
        "k",
        "framework",
        "threshold",
        "tolerance",
        "max_iterations",
    ];
    const FIGURES: &'static [FigureSpec] = &[map_spec("Exploratory factors", exploratory)];

    fn check(&self) -> Result<(), Invalid> {
        self.exploration.check(self.items.is_some())
    }

    fn preflight(&self, task: &PreflightTask) -> Result<()> {
        check_scores(task, &self.scores)
    }

    fn aligned(results: &Results) -> Result<Vec<(&'static str, Table)>> {
        let fit = relabelled::exploratory(results)?;
        Ok(vec![
            ("loadings.csv", fit.wide_loadings_table()),
            (PHI.file, fit.phi_table()),
            (Q.file, fit.q()?.to_table()),
        ])
    }

    fn run(&self, task: &Task) -> Result<()> {
        let scores = task.load(&self.scores)?;
        let standardized = scores.standardized().blame(task, &self.scores)?;
        let ordinal = self.correlations.ordinal(standardized, scores.items())?;
        let correlations = every_correlation(standardized, ordinal.as_ref(), scores.items())?;
        let bank = task.load_optional(&self.items)?;
        let similarities = Similarities {
            bank: bank.as_deref(),
            items: scores.items(),
            values: correlations.view(),
            rows: Some((scores.unit(), standardized.rows())),
        };
        let blame = |error| task.blame(&self.scores, error);
        let fit = self
            .exploration
            .run(task, similarities, Rotation::Oblimin, blame)?;
        task.save("loadings.csv", &fit.wide_loadings_table())
    }
}
