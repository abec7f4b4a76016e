//! One model fitted to several groups, each with its own distribution, that share some items' parameters.
//!
//! Every group keeps a copy of all the parameters. After the E-step, groups that share an item add up their expected
//! counts of it, so their M-steps agree and the copies stay equal.

use std::ops::Range;

use crate::response::Patterns;
use crate::response::em::{self, Controls, Domain, Model, StepResult, largest_change};
use crate::response::expectation::Expectation;
use crate::response::tiles;

/// One group's model. Its parameters are its items', and then its distribution's.
pub trait Member<'a> {
    fn domains(&self) -> Vec<Domain>;

    fn item_places(&self, item: usize) -> Range<usize>;

    /// The E-step, which returns the log-likelihood; `None` at a point that the model does not allow.
    fn expect(&mut self, parameters: &[f64]) -> Option<f64>;

    fn expectation(&mut self) -> &mut Expectation<'a>;

    /// The M-step, from the counts that `expectation` now holds.
    fn maximise(&mut self, from: &[f64], to: &mut [f64]);

    /// The logarithm of any prior on an item's parameters.
    fn log_prior(&self, _item: usize, _parameters: &[f64]) -> f64 {
        0.0
    }

    /// These three are as in `Model`.
    fn derivatives(&self, at: &[f64], to: &[f64], gradient: &mut [f64], information: &mut [f64]);

    fn is_restricted(&self) -> bool {
        false
    }

    fn restrict(&self, _point: &mut [f64]) {}
}

/// What the groups have in common.
#[derive(Clone)]
pub struct Sharing {
    /// By item, the sets of groups that share its parameters.
    pub items: Vec<Vec<Vec<usize>>>,
    /// By group, whether its distribution stays as it starts.
    pub is_held: Vec<bool>,
    pub has_one_distribution: bool,
}

/// A maximum.
#[derive(Clone)]
pub struct Solution {
    /// By group.
    pub parameters: Vec<Vec<f64>>,
    pub log_likelihood: f64,
    pub converged: bool,
}

pub struct Joint<'a> {
    pub members: Vec<Box<dyn Member<'a> + 'a>>,
    pub groups: &'a [Patterns],
    pub sharing: Sharing,
}

/// What a group's log-likelihood is multiplied by, so that weighted persons count as their effective number.
fn scale(group: &Patterns) -> f64 {
    (group.effective_persons()).map_or(1.0, |size| size / group.persons() as f64)
}

impl Joint<'_> {
    /// A shared item starts from the parameters of the first group of its set.
    pub fn solve(&mut self, start: &[Vec<f64>], controls: &Controls) -> Solution {
        let mut own = start.to_vec();
        for (item, sets) in self.sharing.items.iter().enumerate() {
            let places = self.members[0].item_places(item);
            for (set, &group) in sets
                .iter()
                .flat_map(|set| set.iter().map(move |it| (set, it)))
            {
                own[group][places.clone()].copy_from_slice(&start[set[0]][places.clone()]);
            }
        }
        let mut all = own.concat();
        let run = em::maximise(self, &mut all, controls, controls.iteration_limit());
        let log_likelihood = self.expect(&all);
        Solution {
            parameters: all.chunks(start[0].len()).map(<[f64]>::to_vec).collect(),
            converged: run.converged && log_likelihood.is_some_and(f64::is_finite),
            log_likelihood: log_likelihood.unwrap_or(f64::NAN),
        }
    }

    fn expect(&mut self, all: &[f64]) -> Option<f64> {
        let own = all.chunks(all.len() / self.groups.len());
        let members = self.members.iter_mut().zip(self.groups).zip(own);
        members
            .map(|((member, group), own)| Some(scale(group) * member.expect(own)?))
            .sum()
    }

    fn first_of_distribution(&self) -> usize {
        self.members[0]
            .item_places(self.sharing.items.len() - 1)
            .end
    }

    fn share_counts(&mut self) {
        let mut total = vec![0.0; self.members[0].expectation().class_sizes.len()];
        for (item, sets) in self.sharing.items.iter().enumerate() {
            for (set, row) in sets
                .iter()
                .flat_map(|set| self.groups[0].rows(item).map(move |row| (set, row)))
            {
                total.fill(0.0);
                for &group in set {
                    let counts = self.members[group].expectation().counts.row(row);
                    tiles::add_scaled(&mut total, scale(&self.groups[group]), counts);
                }
                for &group in set {
                    self.members[group]
                        .expectation()
                        .counts
                        .row_mut(row)
                        .copy_from_slice(&total);
                }
            }
        }
        if self.sharing.has_one_distribution {
            total.fill(0.0);
            for (member, group) in self.members.iter_mut().zip(self.groups) {
                tiles::add_scaled(&mut total, scale(group), &member.expectation().class_sizes);
            }
            let everyone: f64 = total.iter().sum();
            for (member, group) in self.members.iter_mut().zip(self.groups) {
                let sizes = &mut member.expectation().class_sizes;
                sizes.fill(0.0);
                tiles::add_scaled(sizes, group.persons() as f64 / everyone, &total);
            }
        }
    }
}

impl Model for Joint<'_> {
    fn domains(&self) -> Vec<Domain> {
        self.members
            .iter()
            .flat_map(|member| member.domains())
            .collect()
    }

    fn step(&mut self, from: &[f64], to: &mut [f64]) -> StepResult {
        to.copy_from_slice(from);
        let Some(mut log_likelihood) = self.expect(from) else {
            return StepResult::NOT_ALLOWED;
        };
        self.share_counts();
        let (length, first) = (from.len() / self.groups.len(), self.first_of_distribution());
        for (group, (from, to)) in from.chunks(length).zip(to.chunks_mut(length)).enumerate() {
            self.members[group].maximise(from, to);
            if self.sharing.is_held[group] {
                to[first..].copy_from_slice(&from[first..]);
            }
        }
        for (item, sets) in self.sharing.items.iter().enumerate() {
            for set in sets {
                log_likelihood +=
                    self.members[0].log_prior(item, &from[set[0] * length..][..length]);
            }
        }
        StepResult {
            log_likelihood,
            movement: largest_change(from, to),
        }
    }

    fn is_restricted(&self) -> bool {
        self.members[0].is_restricted()
    }

    fn restrict(&self, point: &mut [f64]) {
        let own = point.chunks_mut(point.len() / self.groups.len());
        self.members
            .iter()
            .zip(own)
            .for_each(|(member, own)| member.restrict(own));
    }

    /// Each copy of a shared parameter gets its part of the whole.
    fn derivatives(&self, at: &[f64], to: &[f64], gradient: &mut [f64], information: &mut [f64]) {
        let (length, first) = (at.len() / self.groups.len(), self.first_of_distribution());
        for (group, member) in self.members.iter().enumerate() {
            let own = group * length..(group + 1) * length;
            let (gradient, information) =
                (&mut gradient[own.clone()], &mut information[own.clone()]);
            member.derivatives(&at[own.clone()], &to[own], gradient, information);
            let mut multiply = |places: Range<usize>, factor: f64| {
                for place in places {
                    gradient[place] *= factor;
                    information[place] *= factor;
                }
            };
            for (item, sets) in self.sharing.items.iter().enumerate() {
                let copies = sets
                    .iter()
                    .find(|set| set.contains(&group))
                    .map_or(1, Vec::len);
                multiply(member.item_places(item), 1.0 / copies as f64);
            }
            multiply(first..length, scale(&self.groups[group]));
            if self.sharing.is_held[group] {
                gradient[first..].fill(0.0);
                information[first..].fill(f64::INFINITY);
            }
        }
    }
}
