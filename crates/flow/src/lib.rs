//! The workflow engine: pipelines, runs, the cache and its audit. It knows no psychometrics.

pub mod audit;
pub mod engine;
pub mod pipeline;
pub mod store;
