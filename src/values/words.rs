//! Lists of words, and dictionaries of lemmas.

use super::corpus::{is_plain_text, is_table, read_lines};
use crate::values::prelude::*;
use std::collections::{BTreeMap, BTreeSet};
use tables::sheet::ReadOptions;

/// A vocabulary or a stop list.
pub struct WordList(pub BTreeSet<String>);

impl WordList {
    fn from_sheet(mut sheet: Sheet) -> Result<Self, DataError> {
        let (column, mut words) = (sheet.require(&["word"])?, BTreeSet::new());
        while let Some(row) = sheet.next_row()? {
            words.insert(row.required(column)?.to_owned());
        }
        Ok(Self(words))
    }

    pub fn to_table(&self) -> Table {
        let mut table = Table::new(["word"]);
        self.0.iter().for_each(|word| table.push(row![word]));
        table
    }
}

impl Format for WordList {
    const NAME: &'static str = "words";
    const EXTENSION: &'static str = "csv";
    const REVISION: u32 = 2;
    const FROM_SHEET: Option<FromSheet<Self>> = Some(Self::from_sheet);

    /// A table with a `word` column, or else a word on each line.
    fn read_with(
        mut bytes: &[u8],
        extension: &str,
        options: &ReadOptions,
    ) -> Result<Self, AnyError> {
        if is_table(extension) {
            let sheet = Sheet::open_for_column(bytes, options, &["word"])?;
            return Ok(Self::from_sheet(sheet)?);
        }
        if !is_plain_text(extension) {
            Err(format!(
                "words cannot be read from a .{extension} file; save them as .txt, a word on each \
                 line, or as .csv with a `word` column"
            ))?;
        }
        let mut words = BTreeSet::new();
        read_lines(&mut bytes, options.encoding, &mut |line| {
            words.extend(line.split_whitespace().map(String::from));
            Ok(())
        })?;
        Ok(Self(words))
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(self.to_table().to_csv()?)
    }
}

/// Each word's lemma, both in lower case.
pub struct LemmaDictionary(pub BTreeMap<String, String>);

impl LemmaDictionary {
    pub fn from_sheet(mut sheet: Sheet) -> Result<Self, DataError> {
        let columns = (
            sheet.require(&["word", "token"])?,
            sheet.require(&["lemma"])?,
        );
        let mut lemmas = BTreeMap::new();
        while let Some(row) = sheet.next_row()? {
            let word = row.required(columns.0)?.to_lowercase();
            let lemma = row.required(columns.1)?.to_lowercase();
            let first = lemmas.entry(word.clone()).or_insert_with(|| lemma.clone());
            if *first != lemma {
                return Err(row.error(format!(
                    "`{word}` has two lemmas, `{first}` and `{lemma}`; keep one"
                )));
            }
        }
        Ok(Self(lemmas))
    }

    pub fn to_table(&self) -> Table {
        let mut table = Table::new(["word", "lemma"]);
        for (word, lemma) in &self.0 {
            table.push(row![word, lemma]);
        }
        table
    }
}

impl Format for LemmaDictionary {
    const NAME: &'static str = "lemmas";
    const EXTENSION: &'static str = "csv";
    const REVISION: u32 = 2;
    const FROM_SHEET: Option<FromSheet<Self>> = Some(Self::from_sheet);

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(self.to_table().to_csv()?)
    }
}
