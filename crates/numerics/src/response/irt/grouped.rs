//! An item response model as one of several groups' models. θ's mean and standard deviation follow the items' parameters.

use std::ops::Range;

use super::model::{Irt, Layout};
use super::{Grid, Item, Priors, scoring};
use crate::response::em::{Domain, Model};
use crate::response::expectation::Expectation;
use crate::response::invariance::Member;
use crate::response::{Patterns, ResponseError, tiles};

/// A group's standard deviation stays above this, which the nodes can still resolve.
const LEAST_DEVIATION: f64 = 0.15;

/// A fit to all the groups together.
pub struct Grouped {
    items: Vec<Item>,
    priors: Priors,
    grid: Grid,
}

impl Grouped {
    pub fn new(
        items: Vec<Item>,
        priors: Priors,
        patterns: &Patterns,
    ) -> Result<Self, ResponseError> {
        scoring::check_shapes(&items, patterns)?;
        let grid = Grid::COARSEST.refined(&items, patterns).reaching(10.0);
        Ok(Self {
            items,
            priors,
            grid,
        })
    }

    pub fn into_estimates(self) -> scoring::Estimates {
        scoring::Estimates::new(self.items)
    }

    pub fn nodes(&self) -> usize {
        self.grid.nodes()
    }

    pub(in crate::response) fn start(&self) -> Vec<f64> {
        self.items
            .iter()
            .flat_map(Item::parameters)
            .chain([0.0, 1.0])
            .collect()
    }

    pub(in crate::response) fn item_parameters(&self, item: usize) -> usize {
        usize::from(!self.items[item].on_boundary) * self.items[item].parameters().len()
    }

    /// Takes nodes that suit the groups' estimates, which are on the first group's scale.
    pub(in crate::response) fn regrid(&mut self, by_group: &[Vec<f64>], groups: &[Patterns]) {
        let layout = Layout::of(&self.items);
        let reach = |own: &Vec<f64>| own[layout.size()].abs() + 5.5 * own[layout.size() + 1];
        let reach = by_group.iter().map(reach).fold(0.0, f64::max);
        let (items, wide) = (layout.items(&by_group[0]), Grid::COARSEST.reaching(reach));
        self.grid = groups
            .iter()
            .fold(wide, |grid, group| grid.refined(&items, group));
    }

    pub(in crate::response) fn member<'a>(
        &self,
        patterns: &'a Patterns,
    ) -> impl Member<'a> + use<'a> {
        let mut model = Irt::new(patterns, Layout::of(&self.items), self.priors, self.grid);
        model.is_held = self.items.iter().map(|item| item.on_boundary).collect();
        Group(model)
    }
}

struct Group<'a>(Irt<'a>);

impl<'a> Member<'a> for Group<'a> {
    fn domains(&self) -> Vec<Domain> {
        [self.0.domains(), vec![Domain::Unbounded; 2]].concat()
    }

    fn item_places(&self, item: usize) -> Range<usize> {
        self.0.layout.places(item)
    }

    fn expect(&mut self, parameters: &[f64]) -> Option<f64> {
        let (items, &[mean, deviation]) =
            (self.0.layout.items(parameters), parameters.last_chunk()?);
        if deviation < LEAST_DEVIATION / 2.0 || !items.iter().all(Item::is_valid) {
            return None;
        }
        let density = |node: &f64| (-0.5 * ((node - mean) / deviation).powi(2)).exp();
        let total: f64 = self.0.quadrature.nodes.iter().map(density).sum();
        for (weight, node) in self
            .0
            .expectation
            .prior
            .iter_mut()
            .zip(&self.0.quadrature.nodes)
        {
            *weight = density(node) / total;
        }
        Some(self.0.expect(&items))
    }

    fn expectation(&mut self) -> &mut Expectation<'a> {
        &mut self.0.expectation
    }

    fn maximise(&mut self, from: &[f64], to: &mut [f64]) {
        self.0.maximise(self.0.layout.items(from), to);
        let [mean, deviation] = self.0.moments();
        to[self.0.layout.size()..].copy_from_slice(&[mean, deviation.max(LEAST_DEVIATION)]);
    }

    fn log_prior(&self, item: usize, parameters: &[f64]) -> f64 {
        let (model, places) = self.0.layout.0[item].clone();
        self.0
            .priors
            .log_density(&Item::new(model, &parameters[places]))
    }

    fn derivatives(&self, at: &[f64], to: &[f64], gradient: &mut [f64], information: &mut [f64]) {
        self.0.derivatives(at, to, gradient, information);
        let (first, sizes) = (self.0.layout.size(), &self.0.expectation.class_sizes);
        let (shift, deviation) = (to[first] - at[first], at[first + 1]);
        let precision = tiles::dot(sizes, &vec![deviation.powi(-2); sizes.len()]);
        let excess = (to[first + 1].powi(2) + shift * shift) / deviation - deviation;
        gradient[first..].copy_from_slice(&[precision * shift, precision * excess]);
        information[first..].copy_from_slice(&[precision, 2.0 * precision]);
    }
}
