//! Word vectors and text vectors, as weighted sums of the tokens' states.

use base::memory::Reservation;
use indexmap::IndexMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::batch::{Passage, WeightedToken};
use super::encoder::{Encoder, Framing, Request};
use super::error::EncoderError;
use super::limits::{reserve_tokens, reserve_vectors};
use super::settings::Pooling;
use super::tokens::Tokens;
use super::windows::{Window, Windowing};
use super::word_sums::{Amounts, LemmaSum, WordSums};
use crate::text::Document;

#[derive(Default, Serialize, Deserialize)]
pub struct TextVector {
    /// Not normalised.
    pub vector: Vec<f32>,
    pub amounts: Amounts,
}

/// What a shard's sums stand for.
struct Tally<'a> {
    /// Each target's lemma, and the documents that have it.
    counts: IndexMap<&'a str, usize>,
    amounts: Amounts,
    _reserved: Vec<Reservation>,
}

impl Encoder {
    /// An occurrence is the mean of the tokens that overlap it, and a document's mean is that of
    /// its occurrences. Equal documents are encoded once, and each of them counts.
    pub fn word_sums(
        &self,
        documents: &[Document],
        framing: Framing,
    ) -> Result<WordSums, EncoderError> {
        let mut only = WordSums::default();
        self.word_sums_of_each(&[documents], framing, |_, sums| only = sums)?;
        Ok(only)
    }

    /// [`Encoder::word_sums`] for several shards at once, which is faster. `done` gets each, with its place, as it ends.
    pub fn word_sums_of_each(
        &self,
        shards: &[impl AsRef<[Document]> + Sync],
        framing: Framing,
        mut done: impl FnMut(usize, WordSums) + Send,
    ) -> Result<(), EncoderError> {
        let requests = (shards.par_iter()).map(|shard| self.word_request(shard.as_ref(), framing));
        let (requests, tallies): (Vec<_>, Vec<_>) = requests.collect::<Result<_, _>>()?;
        let most_lemmas = requests.iter().map(|it| it.targets).max().unwrap_or(0);
        let _vectors = reserve_vectors(most_lemmas, self.settings.dimension)?;
        self.weighted_sums(&requests, |at, sums| {
            let Tally {
                counts, amounts, ..
            } = &tallies[at];
            let lemmas = (counts.iter().zip(sums))
                .map(|((&lemma, &documents), sum)| (lemma.to_owned(), LemmaSum { documents, sum }));
            done(
                at,
                WordSums {
                    lemmas: lemmas.collect(),
                    amounts: *amounts,
                },
            );
        })
    }

    fn word_request<'a>(
        &self,
        documents: &'a [Document],
        framing: Framing,
    ) -> Result<(Request, Tally<'a>), EncoderError> {
        let mut distinct = IndexMap::<&Document, usize>::new();
        for document in documents {
            *distinct.entry(document).or_default() += 1;
        }
        let mut counts = IndexMap::new();
        let (mut passages, mut reserved) = (Vec::new(), Vec::new());
        let mut amounts = Amounts::default();
        for (document, copies) in distinct {
            let tokens = self
                .tokenizer
                .tokenize(self.prompt(framing), &document.text)?;
            let windowing = self.windowing(&tokens, framing)?;
            reserved.push(reserve_tokens(tokens.text.len())?);
            let terms = word_weights(document, copies, &tokens, &mut counts);
            let windows = windowing.cut(tokens.text.len());
            amounts += Amounts::of(copies, tokens.text.len(), windows.len());
            passages.extend(
                windows
                    .iter()
                    .filter_map(|window| word_passage(&tokens, &windowing, window, &terms)),
            );
        }

        let targets = counts.len();
        let tally = Tally {
            counts,
            amounts,
            _reserved: reserved,
        };
        Ok((Request { passages, targets }, tally))
    }

    /// A text longer than the window gets the mean of its windows' pooled vectors, each weighted
    /// by the tokens that it owns.
    pub fn text_vector(
        &self,
        text: &str,
        pooling: Pooling,
        framing: Framing,
    ) -> Result<TextVector, EncoderError> {
        let mut only = TextVector::default();
        self.text_vector_of_each(&[text], pooling, framing, |_, vector| only = vector)?;
        Ok(only)
    }

    /// [`Encoder::text_vector`] for several texts at once, which is faster. `done` gets each, with its place, as it ends.
    pub fn text_vector_of_each(
        &self,
        texts: &[&str],
        pooling: Pooling,
        framing: Framing,
        mut done: impl FnMut(usize, TextVector) + Send,
    ) -> Result<(), EncoderError> {
        let requests = (texts.par_iter()).map(|text| self.text_request(text, pooling, framing));
        let (requests, amounts): (Vec<_>, Vec<_>) = requests.collect::<Result<_, _>>()?;
        self.weighted_sums(&requests, |at, sums| {
            done(
                at,
                TextVector {
                    vector: sums.concat(),
                    amounts: amounts[at],
                },
            );
        })
    }

    fn text_request(
        &self,
        text: &str,
        pooling: Pooling,
        framing: Framing,
    ) -> Result<(Request, Amounts), EncoderError> {
        let prompt = self.prompt(framing);
        let tokens = self.tokenizer.tokenize(prompt, text)?;
        let length = tokens.text.len();
        if length == 0 {
            return Err(EncoderError::NoTokens(text.to_owned()));
        }
        let unpooled = match prompt.is_empty() || self.settings.pools_prompt() {
            true => 0,
            false => self.tokenizer.prompt_length(prompt)?,
        };
        let passage = |window: &Window| {
            let ids = window_ids(&tokens, window);
            let first = unpooled.min(ids.len() - 1);
            let pooled = match pooling {
                Pooling::Mean => first..ids.len(),
                Pooling::Cls => first..first + 1,
                Pooling::Last => ids.len() - 1..ids.len(),
            };
            let weight = window.owned.len() as f64 / (length * pooled.len()) as f64;
            let target = 0;
            let terms = pooled
                .map(|token| WeightedToken {
                    token,
                    target,
                    weight,
                })
                .collect();
            Passage { ids, terms }
        };
        let passages: Vec<_> = self
            .windowing(&tokens, framing)?
            .cut(length)
            .iter()
            .map(passage)
            .collect();
        let amounts = Amounts::of(1, length, passages.len());
        Ok((
            Request {
                passages,
                targets: 1,
            },
            amounts,
        ))
    }
}

/// The weighted tokens, sorted by token, that add `copies` of each lemma's mean to its place in `counts`.
fn word_weights<'a>(
    document: &'a Document,
    copies: usize,
    tokens: &Tokens,
    counts: &mut IndexMap<&'a str, usize>,
) -> Vec<WeightedToken> {
    let mut terms = Vec::new();
    for (lemma, spans) in &document.lemmas {
        let overlaps = spans.iter().map(|&span| tokens.overlapping(span));
        // A tokenizer may drop characters that it does not know.
        let occurrences: Vec<_> = overlaps.filter(|tokens| !tokens.is_empty()).collect();
        if occurrences.is_empty() {
            continue;
        }
        let entry = counts.entry(lemma);
        let target = entry.index();
        *entry.or_default() += copies;
        for occurrence in &occurrences {
            let weight = copies as f64 / (occurrences.len() * occurrence.len()) as f64;
            terms.extend(occurrence.clone().map(|token| WeightedToken {
                token,
                target,
                weight,
            }));
        }
    }
    terms.sort_by_key(|term| term.token);
    terms
}

/// The window with the weighted tokens that it owns, unless it owns none.
fn word_passage(
    tokens: &Tokens,
    windowing: &Windowing,
    window: &Window,
    terms: &[WeightedToken],
) -> Option<Passage> {
    let first_from = |token| terms.partition_point(|term| term.token < token);
    let owned = &terms[first_from(window.owned.start)..first_from(window.owned.end)];
    let in_window = |term: &WeightedToken| WeightedToken {
        token: term.token - window.seen.start + tokens.opening.len(),
        ..*term
    };
    let terms: Vec<WeightedToken> = owned.iter().map(in_window).collect();
    let last = terms.last()?.token;
    let mut ids = window_ids(tokens, window);
    if windowing.causal {
        ids.truncate(last + 1);
    }
    Some(Passage { ids, terms })
}

fn window_ids(tokens: &Tokens, window: &Window) -> Vec<u32> {
    let text = &tokens.text[window.seen.clone()];
    [&tokens.opening, text, &tokens.closing].concat()
}
