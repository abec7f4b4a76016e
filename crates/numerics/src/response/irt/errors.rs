//! Standard errors, from the observed information by Louis's identity: the complete-data information,
//! less each person's posterior covariance of the complete-data scores.

use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use super::{Fit, Item, ItemModel};
use crate::linalg;
use crate::response::covariance::sandwich;

/// The standard errors of one item's estimates.
#[derive(Debug, Clone, PartialEq)]
pub struct ItemErrors {
    pub slope: f64,
    pub intercepts: Vec<f64>,
    pub difficulties: Vec<f64>,
    pub guessing: Option<f64>,
}

impl ItemErrors {
    /// Those of a, each d, each b and any g.
    pub fn in_order(&self) -> Vec<Option<f64>> {
        let all = [&self.slope]
            .into_iter()
            .chain(&self.intercepts)
            .chain(&self.difficulties);
        all.chain(&self.guessing)
            .map(|&error| Some(error))
            .collect()
    }
}

/// Sums over the persons, with a row and a column for each parameter.
pub(super) struct ScoreSums {
    /// Of the posterior covariance of the complete-data scores.
    pub missing: Array2<f64>,
    /// Under sampling weights, of the outer product of the mean scores times the squared weight.
    pub squares: Option<Array2<f64>>,
}

impl Fit<'_> {
    /// By item, with none for an item on the boundary; `None` if the information is not positive definite.
    /// Under sampling weights they are the sandwich estimator's.
    pub fn standard_errors(&self) -> Option<Vec<Option<ItemErrors>>> {
        let layout = &self.model.layout;
        let ScoreSums {
            missing,
            mut squares,
        } = match self.items.iter().all(Item::is_two_pl) {
            true => self.two_pl_score_sums(),
            false => self.score_sums(),
        };
        let mut information = -missing;
        let free = Vec::from_iter((0..self.items.len()).filter(|&it| !self.items[it].on_boundary));
        for &item in &free {
            let mut own = information.slice_mut(s![layout.places(item), layout.places(item)]);
            own += &self.model.regression(item).curvature(&self.items[item]);
            // A prior is information that no weight dilutes.
            for (place, _, precision) in self.model.priors.of(&self.items[item]) {
                let place = layout.places(item).start + place;
                squares
                    .iter_mut()
                    .for_each(|it| it[(place, place)] += precision);
            }
        }
        let places = Vec::from_iter(free.iter().flat_map(|&item| layout.places(item)));
        let of_free = |all: &Array2<f64>| all.select(Axis(0), &places).select(Axis(1), &places);
        let covariance = linalg::inverse_positive_definite(of_free(&information).view())?;
        let covariance = match &squares {
            Some(squares) => sandwich(&covariance, of_free(squares).view()),
            None => covariance,
        };

        let (mut errors, mut first) = (vec![None; self.items.len()], 0);
        for item in free {
            let own = first..first + layout.places(item).len();
            first = own.end;
            errors[item] = Some(item_errors(
                &self.items[item],
                covariance.slice(s![own.clone(), own]),
            ));
        }
        Some(errors)
    }
}

/// From the covariance of an item's parameters, with the delta method for b and g.
fn item_errors(item: &Item, covariance: ArrayView2<f64>) -> ItemErrors {
    let own = |place: usize| covariance[(place, place)].sqrt();
    let of_difficulty = |(step, difficulty): (usize, f64)| {
        let mut gradient = Array1::zeros(covariance.nrows());
        (gradient[0], gradient[1 + step]) = (difficulty, 1.0);
        if item.model == ItemModel::Gpcm && step > 0 {
            gradient[step] = -1.0;
        }
        gradient.dot(&covariance.dot(&gradient)).sqrt() / item.slope.abs()
    };
    ItemErrors {
        slope: own(0),
        intercepts: (1..item.categories()).map(own).collect(),
        difficulties: Vec::from_iter(
            item.difficulties()
                .into_iter()
                .enumerate()
                .map(of_difficulty),
        ),
        guessing: item.guessing().map(|it| it * (1.0 - it) * own(2)),
    }
}
