//! Ops that read responses, and fit and compare response models.

pub mod compare_held_out;
pub mod compare_models;
pub mod compare_null;
pub mod gdina;
pub mod hull;
pub mod invariance;
pub mod irt;
pub mod item_statistics;
pub mod misspecify_q;
pub mod model_fit;
pub mod permute_q;
pub mod predict_parameters;
pub mod replicate_errors;
pub mod replicate_weights;
pub mod residual_geometry;
pub mod responses;
pub mod score_persons;
pub mod score_q;
pub mod simulate;
pub mod split_persons;
pub mod sum_folds;

use flow::engine::Catalog;

pub fn register(catalog: Catalog) -> Catalog {
    catalog
        .op::<responses::ReadResponses>()
        .op::<simulate::Simulate>()
        .op::<hull::Hull>()
        .op::<gdina::Gdina>()
        .op::<irt::Irt>()
        .op::<model_fit::ModelFit>()
        .op::<invariance::Invariance>()
        .op::<replicate_weights::ReplicateWeights>()
        .op::<replicate_errors::ReplicateErrors>()
        .op::<compare_models::CompareModels>()
        .op::<misspecify_q::MisspecifyQ>()
        .op::<score_q::ScoreQ>()
        .op::<permute_q::PermuteQ>()
        .op::<compare_null::CompareNull>()
        .op::<item_statistics::ItemStatistics>()
        .op::<residual_geometry::ResidualGeometry>()
        .op::<predict_parameters::PredictParameters>()
        .op::<split_persons::SplitPersons>()
        .op::<score_persons::ScorePersons>()
        .op::<sum_folds::SumFolds>()
        .op::<compare_held_out::CompareHeldOut>()
}
