//! Turns the attributes of a fit without monotonicity so that 1 is mastery.
//!
//! Nothing in such a model says which of an attribute's two states is the skilled one, so EM can end
//! with them exchanged. Exchanging them back changes no likelihood.

use super::{Distribution, Fit};
use crate::response::patterns::Answer;

/// A smaller loss is rounding, in an attribute that makes no difference.
const LEAST_LOSS: f64 = 1e-9;

impl Fit<'_> {
    /// Turns each attribute whose mastery would lower a perfect scorer's expected score, where the model allows it.
    pub fn oriented(mut self) -> Self {
        // A hierarchy says which state is mastery.
        if self.model.monotone || !self.model.hierarchy.is_empty() {
            return self;
        }
        let gains = self.gains_of_a_perfect_scorer();
        let attributes = self.q.attributes();
        let (success, structure) = self.parameters.split_at_mut(self.model.cells());
        for attribute in (0..attributes).filter(|&attribute| gains[attribute] < -LEAST_LOSS) {
            let rows = self.q.rows().iter().zip(&self.model.groups);
            let items = rows.filter(|(row, _)| row.contains(attribute));
            // "All of them" or "any of them" is another rule once one of several attributes is turned.
            let mut forms = self.q.rows().iter().zip(&self.model.forms);
            if forms.any(|(row, form)| {
                form.model.has_two_levels() && row.contains(attribute) && row.len() > 1
            }) {
                continue;
            }
            for (row, groups) in items {
                exchange(
                    &mut success[groups.cells.clone()],
                    row.group_of(1 << attribute),
                );
            }
            match self.distribution {
                Distribution::Saturated => exchange(structure, 1 << attribute),
                Distribution::HigherOrder => {
                    structure[attribute] *= -1.0;
                    structure[attributes + attribute] *= -1.0;
                }
            }
        }
        // The trait is symmetric too, and is turned to rise with the attributes.
        if self.distribution == Distribution::HigherOrder {
            let slopes = &mut structure[..attributes];
            if slopes.iter().sum::<f64>() < 0.0 {
                slopes.iter_mut().for_each(|slope| *slope *= -1.0);
            }
        }
        self.model.expect(&self.parameters);
        self
    }

    /// By attribute, Σ_c h_c (the expected score of c with it − without it), for a perfect scorer's posterior h.
    fn gains_of_a_perfect_scorer(&self) -> Vec<f64> {
        let items = (0..self.patterns.items()).filter(|&item| self.patterns.is_answered(item));
        let answers: Vec<Answer> = items.map(|item| Answer::new(item, true)).collect();
        let score = |class: usize| {
            let items = answers.iter().map(|answer| answer.item());
            let probabilities =
                items.map(|item| self.success(item)[self.q.rows()[item].group_of(class)]);
            probabilities.sum::<f64>()
        };
        let scores: Vec<f64> = (0..self.q.classes()).map(score).collect();
        let mut posterior = self.posterior();
        let (shares, _) = posterior.given(&answers);
        let gain = |attribute: usize| {
            let (bit, classes) = (1 << attribute, shares[..scores.len()].iter().enumerate());
            (classes.map(|(class, share)| share * (scores[class | bit] - scores[class & !bit])))
                .sum()
        };
        (0..self.q.attributes()).map(gain).collect()
    }
}

/// Exchanges each entry with the one whose index differs in `bit`.
fn exchange(values: &mut [f64], bit: usize) {
    for pair in values.chunks_mut(2 * bit) {
        let (without, with) = pair.split_at_mut(bit);
        without.swap_with_slice(with);
    }
}
