//! Ops that read and compare maps of items on factors.

pub mod cell_stability;
pub mod compare;
pub mod compare_pairs;
pub mod composition;
pub mod count_stability;
pub mod covariance_residuals;
pub mod examples;
pub mod q_matrix;
pub mod q_screen;
pub mod verdict;

use flow::engine::Catalog;

pub fn register(catalog: Catalog) -> Catalog {
    catalog
        .op::<q_matrix::MakeQ>()
        .op::<verdict::Verdict>()
        .op::<compare_pairs::ComparePairs>()
        .op::<compare::Compare>()
        .op::<cell_stability::CellStability>()
        .op::<count_stability::CountStability>()
        .op::<composition::Compose>()
        .op::<examples::Examples>()
        .op::<covariance_residuals::CovarianceResiduals>()
        .op::<q_screen::ScreenQ>()
}
