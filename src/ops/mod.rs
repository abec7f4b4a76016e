//! The built-in ops: the only code that sees both the engine and the psychometrics.

mod adopt;
mod aligned_fits;
mod attribute_names;
mod cell_stability;
mod census;
mod checks;
mod command;
mod compare;
mod compare_models;
mod compare_structures;
mod composition;
mod corpus;
mod correlations;
mod count_stability;
mod covariance_residuals;
mod design;
mod embed_items;
mod embed_words;
mod examples;
mod factor;
mod factor_formats;
mod foresight;
mod formats;
mod gathered_fits;
mod gdina;
mod held_out;
mod hull;
mod identification;
mod irt;
mod items;
mod labelled;
mod markers;
mod misspecify_q;
mod persistence;
mod q_matrix;
mod q_screen;
mod report;
mod response_fit;
mod response_formats;
mod responses;
mod sample;
mod score_q;
mod scores;
mod simulate;
pub mod starter;
mod subsample;
mod table;
mod text_formats;
mod unidentified;
mod vectors;
mod vocab;

use flow::engine::Catalog;

/// Every op and format that a pipeline may name.
pub fn catalog() -> Catalog {
    let catalog = formats::register(Catalog::default());
    // Items and tables
    let catalog = catalog
        .op::<items::Items>()
        .op::<table::Stack>()
        .op::<report::Report>()
        .op::<command::Command>();
    // Text
    let catalog = text_formats::register(catalog)
        .op::<corpus::Corpus>()
        .op::<vocab::Vocab>()
        .op::<embed_words::EmbedWords>()
        .op::<embed_items::EmbedItems>()
        .op::<vectors::ReadVectors>()
        .op::<scores::Score>()
        .op::<subsample::Subsample>();
    // Factors
    let catalog = factor_formats::register(catalog)
        .op::<design::MakeDesign>()
        .op::<factor::Factor>()
        .op::<persistence::FindPersistence>()
        .op::<census::Census>()
        .op::<markers::Markers>()
        .op::<compare_structures::CompareStructures>()
        .op::<adopt::Adopt>()
        .op::<q_matrix::MakeQ>();
    // Reading and comparing maps
    let catalog = catalog
        .op::<compare::Compare>()
        .op::<cell_stability::CellStability>()
        .op::<count_stability::CountStability>()
        .op::<composition::Compose>()
        .op::<examples::Examples>()
        .op::<covariance_residuals::CovarianceResiduals>()
        .op::<q_screen::ScreenQ>();
    // Responses
    let catalog = response_formats::register(catalog)
        .op::<responses::ReadResponses>()
        .op::<simulate::Simulate>()
        .op::<misspecify_q::MisspecifyQ>()
        .op::<score_q::ScoreQ>()
        .op::<gdina::Gdina>()
        .op::<hull::Hull>()
        .op::<irt::Irt>()
        .op::<compare_models::CompareModels>();
    held_out::register(checks::register(catalog)).foreseeing(foresight::foresee)
}
