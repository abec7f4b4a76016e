//! What may be shown and shared of a run: only what its ops declare open.
//!
//! A report, an export and a push all go by [`Screen`], which judges records as they are in any cache, however old.

mod log;
mod screen;

pub use log::{RedactedLog, hide_overrides, redact_log};
pub use screen::Screen;

use serde::Serialize;

/// Stands where a private value was.
pub const PRIVATE: &str = "(private)";

/// Who may see a file, the least private first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Privacy {
    Open,
    /// Open but for the items' text, which a report may quote.
    ItemText,
    #[default]
    Private,
    /// Private, with a row per person.
    Personal,
}
