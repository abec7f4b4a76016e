//! The `vocab` op: finds a corpus's lemmas, and keeps the frequent ones.

use crate::ops::prelude::*;
use crate::values::corpus::{Documents, TEXT_FIELD, read_documents};
use crate::values::occurrences::{Occurrences, write_occurrences};
use crate::values::words::{LemmaDictionary, WordList};
use encoder::check_length;
use encoder::text::{BUILT_IN_LEMMAS, DocumentCounts, Lemmatizer, built_in_stop_words};

/// Finds the lemmas in a corpus, and lists those that occur in enough documents.
#[serde_inline_default]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Vocab {
    /// A `corpus` stage, or a corpus file that is plain text or has a `text` field.
    corpus: Input<Documents>,
    /// The least number of documents that a listed lemma occurs in. Changing it encodes nothing.
    #[serde_inline_default(20)]
    min_df: usize,
    /// A .txt file with a word on each line, in place of NLTK's English stop list.
    stop_words: Option<Input<WordList>>,
    /// A CSV file with the columns `word` and `lemma`, in place of WordNet's English lemmas.
    /// A word that it lacks is its own lemma.
    lemmas: Option<Input<LemmaDictionary>>,
}

impl Op for Vocab {
    const NAME: &'static str = "vocab";
    const REVISION: u32 = 1;
    const COST: f64 = 0.5;
    const RUNS_IN_PREFLIGHT: bool = true;
    const METHOD: Option<Method> = Method::new(
        "The corpus was reduced to lemmas without stop words, and those in at least {min_df} documents were kept.",
        &[],
    );
    const OUTPUTS: &'static [Output] = &[
        Output::of::<WordList>(
            "words.csv",
            "The listed lemmas, and the documents that hold each.",
        )
        .open(),
        Output::of::<Occurrences>(
            "occurrences.jsonl",
            "Where every lemma occurs, listed or not.",
        )
        .internal(),
        Output::open_table(
            "summary.csv",
            "Documents, lemmas, listed words, and the highest document count.",
        ),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["min_df"];

    fn check(&self) -> Result<(), Invalid> {
        Invalid::if_zero(self.min_df, "min_df")
    }

    fn built_in(&self) -> Vec<(&'static str, String)> {
        let mut lists = Vec::new();
        if self.stop_words.is_none() {
            let digest = blake3::hash(built_in_stop_words().join("\n").as_bytes());
            lists.push(("stop_words", digest.to_string()));
        }
        if self.lemmas.is_none() {
            lists.push(("lemmas", BUILT_IN_LEMMAS.to_owned()));
        }
        lists
    }

    fn run(&self, task: &Task) -> Result<()> {
        let mut lemmatizer = Lemmatizer::english();
        if let Some(stop_words) = task.load_optional(&self.stop_words)? {
            lemmatizer = lemmatizer.with_stop_words(&stop_words.0);
        }
        if let Some(lemmas) = task.load_optional(&self.lemmas)? {
            lemmatizer = lemmatizer.with_lemmas(&lemmas.0);
        }
        let mut counts = DocumentCounts::default();
        task.write_stream("occurrences.jsonl", |to| {
            task.stream(&self.corpus, |from, extension| {
                read_documents(from, extension, &[TEXT_FIELD], |text| {
                    check_length(&text).map_err(|error| {
                        DataError::Whole(format!("document {}: {error}", counts.documents() + 1))
                    })?;
                    let document = lemmatizer.analyze(text);
                    counts.add(&document);
                    write_occurrences(to, &document)
                })?;
                Ok(())
            })
        })?;
        if counts.lemmas() == 0 {
            return Err(task.blame(
                &self.corpus,
                "the corpus has no words but stop words and numbers",
            ));
        }

        let mut words = Table::new(["word", "documents"]);
        for (word, documents) in counts.at_least(self.min_df) {
            words.push(row![word, documents]);
        }
        task.save("words.csv", &words)?;
        let summary = record![
            "documents" = counts.documents(),
            "lemmas" = counts.lemmas(),
            "min_df" = self.min_df,
            "words" = words.rows().len(),
            "max_df" = counts.highest()
        ];
        task.save("summary.csv", &Table::single(summary))
    }
}
