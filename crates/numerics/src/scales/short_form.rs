//! Chooses the few items of a scale whose sum follows the whole scale's best.

use crate::statistics::random::{permutation, stream};
use ndarray::{Array1, ArrayView2, Axis};

const RANDOM_FORMS: usize = 200;
const MAX_EXCHANGES: usize = 100;

/// The covariances of a scale's keyed items, or what stands for them.
pub struct Scale<'a> {
    covariances: ArrayView2<'a, f64>,
    with_total: Array1<f64>,
}

impl<'a> Scale<'a> {
    pub fn new(covariances: ArrayView2<'a, f64>) -> Self {
        Self {
            with_total: covariances.sum_axis(Axis(1)),
            covariances,
        }
    }

    fn covariance(&self, item: usize, form: &[usize]) -> f64 {
        form.iter()
            .map(|&other| self.covariances[(item, other)])
            .sum()
    }

    /// The covariance of a form's sum with the whole scale's, and its variance.
    fn moments(&self, form: &[usize]) -> (f64, f64) {
        (
            form.iter().map(|&item| self.with_total[item]).sum(),
            form.iter().map(|&item| self.covariance(item, form)).sum(),
        )
    }

    /// The correlation of a form's sum with the whole scale's.
    pub fn agreement(&self, form: &[usize]) -> Option<f64> {
        let (with_total, variance) = self.moments(form);
        Some(with_total / (variance * self.with_total.sum()).sqrt()).filter(|it| it.is_finite())
    }

    /// The mean agreement of forms that are drawn at random.
    pub fn random_agreement(&self, length: usize, seed: u64) -> Option<f64> {
        let draw = |index| {
            let mut form = permutation(
                self.with_total.len(),
                stream("itemflow random forms", seed, index),
            );
            form.truncate(length);
            self.agreement(&form)
        };
        Array1::from_iter((0..RANDOM_FORMS).filter_map(draw)).mean()
    }

    /// Adds the best item in turn, and then exchanges items while that helps. An item earns nothing for being a part of
    /// the whole itself, or noisy ones would be chosen: its covariance with the others stands for the common part. Neither keying gets more than half
    /// the places, rounded up, while the other has an item to give. No two items are twins, even if the form stays short.
    pub fn choose(
        &self,
        length: usize,
        reversed: &[bool],
        are_twins: impl Fn(usize, usize) -> bool,
    ) -> Vec<usize> {
        let with_rest = &self.with_total - &self.covariances.diag();
        let best_addition = |form: &[usize]| {
            let (common, variance) = (
                form.iter().map(|&item| with_rest[item]).sum::<f64>(),
                self.moments(form).1,
            );
            let free = (0..reversed.len())
                .filter(|&item| form.iter().all(|&it| it != item && !are_twins(it, item)));
            let merit = |item: usize| {
                let has_room = form
                    .iter()
                    .filter(|&&it| reversed[it] == reversed[item])
                    .count()
                    < length.div_ceil(2);
                let variance =
                    variance + 2.0 * self.covariance(item, form) + self.covariances[(item, item)];
                (
                    has_room,
                    (common + with_rest[item]) / variance.max(f64::MIN_POSITIVE).sqrt(),
                    item,
                )
            };
            free.map(merit)
                .max_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)))
                .map(|it| it.2)
        };
        let mut form = Vec::new();
        for _ in 0..MAX_EXCHANGES {
            let before = form.clone();
            while let Some(item) = best_addition(&form).filter(|_| form.len() < length) {
                form.push(item);
            }
            for _ in 0..form.len() {
                form.remove(0);
                form.extend(best_addition(&form));
            }
            form.sort_unstable();
            if form == before {
                break;
            }
        }
        form
    }
}
