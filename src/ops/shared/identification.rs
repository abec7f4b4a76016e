//! What the response models' ops ask before a fit: whether the data identify it, and whether it fits in memory.

use crate::ops::prelude::*;
use crate::ops::shared::sample::Sample;
use base::memory::{self, Reservation};
use numerics::response::gdina::Settings;
use numerics::response::identification::{self, Caution, Unidentified};
use numerics::response::{Requirements, footprint};

impl Sample {
    /// The cautions on a G-DINA fit of this Q. Unavailable if the fit would mean nothing.
    pub fn identify(&self, q: &Requirements, settings: &Settings) -> Result<Vec<Caution>> {
        identification::gdina(&self.patterns, q, settings).map_err(|it| self.unavailable(it))
    }

    /// As `identify`, for a Q that is yet to be revised, which may give an attribute more items.
    pub fn identify_start(&self, q: &Requirements, settings: &Settings) -> Result<()> {
        match identification::gdina(&self.patterns, q, settings) {
            Ok(_) | Err(Unidentified::OneItem { .. }) => Ok(()),
            Err(cause) => Err(self.unavailable(cause)),
        }
    }

    /// Sets aside the memory of a G-DINA fit.
    pub fn reserve_gdina(&self, q: &Requirements, settings: &Settings) -> Result<Reservation> {
        let job = format!(
            "a fit of {} with {} ({} classes)",
            self.size(),
            counted(q.attributes(), "attribute"),
            grouped(q.classes())
        );
        let bytes = footprint::gdina(&self.patterns, q, settings);
        Ok(memory::reserve(job, bytes)?)
    }

    pub fn unavailable(&self, cause: Unidentified) -> TaskError {
        TaskError::unavailable(format!(
            "the model is not identified: {}",
            self.cause(&cause)
        ))
    }

    fn cause(&self, cause: &Unidentified) -> String {
        match cause {
            &Unidentified::TooFewPersons {
                persons,
                parameters,
            } => format!(
                "there are too few persons, {persons} for {}",
                counted(parameters, "parameter")
            ),
            &Unidentified::TooFewAnswers {
                answers,
                parameters,
            } => format!(
                "there are too few answers, {} for {}; it needs more persons, or fewer parameters",
                grouped(answers),
                counted(parameters, "parameter")
            ),
            Unidentified::NoVariation => {
                "every item is constant: all who answered it got it right, or all got it wrong"
                    .into()
            }
            Unidentified::TooFewItems {
                items,
                parameters,
                freedom,
            } => format!(
                "too few items were answered together: the response patterns of {} can determine at most {}, and the model has {}",
                quoted(self.items(), items),
                counted(*freedom, "parameter"),
                grouped(*parameters)
            ),
            &Unidentified::NoItem(attribute) => format!(
                "no item that anyone answered has the Q matrix's attribute {}",
                quoted(&self.attributes, &[attribute])
            ),
            &Unidentified::OnlyConstantItems(attribute) => format!(
                "every item of the attribute {} is constant: all who answered it got it right, or all got it wrong",
                quoted(&self.attributes, &[attribute])
            ),
            &Unidentified::OneItem { attribute, item } => format!(
                "only one item, {}, measures the attribute {}, so its mastery cannot be told from guessing and slipping; \
                 give the attribute more items, or remove it from the Q matrix",
                quoted(self.items(), &[item]),
                quoted(&self.attributes, &[attribute])
            ),
            &Unidentified::SameColumn([one, other]) => format!(
                "the attributes {} and {} have the same column in the Q matrix, over the items whose answers vary, \
                 so nothing tells them apart; merge them, or add items that require only one",
                quoted(&self.attributes, &[one]),
                quoted(&self.attributes, &[other])
            ),
            Unidentified::NoFiniteSlope => {
                "every slope grows without bound, since the items order the persons without error"
                    .into()
            }
        }
    }
}

pub fn quoted(names: &[impl std::fmt::Display], places: &[usize]) -> String {
    first_few(&Vec::from_iter(
        places.iter().map(|&at| format!("`{}`", names[at])),
    ))
}
