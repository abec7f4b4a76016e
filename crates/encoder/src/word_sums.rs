//! Word vectors in the making: sums over some documents, and their totals over a corpus.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use super::error::EncoderError;
use super::limits::reserve_vectors;

/// How much text went through the model.
#[derive(Debug, Default, Clone, Copy, Serialize, Deserialize)]
pub struct Amounts {
    pub texts: usize,
    /// Without the special tokens.
    pub tokens: usize,
    /// The texts that were longer than the window.
    pub windowed: usize,
}

impl Amounts {
    pub(super) fn of(copies: usize, tokens: usize, windows: usize) -> Self {
        Self {
            texts: copies,
            tokens: copies * tokens,
            windowed: if windows > 1 { copies } else { 0 },
        }
    }
}

impl AddAssign for Amounts {
    fn add_assign(&mut self, more: Self) {
        self.texts += more.texts;
        self.tokens += more.tokens;
        self.windowed += more.windowed;
    }
}

/// The sum of a lemma's means in a number of documents.
#[derive(Default, Clone, Serialize, Deserialize)]
pub(super) struct LemmaSum<T> {
    pub documents: usize,
    pub sum: Vec<T>,
}

/// What some documents add to the word vectors.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct WordSums {
    pub(super) lemmas: BTreeMap<String, LemmaSum<f32>>,
    pub amounts: Amounts,
}

/// Adds up the [`WordSums`] of one model.
#[derive(Default)]
pub struct WordTotals {
    lemmas: BTreeMap<String, LemmaSum<f64>>,
    pub amounts: Amounts,
}

impl WordTotals {
    pub fn add(&mut self, part: WordSums) -> Result<(), EncoderError> {
        self.amounts += part.amounts;
        for (lemma, part) in part.lemmas {
            let total = self.lemmas.entry(lemma).or_default();
            total.documents += part.documents;
            total.sum.resize(part.sum.len(), 0.0);
            for (total, x) in total.sum.iter_mut().zip(part.sum) {
                *total += f64::from(x);
            }
        }
        let dimension = self.lemmas.values().next().map_or(0, |it| it.sum.len());
        reserve_vectors(self.lemmas.len(), dimension).map(drop)
    }

    /// Each lemma, in order, with the mean over its documents.
    pub fn into_means(self) -> impl Iterator<Item = (String, Vec<f32>)> {
        self.lemmas.into_iter().map(|(lemma, total)| {
            let mean = total
                .sum
                .iter()
                .map(|sum| (sum / total.documents as f64) as f32);
            (lemma, mean.collect())
        })
    }
}
