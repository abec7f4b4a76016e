//! Text, encoders and the hub.

mod corpora;
mod devices;
mod downloads;
mod encoder;
pub mod fixtures;
mod hub;
pub mod mock_hub;
mod own_vectors;
mod plain_bert;
mod refusals;
mod saved_settings;
mod study;
mod upgrade;
mod words;
