//! The additive models' M-step, by Newton's method with an active set.
//!
//! On the link's scale, the span between the bounds of a probability is divided into parts: one that everyone gets, one that
//! no one gets, and for each attribute one for its masters or one for its non-masters. A group's probability
//! is the lower bound plus the parts that it gets. Any division is an additive item within the bounds,
//! so the only constraint is that no part is negative. A monotone item has no part for non-masters.

use ndarray::{Array1, Array2};

use super::link::Link;
use crate::linalg::inverse_positive_definite;
use crate::response::PROBABILITY_FLOOR;
use crate::response::tiles::add_scaled;

const MOST_STEPS: usize = 200;
/// Convergence is quadratic, so after a Newton step this short what remains is negligible.
const LAST_STEP: f64 = 1e-8;
/// A step this short cannot overshoot, and its gain may be lost in rounding.
const SHORT_STEP: f64 = 1e-6;
/// A part below this is what rounding has left of nothing.
const LEAST_PART: f64 = 1e-13;
/// A new part must raise the log-likelihood at this rate per person.
const LEAST_GAIN: f64 = 1e-9;
/// The share of the information added to its diagonal, for effects that no one's answer bears on.
const RIDGE: f64 = 1e-12;

/// A set of groups whose success probabilities all rise by the same part.
#[derive(Clone, Copy, PartialEq)]
enum Receivers {
    Everyone,
    NoOne,
    Masters(u32),
    NonMasters(u32),
}

impl Receivers {
    /// 1 if the group is among them, and else 0.
    fn hold(self, group: usize) -> f64 {
        f64::from(match self {
            Self::Everyone => true,
            Self::NoOne => false,
            Self::Masters(attribute) => group >> attribute & 1 == 1,
            Self::NonMasters(attribute) => group >> attribute & 1 == 0,
        })
    }
}

type Part = (Receivers, f64);

/// One item's expected answers by group.
struct Answers<'a> {
    wrong: &'a [f64],
    right: &'a [f64],
    link: Link,
}

/// The lower bound of a linked probability, and the span from there to the upper.
fn bounds(link: Link) -> (f64, f64) {
    let least = link.of(PROBABILITY_FLOOR);
    (least, link.of(1.0 - PROBABILITY_FLOOR) - least)
}

/// Moves `success`, which need not be additive yet, to the likeliest additive probabilities.
pub fn maximise(wrong: &[f64], right: &[f64], link: Link, monotone: bool, success: &mut [f64]) {
    let answers = Answers { wrong, right, link };
    let mut parts = divide(success, link, monotone);
    add_up(&parts, link, success);
    let mut is_settled = false;
    for _ in 0..MOST_STEPS {
        if is_settled {
            match answers.best_new_part(&parts, monotone, success) {
                Some(receivers) => parts.push((receivers, 0.0)),
                None => return,
            }
        }
        let Some(step) = answers.newton_step(&parts, success) else {
            return;
        };
        let room = parts.iter().zip(&step).filter(|(_, change)| **change < 0.0);
        let longest = room
            .map(|(part, change)| part.1 / -change)
            .fold(1.0, f64::min);
        if longest == 0.0 {
            return;
        }
        let reach = step.iter().map(|change| change.abs()).fold(0.0, f64::max);
        is_settled = longest == 1.0 && reach < LAST_STEP;
        parts = answers.climb(&parts, &step, longest, SHORT_STEP / reach, success);
    }
}

/// The parts of an item whose effects are those of `success`'s single attributes, shrunk to fit the span.
fn divide(success: &[f64], link: Link, monotone: bool) -> Vec<Part> {
    let ((least, span), intercept) = (bounds(link), link.of(success[0]));
    let (mut lowest, mut highest) = (intercept, intercept);
    let mut parts = Vec::new();
    for attribute in 0..success.len().ilog2() {
        let effect = link.of(success[1 << attribute]) - intercept;
        if effect > 0.0 {
            highest += effect;
            parts.push((Receivers::Masters(attribute), effect));
        } else if !monotone {
            lowest += effect;
            parts.push((Receivers::NonMasters(attribute), -effect));
        }
    }
    parts.push((Receivers::Everyone, lowest - least));
    parts.push((Receivers::NoOne, least + span - highest));
    parts.retain(|part| part.1 > LEAST_PART);
    let scale = span / parts.iter().map(|part| part.1).sum::<f64>();
    parts.iter_mut().for_each(|part| part.1 *= scale);
    parts
}

fn add_up(parts: &[Part], link: Link, success: &mut [f64]) {
    let (least, _) = bounds(link);
    for (group, success) in success.iter_mut().enumerate() {
        let received: f64 = parts.iter().map(|(to, size)| to.hold(group) * size).sum();
        *success = link
            .inverse(least + received)
            .clamp(PROBABILITY_FLOOR, 1.0 - PROBABILITY_FLOOR);
    }
}

impl Answers<'_> {
    fn log_likelihood(&self, success: &[f64]) -> f64 {
        let groups = self.wrong.iter().zip(self.right).zip(success);
        (groups.map(|((wrong, right), p)| wrong * (1.0 - p).ln() + right * p.ln())).sum()
    }

    fn derivatives(&self, group: usize, success: f64) -> (f64, f64) {
        self.link
            .derivatives(self.wrong[group], self.right[group], success)
    }

    /// The change in each part. The first gives up what the others gain.
    fn newton_step(&self, parts: &[Part], success: &[f64]) -> Option<Vec<f64>> {
        let (&(first, _), others) = parts.split_first()?;
        if others.is_empty() {
            return Some(vec![0.0]);
        }
        let size = others.len();
        let (mut score, mut information) = (vec![0.0; size], vec![0.0; size * size]);
        let (mut rates, mut ridge) = (vec![0.0; size], 0.0);
        for (group, &success) in success.iter().enumerate() {
            let (slope, curvature) = self.derivatives(group, success);
            for (rate, part) in rates.iter_mut().zip(others) {
                *rate = part.0.hold(group) - first.hold(group);
            }
            add_scaled(&mut score, slope, &rates);
            ridge += RIDGE * curvature;
            for (row, &rate) in information.chunks_mut(size).zip(&rates) {
                if rate != 0.0 {
                    add_scaled(row, rate * curvature, &rates);
                }
            }
        }
        let mut information = Array2::from_shape_vec((size, size), information).ok()?;
        information.diag_mut().mapv_inplace(|it| it + ridge);
        let score = Array1::from(score);
        let gains: Array1<f64> = inverse_positive_definite(information.view())?.dot(&score);
        Some([-gains.sum()].into_iter().chain(gains).collect())
    }

    /// Takes `length` times the step, halved while that lowers the likelihood and is above `shortest`.
    fn climb(
        &self,
        parts: &[Part],
        step: &[f64],
        mut length: f64,
        shortest: f64,
        success: &mut [f64],
    ) -> Vec<Part> {
        let before = (length > shortest).then(|| self.log_likelihood(success));
        loop {
            let moved = parts.iter().zip(step);
            let moved = moved.map(|(&(to, size), change)| (to, size + length * change));
            let moved: Vec<Part> = moved.filter(|part| part.1 > LEAST_PART).collect();
            add_up(&moved, self.link, success);
            let before = before.filter(|_| length > shortest);
            if before.is_none_or(|before| self.log_likelihood(success) >= before) {
                return moved;
            }
            length /= 2.0;
        }
    }

    /// The absent part that would raise the likelihood fastest, if any would.
    fn best_new_part(&self, parts: &[Part], monotone: bool, success: &[f64]) -> Option<Receivers> {
        let (attributes, first) = (0..success.len().ilog2(), parts.first()?.0);
        let slopes: Vec<f64> = (success.iter().enumerate())
            .map(|(group, &success)| self.derivatives(group, success).0)
            .collect();
        let gain = |to: Receivers| {
            let groups = slopes.iter().enumerate();
            (groups.map(|(group, slope)| (to.hold(group) - first.hold(group)) * slope)).sum::<f64>()
        };
        let persons: f64 = self.wrong.iter().chain(self.right).sum();
        [Receivers::Everyone, Receivers::NoOne]
            .into_iter()
            .chain(attributes.clone().map(Receivers::Masters))
            .chain(attributes.filter(|_| !monotone).map(Receivers::NonMasters))
            .filter(|&to| parts.iter().all(|part| part.0 != to))
            .map(|to| (to, gain(to)))
            .filter(|&(_, gain)| gain > LEAST_GAIN * persons)
            .max_by(|one, other| one.1.total_cmp(&other.1))
            .map(|(to, _)| to)
    }
}
