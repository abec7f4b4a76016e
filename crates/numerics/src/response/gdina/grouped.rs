//! G-DINA as one of several groups' models.

use std::ops::Range;

use super::model::Gdina;
use super::{Distribution, Estimates, Form, Settings};
use crate::response::em::{Domain, Model};
use crate::response::expectation::Expectation;
use crate::response::invariance::Member;
use crate::response::{Patterns, Requirements};

/// The share of the persons that a group's start spreads over all classes, since EM hardly refills an empty one.
const SPREAD: f64 = 0.05;

impl Estimates {
    pub(in crate::response) fn start(&self) -> Vec<f64> {
        let mut parameters =
            Vec::from_iter(self.items.iter().flat_map(|item| item.success.clone()));
        let even = SPREAD / self.class_proportions.len() as f64;
        match &self.higher_order {
            Some(it) => parameters.extend(it.slopes.iter().chain(&it.intercepts)),
            None => parameters.extend(
                self.class_proportions
                    .iter()
                    .map(|it| (1.0 - SPREAD) * it + even),
            ),
        }
        parameters
    }

    pub(in crate::response) fn member<'a>(
        &self,
        patterns: &'a Patterns,
    ) -> impl Member<'a> + use<'a> {
        let rows = self.items.iter().map(|item| item.required).collect();
        let q = Requirements::of_sets(self.class_proportions.len().ilog2() as usize, rows);
        let distribution = match self.higher_order {
            Some(_) => Distribution::HigherOrder,
            None => Distribution::Saturated,
        };
        Group(Gdina::new(
            patterns,
            &q,
            &Settings {
                form: Form {
                    monotone: self.monotone,
                    ..Form::default()
                },
                item_models: self.items.iter().map(|item| item.model).collect(),
                hierarchy: self.hierarchy.clone(),
                distribution,
                ..Settings::default()
            },
        ))
    }
}

struct Group<'a>(Gdina<'a>);

impl<'a> Member<'a> for Group<'a> {
    fn domains(&self) -> Vec<Domain> {
        self.0.domains()
    }

    fn item_places(&self, item: usize) -> Range<usize> {
        self.0.groups[item].cells.clone()
    }

    fn expect(&mut self, parameters: &[f64]) -> Option<f64> {
        Some(self.0.expect(parameters))
    }

    fn expectation(&mut self) -> &mut Expectation<'a> {
        &mut self.0.expectation
    }

    fn maximise(&mut self, from: &[f64], to: &mut [f64]) {
        self.0.tally();
        self.0.maximise(from, to);
    }

    fn derivatives(&self, at: &[f64], to: &[f64], gradient: &mut [f64], information: &mut [f64]) {
        self.0.derivatives(at, to, gradient, information);
    }

    fn is_restricted(&self) -> bool {
        self.0.is_restricted()
    }

    fn restrict(&self, point: &mut [f64]) {
        self.0.restrict(point);
    }
}
