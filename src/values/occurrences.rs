//! Documents with the places of their lemmas, as JSON Lines.

use super::{DataError, imported, json_bytes};
use encoder::text::Document;
use flow::engine::{AnyError, Format};
use std::io::{BufRead, Write};

/// Streams the documents, each checked against its own text.
pub fn read_occurrences(source: impl BufRead) -> impl Iterator<Item = Result<Document, DataError>> {
    let lines = (1..).zip(source.split(b'\n'));
    lines.filter_map(|(line, json)| match json {
        Ok(json) if json.trim_ascii().is_empty() => None,
        Ok(json) => Some(parse(&json).map_err(|problem| DataError::AtLine { line, problem })),
        Err(error) => Some(Err(error.into())),
    })
}

pub fn write_occurrences(to: &mut dyn Write, document: &Document) -> Result<(), DataError> {
    Ok(to.write_all(&json_bytes(document)?)?)
}

fn parse(json: &[u8]) -> Result<Document, String> {
    let document: Document = serde_json::from_slice(json).map_err(|error| {
        format!("this is not a document with its lemmas ({error} of it); pass a corpus through a `vocab` stage")
    })?;
    for (lemma, spans) in &document.lemmas {
        for &(start, end) in spans {
            if document.text.get(start..end).is_none_or(str::is_empty) {
                return Err(format!(
                    "[{start}, {end}] of `{lemma}` is no span of the text; count in bytes of UTF-8"
                ));
            }
        }
    }
    Ok(document)
}

/// A corpus with the places of its lemmas, in canonical form. Ops stream it, and never load it.
pub struct Occurrences(Vec<u8>);

impl Format for Occurrences {
    const NAME: &'static str = "occurrences";
    const EXTENSION: &'static str = "jsonl";

    fn read(bytes: &[u8], extension: &str) -> Result<Self, AnyError> {
        imported::<Self>(bytes, extension).map(Self)
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(self.0.clone())
    }

    fn import(from: &mut dyn BufRead, _: &str, to: &mut dyn Write) -> Result<(), AnyError> {
        Ok(read_occurrences(from).try_for_each(|document| write_occurrences(to, &document?))?)
    }
}
