//! The `covariance_residuals` op: measures how far the items' correlations are from those that a fit implies.

use crate::ops::prelude::*;
use ndarray::Axis;
use numerics::factor::statistics::Residuals;

/// Says how far the correlations between items' scores are from those that a fit implies.
///
/// Pairs of items that have no correlation are left out. Unavailable if the fit did not converge.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct CovarianceResiduals {
    /// The fit, such as `"@adopted"`.
    fit: Input<Fit>,
    /// The scores that it was fitted to, or others of the same items.
    scores: Input<Scores>,
}

impl Op for CovarianceResiduals {
    const NAME: &'static str = "covariance_residuals";
    const REVISION: u32 = 2;
    const OUTPUTS: &'static [Output] = &[Output::open_table(
        "summary.csv",
        "For the selected loadings and for all of them: the RMS, mean and largest absolute off-diagonal residual.",
    )];

    fn run(&self, task: &Task) -> Result<()> {
        let (fit, scores) = (task.load(&self.fit)?, task.load(&self.scores)?);
        let fit = fit.if_converged().map_err(TaskError::unavailable)?;
        let blame = |error| task.blame(&self.scores, error);
        let order =
            match_ids((fit.items(), "the fit"), (scores.items(), "the scores")).map_err(blame)?;
        let correlations = scores
            .standardized()
            .map_err(blame)?
            .correlations()
            .map_err(TaskError::unavailable)?;
        let correlations = correlations.select(Axis(0), &order).select(Axis(1), &order);

        let mut table = Table::new(["loadings", "rms", "mean_absolute", "max_absolute"]);
        let selected = fit.solution.selected_loadings(fit.outcome.pip_threshold);
        for (name, loadings) in [("selected", &selected), ("all", &fit.solution.loadings)] {
            let residuals = Residuals::new(
                correlations.view(),
                loadings.view(),
                fit.solution.phi.view(),
            )
            .ok_or_else(|| TaskError::unavailable("no two items have a correlation"))?;
            table.push(row![name, residuals.rms, residuals.mean, residuals.largest]);
        }
        task.save("summary.csv", &K_BY_HAND.add_column(task, table))
    }
}
