//! Tables: reads them as people save them, and writes them as CSV.

pub mod archive;
pub mod encoding;
pub mod limits;
pub mod panics;
pub mod sheet;
pub mod summary_row;
pub mod table;

/// What is wrong with the content of a file. Whoever opened the file adds its name.
#[derive(Debug, thiserror::Error)]
pub enum DataError {
    #[error("line {line}: {problem}")]
    AtLine { line: u64, problem: String },
    #[error("row {row}: {problem}")]
    AtRow { row: u64, problem: String },
    #[error("{0}")]
    Whole(String),
    /// The file is damaged or too large, so that no setting would help.
    #[error("{0}")]
    Unreadable(String),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}
