//! A declarative workflow engine with content-addressed caching, for embedding-based psychometrics.
//!
//! `docs/architecture.md` says what each module is for and which may depend on which.

pub mod cli;
pub mod ops;
pub mod values;
