//! From documents to the lemmas that occur in them.

mod lemmatizer;
mod occurrences;
mod sample;
mod shards;
mod words;

pub use lemmatizer::{BUILT_IN_LEMMAS, Lemmatizer, built_in_stop_words};
pub use occurrences::{Document, DocumentCounts, Span};
pub use sample::sample_words;
pub use shards::Boundaries;
