//! Finds the maximum by a quasi-Newton method (L-BFGS) that starts from the outer product of the scores.
//!
//! EM needs thousands of steps where group factors are weak, and each would cost as much as one of these.

use ndarray::{Array1, Array2};

use super::likelihood::{Evaluation, Likelihood};
use super::rule::Nodes;
use super::{Item, SLOPE_PRIOR_DEVIATION};
use crate::linalg::inverse_positive_definite;

/// The steps after which the outer product is made anew, while the integral is rough.
const REFRESH: usize = 10;
const MOST_HALVINGS: usize = 12;
/// An item's slopes have run away if together they are this long. Its factors would then explain 93% of its variance.
const RUNAWAY: f64 = 6.0;

pub struct Climb<'a> {
    pub likelihood: Likelihood<'a>,
    pub point: Array1<f64>,
    pub evaluations: usize,
    /// The items that ran away first. From then on every slope has a prior.
    pub runaways: Vec<usize>,
    frequencies: &'a [f64],
    /// The inverse of an information, and the steps since with the fall in the gradient over each.
    inverse: Array2<f64>,
    history: Vec<(Array1<f64>, Array1<f64>)>,
}

impl<'a> Climb<'a> {
    pub fn new((likelihood, point): (Likelihood<'a>, Array1<f64>), frequencies: &'a [f64]) -> Self {
        Self {
            likelihood,
            point,
            evaluations: 0,
            runaways: Vec::new(),
            frequencies,
            inverse: Array2::zeros((0, 0)),
            history: Vec::new(),
        }
    }

    /// Climbs until a Newton step would gain less than `least_gain`, and says whether it got there.
    /// `refreshes` is how often the outer product may be made.
    pub fn run(
        &mut self,
        sets: &[Nodes],
        least_gain: f64,
        limit: usize,
        refreshes: usize,
    ) -> Option<(Evaluation, bool)> {
        let mut here = self.evaluate(&self.point.clone(), sets);
        let mut steps = 0;
        loop {
            if self.runaways.is_empty() {
                let items = self.likelihood.model.items.iter().enumerate();
                let length =
                    |item: &Item| item.slopes.iter().map(|it| it.1 * it.1).sum::<f64>().sqrt();
                self.runaways = items
                    .filter(|it| length(it.1) > RUNAWAY)
                    .map(|it| it.0)
                    .collect();
                if !self.runaways.is_empty() {
                    here = self.evaluate(&self.point.clone(), sets);
                    self.history.clear();
                    steps = 0;
                }
            }
            if steps % REFRESH == 0 && steps / REFRESH < refreshes {
                self.refresh(sets)?;
            }
            steps += 1;
            let mut step = self.direction(&here.gradient);
            if 0.5 * step.dot(&here.gradient) < least_gain {
                return Some((here, true));
            }
            step /= step.fold(1.0, |most: f64, it| most.max(it.abs()));
            match self
                .take(step, &here, sets)
                .filter(|_| self.evaluations < limit)
            {
                Some(next) => here = next,
                None if self.history.is_empty() || self.evaluations >= limit => break,
                None => self.history.clear(),
            }
        }
        Some((self.evaluate(&self.point.clone(), sets), false))
    }

    fn evaluate(&mut self, point: &Array1<f64>, sets: &[Nodes]) -> Evaluation {
        self.evaluations += 1;
        self.likelihood.set(point);
        let mut found = self.likelihood.evaluate(sets);
        for place in self.with_prior() {
            found.gradient[place] -= point[place] / SLOPE_PRIOR_DEVIATION.powi(2);
        }
        found
    }

    /// The places of the parameters that have a prior.
    pub fn with_prior(&self) -> impl Iterator<Item = usize> {
        let items = self
            .likelihood
            .model
            .items
            .iter()
            .zip(&self.likelihood.first);
        items
            .filter(|_| !self.runaways.is_empty())
            .flat_map(|(item, &first)| first..first + item.slopes.len())
    }

    fn refresh(&mut self, sets: &[Nodes]) -> Option<()> {
        let mut information = self
            .likelihood
            .outer_products(sets, &[self.frequencies])
            .pop()?;
        // This keeps steps short along which the likelihood is flat.
        information.diag_mut().mapv_inplace(|it| it + 0.5);
        self.inverse = inverse_positive_definite(information.view())?;
        self.history.clear();
        Some(())
    }

    /// L-BFGS's two loops.
    fn direction(&self, gradient: &Array1<f64>) -> Array1<f64> {
        let (mut rest, mut shares) = (gradient.clone(), Vec::new());
        for (step, fall) in self.history.iter().rev() {
            let share = step.dot(&rest) / step.dot(fall);
            rest.scaled_add(-share, fall);
            shares.push(share);
        }
        let mut direction = self.inverse.dot(&rest);
        for ((step, fall), share) in self.history.iter().zip(shares.into_iter().rev()) {
            let done = fall.dot(&direction) / step.dot(fall);
            direction.scaled_add(share - done, step);
        }
        direction
    }

    /// Halves the step until it gains. The nodes move with the point, so the gradients judge that better than the
    /// log-likelihoods do, which only guard against a fall.
    fn take(
        &mut self,
        mut step: Array1<f64>,
        here: &Evaluation,
        sets: &[Nodes],
    ) -> Option<Evaluation> {
        for _ in 0..MOST_HALVINGS {
            let point = &self.point + &step;
            let next = self.evaluate(&point, sets);
            let gain = 0.5 * step.dot(&(&here.gradient + &next.gradient));
            let of_prior = |place: usize| {
                (point[place].powi(2) - self.point[place].powi(2))
                    / (2.0 * SLOPE_PRIOR_DEVIATION.powi(2))
            };
            let rise = next.by_set.sum()
                - here.by_set.sum()
                - self.with_prior().map(of_prior).sum::<f64>();
            if gain > 0.0 && rise > -1.0 - gain {
                let fall = &here.gradient - &next.gradient;
                if step.dot(&fall) > 0.0 {
                    self.history.push((step, fall));
                }
                self.point = point;
                return Some(next);
            }
            step /= 2.0;
        }
        None
    }
}
