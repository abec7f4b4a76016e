//! The `efa` op.

use crate::data::design::{wide_table, with_added_names};
use crate::data::q::QMatrix;
use crate::data::scores::Scores;
use crate::data::table::Table;
use crate::engine::{Halt, Input, Invalid, Op, Output, Task};
use crate::factor::least_squares::{ExtractionError, LEAST_UNIQUENESS, extract};
use crate::factor::oblimin::oblimin;
use crate::ops::design::check_factor_count;
use crate::row;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Fits exploratory factors to the scores by least squares (minres), rotates them by oblimin, and cuts
/// the loadings into memberships.
///
/// Unavailable if the extraction or the rotation does not converge.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Efa {
    /// A CSV file with the column `word`, then a column per item.
    scores: Input<Scores>,
    /// The number of factors.
    k: usize,
    /// An item is a member of a factor if its absolute pattern loading is above this.
    #[serde(default = "threshold")]
    threshold: f64,
    /// The extraction has converged when no uniqueness changes by this much.
    #[serde(default = "tolerance")]
    tolerance: f64,
    /// The most iterations of the extraction.
    #[serde(default = "max_iterations")]
    max_iterations: usize,
}

fn threshold() -> f64 {
    0.3
}

fn tolerance() -> f64 {
    1e-7
}

fn max_iterations() -> usize {
    20_000
}

impl Op for Efa {
    const NAME: &'static str = "efa";
    const REVISION: u32 = 1;
    const OUTPUTS: &'static [Output] = &[
        Output::of::<Table>(
            "summary.csv",
            "One row: the memberships, their density, and the items with none or with several.",
        ),
        Output::of::<Table>("loadings.csv", "The pattern loadings, a column per factor."),
        Output::of::<Table>("phi.csv", "The factors' correlations."),
        Output::of::<QMatrix>("q.csv", "The memberships, as a Q matrix."),
    ];

    fn check(&self) -> Result<(), Invalid> {
        check_factor_count(Some(self.k), "k")?;
        Invalid::unless(self.threshold >= 0.0, "threshold", "must not be negative")?;
        Invalid::unless(self.tolerance > 0.0, "tolerance", "must be above 0")?;
        Invalid::unless(
            self.max_iterations > 0,
            "max_iterations",
            "must be at least 1",
        )
    }

    fn cost(&self) -> f64 {
        0.05
    }

    fn run(&self, task: &Task) -> Result<(), Halt> {
        let scores = task.load(&self.scores)?;
        let correlations = (scores.standardized())
            .map_err(|error| task.blame(&self.scores, error))?
            .correlations();
        let extraction = extract(
            correlations.view(),
            self.k,
            self.tolerance,
            self.max_iterations,
        )
        .map_err(|error| match error {
            ExtractionError::TooManyFactors { .. } => task.blame(&self.scores, error),
            _ => Halt::unavailable(error),
        })?;
        let rotated = oblimin(extraction.loadings.view())
            .ok_or_else(|| Halt::unavailable("the oblimin rotation did not converge"))?;

        let (items, factors) = (scores.items(), with_added_names(&[], self.k));
        let members = (rotated.loadings).mapv(|loading| loading.abs() > self.threshold);
        let rows = || members.rows().into_iter().map(|row| row.to_vec());
        let sizes = || rows().map(|row| row.into_iter().filter(|&member| member).count());
        let memberships: usize = sizes().sum();
        let heywood = (extraction.uniqueness.iter()).filter(|&&it| it <= LEAST_UNIQUENESS);
        let summary = Table::single([
            ("k", self.k.into()),
            ("threshold", self.threshold.into()),
            ("memberships", memberships.into()),
            (
                "density",
                (memberships as f64 / members.len() as f64).into(),
            ),
            ("unassigned", sizes().filter(|&it| it == 0).count().into()),
            ("multiple", sizes().filter(|&it| it > 1).count().into()),
            ("heywood_items", heywood.count().into()),
            ("iterations", extraction.iterations.into()),
            ("oblimin_criterion", rotated.criterion.into()),
        ]);
        let mut phi = Table::new(["factor", "other", "correlation"]);
        for ((factor, other), &correlation) in rotated.phi.indexed_iter() {
            phi.push(row![&factors[factor], &factors[other], correlation]);
        }
        task.save("summary.csv", &summary)?;
        task.save("phi.csv", &phi)?;
        let loadings = wide_table(items, &factors, rotated.loadings.view());
        task.save("loadings.csv", &loadings)?;
        let q = QMatrix::new(factors, items.iter().cloned().zip(rows()))?;
        task.save("q.csv", &q)
    }
}
