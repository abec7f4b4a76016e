//! Every integration test, in one binary so that the library is linked once.

mod checks;
#[cfg(unix)]
mod cluster;
mod demo;
mod encoding;
mod engine;
mod factor;
mod files;
mod linalg;
mod manual;
mod maps;
mod pins;
mod report;
mod response;
mod scales;
pub mod support;
