//! Ops that fit factor models, and choose among them.

pub mod adopt;
pub mod census;
pub mod clusters;
pub mod compare_structures;
pub mod design;
pub mod efa;
pub mod fit;
pub mod markers;
pub mod parallel_analysis;
pub mod persistence;
pub mod pseudo_factor;

use flow::engine::Catalog;

pub fn register(catalog: Catalog) -> Catalog {
    catalog
        .op::<design::MakeDesign>()
        .op::<fit::Factor>()
        .op::<persistence::FindPersistence>()
        .op::<census::Census>()
        .op::<markers::Markers>()
        .op::<compare_structures::CompareStructures>()
        .op::<adopt::Adopt>()
        .op::<efa::Efa>()
        .op::<pseudo_factor::PseudoFactor>()
        .op::<parallel_analysis::Parallel>()
        .op::<clusters::Clusters>()
}
