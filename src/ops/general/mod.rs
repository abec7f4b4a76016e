//! Ops for any study: the item bank, tables, scripts and the report.

pub mod command;
pub mod items;
pub mod report;
pub mod table;

use flow::engine::Catalog;

pub fn register(catalog: Catalog) -> Catalog {
    catalog
        .op::<items::Items>()
        .op::<table::Stack>()
        .op::<command::Command>()
        .op::<report::Report>()
}
