//! Ops for building a scale: they place, screen and choose items, with or without ratings.

pub mod calibrate;
pub mod item_analysis;
pub mod place_items;
pub mod predict_correlations;
mod rated_scales;
pub mod short_form;

use flow::engine::Catalog;

/// The cosine from which two items say the same, in these ops. A rewording seldom reaches that of `near_duplicates`.
const SAME_CONTENT: f64 = 0.8;

pub fn register(catalog: Catalog) -> Catalog {
    catalog
        .op::<place_items::PlaceItems>()
        .op::<calibrate::Calibrate>()
        .op::<predict_correlations::PredictCorrelations>()
        .op::<item_analysis::ItemAnalysis>()
        .op::<short_form::ShortForm>()
}
