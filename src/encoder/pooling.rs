//! Word vectors and text vectors, as weighted sums of the tokens' states.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use ndarray::Array2;

use super::batch::{Passage, Tap};
use super::tokens::Tokens;
use super::windows::Window;
use super::{Encoder, EncoderError, Pooling};
use crate::text::Document;

/// What some documents add to the word vectors. A word's vector is its sum over its documents.
pub struct WordSums {
    /// Sorted.
    pub lemmas: Vec<String>,
    /// The number of documents that hold each lemma.
    pub documents: Vec<u64>,
    /// Per lemma, the sum of its documents' means.
    pub sums: Array2<f64>,
    /// The documents' tokens, without the special ones.
    pub tokens: u64,
    /// The documents that were longer than the window.
    pub windowed: u64,
}

pub struct TextVectors {
    /// One row per text, not normalised.
    pub vectors: Array2<f64>,
    /// Each text's tokens, without the special ones.
    pub tokens: Vec<u64>,
    /// The texts that were longer than the window.
    pub windowed: u64,
}

impl Encoder {
    /// An occurrence is the mean of the tokens that overlap it, and a document's mean is that of
    /// its occurrences. Equal documents are encoded once, and each of them counts.
    pub fn word_sums(&self, documents: &[Document]) -> Result<WordSums, EncoderError> {
        let mut distinct = IndexMap::<&Document, u64>::new();
        for document in documents {
            *distinct.entry(document).or_default() += 1;
        }
        let mut counts = IndexMap::<&str, u64>::new();
        let mut passages = Vec::new();
        let (mut all_tokens, mut windowed) = (0, 0);
        for (document, copies) in distinct {
            let tokens = self.tokenizer.tokenize(&document.text)?;
            let mut taps = Vec::new();
            for found in &document.lemmas {
                let overlaps = found.spans.iter().map(|span| tokens.overlapping(span));
                let occurrences: Vec<_> = overlaps.filter(|tokens| !tokens.is_empty()).collect();
                if occurrences.is_empty() {
                    continue;
                }
                let entry = counts.entry(&found.lemma);
                let target = entry.index();
                *entry.or_default() += copies;
                for occurrence in &occurrences {
                    let weight = copies as f64 / (occurrences.len() * occurrence.len()) as f64;
                    taps.extend(occurrence.clone().map(|token| Tap {
                        token,
                        target,
                        weight,
                    }));
                }
            }
            taps.sort_by_key(|tap| tap.token);
            let windows = self.windowing.cut(tokens.text.len());
            all_tokens += copies * tokens.text.len() as u64;
            windowed += copies * u64::from(windows.len() > 1);
            passages.extend(
                windows
                    .iter()
                    .filter_map(|w| self.word_passage(&tokens, w, &taps)),
            );
        }

        let sums = self.weighted_sums(&passages, counts.len())?;
        let order: BTreeMap<&str, usize> = counts.keys().copied().zip(0..).collect();
        let rows: Vec<usize> = order.values().copied().collect();
        Ok(WordSums {
            lemmas: order.keys().map(|&lemma| lemma.to_owned()).collect(),
            documents: rows.iter().map(|&row| counts[row]).collect(),
            sums: sums.select(ndarray::Axis(0), &rows),
            tokens: all_tokens,
            windowed,
        })
    }

    /// The window with the taps that it owns, unless it owns none.
    fn word_passage(&self, tokens: &Tokens, window: &Window, taps: &[Tap]) -> Option<Passage> {
        let first_from = |token| taps.partition_point(|tap| tap.token < token);
        let owned = &taps[first_from(window.owned.start)..first_from(window.owned.end)];
        let in_window = |tap: &Tap| Tap {
            token: tap.token - window.seen.start + tokens.opening.len(),
            ..*tap
        };
        let taps: Vec<Tap> = owned.iter().map(in_window).collect();
        let last = taps.last()?.token;
        let mut ids = window_ids(tokens, window);
        if self.windowing.causal {
            ids.truncate(last + 1);
        }
        Some(Passage { ids, taps })
    }

    /// One vector per text. A text longer than the window gets the mean of its windows' pooled
    /// vectors, each weighted by the tokens that it owns.
    pub fn text_vectors(
        &self,
        texts: &[impl AsRef<str>],
        pooling: Pooling,
    ) -> Result<TextVectors, EncoderError> {
        let mut passages = Vec::new();
        let mut lengths = Vec::new();
        let mut windowed = 0;
        for (target, text) in texts.iter().enumerate() {
            let tokens = self.tokenizer.tokenize(text.as_ref())?;
            let length = tokens.text.len();
            if length == 0 {
                return Err(EncoderError::NoTokens(target));
            }
            let windows = self.windowing.cut(length);
            lengths.push(length as u64);
            windowed += u64::from(windows.len() > 1);
            for window in &windows {
                let ids = window_ids(&tokens, window);
                let pooled = match pooling {
                    Pooling::Mean => 0..ids.len(),
                    Pooling::Cls => 0..1,
                    Pooling::Last => ids.len() - 1..ids.len(),
                };
                let weight = window.owned.len() as f64 / (length * pooled.len()) as f64;
                let taps = pooled
                    .map(|token| Tap {
                        token,
                        target,
                        weight,
                    })
                    .collect();
                passages.push(Passage { ids, taps });
            }
        }
        Ok(TextVectors {
            vectors: self.weighted_sums(&passages, texts.len())?,
            tokens: lengths,
            windowed,
        })
    }
}

fn window_ids(tokens: &Tokens, window: &Window) -> Vec<u32> {
    let text = &tokens.text[window.seen.clone()];
    [&tokens.opening, text, &tokens.closing].concat()
}
