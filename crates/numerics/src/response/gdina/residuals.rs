//! The observed less the implied shares correct, for each item and each pair of items.
//!
//! What the model implies depends on who answered. Where those persons are a random part of the sample, as in
//! booklets, their classes follow the class proportions. Where items were routed by earlier answers, or skipped
//! by the less able, only the posteriors of those who answered say which classes they are in. A pair's residual is then
//! their mean of (x_j − P_jc)(x_l − P_lc), which is zero under the model even if one of the two answers decided the route.

use std::ops::Range;

use ndarray::{Array2, Axis};

use super::Fit;
use crate::linalg::product;
use crate::response::blocks::{Block, add_at, add_squares};
use crate::response::patterns::Answer;
use crate::response::{selection, tiles};

/// The classes taken into one matrix product.
const CLASSES_AT_ONCE: usize = 512;

pub struct Residuals {
    /// Whether they were taken against the posteriors of those who answered.
    pub is_routed: bool,
    /// `None` for an item that no one answered.
    pub items: Vec<Option<f64>>,
    /// For the pairs that someone answered both of.
    pub pairs: Vec<f64>,
}

impl Fit<'_> {
    pub(super) fn residuals(&self) -> Residuals {
        let count = self.patterns.items();
        let (together, both_correct) = self.observed_pairs();
        let shifts = selection::shifts(self.patterns, &self.model.expectation);
        let is_routed = shifts.iter().any(Option::is_some);
        let all: Vec<usize> = (0..count).collect();
        let mut implied = Array2::zeros((count, count));
        if is_routed {
            self.add_booklets(&mut implied);
            implied /= &together;
        } else {
            self.add_implied(&all, self.class_proportions(), &mut implied);
        }
        let of_item = |item: usize| {
            let observed = self.patterns.proportion_correct(item)?;
            Some(observed - implied[(item, item)])
        };
        let pairs = (0..count).flat_map(|item| (0..item).map(move |other| (item, other)));
        let given = pairs.filter(|&pair| together[pair] > 0.0);
        Residuals {
            is_routed,
            items: (0..count).map(of_item).collect(),
            pairs: Vec::from_iter(given.map(|it| both_correct[it] / together[it] - implied[it])),
        }
    }

    /// For each pair, the weighted numbers of persons who answered both and who got both right.
    fn observed_pairs(&self) -> (Array2<f64>, Array2<f64>) {
        let (patterns, items) = (self.patterns, self.patterns.items());
        let mut together = Array2::zeros((items, items));
        let mut both_correct = Array2::zeros((items, items));
        for block in Block::all(patterns) {
            let frequencies = &patterns.frequencies()[block.patterns.clone()];
            let correct = block.correct(patterns);
            add_squares(&mut both_correct, &block.items, &correct, frequencies);
            let shape = (block.booklets.len(), block.items.len());
            let has =
                |(booklet, place): (usize, usize)| (block.booklets_of[place] >> booklet & 1) as f64;
            let size =
                |booklet: &Range<usize>| patterns.frequencies()[booklet.clone()].iter().sum();
            let (given, persons) = (
                Array2::from_shape_fn(shape, has),
                Vec::from_iter(block.booklets.iter().map(size)),
            );
            add_squares(&mut together, &block.items, &given, &persons);
        }
        (together, both_correct)
    }

    /// Adds each person's posterior mean of P_jc on the diagonal, and off it that of x_j P_lc + x_l P_jc − P_jc P_lc.
    fn add_booklets(&self, implied: &mut Array2<f64>) {
        let (patterns, mut posterior) = (self.patterns, self.posterior());
        let mut crossed = Array2::<f64>::zeros(implied.dim());
        for booklet in patterns.booklets() {
            let items: Vec<usize> = patterns.items_of(booklet.start).collect();
            let mut sizes = vec![0.0; self.q.classes()];
            for pattern in booklet.clone() {
                let (answers, frequency) =
                    (patterns.answers(pattern), patterns.frequencies()[pattern]);
                let shares = &posterior.of_pattern(patterns, pattern).0[..sizes.len()];
                tiles::add_scaled(&mut sizes, frequency, shares);
                for &item in &items {
                    let expected = frequency * tiles::dot(shares, self.success_by_class(item));
                    for right in answers.iter().filter(|answer| answer.is_correct()) {
                        crossed[(item, right.item())] += expected;
                    }
                }
            }
            self.add_implied(&items, &sizes, implied);
        }
        for ((item, other), cell) in implied.indexed_iter_mut().filter(|(at, _)| at.0 != at.1) {
            *cell = crossed[(item, other)] + crossed[(other, item)] - *cell;
        }
    }

    /// Adds Σ_c size_c P_jc P_lc for each pair of these items, and Σ_c size_c P_jc on the diagonal.
    fn add_implied(&self, items: &[usize], sizes: &[f64], implied: &mut Array2<f64>) {
        let least = f64::EPSILON * sizes.iter().sum::<f64>();
        let classes: Vec<usize> = (0..sizes.len()).filter(|&it| sizes[it] > least).collect();
        for classes in classes.chunks(CLASSES_AT_ONCE) {
            let shape = (items.len(), classes.len());
            let success = Array2::from_shape_fn(shape, |(item, class)| {
                self.success_by_class(items[item])[classes[class]]
            });
            let weighted = Array2::from_shape_fn(shape, |at| success[at] * sizes[classes[at.1]]);
            let mut part = product(weighted.view(), success.t());
            part.diag_mut().assign(&weighted.sum_axis(Axis(1)));
            add_at(implied, items, items, &part);
        }
    }

    fn success_by_class(&self, item: usize) -> &[f64] {
        let probabilities = &self.model.expectation.probabilities;
        &probabilities.row(Answer::new(item, true).row())[..self.q.classes()]
    }
}
