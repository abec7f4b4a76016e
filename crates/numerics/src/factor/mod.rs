//! The factor model of a score matrix: its estimator, its fit, and the search for a structure that persists.
//!
//! Items are rows and factors are columns throughout.

pub mod alignment;
pub mod central;
pub mod composition;
pub mod counts;
pub mod design;
pub mod estimator;
pub mod factor_scores;
pub mod identification;
pub mod keyed_pairs;
pub mod least_squares;
pub mod map;
pub mod markers;
pub mod matching;
mod missing;
pub mod naming;
pub mod oblimin;
pub mod pair_agreement;
pub mod parallel;
pub mod persistence;
pub mod polychoric;
pub mod rank;
pub mod stability;
pub mod standardize;
pub mod statistics;
pub mod trait_match;
pub mod varimax;
