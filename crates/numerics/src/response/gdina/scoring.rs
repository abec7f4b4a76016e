//! G-DINA's estimates apart from their sample, and what they say of any responses.

use serde::{Deserialize, Serialize};

use super::{Classification, Fit};
use crate::response::patterns::Answer;
use crate::response::posterior::Posterior;
use crate::response::tiles::ClassTable;
use crate::response::{AttributeSet, MAX_ATTRIBUTES, Patterns, ResponseError};

/// One item's estimates.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub required: AttributeSet,
    /// By group.
    pub success: Vec<f64>,
}

impl Fit<'_> {
    pub fn items(&self) -> Vec<Item> {
        let item = |(item, &required)| Item {
            required,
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
    let fits = |item: &Item| {
        item.required.index() < classes && item.success.len() == 1 << item.required.len()
    };
    let are_classes = classes.is_power_of_two() && classes <= 1 << MAX_ATTRIBUTES;
    if !are_classes || items.len() != patterns.items() || !items.iter().all(fits) {
        return Err(ResponseError::Shape);
    }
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
