//! L-BFGS for a function in a kernel's space, which needs one product with the kernel a step and no factorisation.

use crate::linalg::product;
use ndarray::{Array2, ArrayView2};
use std::collections::VecDeque;

const MAX_STEPS: usize = 150;
const MEMORY: usize = 10;
/// Of the gradient's length.
const TOLERANCE: f64 = 1e-7;

/// A function, by its coefficients α and its values Kα at the training items.
#[derive(Clone)]
struct Function {
    dual: Array2<f64>,
    values: Array2<f64>,
}

impl Function {
    fn dot(&self, other: &Self) -> f64 {
        self.dual
            .iter()
            .zip(&other.values)
            .map(|(a, b)| a * b)
            .sum()
    }

    fn plus(mut self, weight: f64, other: &Self) -> Self {
        self.dual.scaled_add(weight, &other.dual);
        self.values.scaled_add(weight, &other.values);
        self
    }

    fn times(self, weight: f64) -> Self {
        Self {
            dual: self.dual * weight,
            values: self.values * weight,
        }
    }
}

/// The α at a minimum of loss(Kα) + tr αᵀKα. `loss` gives its gradient too.
pub fn minimise(
    kernel: ArrayView2<f64>,
    start: Array2<f64>,
    loss: impl Fn(ArrayView2<f64>) -> (f64, Array2<f64>),
) -> Array2<f64> {
    let function = |dual: Array2<f64>| Function {
        values: product(kernel, dual.view()),
        dual,
    };
    let evaluate = |at: &Function| {
        let (value, gradient) = loss(at.values.view());
        (value + at.dot(at), gradient + &at.dual * 2.0)
    };
    let mut point = function(start);
    let (mut value, gradient) = evaluate(&point);
    let (mut gradient, mut history) = (function(gradient), VecDeque::new());
    for _ in 0..MAX_STEPS {
        if gradient.dot(&gradient).sqrt() < TOLERANCE {
            break;
        }
        let uphill = newton_direction(&gradient, &history);
        let promise = uphill.dot(&gradient);
        let attempt = |halvings: i32| {
            let length = 0.5f64.powi(halvings);
            let next = point.clone().plus(-length, &uphill);
            let (next_value, next_gradient) = evaluate(&next);
            (next_value < value - 1e-4 * length * promise).then_some((
                next,
                next_value,
                next_gradient,
            ))
        };
        let Some((next, next_value, next_gradient)) = (0..30).find_map(attempt) else {
            break;
        };
        let next_gradient = function(next_gradient);
        let (step, change) = (
            next.clone().plus(-1.0, &point),
            next_gradient.clone().plus(-1.0, &gradient),
        );
        if step.dot(&change) > 0.0 {
            history.push_front((step, change));
            history.truncate(MEMORY);
        } else {
            history.clear();
        }
        (point, value, gradient) = (next, next_value, next_gradient);
    }
    point.dual
}

/// The two-loop recursion, over steps and their changes of gradient from the latest.
fn newton_direction(gradient: &Function, history: &VecDeque<(Function, Function)>) -> Function {
    let (mut direction, mut weights) = (gradient.clone(), Vec::new());
    for (step, change) in history {
        let weight = step.dot(&direction) / step.dot(change);
        direction = direction.plus(-weight, change);
        weights.push(weight);
    }
    let first = || gradient.dot(gradient).sqrt().recip();
    direction = direction.times(history.front().map_or_else(first, |(step, change)| {
        step.dot(change) / change.dot(change)
    }));
    for ((step, change), weight) in history.iter().zip(weights).rev() {
        let correction = weight - change.dot(&direction) / step.dot(change);
        direction = direction.plus(correction, step);
    }
    direction
}
