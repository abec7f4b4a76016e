//! Finds the maximum by a quasi-Newton method (L-BFGS) that starts from the outer product of the scores.
//!
//! EM needs thousands of steps where group factors are weak, and each would cost as much as one of these.

use ndarray::{Array1, Array2};

use super::MOST_SLOPE;
use super::likelihood::{Evaluation, Likelihood};
use super::rule::Nodes;
use crate::linalg::inverse_positive_definite;

/// The steps after which the outer product is made anew, while the integral is rough.
const REFRESH: usize = 10;
const MOST_HALVINGS: usize = 12;
/// How hard a slope beyond `MOST_SLOPE` is pulled back.
const WALL: f64 = 20.0;

pub struct Climb<'a> {
    pub likelihood: Likelihood<'a>,
    pub point: Array1<f64>,
    pub evaluations: usize,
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
        for steps in 0.. {
            if steps % REFRESH == 0 && steps / REFRESH < refreshes {
                self.refresh(sets)?;
            }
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
        for (item, first) in self
            .likelihood
            .model
            .items
            .iter()
            .zip(&self.likelihood.first)
        {
            for (place, &(_, slope)) in (*first..).zip(&item.slopes) {
                found.gradient[place] -= WALL * (slope - slope.clamp(-MOST_SLOPE, MOST_SLOPE));
            }
        }
        found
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
            if gain > 0.0 && next.by_set.sum() > here.by_set.sum() - 1.0 - gain {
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
