//! Answers questions about results from the cache's records and logs.

mod cells;
mod diff;
mod export;
mod lineage;
mod readme;
mod ro_crate;
mod runs;
mod snapshot;
mod verify;

pub use cells::TableChange;
pub use diff::{Difference, StageDifference, diff};
pub use export::{ExportOptions, export};
pub use lineage::{Lineage, TaskLineage, why};
pub use runs::{RunState, RunSummary, chosen_run, runs_named};
pub use snapshot::Snapshot;
pub use verify::verify;

use crate::store::StoreError;
use std::time::SystemTime;

#[derive(Debug, thiserror::Error)]
pub enum AuditError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("{0}")]
    Refused(String),
}

/// `2027-01-02T08:41:16Z`.
pub fn timestamp(time: SystemTime) -> String {
    humantime::format_rfc3339_seconds(time).to_string()
}
