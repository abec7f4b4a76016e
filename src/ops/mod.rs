//! The built-in ops: the only code that sees both the engine and the psychometrics.

mod formats;
mod items;
mod labelled;
mod table;

use crate::engine::Catalog;

#[allow(clippy::let_and_return)]
/// Every op and format that a pipeline may name.
pub fn catalog() -> Catalog {
    let catalog = formats::register(Catalog::default());
    // Items and tables
    let catalog = catalog.op::<items::Items>().op::<table::Stack>();
    // Text

    // Factors

    // Responses

    catalog
}
