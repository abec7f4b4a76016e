//! A declarative workflow engine with content-addressed caching, for embedding-based psychometrics.
//!
//! `docs/architecture.md` says what each module is for and which may depend on which.

pub mod audit;
pub mod cli;
pub mod data;
pub mod device;
pub mod encoder;
pub mod engine;
pub mod factor;
pub mod hub;
pub mod linalg;
pub mod memory;
pub mod ops;
pub mod pipeline;
pub mod report;
pub mod response;
pub mod statistics;
pub mod store;
pub mod text;
pub mod wording;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
