//! A document with the places of its lemmas, and the number of documents that hold each lemma.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

/// A word's first byte in a text, and the byte after its last.
pub type Span = (usize, usize);

/// Says nothing about the corpus that it is in, so that equal texts give equal documents.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Document {
    pub text: String,
    /// Each lemma's occurrences.
    pub lemmas: BTreeMap<String, Vec<Span>>,
}

/// Document frequencies.
#[derive(Debug, Default)]
pub struct DocumentCounts {
    documents: usize,
    by_lemma: HashMap<String, usize>,
}

impl DocumentCounts {
    pub fn add(&mut self, document: &Document) {
        self.documents += 1;
        for lemma in document.lemmas.keys() {
            match self.by_lemma.get_mut(lemma) {
                Some(count) => *count += 1,
                None => drop(self.by_lemma.insert(lemma.clone(), 1)),
            }
        }
    }

    /// The lemmas in at least `min_df` documents, sorted, with their counts.
    pub fn at_least(&self, min_df: usize) -> Vec<(&str, usize)> {
        let counts = self
            .by_lemma
            .iter()
            .map(|(lemma, &count)| (lemma.as_str(), count));
        let mut kept: Vec<_> = counts.filter(|&(_, count)| count >= min_df).collect();
        kept.sort_unstable();
        kept
    }

    pub fn documents(&self) -> usize {
        self.documents
    }

    pub fn lemmas(&self) -> usize {
        self.by_lemma.len()
    }

    /// The number of documents that hold the commonest lemma.
    pub fn highest(&self) -> usize {
        self.by_lemma.values().copied().max().unwrap_or(0)
    }
}
