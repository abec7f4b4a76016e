//! Ops that go from a corpus to the words' scores, and describe those.

pub mod corpus;
pub mod embed_items;
pub mod embed_words;
pub mod marginal_shape;
pub mod near_duplicates;
pub mod profile_concentration;
pub mod scores;
pub mod subsample;
pub mod vectors;
pub mod vocab;

use flow::engine::Catalog;

pub fn register(catalog: Catalog) -> Catalog {
    catalog
        .op::<corpus::Corpus>()
        .op::<vocab::Vocab>()
        .op::<embed_words::EmbedWords>()
        .op::<embed_items::EmbedItems>()
        .op::<vectors::ReadVectors>()
        .op::<scores::Score>()
        .op::<subsample::Subsample>()
        .op::<marginal_shape::MarginalShape>()
        .op::<profile_concentration::ProfileConcentration>()
        .op::<near_duplicates::NearDuplicates>()
}
