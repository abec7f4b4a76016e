//! The built-in ops, by subject. They join the engine to the psychometrics.

pub(crate) mod factor;
pub(crate) mod general;
pub(crate) mod maps;
mod prelude;
pub(crate) mod response;
pub(crate) mod scales;
pub(crate) mod shared;
pub(crate) mod text;

use flow::engine::Catalog;

/// Every op and format that a pipeline may name. Findings and figures are told in the order of registration.
pub fn catalog() -> Catalog {
    let subjects = [
        text::register,
        factor::register,
        maps::register,
        response::register,
        scales::register,
        general::register,
    ];
    let formats = crate::values::register(Catalog::default());
    subjects
        .iter()
        .fold(formats, |catalog, register| register(catalog))
}
