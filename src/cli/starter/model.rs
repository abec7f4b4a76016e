//! Chooses the encoder for a bank and its corpus.

use crate::values::items::ItemBank;
use whatlang::Lang;

/// The bytes of corpus that MPNet encodes in about ten minutes on two cores.
const MOST_FOR_MPNET: usize = 3_000_000;

pub struct Model {
    pub name: &'static str,
    pub reason: String,
}

impl Model {
    pub fn for_bank(bank: &ItemBank, corpus_bytes: usize) -> Self {
        let text = Vec::from_iter(bank.items.iter().map(|it| it.text.as_str())).join(" ");
        let language =
            whatlang::detect(&text).filter(|it| it.is_reliable() && it.lang() != Lang::Eng);
        let (name, reason) = match language {
            Some(found) => (
                "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
                format!("the items seem to be in {}", found.lang().eng_name()),
            ),
            None if corpus_bytes > MOST_FOR_MPNET => (
                "sentence-transformers/all-MiniLM-L6-v2",
                "all-mpnet-base-v2 is better, but would take over ten minutes with this corpus"
                    .into(),
            ),
            None => (
                "sentence-transformers/all-mpnet-base-v2",
                "it groups English items best of those that a laptop runs".into(),
            ),
        };
        Self { name, reason }
    }

    pub fn note(&self) -> String {
        format!("Encoder: {}, since {}.", self.name, self.reason)
    }
}
