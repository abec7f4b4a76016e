//! Chooses a reduced model for an item, by Wald tests of its G-DINA estimates.

use ndarray::{Array1, Array2, Axis};

use super::{Fit, ItemErrors, ItemModel};
use crate::linalg::product;
use crate::response::covariance::{Covariance, sandwich};
use crate::statistics::significance::chi_square_tail;

/// A reduced model is rejected below this p-value.
pub const LEVEL: f64 = 0.05;
const CANDIDATES: [ItemModel; 5] = [
    ItemModel::Dina,
    ItemModel::Dino,
    ItemModel::Acdm,
    ItemModel::Llm,
    ItemModel::Rrum,
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Test {
    pub model: ItemModel,
    pub statistic: f64,
    pub freedom: usize,
    pub p: f64,
}

/// The model with the highest p-value, or G-DINA if all are rejected.
pub fn choose(tests: &[Test]) -> ItemModel {
    let kept = tests.iter().filter(|it| it.p >= LEVEL);
    kept.max_by(|one, other| one.p.total_cmp(&other.p))
        .map_or(ItemModel::Gdina, |it| it.model)
}

impl Fit<'_> {
    /// A test of each reduced model that restricts the item's probabilities, among those that the answers determine.
    pub fn wald_tests(&self, item: usize, errors: &ItemErrors) -> Vec<Test> {
        let success = self.success(item);
        let groups =
            Vec::from_iter((0..success.len()).filter(|&it| errors.joint.groups[it].is_some()));
        let covariance = errors
            .covariance
            .select(Axis(0), &groups)
            .select(Axis(1), &groups);
        // W = (Rη)ᵀ (R V Rᵀ)⁻ Rη, where the rows of R span what the model's effects do not.
        let test = |&model: &ItemModel| {
            let (link, design) = (
                model.link(),
                model.design(success.len())?.select(Axis(0), &groups),
            );
            let contrasts = Covariance::of(product(design.view(), design.t()).view())?
                .flat
                .reversed_axes();
            if contrasts.is_empty() {
                return None;
            }
            let of_groups = |value: &dyn Fn(f64) -> f64| {
                Array1::from_iter(groups.iter().map(|&it| value(success[it])))
            };
            let excess = contrasts.dot(&of_groups(&|p| link.of(p)));
            let rates: Array2<f64> = &contrasts / &of_groups(&|p| link.rate(p));
            let weights = Covariance::of(sandwich(&rates, covariance.view()).view())?;
            let (statistic, freedom) =
                (excess.dot(&weights.matrix.dot(&excess)), contrasts.nrows());
            Some(Test {
                model,
                statistic,
                freedom,
                p: chi_square_tail(statistic, freedom),
            })
        };
        let models = CANDIDATES.iter().filter(|_| groups.len() > 1);
        models.filter_map(test).collect()
    }
}
