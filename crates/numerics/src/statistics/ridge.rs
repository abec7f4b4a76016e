//! Cross-validated ridge regression with groups of rows, its penalty tuned inside each fold.
//!
//! Nothing is refitted. Let M = I − H take the targets y to the residuals r of the fit to all the rows,
//! with an unpenalised intercept. Without the rows F, the fit misses them by e = M_FF⁻¹ r_F, and its own M
//! and r are M − M_·F M_FF⁻¹ M_F· and r − M_·F e. The same step once more leaves out a training group.

use crate::linalg::{inverse_positive_definite, product, symmetric_eigen};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};
use rayon::prelude::*;

/// Rows to predict, in groups that are never split between folds.
pub struct Problem<'a> {
    /// There may be more columns than rows. They are not rescaled.
    pub features: ArrayView2<'a, f64>,
    pub targets: ArrayView1<'a, f64>,
    /// The rows of each group. Every row is in one.
    pub groups: &'a [Vec<usize>],
    /// The candidates, as multiples of the sum of the features' variances.
    pub penalties: &'a [f64],
}

/// One row's prediction from the other folds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Prediction {
    pub value: f64,
    /// The candidate that predicted each training group best from the other training groups.
    pub penalty: f64,
}

/// One fold at one penalty.
struct Trial {
    penalty: f64,
    /// The sum of squared errors of leaving out each training group.
    inner_error: f64,
    /// Target less prediction, for the fold's rows.
    errors: Array1<f64>,
}

impl Problem<'_> {
    /// Each row's prediction under each split, which gives every group a fold. `None` if the features are
    /// constant, or a fold leaves fewer than two groups to train on.
    pub fn cross_validate(&self, splits: &[Vec<usize>]) -> Option<Vec<Vec<Prediction>>> {
        let folds: Vec<(usize, Vec<usize>)> = (splits.iter().enumerate())
            .flat_map(|(split, fold_of)| folds(fold_of).map(move |groups| (split, groups)))
            .collect();
        if (folds.iter()).any(|(_, held_out)| held_out.len() + 2 > self.groups.len()) {
            return None;
        }
        let spectrum = symmetric_eigen(self.inner_products()?.view())?;
        let mut best: Vec<Option<Trial>> = folds.iter().map(|_| None).collect();
        for &penalty in self.penalties {
            let kept = (spectrum.values).mapv(|value| penalty / (value.max(0.0) + penalty));
            let maker = product((&spectrum.vectors * &kept).view(), spectrum.vectors.t())
                - 1.0 / self.targets.len() as f64;
            let residuals = maker.dot(&self.targets);
            best.par_iter_mut()
                .zip(&folds)
                .try_for_each(|(best, (_, held_out))| {
                    let trial = self.trial(penalty, &maker, &residuals, held_out)?;
                    if (best.as_ref()).is_none_or(|best| trial.inner_error < best.inner_error) {
                        *best = Some(trial);
                    }
                    Some(())
                })?;
        }
        let mut predictions = vec![vec![Prediction::default(); self.targets.len()]; splits.len()];
        for ((split, held_out), trial) in folds.iter().zip(best) {
            let trial = trial?;
            for (row, error) in self.rows_of(held_out).into_iter().zip(trial.errors) {
                predictions[*split][row] = Prediction {
                    value: self.targets[row] - error,
                    penalty: trial.penalty,
                };
            }
        }
        Some(predictions)
    }

    /// Predicts new rows from the fit to all these. `None` if the features are constant.
    pub fn predict(&self, new: ArrayView2<f64>, penalty: f64) -> Option<Array1<f64>> {
        let largest = (self.features).fold(0.0, |largest, value| value.abs().max(largest));
        let features = &self.features / largest;
        let (centre, mean) = (features.mean_axis(Axis(0))?, self.targets.mean()?);
        let centred = features - &centre;
        let variance = centred.pow2().sum() / (centred.nrows() as f64 - 1.0);
        let penalised = self.inner_products()? + Array2::<f64>::eye(centred.nrows()) * penalty;
        let dual = inverse_positive_definite(penalised.view())?.dot(&(&self.targets - mean));
        Some((&new / largest - centre).dot(&centred.t().dot(&dual)) / variance + mean)
    }

    /// 1 − Σ(y − ŷ)² / Σ(y − ȳ)², unless the targets are constant.
    pub fn r_squared(&self, predictions: &[Prediction]) -> Option<f64> {
        let errors = self.targets.iter().zip(predictions);
        let error: f64 = errors.map(|(y, fit)| (y - fit.value).powi(2)).sum();
        let total = self.targets.var(0.0) * self.targets.len() as f64;
        (total > 0.0).then(|| 1.0 - error / total)
    }

    /// The centred rows' inner products, in units of the sum of the features' variances.
    fn inner_products(&self) -> Option<Array2<f64>> {
        let largest = (self.features).fold(0.0, |largest, value| value.abs().max(largest));
        let features = &self.features / largest;
        let centred = &features - features.mean_axis(Axis(0))?;
        let products = product(centred.view(), centred.t());
        let variance = products.diag().sum() / (products.nrows() as f64 - 1.0);
        (variance > f64::EPSILON.powf(1.5)).then(|| products / variance)
    }

    fn rows_of(&self, groups: &[usize]) -> Vec<usize> {
        let rows = groups.iter().flat_map(|&group| &self.groups[group]);
        rows.copied().collect()
    }

    fn trial(
        &self,
        penalty: f64,
        maker: &Array2<f64>,
        residuals: &Array1<f64>,
        held_out: &[usize],
    ) -> Option<Trial> {
        let block = |rows: &[usize]| {
            Array2::from_shape_fn([rows.len(); 2], |(a, b)| maker[(rows[a], rows[b])])
        };
        let fold = self.rows_of(held_out);
        let inverse = inverse_positive_definite(block(&fold).view())?;
        let errors = inverse.dot(&residuals.select(Axis(0), &fold));
        let links = maker.select(Axis(1), &fold);
        let weighted = product(links.view(), inverse.view());
        let training_residuals = residuals - links.dot(&errors);

        let mut inner_error = 0.0;
        for group in (0..self.groups.len()).filter(|group| held_out.binary_search(group).is_err()) {
            let rows = &self.groups[group];
            // Most groups are one row, whose block is a number.
            if let [row] = rows[..] {
                let kept = maker[(row, row)] - weighted.row(row).dot(&links.row(row));
                inner_error += (kept > 0.0).then(|| (training_residuals[row] / kept).powi(2))?;
                continue;
            }
            let lost = (weighted.select(Axis(0), rows)).dot(&links.select(Axis(0), rows).t());
            let inner_errors = inverse_positive_definite((block(rows) - lost).view())?
                .dot(&training_residuals.select(Axis(0), rows));
            inner_error += inner_errors.dot(&inner_errors);
        }
        Some(Trial {
            penalty,
            inner_error,
            errors,
        })
    }
}

/// The groups of each fold that has any, in ascending order.
fn folds(fold_of: &[usize]) -> impl Iterator<Item = Vec<usize>> + use<> {
    let mut folds = std::collections::BTreeMap::<usize, Vec<usize>>::new();
    for (group, &fold) in fold_of.iter().enumerate() {
        folds.entry(fold).or_default().push(group);
    }
    folds.into_values()
}
