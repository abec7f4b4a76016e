//! Text, encoders and the hub.

mod encoder;
mod fixtures;
mod plain_bert;
mod words;
