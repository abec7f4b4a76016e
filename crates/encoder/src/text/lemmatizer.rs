//! Turns words into lemmas, and drops stop words.

use std::collections::{BTreeMap, HashMap, HashSet};

use moult::PartOfSpeech;

use super::occurrences::{Document, Span};
use super::words::{normal_form, without_clitic, words};

/// Names the built-in dictionary, whose tables cannot be listed: the `moult` package and its
/// SHA-256. A test holds this to the lock file.
pub const BUILT_IN_LEMMAS: &str =
    "moult 0.4.0 f909c77dc0ed4e368caa67cd7a1c01f7706b59c75964609d9d8a94e6afa7697e";

/// NLTK's English list. Longer lists drop words such as "number", "area" and "half".
pub fn built_in_stop_words() -> &'static [&'static str] {
    stop_words::lookup("en").unwrap_or_default()
}

/// A word's lemma, and how many of the word's bytes spell it.
type LemmaMatch = (String, usize);

pub struct Lemmatizer {
    stop_words: HashSet<String>,
    dictionary: Option<HashMap<String, String>>,
    /// By the word as written; `None` for a stop word.
    seen: HashMap<String, Option<LemmaMatch>>,
}

impl Lemmatizer {
    /// With the built-in stop words and WordNet's lemmas.
    pub fn english() -> Self {
        Self {
            stop_words: HashSet::new(),
            dictionary: None,
            seen: HashMap::new(),
        }
        .with_stop_words(built_in_stop_words())
    }

    /// Replaces the stop list.
    pub fn with_stop_words(mut self, words: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.stop_words = words.into_iter().map(|w| normal_form(w.as_ref())).collect();
        self.seen.clear();
        self
    }

    /// Replaces the dictionary by (word, lemma) pairs. A word that it lacks is its own lemma.
    pub fn with_lemmas<S: AsRef<str>>(mut self, pairs: impl IntoIterator<Item = (S, S)>) -> Self {
        let normal =
            |(word, lemma): (S, S)| (normal_form(word.as_ref()), normal_form(lemma.as_ref()));
        self.dictionary = Some(pairs.into_iter().map(normal).collect());
        self.seen.clear();
        self
    }

    pub fn analyze(&mut self, text: String) -> Document {
        let mut lemmas: BTreeMap<String, Vec<Span>> = BTreeMap::new();
        for (start, word) in words(&text) {
            let found = self.seen.get(word).cloned().unwrap_or_else(|| {
                let found = self.look_up(word);
                self.seen.insert(word.to_owned(), found.clone());
                found
            });
            if let Some((lemma, length)) = found {
                lemmas
                    .entry(lemma)
                    .or_default()
                    .push((start, start + length));
            }
        }
        Document { text, lemmas }
    }

    fn look_up(&self, word: &str) -> Option<LemmaMatch> {
        let host = without_clitic(word);
        let form = normal_form(host);
        // Stop words go before the dictionary sees them, or "was" would become a noun's singular.
        if self.stop_words.contains(&form) || self.stop_words.contains(&normal_form(word)) {
            return None;
        }
        let lemma = match &self.dictionary {
            Some(dictionary) => dictionary.get(&form).cloned().unwrap_or(form),
            None => wordnet_lemma(&form),
        };
        (!self.stop_words.contains(&lemma)).then_some((lemma, host.len()))
    }
}

/// The noun's lemma if there is one, else the verb's. Never the adjective's: "number" is not "numb".
fn wordnet_lemma(form: &str) -> String {
    let noun = moult::lemmatize(form, PartOfSpeech::Noun);
    if noun != form || moult::is_noun(form) {
        noun.into_owned()
    } else {
        moult::lemmatize(form, PartOfSpeech::Verb).into_owned()
    }
}
