//! A loaded model, and the weighted sums of its tokens' states from which all vectors are made.

use ndarray::{Array2, ArrayView1};

use super::batch::Passage;
use super::error::EncoderError;
use super::network::Network;
use super::runner::Runner;
use super::settings::{Pooling, Settings};
use super::tokens::{Tokenizer, Tokens};
use super::windows::Windowing;

/// The window and the prompt to use in place of the model's own.
#[derive(Debug, Default, Clone, Copy)]
pub struct Framing<'a> {
    /// The number of tokens at a time.
    pub window: Option<usize>,
    /// What goes before the text in every window.
    pub prompt: Option<&'a str>,
}

/// A loaded model. Any number of threads may use one at once.
pub struct Encoder {
    pub(super) network: Network,
    pub(super) runner: Runner,
    pub(super) tokenizer: Tokenizer,
    pub(super) settings: Settings,
}

impl Encoder {
    /// The pooling that the model was trained with.
    pub fn pooling(&self) -> Result<Pooling, EncoderError> {
        self.settings.pooling()
    }

    /// The prompt that is used under this framing.
    pub fn prompt<'a>(&'a self, framing: Framing<'a>) -> &'a str {
        framing.prompt.unwrap_or(&self.settings.prompt)
    }

    pub(super) fn windowing(
        &self,
        tokens: &Tokens,
        framing: Framing,
    ) -> Result<Windowing, EncoderError> {
        let fixed = tokens.opening.len() + tokens.closing.len();
        Ok(Windowing {
            length: self.settings.window(framing.window, fixed)? - fixed,
            causal: self.settings.architecture.is_causal(),
        })
    }

    /// Row t is the sum of weight × state over the passages' weighted tokens with target t, in their order.
    pub(super) fn weighted_sums(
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
            for term in &batch.terms {
                let state = ArrayView1::from(&states[term.token * sizes.hidden..][..dimension]);
                sums.row_mut(term.target)
                    .zip_mut_with(&state, |sum, &x| *sum += term.weight * f64::from(x));
            }
        })?;
        if sums.iter().any(|x| !x.is_finite()) {
            return Err(EncoderError::NotFinite);
        }
        Ok(sums)
    }
}
