//! Models of scored responses: G-DINA and its reduced forms, Hull-PVAF, item response models, and their fit.
//!
//! Items and attributes are known by position here; callers match them by id.

mod accelerate;
mod attributes;
mod blocks;
mod covariance;
mod criteria;
mod em;
mod expectation;
pub mod footprint;
pub mod gdina;
pub mod goodness;
pub mod hull;
pub mod identification;
pub mod invariance;
pub mod irt;
pub mod mirt;
pub mod misspecify;
mod patterns;
mod posterior;
mod quadrature;
mod selection;
mod sharing;
pub mod simulate;
mod tiles;
pub mod weights;

pub use attributes::{AttributeSet, Requirements};
pub use criteria::Criteria;
pub use em::{Controls, Convergence};
pub use patterns::Patterns;

pub const MAX_ITEMS: usize = 2_000;
pub const MAX_CATEGORIES: usize = 32;
pub const MAX_ATTRIBUTES: usize = 15;

/// The least distance of a G-DINA success probability from 0 and from 1.
pub const PROBABILITY_FLOOR: f64 = 1e-4;

/// Why a response model could not be set up or fitted.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ResponseError {
    #[error("{0} attributes are more than the limit of {MAX_ATTRIBUTES}")]
    TooManyAttributes(usize),
    #[error("{0} items are more than the limit of {MAX_ITEMS}")]
    TooManyItems(usize),
    #[error("an item's {0} attributes are more than G-DINA's limit of {limit}", limit = gdina::MAX_ITEM_ATTRIBUTES)]
    ItemTooLarge(usize),
    #[error("the Q matrix has no attribute")]
    NoAttributes,
    #[error("no person has answered anything")]
    NoAnswers,
    #[error("a weight is not a positive number")]
    Weight,
    #[error("the responses or the Q matrix have rows of the wrong length or number")]
    Shape,
    #[error("the log-likelihood is not finite")]
    Breakdown,
}
