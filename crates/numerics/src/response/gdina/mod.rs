//! The G-DINA model and its reduced forms, fitted by EM from several starts.

mod additive;
mod classification;
mod diagnostics;
mod errors;
mod form;
mod grouped;
mod groups;
mod hierarchy;
mod higher_order;
mod isotonic;
mod link;
mod model;
mod orientation;
mod residuals;
mod scoring;
mod search;
mod starts;
pub mod wald;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use classification::Classification;
pub use diagnostics::{Diagnostics, ItemDiagnostics};
pub use errors::{Errors, ItemErrors, MAX_JOINT_CLASSES, MAX_JOINT_PARAMETERS, StandardErrors};
pub use form::{Form, ItemModel};
pub use hierarchy::Hierarchy;
pub use higher_order::INTERCEPT_BOUND;
pub use scoring::{Estimates, Item, Trait, classify};
pub use search::Start;

use super::em::{self, Controls, Convergence};
use super::patterns::Answer;
use super::posterior::Posterior;
use super::{AttributeSet, Criteria, Patterns, Requirements, ResponseError};
use model::Gdina;
use search::Search;

/// The most attributes of an item under G-DINA proper, where each doubles the item's parameters.
pub const MAX_ITEM_ATTRIBUTES: usize = 8;

/// The distribution of the attribute classes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Distribution {
    /// A free proportion for every class.
    #[default]
    Saturated,
    /// A 2PL for the attributes on one normal trait.
    HigherOrder,
}

impl Distribution {
    pub fn name(self) -> &'static str {
        match self {
            Self::Saturated => "saturated",
            Self::HigherOrder => "higher_order",
        }
    }
}

/// What to fit, and how.
#[derive(Debug, Clone, PartialEq)]
pub struct Settings {
    pub form: Form,
    /// Each item's own model. Where this is empty, all have the form's.
    pub item_models: Vec<ItemModel>,
    /// Only under the saturated distribution.
    pub hierarchy: Hierarchy,
    pub distribution: Distribution,
    pub controls: Controls,
    pub starts: usize,
    /// The number of the first start. Number 0 is the fixed one, and the others are seeded.
    pub first_start: usize,
    /// The most rounds of restarts, if the starts end at different maxima.
    pub restarts: usize,
    pub seed: u64,
    /// The fixed start's higher-order intercepts, by attribute; zero where none is given.
    pub start_intercepts: Vec<f64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            form: Form {
                monotone: true,
                ..Form::default()
            },
            item_models: Vec::new(),
            hierarchy: Hierarchy::default(),
            distribution: Distribution::default(),
            controls: Controls::default(),
            starts: 5,
            first_start: 0,
            restarts: 200,
            seed: 1,
            start_intercepts: Vec::new(),
        }
    }
}

impl Settings {
    pub fn model_of(&self, item: usize) -> ItemModel {
        self.item_models
            .get(item)
            .copied()
            .unwrap_or(self.form.model)
    }

    pub fn item_parameters(&self, q: &Requirements, item: usize) -> usize {
        self.hierarchy
            .parameters(self.model_of(item), q.rows()[item])
    }

    /// The first G-DINA item that requires more than `MAX_ITEM_ATTRIBUTES`.
    pub fn oversized_item(&self, q: &Requirements) -> Option<usize> {
        (0..q.rows().len()).find(|&item| {
            self.model_of(item) == ItemModel::Gdina && q.rows()[item].len() > MAX_ITEM_ATTRIBUTES
        })
    }
}

/// A fitted model. Tables over classes or over an item's groups are in the order of `AttributeSet::index`.
pub struct Fit<'a> {
    pub criteria: Criteria,
    /// Of the best start's EM run, counting all its iterations.
    pub convergence: Convergence,
    pub starts: Vec<Start>,
    pub best_start: usize,
    /// How often each start was restarted.
    pub restarts: usize,
    item_parameters: usize,
    patterns: &'a Patterns,
    q: Requirements,
    distribution: Distribution,
    parameters: Vec<f64>,
    /// Holds the E-step at `parameters`.
    model: Gdina<'a>,
}

/// Fits G-DINA to responses whose items are the rows of `q`, in order.
pub fn fit<'a>(
    patterns: &'a Patterns,
    q: &Requirements,
    settings: &Settings,
) -> Result<Fit<'a>, ResponseError> {
    if q.rows().len() != patterns.items() {
        return Err(ResponseError::Shape);
    }
    if let Some(item) = settings.oversized_item(q) {
        return Err(ResponseError::ItemTooLarge(q.rows()[item].len()));
    }
    let controls = &settings.controls;
    let search = Search {
        patterns,
        q,
        settings,
    };
    let (mut maxima, restarts) = search.run();
    let starts: Vec<Start> = maxima.iter().map(|maximum| maximum.start).collect();
    let best_start = (0..starts.len())
        .filter(|&start| starts[start].log_likelihood.is_finite())
        .min_by(|&one, &other| starts[other].merit().total_cmp(&starts[one].merit()))
        .ok_or(ResponseError::Breakdown)?;

    let mut parameters = maxima.swap_remove(best_start).parameters;
    let mut convergence = starts[best_start].convergence;
    let mut model = Gdina::new(patterns, q, settings);
    if search.tolerance() > controls.tolerance || !convergence.converged {
        let rest = em::maximise(
            &mut model,
            &mut parameters,
            controls,
            controls
                .iteration_limit()
                .saturating_sub(convergence.iterations),
        );
        convergence = Convergence {
            iterations: convergence.iterations + rest.iterations,
            ..rest
        };
    }
    let log_likelihood = model.expect(&parameters);
    if !log_likelihood.is_finite() {
        return Err(ResponseError::Breakdown);
    }
    let of_distribution = match settings.distribution {
        // The proportions sum to one.
        Distribution::Saturated => settings.hierarchy.permitted(q.classes()).len() - 1,
        Distribution::HigherOrder => 2 * q.attributes(),
    };
    let of_items: usize = (0..patterns.items())
        .map(|item| model.item_parameters(item))
        .sum();
    Ok(Fit {
        criteria: Criteria::new(
            log_likelihood,
            of_items + of_distribution,
            patterns.persons(),
            patterns.effective_persons(),
        ),
        convergence,
        starts,
        best_start,
        restarts,
        item_parameters: of_items,
        patterns,
        q: q.clone(),
        distribution: settings.distribution,
        parameters,
        model,
    })
}

/// The proportion that masters an attribute.
pub fn prevalence(class_proportions: &[f64], attribute: usize) -> f64 {
    let classes = class_proportions.iter().enumerate();
    classes
        .filter(|&(class, _)| AttributeSet::from_index(class).contains(attribute))
        .map(|(_, proportion)| proportion)
        .sum()
}

impl Fit<'_> {
    /// The number of item parameters.
    pub fn information_size(&self) -> usize {
        self.item_parameters
    }

    /// The success probability of each of an item's groups, which means nothing if no one answered it.
    pub fn success(&self, item: usize) -> &[f64] {
        &self.parameters[self.model.groups[item].cells.clone()]
    }

    pub fn model_of(&self, item: usize) -> ItemModel {
        self.model.forms[item].model
    }

    pub fn hierarchy(&self) -> &Hierarchy {
        &self.model.hierarchy
    }

    /// For each of an item's groups, whether the hierarchy lets anyone be in it.
    pub fn possible_groups(&self, item: usize) -> Vec<bool> {
        self.model.hierarchy.possible_groups(self.q.rows()[item])
    }

    /// The expected number of persons in each of an item's groups, among those who answered it.
    pub fn group_sizes(&self, item: usize) -> Vec<f64> {
        self.model.groups[item]
            .cells
            .clone()
            .map(|cell| self.model.right[cell] + self.model.wrong[cell])
            .collect()
    }

    /// π_c, the model's proportion of each class.
    pub fn class_proportions(&self) -> &[f64] {
        &self.model.expectation.prior[..self.q.classes()]
    }

    /// The best start's log-likelihood less the worst's.
    pub fn start_spread(&self) -> f64 {
        let best = self.starts[self.best_start].log_likelihood;
        self.starts
            .iter()
            .map(|start| best - start.log_likelihood)
            .fold(0.0, f64::max)
    }

    /// How many starts ended at the best maximum.
    pub fn times_reached(&self) -> usize {
        search::times_reached(self.starts.iter().copied())
    }

    /// w_c, the mean posterior of each class.
    pub fn class_shares(&self) -> &[f64] {
        &self.model.shares
    }

    /// The attributes' slopes and intercepts, under the higher-order distribution.
    pub fn higher_order(&self) -> Option<(&[f64], &[f64])> {
        (self.distribution == Distribution::HigherOrder)
            .then(|| self.parameters[self.model.cells()..].split_at(self.q.attributes()))
    }

    /// The expected number of persons in each class who gave an answer.
    pub(super) fn class_counts(&self, answer: Answer) -> &[f64] {
        &self.model.expectation.counts.row(answer.row())[..self.q.classes()]
    }

    fn posterior(&self) -> Posterior {
        Posterior::new(
            &self.model.expectation.prior,
            &self.model.expectation.probabilities,
        )
    }
}
