//! The EM step of an item response model. The parameters are each item's in turn.

use std::ops::Range;

use super::regression::{Derivatives, MAX_SLOPE, Priors, Regression};
use super::{Grid, Item, ItemModel};
use crate::response::em::{Domain, Model, StepResult, largest_change};
use crate::response::expectation::Expectation;
use crate::response::quadrature::Quadrature;
use crate::response::{PROBABILITY_FLOOR, Patterns};

/// Each item's model, and the places of its parameters.
#[derive(Clone)]
pub struct Layout(pub Vec<(ItemModel, Range<usize>)>);

impl Layout {
    pub fn of(items: &[Item]) -> Self {
        let mut end = 0;
        let place = |item: &Item| {
            let first = end;
            end += item.parameters().len();
            (item.model, first..end)
        };
        Self(items.iter().map(place).collect())
    }

    pub fn items(&self, parameters: &[f64]) -> Vec<Item> {
        let item =
            |(model, places): &(_, Range<usize>)| Item::new(*model, &parameters[places.clone()]);
        self.0.iter().map(item).collect()
    }

    pub fn places(&self, item: usize) -> Range<usize> {
        self.0[item].1.clone()
    }

    pub fn size(&self) -> usize {
        self.0.last().map_or(0, |(_, places)| places.end)
    }
}

pub struct Irt<'a> {
    pub expectation: Expectation<'a>,
    pub quadrature: Quadrature,
    pub layout: Layout,
    pub priors: Priors,
    /// By item, whether it is not estimated.
    pub is_held: Vec<bool>,
    patterns: &'a Patterns,
    /// Each item's, where the last M-step began.
    derivatives: Vec<Derivatives>,
}

impl<'a> Irt<'a> {
    pub fn new(patterns: &'a Patterns, layout: Layout, priors: Priors, grid: Grid) -> Self {
        let quadrature = grid.quadrature();
        let mut expectation = Expectation::new(patterns, grid.nodes());
        expectation.prior[..grid.nodes()].copy_from_slice(&quadrature.weights);
        Self {
            expectation,
            quadrature,
            layout,
            priors,
            is_held: Vec::from_iter((0..patterns.items()).map(|it| patterns.is_constant(it))),
            patterns,
            derivatives: vec![Derivatives::default(); patterns.items()],
        }
    }

    /// The E-step, which returns the log-likelihood.
    pub fn expect(&mut self, items: &[Item]) -> f64 {
        for (place, item) in items.iter().enumerate() {
            self.expectation
                .set_item(place, &item.chances(&self.quadrature));
        }
        self.expectation.run()
    }

    /// The item's regression on the nodes, under the last E-step.
    pub fn regression(&self, item: usize) -> Regression<'_> {
        Regression {
            counts: self
                .expectation
                .item_counts(item, self.quadrature.nodes.len()),
            quadrature: &self.quadrature,
            priors: &self.priors,
        }
    }

    /// The M-step that follows an E-step at these items. It leaves a held item's parameters as they are.
    pub fn maximise(&mut self, items: Vec<Item>, to: &mut [f64]) {
        for (place, mut item) in items.into_iter().enumerate() {
            if !self.is_held[place] {
                self.derivatives[place] = self.regression(place).maximise(&mut item);
                to[self.layout.places(place)].copy_from_slice(&item.parameters());
            }
        }
    }

    /// The mean and standard deviation of the persons' θ, under the last E-step.
    pub fn moments(&self) -> [f64; 2] {
        let [mean, square] = [1, 2].map(|power| {
            let sizes = self
                .expectation
                .class_sizes
                .iter()
                .zip(&self.quadrature.nodes);
            sizes
                .map(|(size, node)| size * node.powi(power))
                .sum::<f64>()
                / self.patterns.persons() as f64
        });
        [mean, (square - mean * mean).sqrt()]
    }

    /// Takes up to `limit` EM steps, each followed by a change of θ's origin and unit that gives the persons
    /// mean 0 and variance 1 (Liu, Rubin and Wu's PX-EM), and returns their number.
    /// EM alone finds those two very slowly when the posteriors are narrow.
    pub fn px_em(&mut self, parameters: &mut [f64], tolerance: f64, limit: usize) -> usize {
        let mut next = parameters.to_vec();
        for steps in 1..=limit {
            self.step(parameters, &mut next);
            let [mean, deviation] = self.moments();
            for (place, mut item) in self.layout.items(&next).into_iter().enumerate() {
                item.rescale(mean, deviation);
                let shrink = (MAX_SLOPE / item.slope.abs()).min(1.0);
                let own = &mut next[self.layout.places(place)];
                own.copy_from_slice(&item.parameters());
                (own[..item.categories()].iter_mut()).for_each(|value| *value *= shrink);
                own[0] = own[0].clamp(-MAX_SLOPE, MAX_SLOPE);
            }
            let movement = largest_change(parameters, &next);
            parameters.copy_from_slice(&next);
            if movement < tolerance {
                return steps;
            }
        }
        limit
    }
}

/// a = 1, and the intercepts that give each category its share at θ = 0. A constant item has no maximum: it stays flat, near its mean.
pub fn start(patterns: &Patterns, item: usize, model: ItemModel, priors: &Priors) -> Item {
    let counts = Vec::from_iter(patterns.weighted_counts(item));
    let total: f64 = counts.iter().sum();
    let intercept = |category: usize| {
        let share = match model {
            _ if !patterns.is_answered(item) => 0.5,
            ItemModel::Gpcm => counts[category] / (counts[0] + counts[category]),
            _ => counts[category..].iter().sum::<f64>() / total,
        };
        // The floors differ, so that rare categories at an end stay in order.
        let floor = |rank: usize| PROBABILITY_FLOOR * rank as f64;
        let share = share.clamp(floor(counts.len() - category), 1.0 - floor(category));
        (share / (1.0 - share)).ln()
    };
    let mut parameters = vec![f64::from(!patterns.is_constant(item))];
    parameters.extend((1..counts.len()).map(intercept));
    parameters.extend((model == ItemModel::ThreePl).then_some(priors.guessing.0));
    Item::new(model, &parameters)
}

impl Model for Irt<'_> {
    fn domains(&self) -> Vec<Domain> {
        let mut domains = vec![Domain::Unbounded; self.layout.size()];
        for (_, places) in &self.layout.0 {
            domains[places.start] = Domain::Between(-MAX_SLOPE, MAX_SLOPE);
        }
        domains
    }

    /// Its log-likelihood includes the priors, since that is what it raises.
    fn step(&mut self, from: &[f64], to: &mut [f64]) -> StepResult {
        let items = self.layout.items(from);
        to.copy_from_slice(from);
        // An extrapolation can put a graded item's intercepts out of order.
        if !items.iter().all(Item::is_valid) {
            return StepResult::NOT_ALLOWED;
        }
        let of_priors: f64 = items.iter().map(|item| self.priors.log_density(item)).sum();
        let log_likelihood = self.expect(&items) + of_priors;
        self.maximise(items, to);
        StepResult {
            log_likelihood,
            movement: largest_change(from, to),
        }
    }

    fn derivatives(&self, at: &[f64], _: &[f64], gradient: &mut [f64], information: &mut [f64]) {
        // Keeps the information positive for a flat item, and for a slope at its bound.
        const MARGIN: f64 = 0.01;
        gradient.fill(0.0);
        information.fill(MARGIN);
        for (own, (_, places)) in self.derivatives.iter().zip(&self.layout.0) {
            for (place, (score, curvature)) in places
                .clone()
                .zip(own.gradient.iter().zip(&own.information))
            {
                gradient[place] = *score;
                information[place] += curvature;
            }
            let slope = places.start;
            information[slope] *= 4.0 * ((MAX_SLOPE + MARGIN).powi(2) - at[slope].powi(2));
        }
    }
}
