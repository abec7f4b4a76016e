//! Transformer encoders: from text to word vectors and item vectors, in f32.
//!
//! Every vector wanted of an encoder is a weighted sum of last-layer states. `pooling` says which
//! states and weights, `windows` cuts texts to the model's length, `batch` packs the windows without
//! padding, and `bert` and `qwen3` compute the states.

mod attention;
mod batch;
mod bert;
mod error;
mod kernels;
mod layers;
mod pooling;
mod qwen3;
mod settings;
mod tokens;
mod vector_math;
mod weights;
mod windows;
mod word_sums;

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use candle_core::Tensor;
use ndarray::{Array2, ArrayView1};
use rayon::prelude::*;

use batch::{Batch, Passage};
pub use error::EncoderError;
use layers::Workspace;
pub use pooling::TextVector;
pub use settings::Pooling;
use settings::{Architecture, Settings};
use tokens::Tokenizer;
use weights::Weights;
use windows::Windowing;
pub use word_sums::{Amounts, WordSums, WordTotals};

/// Batches in flight at once, which bounds the memory that a very long document takes.
const BATCHES_AT_ONCE: usize = 64;

trait Model: Send + Sync {
    /// The last layer's states at the batch's wanted tokens, one row each.
    fn forward(&self, batch: &Batch, workspace: &mut Workspace) -> candle_core::Result<Tensor>;
}

/// A loaded model. Any number of threads may use one at once.
pub struct Encoder {
    model: Box<dyn Model>,
    tokenizer: Tokenizer,
    settings: Settings,
    dimension: usize,
    idle_workspaces: Mutex<Vec<Workspace>>,
}

impl Encoder {
    pub fn load(folder: &Path) -> Result<Self, EncoderError> {
        let files = crate::hub::model_files(folder)?;
        let settings = Settings::read(folder)?;
        let tokenizer = Tokenizer::read(folder, settings.lower_case)?;
        let weights = Weights::open(folder, &files)?;
        let (model, dimension): (Box<dyn Model>, _) = match &settings.architecture {
            Architecture::Bert(config) => (
                Box::new(bert::Bert::load(config, weights)?),
                config.hidden_size,
            ),
            Architecture::Qwen3(config) => (
                Box::new(qwen3::Qwen3::load(config, weights)?),
                config.hidden_size,
            ),
        };
        Ok(Self {
            model,
            tokenizer,
            settings,
            dimension: dimension.get(),
            idle_workspaces: Mutex::default(),
        })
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
            causal: matches!(self.settings.architecture, Architecture::Qwen3(_)),
        })
    }

    /// Row t is the sum of weight × state over the passages' taps with target t.
    ///
    /// Batches are cut by content alone and summed in order, so the threads change no bit.
    fn weighted_sums(
        &self,
        passages: &[Passage],
        targets: usize,
    ) -> Result<Array2<f64>, EncoderError> {
        let mut sums = Array2::<f64>::zeros((targets, self.dimension));
        for group in batch::cut(passages).chunks(BATCHES_AT_ONCE) {
            let encoded: Vec<_> = group.par_iter().map(|p| self.encode(p)).collect();
            for result in encoded {
                let (batch, states) = result?;
                for tap in &batch.taps {
                    let state = ArrayView1::from(&states[tap.token]);
                    sums.row_mut(tap.target)
                        .zip_mut_with(&state, |sum, &x| *sum += tap.weight * f64::from(x));
                }
            }
        }
        if sums.iter().any(|x| !x.is_finite()) {
            return Err(EncoderError::NotFinite);
        }
        Ok(sums)
    }

    fn encode(&self, passages: &[Passage]) -> Result<(Batch, Vec<Vec<f32>>), EncoderError> {
        let idle = || (self.idle_workspaces.lock()).unwrap_or_else(PoisonError::into_inner);
        let batch = Batch::pack(passages);
        let mut workspace = idle().pop().unwrap_or_default();
        let states = self.model.forward(&batch, &mut workspace)?.to_vec2()?;
        idle().push(workspace);
        Ok((batch, states))
    }
}
