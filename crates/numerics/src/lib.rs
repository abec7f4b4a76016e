//! The estimators, as functions of matrices. They know no files and no engine.

pub mod factor;
pub mod linalg;
pub mod response;
pub mod scales;
pub mod statistics;
