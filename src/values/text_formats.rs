//! Makes corpora, word lists and vectors readable and writable by the engine.

use crate::values::corpus::{TEXT_FIELD, read_documents, write_document};
use crate::values::formats::{reading, sheet};
use crate::values::occurrences::{read_occurrences, write_occurrences};
use crate::values::vectors::Vectors;
use crate::values::words::{LemmaDictionary, WordList};
use flow::engine::{AnyError, Catalog, Format};
use serde_json::Value;
use std::io::{BufRead, Write};
use tables::sheet::{Reading, Sheet};

pub fn register(catalog: Catalog) -> Catalog {
    let catalog = catalog.format::<Documents>().format::<Occurrences>();
    catalog
        .format::<WordList>()
        .format::<LemmaDictionary>()
        .format::<Vectors>()
}

/// A corpus in canonical form. Ops stream it, and never load it.
pub struct Documents(Vec<u8>);

impl Format for Documents {
    const NAME: &'static str = "corpus";
    const EXTENSION: &'static str = "jsonl";
    const REVISION: u32 = 2;

    fn read(bytes: &[u8], extension: &str) -> Result<Self, AnyError> {
        imported::<Self>(bytes, extension).map(Self)
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(self.0.clone())
    }

    fn import(from: &mut dyn BufRead, extension: &str, to: &mut dyn Write) -> Result<(), AnyError> {
        read_documents(from, extension, &[TEXT_FIELD], |text| {
            write_document(to, &text)
        })?;
        Ok(())
    }
}

/// A corpus with the places of its lemmas, in canonical form. Ops stream it too.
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

fn imported<T: Format>(mut bytes: &[u8], extension: &str) -> Result<Vec<u8>, AnyError> {
    let mut canonical = Vec::new();
    T::import(&mut bytes, extension, &mut canonical)?;
    Ok(canonical)
}

impl Format for WordList {
    const NAME: &'static str = "words";
    const EXTENSION: &'static str = "csv";
    const REVISION: u32 = 2;

    fn read(bytes: &[u8], extension: &str) -> Result<Self, AnyError> {
        Ok(Self::read(bytes, extension, &Reading::default())?)
    }

    fn read_with(bytes: &[u8], extension: &str, settings: &Value) -> Result<Self, AnyError> {
        Ok(Self::read(bytes, extension, &reading(settings)?)?)
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(self.to_table().to_csv()?)
    }
}

impl Format for LemmaDictionary {
    const NAME: &'static str = "lemmas";
    const EXTENSION: &'static str = "csv";
    const REVISION: u32 = 2;

    fn read(bytes: &[u8], _: &str) -> Result<Self, AnyError> {
        Ok(Self::from_sheet(Sheet::open(bytes)?)?)
    }

    fn read_with(bytes: &[u8], _: &str, settings: &Value) -> Result<Self, AnyError> {
        Ok(Self::from_sheet(sheet(bytes, settings)?)?)
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(self.to_table().to_csv()?)
    }
}

impl Format for Vectors {
    const NAME: &'static str = "vectors";
    const IS_MATRIX: bool = true;
    const EXTENSION: &'static str = "safetensors";
    const REVISION: u32 = 2;

    fn read(bytes: &[u8], extension: &str) -> Result<Self, AnyError> {
        Ok(match extension {
            "safetensors" => Self::from_safetensors(bytes)?,
            "npy" => {
                Err("an .npy file has no labels; read it with a `vectors` stage, which takes them")?
            }
            _ => Self::from_csv(bytes)?,
        })
    }

    fn read_with(bytes: &[u8], _: &str, settings: &Value) -> Result<Self, AnyError> {
        Ok(Self::from_sheet(sheet(bytes, settings)?)?)
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(self.to_safetensors()?)
    }
}
