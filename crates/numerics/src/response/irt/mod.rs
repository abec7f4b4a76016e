//! Item response models of one standard normal trait θ: the 2PL, the 3PL, the graded model and the GPCM, in any mix.

mod errors;
mod grid;
mod grouped;
mod item;
mod model;
mod regression;
mod scores;
mod scoring;
mod two_pl_scores;

pub use errors::ItemErrors;
pub(super) use grid::Grid;
pub use grouped::Grouped;
pub use item::{Item, ItemModel};
pub(super) use model::start;
pub use regression::{Normal, Priors};
pub(super) use scores::PATTERNS_AT_ONCE;
pub use scoring::{Estimates, ResidualPair, abilities, information, residual_correlations};

use super::em::{self, Controls, Convergence};
use super::identification::Caution;
use super::posterior::Posterior;
use super::{Criteria, Patterns, ResponseError};
use model::{Irt, Layout};
use regression::{MAX_SLOPE, is_only_guessed};

/// The most steps of `Irt::px_em` on the coarsest grid, and on a finer one, whose narrow posteriors gain more from them.
const SHORT_APPROACH: usize = 8;
const LONG_APPROACH: usize = 30;

/// What to fit, and how.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Settings {
    /// By item; the 2PL where none is given.
    pub models: Vec<ItemModel>,
    pub priors: Priors,
    pub controls: Controls,
}

impl Settings {
    /// An ordered model of two categories is the 2PL, and so is any model of a constant item.
    pub fn model(&self, patterns: &Patterns, item: usize) -> ItemModel {
        let model = self.models.get(item).copied().unwrap_or_default();
        match patterns.is_constant(item) || model.is_ordered() && patterns.categories(item) == 2 {
            true => ItemModel::TwoPl,
            false => model,
        }
    }

    /// Of the items that anyone answered.
    pub fn parameters(&self, patterns: &Patterns) -> usize {
        let answered = (0..patterns.items()).filter(|&item| patterns.is_answered(item));
        answered
            .map(|item| {
                self.model(patterns, item)
                    .parameters(patterns.categories(item))
            })
            .sum()
    }
}

/// The posterior mean (EAP) and standard deviation of θ, and the answers' marginal log-likelihood.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Ability {
    pub mean: f64,
    pub deviation: f64,
    pub log_likelihood: f64,
}

/// A fitted model.
pub struct Fit<'a> {
    pub criteria: Criteria,
    pub convergence: Convergence,
    pub items: Vec<Item>,
    patterns: &'a Patterns,
    /// Holds the E-step at the estimates.
    model: Irt<'a>,
}

/// Fits on a coarse grid, and goes on with a finer or wider one for as long as the estimates call for it.
pub fn fit<'a>(patterns: &'a Patterns, settings: &Settings) -> Result<Fit<'a>, ResponseError> {
    let Settings {
        priors, controls, ..
    } = settings;
    let start = |item| model::start(patterns, item, settings.model(patterns, item), priors);
    let start = Vec::from_iter((0..patterns.items()).map(start));
    scoring::check_shapes(&start, patterns)?;
    let layout = Layout::of(&start);
    let items_at = |parameters: &[f64]| {
        let mut items = layout.items(parameters);
        for (place, item) in items.iter_mut().enumerate() {
            // The accelerator's change of scale rounds even what it does not move.
            if patterns.is_constant(place) {
                item.clone_from(&start[place]);
            }
            item.on_boundary =
                patterns.is_constant(place) || is_step(item) || is_only_guessed(item);
        }
        items
    };
    let mut parameters = Vec::from_iter(start.iter().flat_map(Item::parameters));
    let mut grid = Grid::COARSEST.refined(&start, patterns);
    let mut iterations = 0;
    let (model, items, log_likelihood, converged) = loop {
        let mut model = Irt::new(patterns, layout.clone(), *priors, grid);
        if controls.accelerate {
            let spare = (controls.iteration_limit() - iterations) / 2;
            let most = if grid == Grid::COARSEST {
                SHORT_APPROACH
            } else {
                LONG_APPROACH
            };
            iterations += model.px_em(&mut parameters, controls.tolerance, spare.min(most));
        }
        let limit = controls.iteration_limit() - iterations;
        let run = em::maximise(&mut model, &mut parameters, controls, limit);
        iterations += run.iterations;
        let items = items_at(&parameters);
        let log_likelihood = model.expect(&items);
        let needed = (grid.widened(&model.expectation.class_sizes, patterns.persons()))
            .refined(&items, patterns);
        if needed == grid || !run.converged || iterations >= controls.iteration_limit() {
            break (
                model,
                items,
                log_likelihood,
                run.converged && needed == grid,
            );
        }
        grid = needed;
    };
    if !log_likelihood.is_finite() {
        return Err(ResponseError::Breakdown);
    }
    let criteria = Criteria::new(
        log_likelihood,
        settings.parameters(patterns),
        patterns.persons(),
        patterns.effective_persons(),
    );
    Ok(Fit {
        criteria,
        convergence: Convergence {
            iterations,
            converged,
        },
        items,
        patterns,
        model,
    })
}

fn is_step(item: &Item) -> bool {
    item.slope.abs() > MAX_SLOPE - 1e-3
}

impl Fit<'_> {
    /// Names the items whose estimates ran away.
    pub fn cautions(&self) -> impl Iterator<Item = Caution> {
        let those = |is: fn(&Item) -> bool| {
            let items = Vec::from_iter((0..self.items.len()).filter(|&it| is(&self.items[it])));
            (!items.is_empty()).then_some(items)
        };
        let steps = those(is_step).map(Caution::RunawaySlopes);
        steps
            .into_iter()
            .chain(those(is_only_guessed).map(Caution::OnlyGuessed))
    }

    fn posterior(&self) -> Posterior {
        Posterior::new(
            &self.model.expectation.prior,
            &self.model.expectation.probabilities,
        )
    }
}
