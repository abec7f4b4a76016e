//! G-DINA's EM step.
//!
//! The parameters are every item's success probabilities, and then the attribute distribution's own.
//! A reduced or monotone item keeps a probability for each group, and its M-step holds them to its form.

use super::form::{Form, LEAST_GROUP};
use super::groups::Groups;
use super::higher_order::HigherOrder;
use super::{Distribution, Hierarchy, Settings};
use crate::response::em::{Domain, Model, StepResult, largest_change};
use crate::response::expectation::Expectation;
use crate::response::patterns::Answer;
use crate::response::{PROBABILITY_FLOOR, Patterns, Requirements};

/// Persons added to each group in its information, to steady the extrapolation of small groups.
const DAMPING: f64 = 0.1;
/// The least proportion of a class under the saturated distribution.
const LEAST_PROPORTION: f64 = f64::EPSILON;

pub struct Gdina<'a> {
    pub expectation: Expectation<'a>,
    pub groups: Vec<Groups>,
    /// By item.
    pub forms: Vec<Form>,
    sizes: Vec<usize>,
    pub monotone: bool,
    pub hierarchy: Hierarchy,
    /// The classes that the hierarchy rules out.
    forbidden: Vec<usize>,
    is_restricted: bool,
    patterns: &'a Patterns,
    persons: f64,
    classes: usize,
    /// By cell, the expected numbers of wrong and of right answers.
    pub wrong: Vec<f64>,
    pub right: Vec<f64>,
    /// w_c, the mean posterior, and what the stopping rule compares it with.
    pub shares: Vec<f64>,
    earlier_shares: Vec<f64>,
    higher_order: Option<HigherOrder>,
    /// Whether the next E-step takes the classes as equally likely, as the first from a start does.
    pub is_at_start: bool,
}

impl<'a> Gdina<'a> {
    pub fn new(patterns: &'a Patterns, q: &Requirements, settings: &Settings) -> Self {
        let groups = Groups::of_items(q);
        let cells = groups.last().map_or(0, |groups| groups.cells.end);
        let items = 0..q.rows().len();
        let forms = Vec::from_iter(items.clone().map(|item| Form {
            model: settings.model_of(item),
            ..settings.form
        }));
        Self {
            expectation: Expectation::new(patterns, q.classes()),
            groups,
            is_restricted: forms.iter().any(|form| !form.is_free()),
            forms,
            sizes: items
                .map(|item| settings.item_parameters(q, item))
                .collect(),
            monotone: settings.form.monotone,
            hierarchy: settings.hierarchy.clone(),
            forbidden: Vec::from_iter(
                (0..q.classes()).filter(|&class| !settings.hierarchy.permits(class)),
            ),
            patterns,
            persons: patterns.persons() as f64,
            classes: q.classes(),
            wrong: vec![0.0; cells],
            right: vec![0.0; cells],
            shares: vec![0.0; q.classes()],
            earlier_shares: vec![0.0; q.classes()],
            higher_order: (settings.distribution == Distribution::HigherOrder)
                .then(|| HigherOrder::new(q.attributes(), settings.form.monotone)),
            is_at_start: false,
        }
    }

    /// The number of free parameters of an item, which has none if no one answered it.
    pub fn item_parameters(&self, item: usize) -> usize {
        usize::from(self.patterns.is_answered(item)) * self.sizes[item]
    }

    /// The number of success probabilities.
    pub fn cells(&self) -> usize {
        self.right.len()
    }

    /// The E-step, which returns the log-likelihood.
    pub fn expect(&mut self, parameters: &[f64]) -> f64 {
        let (success, structure) = parameters.split_at(self.cells());
        self.set_prior(structure);
        for (item, groups) in self.groups.iter().enumerate() {
            let (success, probabilities) = (
                &success[groups.cells.clone()],
                &mut self.expectation.probabilities,
            );
            groups.spread(
                success,
                |success| 1.0 - success,
                probabilities.row_mut(Answer::new(item, false).row()),
            );
            groups.spread(
                success,
                |success| success,
                probabilities.row_mut(Answer::new(item, true).row()),
            );
        }
        let log_likelihood = self.expectation.run();
        self.tally();
        log_likelihood
    }

    /// Sums the expected counts by cell.
    pub fn tally(&mut self) {
        for (item, groups) in self.groups.iter().enumerate() {
            for (correct, by_cell) in [(false, &mut self.wrong), (true, &mut self.right)] {
                let counts = self
                    .expectation
                    .counts
                    .row(Answer::new(item, correct).row());
                groups.sum(counts, &mut by_cell[groups.cells.clone()]);
            }
        }
        for (share, size) in self.shares.iter_mut().zip(&self.expectation.class_sizes) {
            *share = size / self.persons;
        }
    }

    /// Takes the M-step as if a `share` of each class at the last E-step, which was at `parameters`,
    /// were in the class that `label` gives.
    pub fn relabel(&mut self, parameters: &mut [f64], share: f64, label: impl Fn(usize) -> usize) {
        let shift = |counts: &mut [f64]| {
            let before = counts[..self.classes].to_vec();
            counts.iter_mut().for_each(|count| *count *= 1.0 - share);
            for (class, count) in before.iter().enumerate() {
                counts[label(class)] += share * count;
            }
        };
        let counts = &mut self.expectation.counts;
        (0..counts.rows()).for_each(|row| shift(counts.row_mut(row)));
        shift(&mut self.expectation.class_sizes);
        self.tally();
        let from = parameters.to_vec();
        self.maximise(&from, parameters);
    }

    /// The M-step that follows an E-step at `from`.
    pub fn maximise(&mut self, from: &[f64], to: &mut [f64]) {
        let cells = self.cells();
        let (success, structure) = to.split_at_mut(cells);
        success.copy_from_slice(&from[..cells]);
        self.maximise_items(&self.wrong, &self.right, success);
        match &mut self.higher_order {
            Some(higher_order) => {
                higher_order.maximise(&self.expectation.class_sizes, &from[cells..], structure)
            }
            None => self.maximise_proportions(structure),
        }
    }

    fn set_prior(&mut self, structure: &[f64]) {
        let prior = &mut self.expectation.prior[..self.classes];
        match &mut self.higher_order {
            Some(higher_order) => {
                higher_order.class_proportions(structure, prior);
                self.earlier_shares.copy_from_slice(&self.shares);
            }
            None => {
                // Extrapolated proportions need not sum to one.
                prior.copy_from_slice(structure);
                self.forbidden.iter().for_each(|&class| prior[class] = 0.0);
                normalise(prior);
                self.earlier_shares.copy_from_slice(prior);
            }
        }
        if std::mem::take(&mut self.is_at_start) {
            prior.fill(1.0 / (self.classes - self.forbidden.len()) as f64);
            self.forbidden.iter().for_each(|&class| prior[class] = 0.0);
        }
    }

    fn maximise_items(&self, wrong: &[f64], right: &[f64], success: &mut [f64]) {
        for (groups, form) in self.groups.iter().zip(&self.forms) {
            let cells = || groups.cells.clone();
            form.maximise(&wrong[cells()], &right[cells()], &mut success[cells()]);
        }
    }

    /// π = w, kept off 0.
    fn maximise_proportions(&self, proportions: &mut [f64]) {
        for (proportion, share) in proportions.iter_mut().zip(&self.shares) {
            *proportion = share.max(LEAST_PROPORTION);
        }
        normalise(proportions);
    }
}

impl Model for Gdina<'_> {
    fn domains(&self) -> Vec<Domain> {
        let mut domains =
            vec![Domain::Between(PROBABILITY_FLOOR, 1.0 - PROBABILITY_FLOOR); self.cells()];
        match &self.higher_order {
            Some(higher_order) => domains.extend(higher_order.domains()),
            None => domains.resize(
                self.cells() + self.classes,
                Domain::Between(LEAST_PROPORTION, 1.0),
            ),
        }
        domains
    }

    fn step(&mut self, from: &[f64], to: &mut [f64]) -> StepResult {
        let log_likelihood = self.expect(from);
        self.maximise(from, to);
        let cells = self.cells();
        let movement = largest_change(&from[..cells], &to[..cells])
            .max(largest_change(&self.earlier_shares, &self.shares));
        StepResult {
            log_likelihood,
            movement,
        }
    }

    fn is_restricted(&self) -> bool {
        self.is_restricted
    }

    /// The M-step for groups of the last E-step's sizes, whose proportions correct are the point's.
    fn restrict(&self, point: &mut [f64]) {
        let answers = |(cell, success): (usize, &f64)| {
            let size = self.wrong[cell] + self.right[cell] + DAMPING;
            (size * (1.0 - success), size * success)
        };
        let success = &mut point[..self.cells()];
        let (wrong, right): (Vec<_>, Vec<_>) = success.iter().enumerate().map(answers).unzip();
        self.maximise_items(&wrong, &right, success);
    }

    fn derivatives(&self, at: &[f64], to: &[f64], gradient: &mut [f64], information: &mut [f64]) {
        let cells = self.cells();
        for (cell, (right, wrong)) in self.right.iter().zip(&self.wrong).enumerate() {
            // The M-step of an all but empty group does not follow the gradient, so it is left to EM.
            (gradient[cell], information[cell]) = match right + wrong {
                size if size < LEAST_GROUP => (0.0, f64::INFINITY),
                // Only the part of the gradient that the form allows, which is what the M-step followed.
                size if self.is_restricted() => (
                    size * (to[cell] - at[cell]) / (at[cell] * (1.0 - at[cell])),
                    4.0 * (size + DAMPING),
                ),
                size => (
                    right / at[cell] - wrong / (1.0 - at[cell]),
                    4.0 * (size + DAMPING),
                ),
            };
        }
        let (at, gradient, information) = (
            &at[cells..],
            &mut gradient[cells..],
            &mut information[cells..],
        );
        if let Some(higher_order) = &self.higher_order {
            return higher_order.derivatives(at, gradient, information);
        }
        for (class, share) in self.shares.iter().enumerate() {
            gradient[class] = self.persons * (share - self.expectation.prior[class]) / at[class];
        }
        information.fill(4.0 * self.persons);
        self.forbidden
            .iter()
            .for_each(|&class| information[class] = f64::INFINITY);
    }
}

fn normalise(proportions: &mut [f64]) {
    let total: f64 = proportions.iter().sum();
    proportions
        .iter_mut()
        .for_each(|proportion| *proportion /= total);
}
