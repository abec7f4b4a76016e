//! Transformer encoders: from text to word vectors and item vectors.
//!
//! Every vector wanted of an encoder is a weighted sum of last-layer states. `pooling` says which
//! states and weights, `windows` cuts texts to the model's length, `runner` makes batches of the
//! windows, and `bert` and `qwen3` compute the states, each once for every `backend`.

mod backend;
mod batch;
mod bert;
mod blueprint;
mod error;
mod hardware;
mod layers;
mod limits;
mod network;
mod pooling;
mod qwen3;
mod runner;
mod settings;
pub mod text;
mod tokens;
mod weights;
mod windows;
mod word_sums;

use std::path::Path;

use ndarray::{Array2, ArrayView1};

use batch::Passage;
pub use blueprint::Blueprint;
pub use error::EncoderError;
pub use hardware::Hardware;
pub use limits::check_length;
use network::Network;
pub use pooling::TextVector;
use runner::Runner;
use settings::Settings;
pub use settings::{Pooling, Precision};
use tokens::{Tokenizer, Tokens};
use windows::Windowing;
pub use word_sums::{Amounts, WordSums, WordTotals};

/// What replaces a model's own way of taking in a text.
#[derive(Debug, Default, Clone, Copy)]
pub struct Framing<'a> {
    /// The number of tokens at a time.
    pub window: Option<usize>,
    /// What goes before the text in every window.
    pub prompt: Option<&'a str>,
}

/// A loaded model. Any number of threads may use one at once.
pub struct Encoder {
    network: Network,
    runner: Runner,
    tokenizer: Tokenizer,
    settings: Settings,
}

impl Encoder {
    /// On the CPU, in f32. A [`Blueprint`] has the other choices.
    pub fn load(folder: &Path) -> Result<Self, EncoderError> {
        hub::model_files(folder)?;
        let overrides = hub::Overrides::read(folder)?;
        Blueprint::read(folder, &overrides, Hardware::Cpu, Precision::F32)?.load()
    }

    /// The pooling that the model was trained with.
    pub fn pooling(&self) -> Result<Pooling, EncoderError> {
        self.settings.pooling()
    }

    /// The prompt that is used under this framing.
    pub fn prompt<'a>(&'a self, framing: Framing<'a>) -> &'a str {
        framing.prompt.unwrap_or(&self.settings.prompt)
    }

    fn windowing(&self, tokens: &Tokens, framing: Framing) -> Result<Windowing, EncoderError> {
        let fixed = tokens.opening.len() + tokens.closing.len();
        Ok(Windowing {
            length: self.settings.window(framing.window, fixed)? - fixed,
            causal: self.settings.architecture.is_causal(),
        })
    }

    /// Row t is the sum of weight × state over the passages' taps with target t, in their order.
    fn weighted_sums(
        &self,
        passages: &[Passage],
        targets: usize,
    ) -> Result<Array2<f64>, EncoderError> {
        let sizes = self.settings.architecture.sizes();
        // On a GPU, such an id would stop the whole process from using the device again.
        let mut ids = passages.iter().flat_map(|passage| &passage.ids);
        if let Some(id) = ids.find(|&&id| id as usize >= sizes.vocabulary) {
            let cause = format!("it gives the token {id}, which the weights lack");
            return Err(EncoderError::bad_file(hub::TOKENIZER, cause));
        }
        let dimension = self.settings.dimension;
        let mut sums = Array2::<f64>::zeros((targets, dimension));
        self.runner.run(&self.network, passages, |batch, states| {
            for tap in &batch.taps {
                let state = ArrayView1::from(&states[tap.token * sizes.hidden..][..dimension]);
                sums.row_mut(tap.target)
                    .zip_mut_with(&state, |sum, &x| *sum += tap.weight * f64::from(x));
            }
        })?;
        if sums.iter().any(|x| !x.is_finite()) {
            return Err(EncoderError::NotFinite);
        }
        Ok(sums)
    }
}
