//! A document with the places of its lemmas, and the number of documents that hold each lemma.

use std::collections::HashMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// Says nothing about the corpus that it is in, so that equal texts give equal documents.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Document {
    pub text: String,
    /// Sorted by lemma.
    pub lemmas: Vec<Occurrences>,
}

/// Where one lemma occurs in one document.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Occurrences {
    pub lemma: String,
    /// In bytes of the text.
    pub spans: Vec<Range<usize>>,
}

/// Document frequencies.
#[derive(Debug, Default)]
pub struct DocumentCounts(HashMap<String, u64>);

impl DocumentCounts {
    pub fn add(&mut self, document: &Document) {
        for Occurrences { lemma, .. } in &document.lemmas {
            match self.0.get_mut(lemma) {
                Some(count) => *count += 1,
                None => drop(self.0.insert(lemma.clone(), 1)),
            }
        }
    }

    /// The lemmas in at least `min_df` documents, sorted, with their counts.
    pub fn at_least(&self, min_df: u64) -> Vec<(&str, u64)> {
        let counts = self.0.iter().map(|(lemma, &count)| (lemma.as_str(), count));
        let mut kept: Vec<_> = counts.filter(|&(_, count)| count >= min_df).collect();
        kept.sort_unstable();
        kept
    }

    pub fn lemmas(&self) -> usize {
        self.0.len()
    }

    /// The number of documents that hold the commonest lemma.
    pub fn highest(&self) -> u64 {
        self.0.values().copied().max().unwrap_or(0)
    }
}
