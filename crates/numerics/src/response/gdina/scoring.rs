//! G-DINA's estimates apart from their sample, and what they say of any responses.

use ndarray::{Array2, ArrayView1};
use serde::{Deserialize, Serialize};

use super::higher_order::HigherOrder;
use super::{Classification, Fit, Hierarchy, ItemModel};
use crate::response::goodness::{ClassModel, PriorDerivatives};
use crate::response::patterns::Answer;
use crate::response::posterior::Posterior;
use crate::response::tiles::ClassTable;
use crate::response::{AttributeSet, MAX_ATTRIBUTES, Patterns, ResponseError};

/// One item's estimates.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub required: AttributeSet,
    #[serde(default)]
    pub model: ItemModel,
    /// By group.
    pub success: Vec<f64>,
}

impl Fit<'_> {
    pub fn items(&self) -> Vec<Item> {
        let item = |(item, &required)| Item {
            required,
            model: self.model_of(item),
            success: self.success(item).to_vec(),
        };
        self.q.rows().iter().enumerate().map(item).collect()
    }
}

/// The mastery and the marginal log-likelihood of each pattern.
pub fn classify(
    items: &[Item],
    class_proportions: &[f64],
    patterns: &Patterns,
) -> Result<Classification, ResponseError> {
    let classes = class_proportions.len();
    check_shapes(items, classes, patterns)?;
    let mut probabilities = ClassTable::zeros(2 * items.len(), classes);
    for (place, item) in items.iter().enumerate() {
        for class in 0..classes {
            let success = item.success[item.required.group_of(class)];
            probabilities.row_mut(Answer::new(place, false).row())[class] = 1.0 - success;
            probabilities.row_mut(Answer::new(place, true).row())[class] = success;
        }
    }
    let posterior = Posterior::new(class_proportions, &probabilities);
    Ok(Classification::new(
        posterior,
        classes.ilog2() as usize,
        patterns,
    ))
}

fn check_shapes(items: &[Item], classes: usize, patterns: &Patterns) -> Result<(), ResponseError> {
    let fits = |item: &Item| {
        item.required.index() < classes && item.success.len() == 1 << item.required.len()
    };
    let are_classes = classes.is_power_of_two() && classes <= 1 << MAX_ATTRIBUTES;
    match are_classes && items.len() == patterns.items() && items.iter().all(fits) {
        true => Ok(()),
        false => Err(ResponseError::Shape),
    }
}

/// The higher-order parameters, by attribute.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trait {
    pub slopes: Vec<f64>,
    pub intercepts: Vec<f64>,
}

/// A fit's estimates with the form that they were held to.
pub struct Estimates {
    pub items: Vec<Item>,
    pub monotone: bool,
    pub hierarchy: Hierarchy,
    pub class_proportions: Vec<f64>,
    pub higher_order: Option<Trait>,
}

impl Estimates {
    /// Refuses estimates that are not of these patterns' items, or do not agree with each other.
    pub fn checked(self, patterns: &Patterns) -> Result<Self, ResponseError> {
        let classes = self.class_proportions.len();
        check_shapes(&self.items, classes, patterns)?;
        let fits =
            |it: &Trait| [it.slopes.len(), it.intercepts.len()] == [classes.ilog2() as usize; 2];
        (self.higher_order.iter().all(fits) && self.hierarchy.fits(classes.ilog2() as usize))
            .then_some(self)
            .ok_or(ResponseError::Shape)
    }

    /// From a value for each of an item's groups: `whole` less it for a wrong answer, and it for a right one.
    fn by_answer(&self, item: usize, whole: f64, value: impl Fn(usize) -> f64) -> Array2<f64> {
        Array2::from_shape_fn((2, self.class_proportions.len()), |(correct, class)| {
            let value = value(self.items[item].required.group_of(class));
            [whole - value, value][correct]
        })
    }
}

impl ClassModel for Estimates {
    fn prior(&self) -> &[f64] {
        &self.class_proportions
    }

    fn probabilities(&self, item: usize) -> Array2<f64> {
        self.by_answer(item, 1.0, |group| self.items[item].success[group])
    }

    fn item_derivatives(&self, item: usize) -> Vec<Array2<f64>> {
        let Item {
            required,
            model,
            success,
        } = &self.items[item];
        let derivatives = model.derivatives(success, &self.hierarchy.possible_groups(*required));
        let design = derivatives.unwrap_or_else(|| Array2::eye(success.len()));
        let effects = design.columns().into_iter();
        Vec::from_iter(effects.map(|effect| self.by_answer(item, 0.0, |group| effect[group])))
    }

    fn prior_derivatives(&self) -> PriorDerivatives {
        let Some(Trait { slopes, intercepts }) = &self.higher_order else {
            if self.hierarchy.is_empty() {
                return PriorDerivatives::Saturated;
            }
            // Each permitted class gains what the first loses.
            let permitted = self.hierarchy.permitted(self.prior().len());
            let gain = |(at, class): (usize, usize)| {
                f64::from(class == permitted[at + 1]) - f64::from(class == 0)
            };
            return PriorDerivatives::Of(Array2::from_shape_fn(
                (permitted.len() - 1, self.prior().len()),
                gain,
            ));
        };
        let model = HigherOrder::new(slopes.len(), self.monotone);
        PriorDerivatives::Of(
            model.log_derivatives(slopes, intercepts) * ArrayView1::from(self.prior()),
        )
    }

    fn size(&self) -> usize {
        let of_item = |item: &Item| item.model.parameters(item.success.len());
        let of_classes =
            (self.higher_order.as_ref()).map_or(self.prior().len(), |it| 2 * it.slopes.len());
        of_classes + self.items.iter().map(of_item).sum::<usize>()
    }
}
