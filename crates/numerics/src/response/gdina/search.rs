//! The search for the highest of a G-DINA likelihood's maxima, by iterated local search.
//!
//! Each start climbs to a maximum. If they differ, each is restarted again and again from a
//! perturbed copy of its own best point. The starts never see each other's points, so two that
//! end equally high have found that maximum independently.

use rand::Rng;
use rand::distr::weighted::WeightedIndex;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::link::Link;
use super::model::Gdina;
use super::{Form, ItemModel, Settings, starts};
use crate::response::em::{self, Controls, Convergence, Model};
use crate::response::{Patterns, Requirements};
use crate::statistics::random;

/// The tolerance to which every start is taken before the best is chosen.
const SCREENING_TOLERANCE: f64 = 1e-4;
/// Log-likelihoods this close are taken for one maximum.
const SAME_MAXIMUM: f64 = 0.05;
/// A restart is given up if, at this tolerance, it is still `LARGEST_DEFICIT` below the point that it left.
const ROUGH_TOLERANCE: f64 = 1e-3;
const LARGEST_DEFICIT: f64 = 2.0;
/// Most starts can agree on a maximum that is not the highest. So the search goes on until it has
/// taken `PATIENCE` times the rounds that their agreement took, and `LEAST_ROUNDS` more.
const PATIENCE: usize = 3;
const LEAST_ROUNDS: usize = 8;
/// A monotone model can gain a little by emptying the class that masters everything, and putting the best
/// persons below it. Such a maximum is taken only if its log-likelihood is higher by this much.
const INVERSION_PENALTY: f64 = 10.0;
/// The work that one start may do for each restart allowed, in the units of `Search::work_of_step`.
const WORK_PER_RESTART: f64 = 2e8;

/// The best point of one start, when the best of all was chosen.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Start {
    pub log_likelihood: f64,
    /// Of the EM run that ended there.
    pub convergence: Convergence,
    /// Whether it says that someone with every answer right lacks an attribute.
    is_inverted: bool,
}

impl Start {
    /// What the search maximises.
    pub fn merit(self) -> f64 {
        self.log_likelihood - INVERSION_PENALTY * f64::from(self.is_inverted)
    }
}

pub struct Search<'a> {
    pub patterns: &'a Patterns,
    pub q: &'a Requirements,
    pub settings: &'a Settings,
}

pub struct LocalMaximum {
    pub start: Start,
    pub parameters: Vec<f64>,
}

impl Search<'_> {
    pub fn tolerance(&self) -> f64 {
        match self.settings.starts {
            ..=1 => self.settings.controls.tolerance,
            _ => self.settings.controls.tolerance.max(SCREENING_TOLERANCE),
        }
    }

    /// Each start's best point, and how often each was restarted.
    pub fn run(&self) -> (Vec<LocalMaximum>, usize) {
        let settings = self.settings;
        let first = |start: usize| {
            let mut model = self.model();
            model.is_at_start = true;
            let start = settings.first_start + start;
            let from = starts::parameters(self.q, settings, start);
            self.climb(&mut model, from, self.tolerance(), 0)
        };
        let count = settings.starts.max(1);
        let mut maxima: Vec<LocalMaximum> = (0..count).into_par_iter().map(first).collect();
        let reached =
            |maxima: &[LocalMaximum]| times_reached(maxima.iter().map(|maximum| maximum.start));
        // Starts that were all cut short are at no maxima to compare.
        let has_maximum = maxima
            .iter()
            .any(|maximum| maximum.start.convergence.converged);
        if reached(&maxima) == count || !has_maximum {
            return (maxima, 0);
        }
        let most_steps =
            WORK_PER_RESTART * (settings.restarts * count) as f64 / self.work_of_step();
        let mut steps: usize = maxima.iter().map(LocalMaximum::steps).sum();
        // The last round after which no majority was at the best.
        let (mut rounds, mut agreed_in) = (0, 0);
        while rounds < settings.restarts.min(PATIENCE * agreed_in + LEAST_ROUNDS)
            && (steps as f64) < most_steps
        {
            let restart = |(start, maximum)| self.restart(maximum, rounds * count + start);
            let found: Vec<LocalMaximum> = maxima.par_iter().enumerate().map(restart).collect();
            steps += found.iter().map(LocalMaximum::steps).sum::<usize>();
            rounds += 1;
            for (maximum, found) in maxima.iter_mut().zip(found) {
                if found.start.merit() > maximum.start.merit() {
                    *maximum = found;
                }
            }
            if 2 * reached(&maxima) <= count {
                agreed_in = rounds;
            }
        }
        (maxima, rounds)
    }

    /// Roughly, the multiplications of an EM step. A count, unlike a clock, is the same on every run.
    fn work_of_step(&self) -> f64 {
        let patterns = 0..self.patterns.distinct();
        let answers: usize = patterns.map(|it| self.patterns.answers(it).len()).sum();
        let cells: usize = self.q.rows().iter().map(|row| 1 << row.len()).sum();
        self.q.classes() as f64 * answers as f64 + 5e3 * cells as f64
    }

    fn model(&self) -> Gdina<'_> {
        Gdina::new(self.patterns, self.q, self.settings)
    }

    /// Goes on with a climb that has already taken `done` steps.
    fn climb(
        &self,
        model: &mut Gdina,
        mut parameters: Vec<f64>,
        tolerance: f64,
        done: usize,
    ) -> LocalMaximum {
        let controls = Controls {
            tolerance,
            ..self.settings.controls
        };
        let left = controls.max_iterations - done;
        let mut convergence = em::maximise(model, &mut parameters, &controls, left);
        convergence.iterations += done;
        let start = Start {
            log_likelihood: model.expect(&parameters),
            convergence,
            is_inverted: self.is_inverted(model, &parameters),
        };
        LocalMaximum { start, parameters }
    }

    /// After an E-step. Under DINO one attribute is as good as all, so a perfect score says nothing of the others.
    fn is_inverted(&self, model: &Gdina, parameters: &[f64]) -> bool {
        let is_dino = |form: &Form| form.model == ItemModel::Dino;
        let log_posterior = |class: usize| {
            let items = self.q.rows().iter().zip(&model.groups);
            let success =
                items.map(|(row, groups)| parameters[groups.cells.start + row.group_of(class)]);
            success.fold(model.expectation.prior[class].ln(), |sum, it| sum + it.ln())
        };
        let masters = self.q.classes() - 1;
        model.monotone && !model.forms.iter().any(is_dino) && {
            let of_masters = log_posterior(masters);
            (0..masters).any(|class| log_posterior(class) > of_masters)
        }
    }

    /// Restart number `index`, from near a maximum.
    fn restart(&self, maximum: &LocalMaximum, index: usize) -> LocalMaximum {
        let mut generator = random::stream("itemflow G-DINA restarts", self.settings.seed, index);
        let mut model = self.model();
        let from = self.perturbed(&mut model, maximum.parameters.clone(), &mut generator);
        let rough = self.climb(&mut model, from, ROUGH_TOLERANCE, 0);
        if rough.start.log_likelihood < maximum.start.merit() - LARGEST_DEFICIT {
            return rough;
        }
        let steps = rough.steps();
        self.climb(&mut model, rough.parameters, self.tolerance(), steps)
    }

    /// Maxima differ mostly in which attributes they credit to the same persons. So this moves persons
    /// between classes, and then goes part of the way to a random point, which refills the empty classes.
    fn perturbed(
        &self,
        model: &mut Gdina,
        mut point: Vec<f64>,
        generator: &mut ChaCha8Rng,
    ) -> Vec<f64> {
        let attributes = self.q.attributes();
        let first = generator.random_range(0..attributes);
        let second = (first + generator.random_range(1..attributes.max(2))) % attributes;
        let (one, other) = (1 << first, 1 << second);
        let if_they_differ = |change: usize| {
            move |class: usize| match (class & one == 0) == (class & other == 0) {
                true => class,
                false => class ^ change,
            }
        };
        model.expect(&point);
        let weights = WeightedIndex::new(model.shares.iter().map(|share| share.sqrt()));
        let chosen = weights.map_or(0, |weights| generator.sample(weights));
        let mut distance = generator.random_range(0.02..0.4);
        match generator.random_range(0..6) {
            // Move no one, and go further.
            0 => distance = generator.random_range(0.1..0.9),
            // Exchange two attributes, copy one to another, or forget one.
            1 => model.relabel(&mut point, 1.0, if_they_differ(one ^ other)),
            2 => model.relabel(&mut point, 1.0, if_they_differ(one)),
            3 => model.relabel(&mut point, 0.5, |class| class ^ one),
            // Exchange one class with its neighbour.
            _ => model.relabel(&mut point, 1.0, |class| match class | one == chosen | one {
                true => class ^ one,
                false => class,
            }),
        }
        let random = starts::random_point(self.q, self.settings, generator);
        for (parameter, random) in point.iter_mut().zip(random) {
            *parameter += distance * (random - *parameter);
        }
        // Between two points of a model with another link, the line leaves the model.
        if model
            .forms
            .iter()
            .any(|form| form.model.link() != Link::Identity)
        {
            model.restrict(&mut point);
        }
        point
    }
}

impl LocalMaximum {
    fn steps(&self) -> usize {
        self.start.convergence.iterations
    }
}

/// How many of these starts are at the highest of their maxima.
pub fn times_reached(starts: impl Iterator<Item = Start> + Clone) -> usize {
    let heights = starts.map(Start::merit);
    let best = heights.clone().fold(f64::MIN, f64::max);
    heights
        .filter(|height| best - height < SAME_MAXIMUM)
        .count()
}
