//! Users' file formats, and the labelled values that pass between stages.

pub mod anchors;
pub mod booklets;
pub mod caveats;
pub mod corpus;
pub mod design;
pub mod exploratory;
pub mod factor_formats;
pub mod fit;
pub mod fit_reading;
mod fit_tables;
pub mod formats;
pub mod ids;
pub mod item_text;
pub mod items;
pub mod likelihoods;
pub mod missing_codes;
pub mod model_summary;
pub mod npy;
pub mod occurrences;
pub mod persistence;
pub mod person_scores;
mod plain_scores;
pub mod q;
pub mod q_errors;
mod raw_ratings;
pub mod response_model;
pub mod responses;
mod rows;
pub mod scale;
pub mod scores;
pub mod summarise;
pub mod text_formats;
pub mod vectors;
pub mod words;

use flow::engine::Catalog;
use tables::DataError;

pub fn register(catalog: Catalog) -> Catalog {
    factor_formats::register(text_formats::register(formats::register(catalog)))
        .format::<responses::Responses>()
        .format::<model_summary::ModelSummary>()
        .format::<response_model::ResponseModel>()
        .format::<likelihoods::Likelihoods>()
}

/// The canonical bytes of a JSON output.
pub fn json_bytes(value: &impl serde::Serialize) -> Result<Vec<u8>, DataError> {
    let mut bytes = serde_json::to_vec(value)?;
    bytes.push(b'\n');
    Ok(bytes)
}
