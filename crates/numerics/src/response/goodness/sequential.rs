//! A model of binary steps as a model of the ordered items that they make up.

use std::ops::Range;

use ndarray::Array2;

use super::{ClassModel, PriorDerivatives};

/// An answer is in category k if it passed the item's first k steps and failed the next.
pub struct Sequential<Steps> {
    pub steps: Steps,
    /// Each item's steps.
    pub steps_of: Vec<Range<usize>>,
}

/// The chance of each category, from each step's chances of failing and of passing. It is linear in each step's.
fn chain(steps: &[Array2<f64>]) -> Array2<f64> {
    let mut chances = Array2::ones((steps.len() + 1, steps.first().map_or(0, Array2::ncols)));
    for (place, step) in steps.iter().enumerate() {
        for (category, mut row) in chances.rows_mut().into_iter().enumerate().skip(place) {
            row *= &step.row(usize::from(category > place));
        }
    }
    chances
}

impl<Steps: ClassModel> Sequential<Steps> {
    fn of_steps(&self, item: usize) -> Vec<Array2<f64>> {
        Vec::from_iter(
            self.steps_of[item]
                .clone()
                .map(|step| self.steps.probabilities(step)),
        )
    }
}

impl<Steps: ClassModel> ClassModel for Sequential<Steps> {
    fn prior(&self) -> &[f64] {
        self.steps.prior()
    }

    fn probabilities(&self, item: usize) -> Array2<f64> {
        chain(&self.of_steps(item))
    }

    fn item_derivatives(&self, item: usize) -> Vec<Array2<f64>> {
        let mut derivatives = Vec::new();
        for (place, step) in self.steps_of[item].clone().enumerate() {
            let mut steps = self.of_steps(item);
            for change in self.steps.item_derivatives(step) {
                steps[place] = change;
                let mut derivative = chain(&steps);
                // An answer that failed an earlier step never met this one.
                derivative.slice_mut(ndarray::s![..place, ..]).fill(0.0);
                derivatives.push(derivative);
            }
        }
        derivatives
    }

    fn prior_derivatives(&self) -> PriorDerivatives {
        self.steps.prior_derivatives()
    }

    fn size(&self) -> usize {
        self.steps.size()
    }
}
