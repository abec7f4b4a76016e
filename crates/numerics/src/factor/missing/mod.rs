//! Ratings with missing cells: their patterns, their likelihood, and the saturated model.

mod conditional;
mod patterns;
mod saturated;

pub(super) use conditional::{ScoreMoments, log_likelihood};
pub(super) use patterns::{Patterns, depends_on_ratings};
pub(super) use saturated::Saturated;
