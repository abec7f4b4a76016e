//! How well the items' likeness in text matches another likeness, overall and trait by trait, beside shuffled texts.

use super::matching::congruence;
use crate::statistics::correlation::{pairs, pearson};
use crate::statistics::permutation_test::{Tested, permutation_tests};
use ndarray::{Array1, Array2, ArrayView2};

/// Each item's trait, if it has one.
#[derive(Clone, Copy)]
pub struct Traits<'a> {
    pub of_item: &'a [Option<usize>],
    pub count: usize,
}

pub struct TraitMatch {
    /// Pearson's r over the pairs of items.
    pub overall: Option<Tested>,
    /// Tucker's congruence of each trait's loadings.
    pub traits: Vec<Option<Tested>>,
}

impl TraitMatch {
    /// `target` is NaN for a pair that has no likeness. A shuffle deals the texts to the items anew, and
    /// everything that rests on them is computed again.
    pub fn new(
        text: ArrayView2<f64>,
        target: ArrayView2<f64>,
        traits: Traits,
        shuffles: usize,
        seed: u64,
    ) -> Self {
        let known = Vec::from_iter(pairs(text.nrows()).filter(|&pair| !target[pair].is_nan()));
        let values = Array1::from_iter(known.iter().map(|&pair| target[pair]));
        let wanted = traits.loadings(|pair| target[pair]);
        let mut tests = permutation_tests(text.nrows(), shuffles, seed, |order| {
            let likeness = |(one, other): (usize, usize)| text[(order[one], order[other])];
            let r = pearson(
                values.view(),
                Array1::from_iter(known.iter().copied().map(likeness)).view(),
            );
            let found = traits.loadings(likeness);
            let columns = wanted.columns().into_iter().zip(found.columns());
            let congruences = columns.map(|(wanted, found)| {
                wanted
                    .iter()
                    .any(|&it| it != 0.0)
                    .then(|| congruence(wanted, found))
            });
            congruences.chain([r]).collect()
        });
        Self {
            overall: tests.pop().flatten(),
            traits: tests,
        }
    }
}

impl Traits<'_> {
    /// The sum and the count of each item's likenesses to the other items of each trait, and last to those of none.
    fn totals(self, likeness: impl Fn((usize, usize)) -> f64) -> [Array2<f64>; 2] {
        let [mut sums, mut counts] =
            [(); 2].map(|()| Array2::zeros((self.of_item.len(), self.count + 1)));
        for pair @ (one, other) in pairs(self.of_item.len()) {
            let value = likeness(pair);
            for (item, to) in [(one, other), (other, one)]
                .into_iter()
                .filter(|_| !value.is_nan())
            {
                let cell = (item, self.of_item[to].unwrap_or(self.count));
                sums[cell] += value;
                counts[cell] += 1.0;
            }
        }
        [sums, counts]
    }

    /// Each item's mean likeness to each trait's other items. NaN where there is none.
    pub fn means(self, likeness: impl Fn((usize, usize)) -> f64) -> Array2<f64> {
        let [sums, counts] = self.totals(likeness);
        (sums / counts).slice_move(ndarray::s![.., ..self.count])
    }

    /// Centroid loadings: an item's mean likeness to a trait's other items, less its mean likeness to all the
    /// rest or, where the trait is the whole bank, less the mean over all pairs.
    fn loadings(self, likeness: impl Fn((usize, usize)) -> f64) -> Array2<f64> {
        let [sums, counts] = self.totals(likeness);
        let overall = sums.sum() / counts.sum();
        Array2::from_shape_fn((self.of_item.len(), self.count), |cell @ (item, _)| {
            let others = counts.row(item).sum() - counts[cell];
            let rest = if others > 0.0 {
                (sums.row(item).sum() - sums[cell]) / others
            } else {
                overall
            };
            if counts[cell] > 0.0 {
                sums[cell] / counts[cell] - rest
            } else {
                0.0
            }
        })
    }
}
