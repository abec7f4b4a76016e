//! A loaded model, and the weighted sums of its tokens' states from which all vectors are made.

use super::batch::Passage;
use super::error::EncoderError;
use super::network::Network;
use super::order::by_common_start;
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

/// Adding this and taking it away rounds a term to a multiple of 2⁻³⁰. Sums of such terms are exact, in any order.
const ROUNDER: f64 = 1.5 * (1 << 22) as f64;

/// What one result is made from.
pub(super) struct Request {
    pub passages: Vec<Passage>,
    /// How many vectors its weighted tokens add to. Each has at least one.
    pub targets: usize,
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
            causal: self.network.is_causal(),
        })
    }

    /// Gives `done` each request's place as soon as it has its sums: for each target, that of weight × state over
    /// its weighted tokens. On the CPU, they owe no bit to the other requests.
    pub(super) fn weighted_sums(
        &self,
        requests: &[Request],
        mut done: impl FnMut(usize, Vec<Vec<f32>>) + Send,
    ) -> Result<(), EncoderError> {
        let sizes = self.settings.architecture.sizes();
        let numbered = requests.iter().enumerate();
        let mut passages = Vec::from_iter(
            numbered.flat_map(|(at, it)| it.passages.iter().map(move |it| (at, it))),
        );
        // On a GPU, such an id would stop the whole process from using the device again.
        let mut ids = passages.iter().flat_map(|(_, passage)| &passage.ids);
        if let Some(id) = ids.find(|&&id| id as usize >= sizes.vocabulary) {
            let cause = format!("it gives the token {id}, which the weights lack");
            return Err(EncoderError::bad_file(hub::TOKENIZER, cause));
        }
        let is_reordered = self.network.is_causal();
        if is_reordered {
            by_common_start(&mut passages);
        }
        let (owners, passages): (Vec<_>, Vec<_>) = passages.into_iter().unzip();
        let mut left = Vec::from_iter(requests.iter().map(|it| it.passages.len()));
        (0..left.len())
            .filter(|&at| left[at] == 0)
            .for_each(|at| done(at, Vec::new()));
        // A sum takes memory only from its first term until its request ends.
        let mut sums = vec![Vec::<Vec<f64>>::new(); requests.len()];
        self.runner.run(&self.network, &passages, |at, states| {
            let owner = owners[at];
            sums[owner].resize(requests[owner].targets, Vec::new());
            for (terms, state) in passages[at]
                .terms_by_token()
                .zip(states.chunks(sizes.hidden))
            {
                for term in terms {
                    let sum = &mut sums[owner][term.target];
                    sum.resize(self.settings.dimension, 0.0);
                    for (sum, &x) in sum.iter_mut().zip(state) {
                        let x = term.weight * f64::from(x);
                        *sum += if is_reordered {
                            (x + ROUNDER) - ROUNDER
                        } else {
                            x
                        };
                    }
                }
            }
            left[owner] -= 1;
            if left[owner] == 0 {
                let sums = std::mem::take(&mut sums[owner]);
                if sums.iter().flatten().any(|x| !x.is_finite()) {
                    return Err(EncoderError::NotFinite);
                }
                let narrowed = |sum: Vec<f64>| sum.iter().map(|&x| x as f32).collect();
                done(owner, sums.into_iter().map(narrowed).collect());
            }
            Ok(())
        })
    }
}
