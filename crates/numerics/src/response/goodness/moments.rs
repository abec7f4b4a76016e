//! The moments that M2 tests, with their covariance and derivatives under a model.
//!
//! They are whether an item's answer is in each category but the lowest, and then the product u_j u_l of each pair's centred scores.

use std::ops::Range;

use ndarray::{Array1, Array2, Axis, s};

use super::{ClassModel, PairFit, PriorDerivatives, Scores};
use crate::linalg::product;
use crate::response::Patterns;
use crate::response::blocks::add_at;

pub struct Moments<'a> {
    scores: &'a Scores,
    pairs: &'a [PairFit],
    /// By item: its own moments, and each pair's moment with the other item. An item in no pair has neither.
    own: Vec<Range<usize>>,
    partners: Vec<Vec<(usize, usize)>>,
    first_pair: usize,
}

/// The moments' means under a model.
pub struct Implied {
    means: Array1<f64>,
    /// In each class, less `means`: moments × classes.
    by_class: Array2<f64>,
    /// The centred scores' means, items × classes.
    scores: Array2<f64>,
}

impl<'a> Moments<'a> {
    pub fn new(scores: &'a Scores, pairs: &'a [PairFit]) -> Self {
        let mut partners = vec![Vec::new(); scores.means.len()];
        for (
            place,
            &PairFit {
                items: [one, other],
                ..
            },
        ) in pairs.iter().enumerate()
        {
            partners[one].push((place, other));
            partners[other].push((place, one));
        }
        let (mut own, mut first_pair) = (Vec::new(), 0);
        for (chances, partners) in scores.probabilities.iter().zip(&partners) {
            let count = usize::from(!partners.is_empty()) * (chances.nrows() - 1);
            own.push(first_pair..first_pair + count);
            first_pair += count;
        }
        (partners.iter_mut().flatten()).for_each(|(place, _)| *place += first_pair);
        Self {
            scores,
            pairs,
            own,
            partners,
            first_pair,
        }
    }

    pub fn count(&self) -> usize {
        self.first_pair + self.pairs.len()
    }

    pub fn of_pairs(&self) -> Range<usize> {
        self.first_pair..self.count()
    }

    fn items(&self) -> impl Iterator<Item = usize> {
        (0..self.own.len()).filter(|&item| !self.own[item].is_empty())
    }

    /// The moments that an item is in, its own first.
    fn with_item(&self, item: usize) -> Vec<usize> {
        let pairs = self.partners[item].iter().map(|&(moment, _)| moment);
        self.own[item].clone().chain(pairs).collect()
    }

    /// The mean centred scores of an item's partners, partners × classes.
    fn of_partners(&self, implied: &Implied, item: usize) -> Array2<f64> {
        let others = Vec::from_iter(self.partners[item].iter().map(|&(_, other)| other));
        implied.scores.select(Axis(0), &others)
    }

    pub fn implied(&self) -> Implied {
        let scores = self.scores.by_class(1);
        let mut by_class = Array2::zeros((self.count(), self.scores.prior.len()));
        for item in self.items() {
            let chances = self.scores.probabilities[item].slice(s![1.., ..]);
            by_class
                .slice_mut(s![self.own[item].clone(), ..])
                .assign(&chances);
        }
        for (moment, pair) in self.of_pairs().zip(self.pairs) {
            let [one, other] = pair.items.map(|item| scores.row(item));
            by_class.row_mut(moment).assign(&(&one * &other));
        }
        let means = by_class.dot(&self.scores.prior);
        by_class -= &means.view().insert_axis(Axis(1));
        Implied {
            means,
            by_class,
            scores,
        }
    }

    /// Each moment's sum over those who answered its items, less what the model implies for them.
    pub fn excess(&self, implied: &Implied, patterns: &Patterns) -> Array1<f64> {
        let of_item = |item: usize| {
            let counts = Vec::from_iter(patterns.weighted_counts(item));
            let size: f64 = counts.iter().sum();
            let moments = self.own[item].clone().zip(1..);
            moments.map(move |(moment, category)| counts[category] - size * implied.means[moment])
        };
        let of_pairs = self.pairs.iter().map(|pair| pair.excess);
        self.items().flat_map(of_item).chain(of_pairs).collect()
    }

    /// Calls `visit` with each moment whose items a pattern answers, and its value.
    pub fn observed(&self, patterns: &Patterns, pattern: usize, mut visit: impl FnMut(usize, f64)) {
        let mut centred = vec![None; self.own.len()];
        for answer in patterns.answers(pattern) {
            let (item, category) = (answer.item(), answer.category());
            let own = category as f64 - self.scores.means[item];
            centred[item] = Some(own);
            for (moment, its_category) in self.own[item].clone().zip(1..) {
                visit(moment, f64::from(category == its_category));
            }
            for &(moment, other) in &self.partners[item] {
                if let Some(other) = centred[other] {
                    visit(moment, own * other);
                }
            }
        }
    }

    /// For each of these patterns, its moments less their means, and 0 for those that it lacks.
    pub fn deviations(
        &self,
        implied: &Implied,
        patterns: &Patterns,
        some: Range<usize>,
    ) -> Array2<f64> {
        let mut deviations = Array2::zeros((some.len(), self.count()));
        for (pattern, mut row) in some.zip(deviations.rows_mut()) {
            self.observed(patterns, pattern, |moment, value| {
                row[moment] = value - implied.means[moment]
            });
        }
        deviations
    }

    /// For one person who answers everything: the covariance between the classes, plus that within them.
    /// Within a class, only moments that share an item go together.
    pub fn covariance(&self, implied: &Implied) -> Array2<f64> {
        let prior = &self.scores.prior;
        let mut covariance = product((&implied.by_class * prior).view(), implied.by_class.t());
        let variances = self.scores.by_class(2) - implied.scores.pow2();
        for item in self.items() {
            let (places, others) = (self.with_item(item), self.of_partners(implied, item));
            let (own, pairs) = places.split_at(self.own[item].len());
            let mut add = |rows, columns, left: &Array2<f64>, right: &Array2<f64>| {
                add_at(
                    &mut covariance,
                    rows,
                    columns,
                    &product((left * prior).view(), right.t()),
                );
            };
            add(pairs, pairs, &(&others * &variances.row(item)), &others);
            let chances = self.scores.probabilities[item]
                .slice(s![1.., ..])
                .to_owned();
            let centred = self.scores.centred(item, 1);
            let distances =
                &centred.slice(s![1..]).insert_axis(Axis(1)) - &implied.scores.row(item);
            let with_score = &chances * &distances;
            add(own, pairs, &with_score, &others);
            add(pairs, own, &others, &with_score);
            add(own, own, &-&chances, &chances);
            own.iter()
                .for_each(|&it| covariance[(it, it)] += implied.means[it]);
        }
        for (moment, pair) in self.of_pairs().zip(self.pairs) {
            let [one, other] = pair.items.map(|item| variances.row(item));
            covariance[(moment, moment)] += (&one * &other).dot(prior);
        }
        covariance
    }

    /// The derivatives of the moments' means, parameters × moments.
    pub fn derivatives(&self, implied: &Implied, model: &dyn ClassModel) -> Array2<f64> {
        let mut derivatives = match model.prior_derivatives() {
            PriorDerivatives::Saturated => implied.by_class.t().as_standard_layout().into_owned(),
            PriorDerivatives::Of(prior) => product(prior.view(), implied.by_class.t()),
        };
        for item in self.items() {
            let (places, others) = (self.with_item(item), self.of_partners(implied, item));
            for change in model.item_derivatives(item) {
                let change = change * &self.scores.prior;
                let of_own = change.slice(s![1.., ..]).sum_axis(Axis(1));
                let of_pairs = others.dot(&self.scores.centred(item, 1).dot(&change));
                let mut row = Array1::zeros(self.count());
                for (&moment, value) in places.iter().zip(of_own.into_iter().chain(of_pairs)) {
                    row[moment] = value;
                }
                // The lengths agree, so this cannot fail.
                let _ = derivatives.push_row(row.view());
            }
        }
        derivatives
    }
}
