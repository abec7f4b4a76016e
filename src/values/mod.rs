//! The values that pass between stages, each beside its file format.

pub mod absolute_fit;
pub mod anchors;
mod answer_options;
pub mod any_fit;
pub mod booklets;
pub mod calibration;
pub mod categories;
pub mod caveats;
pub mod cell_support;
pub mod corpus;
pub mod design;
pub mod exploratory;
pub mod factor_names;
pub mod fit;
pub mod fit_matching;
mod fit_tables;
pub mod ids;
pub mod item_text;
pub mod items;
pub mod likelihoods;
pub mod loading_pattern;
pub mod missing_codes;
pub mod model_summary;
pub mod npy;
pub mod occurrences;
pub mod persistence;
pub mod person_scores;
mod prelude;
pub mod q;
pub mod q_errors;
pub mod rating_words;
mod raw_ratings;
pub mod replicate;
pub mod response_model;
pub mod responses;
mod rows;
pub mod scale;
pub mod scores;
pub mod vectors;
pub mod words;

use flow::engine::{AnyError, Catalog, Format};
use tables::DataError;

pub fn register(catalog: Catalog) -> Catalog {
    catalog
        .format::<tables::table::Table>()
        .format::<items::ItemBank>()
        .format::<q::QMatrix>()
        .format::<corpus::Documents>()
        .format::<occurrences::Occurrences>()
        .format::<words::WordList>()
        .format::<words::LemmaDictionary>()
        .format::<vectors::Vectors>()
        .format::<calibration::CalibrationFile>()
        .format::<scores::Scores>()
        .format::<anchors::Anchors>()
        .format::<design::Design>()
        .format::<fit::Fit>()
        .format::<exploratory::Exploratory>()
        .format::<any_fit::AnyFit>()
        .format::<loading_pattern::LoadingPattern>()
        .format::<persistence::Persistence>()
        .format::<responses::Responses>()
        .format::<model_summary::ModelSummary>()
        .format::<response_model::ResponseModel>()
        .format::<absolute_fit::AbsoluteFit>()
        .format::<replicate::Replicate>()
        .format::<likelihoods::Likelihoods>()
}

/// The canonical bytes of a JSON output.
pub fn json_bytes(value: &impl serde::Serialize) -> Result<Vec<u8>, DataError> {
    let mut bytes = serde_json::to_vec(value)?;
    bytes.push(b'\n');
    Ok(bytes)
}

/// Reads the result.json of `an_op`, such as "a `factor`".
fn read_result<T: serde::de::DeserializeOwned>(bytes: &[u8], an_op: &str) -> Result<T, AnyError> {
    serde_json::from_slice(bytes)
        .map_err(|error| format!("this is not {an_op} stage's result.json: {error}").into())
}

/// The canonical bytes of a format that is streamed.
fn imported<T: Format>(mut bytes: &[u8], extension: &str) -> Result<Vec<u8>, AnyError> {
    let mut canonical = Vec::new();
    T::import(&mut bytes, extension, &mut canonical)?;
    Ok(canonical)
}
