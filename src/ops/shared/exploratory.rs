//! What `efa` and `pseudo_factor` share: a rotated extraction, its defaults and its summary.

use crate::ops::factor::design::check_factor_count;
use crate::ops::prelude::*;
use crate::values::exploratory::{Exploratory, Rotation, unconstrained};
use crate::values::factor_names::Categories;
use ndarray::{Array2, ArrayView2, Axis};
use numerics::factor::least_squares::{ExtractionError, LEAST_UNIQUENESS, extract};
use numerics::factor::oblimin::oblimin;
use numerics::factor::varimax::varimax;

pub const SUMMARY: Output = Output::open_table(
    "summary.csv",
    "One row: the memberships, their density, and the items with none or with several.",
);
pub const PHI: Output = Output::open_table("phi.csv", "The factors' correlations.");
pub const Q: Output = Output::of::<QMatrix>("q.csv", "The memberships, as a Q matrix.").open();
pub const RESULT: Output =
    Output::of::<Exploratory>("result.json", "The whole solution, which `compare` reads.").open();

/// The parameters of an extraction.
#[serde_inline_default]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Exploration {
    /// The number of factors.
    k: usize,
    /// A column of the bank in `items`. A factor that a category's items lead takes its name, and such factors come first, in the categories' order.
    framework: Option<String>,
    /// An item is a member of a factor, and its cell is selected, if its absolute pattern loading is above this.
    #[serde_inline_default(0.3)]
    threshold: f64,
    /// The extraction has converged when no uniqueness changes by this much.
    #[serde_inline_default(1e-7)]
    tolerance: f64,
    /// The most iterations of the extraction.
    #[serde_inline_default(20_000)]
    max_iterations: usize,
}

/// The matrix to factor.
pub struct Similarities<'a> {
    pub items: &'a [ItemId],
    pub values: ArrayView2<'a, f64>,
    pub rows: Option<(Unit, usize)>,
    pub bank: Option<&'a ItemBank>,
}

impl Exploration {
    pub fn check(&self, has_bank: bool) -> Result<(), Invalid> {
        Invalid::unless(
            has_bank || self.framework.is_none(),
            "framework",
            "needs `items`",
        )?;
        check_factor_count(Some(self.k), "k")?;
        Invalid::unless(self.threshold >= 0.0, "threshold", "must not be negative")?;
        Invalid::unless(self.threshold.is_finite(), "threshold", "must be finite")?;
        Invalid::unless(self.tolerance > 0.0, "tolerance", "must be above 0")?;
        Invalid::if_zero(self.max_iterations, "max_iterations")
    }

    /// Writes [`SUMMARY`], [`PHI`], [`Q`] and [`RESULT`]. `blame` names the input that has too few items.
    pub fn run(
        &self,
        task: &Task,
        similarities: Similarities,
        rotation: Rotation,
        blame: impl Fn(ExtractionError) -> TaskError,
    ) -> Result<Exploratory> {
        let job = format!("a factor analysis of {} items", similarities.items.len());
        let _memory = base::memory::reserve(job, 8 * 8 * similarities.values.len() as u64)?;
        let extraction = extract(
            similarities.values,
            self.k,
            self.tolerance,
            self.max_iterations,
        )
        .map_err(|error| match error {
            ExtractionError::TooManyFactors { .. } => blame(error),
            _ => TaskError::unavailable(error),
        })?;
        let unrotated = extraction.loadings.view();
        let (loadings, phi, criterion) = match rotation {
            Rotation::Oblimin => oblimin(unrotated)
                .map(|rotated| (rotated.loadings, rotated.phi, Some(rotated.criterion)))
                .ok_or_else(|| TaskError::unavailable("the oblimin rotation did not converge"))?,
            Rotation::Varimax => varimax(unrotated)
                .map(|rotated| (rotated, Array2::eye(self.k), None))
                .ok_or_else(|| TaskError::unavailable("the varimax rotation broke down"))?,
        };
        let (names, members) = match self.framework.as_ref().zip(similarities.bank) {
            Some((name, bank)) => bank
                .framework(name)
                .map(|it| (it.categories.clone(), it.members(bank)))?,
            None => Default::default(),
        };
        let categories = Categories {
            names: &names,
            members: &members,
        };
        let mut leaders = categories.leaders(
            similarities.items,
            loadings.view(),
            similarities.rows.map(|it| it.0),
        )?;
        let (mut order, place) = (Vec::from_iter(0..self.k), |leader: &Option<usize>| {
            leader.unwrap_or(usize::MAX)
        });
        order.sort_by_key(|&column| place(&leaders[column]));
        leaders.sort_by_key(place);
        let (loadings, phi) = (
            loadings.select(Axis(1), &order),
            phi.select(Axis(0), &order).select(Axis(1), &order),
        );
        let fit = Exploratory {
            rotation,
            threshold: self.threshold,
            rows: similarities.rows,
            items: similarities.items.to_vec(),
            factors: categories.names_for(&leaders),
            solution: unconstrained(loadings, phi, extraction.uniqueness.to_vec()),
        };

        let sizes = fit.selected().mapv(usize::from).sum_axis(Axis(1));
        let density = sizes.sum() as f64 / fit.loadings().len() as f64;
        let heywood = (extraction.uniqueness.iter()).filter(|&&it| it <= LEAST_UNIQUENESS);
        let summary = Table::single(record![
            "k" = self.k,
            "threshold" = self.threshold,
            "memberships" = sizes.sum(),
            "density" = density,
            "unassigned" = sizes.iter().filter(|&&it| it == 0).count(),
            "multiple" = sizes.iter().filter(|&&it| it > 1).count(),
            "heywood_items" = heywood.count(),
            "iterations" = extraction.iterations,
            "oblimin_criterion" = criterion
        ]);
        task.save(SUMMARY.file, &summary)?;
        task.save(PHI.file, &fit.phi_table())?;
        task.save(Q.file, &fit.q()?)?;
        task.save(RESULT.file, &fit)?;
        Ok(fit)
    }
}
