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
use network::Network;
pub use pooling::TextVector;
use runner::Runner;
use settings::Settings;
pub use settings::{Pooling, Precision};
use tokens::Tokenizer;
use windows::Windowing;
pub use word_sums::{Amounts, WordSums, WordTotals};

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
        Blueprint::read(folder, Hardware::Cpu, Precision::F32)?.load()
    }

    /// The pooling that the model was trained with.
    pub fn pooling(&self) -> Result<Pooling, EncoderError> {
        self.settings.pooling()
    }

    /// `window` replaces the model's own number of tokens at a time.
    fn windowing(&self, window: Option<usize>) -> Result<Windowing, EncoderError> {
        let special = self.tokenizer.special_tokens();
        Ok(Windowing {
            length: self.settings.window(window, special)? - special,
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
        let mut sums = Array2::<f64>::zeros((targets, sizes.hidden));
        self.runner.run(&self.network, passages, |batch, states| {
            for tap in &batch.taps {
                let state = ArrayView1::from(&states[tap.token * sizes.hidden..][..sizes.hidden]);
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
