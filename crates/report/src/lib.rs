//! Sets a study's findings, figures and tables as a web page, SVG, LaTeX and a workbook.
//!
//! It knows nothing of where they came from. All markup goes through `maud`, which escapes every text.

mod columns;
pub mod document;
pub mod drawing;
pub mod finding;
pub mod latex;
mod lineage;
pub mod methods;
pub mod names;
pub mod page;
pub mod terms;
pub mod workbook;

pub use columns::number;
