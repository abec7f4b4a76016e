//! Transformer encoders: from text to word vectors and item vectors.
//!
//! `loader` reads a model. Every vector wanted of an encoder is a weighted sum of last-layer states. `pooling` says which
//! states and weights, `windows` cuts texts to the model's length, `order` and `runner` make batches of the
//! windows, and `bert` and `qwen3` compute the states, each once for every `backend`.

mod backend;
mod batch;
mod bert;
mod config;
mod encoder;
mod error;
mod hardware;
mod layers;
mod limits;
mod loader;
mod network;
mod order;
mod pooling;
mod qwen3;
mod runner;
mod settings;
pub mod text;
mod tokens;
mod weights;
mod windows;
mod word_sums;

pub use encoder::{Encoder, Framing};
pub use error::EncoderError;
pub use hardware::{Hardware, Precision};
pub use limits::check_length;
pub use loader::Loader;
pub use pooling::TextVector;
pub use settings::Pooling;
pub use word_sums::{Amounts, WordSums, WordTotals};
