//! Text, encoders and the hub.

mod corpora;
mod encoder;
pub mod fixtures;
mod hub;
pub mod mock_hub;
mod own_vectors;
mod plain_bert;
mod study;
mod words;
