//! Streams the documents of a corpus from JSON, JSON Lines, tables or plain text, zipped or not.

mod archive;
mod json;

use super::{imported, json_bytes};
use crate::values::prelude::*;
use schemars::JsonSchema;
use std::cell::Cell;
use std::fmt;
use std::io::{self, BufRead, BufReader, Read, Write};
use tables::encoding::{Encoding, NOT_UTF_8, decoded};
use tables::limits::MIB;
use tables::sheet::ReadOptions;

/// The field that holds the text, unless the user names others.
pub const TEXT_FIELD: &str = "text";

const MAX_DOCUMENT_BYTES: usize = 32 * MIB;

type Each<'a> = &'a mut dyn FnMut(&str) -> Result<(), DataError>;

/// What makes one document in a file of plain text.
#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Extent {
    /// Each line.
    #[default]
    Line,
    /// The lines between two empty ones.
    Paragraph,
    /// The whole file.
    File,
}

/// Where a corpus's files have their documents.
#[derive(Clone, Default)]
pub struct Arrangement<'a> {
    /// A record's text is in the first of these that is not blank.
    pub fields: &'a [&'a str],
    pub extent: Extent,
    pub reading: ReadOptions,
    /// Patterns for the members of an archive.
    pub members: &'a [String],
}

/// As [`Arrangement::read`], with nothing but the fields given.
pub fn read_documents(
    source: &mut dyn BufRead,
    extension: &str,
    fields: &[&str],
    each: impl FnMut(String) -> Result<(), DataError>,
) -> Result<usize, DataError> {
    let arrangement = Arrangement {
        fields,
        ..Arrangement::default()
    };
    arrangement.read(source, extension, each)
}

impl Arrangement<'_> {
    /// Calls `each` with every document, and returns the number of blank ones, which it passes over.
    ///
    /// Space at a document's ends is dropped and line breaks are `\n`, so that the way it was saved changes nothing.
    pub fn read(
        &self,
        source: &mut dyn BufRead,
        extension: &str,
        mut each: impl FnMut(String) -> Result<(), DataError>,
    ) -> Result<usize, DataError> {
        let mut blank = 0;
        let each = &mut |text: &str| match text.trim() {
            "" => {
                blank += 1;
                Ok(())
            }
            text if text.contains('\r') => each(text.replace("\r\n", "\n")),
            text => each(text.to_owned()),
        };
        match extension {
            "zip" => archive::read_members(source, self.members, |member, extension| {
                self.read_file(member, extension, each)
            })?,
            _ => self.read_file(source, extension, each)?,
        }
        Ok(blank)
    }

    fn read_file(
        &self,
        source: &mut dyn BufRead,
        extension: &str,
        each: Each,
    ) -> Result<(), DataError> {
        // Workbooks, SPSS and Stata files are read whole, and have limits of their own.
        let most = match extension {
            "xlsx" | "xlsm" | "sav" | "zsav" | "dta" => usize::MAX,
            _ => MAX_DOCUMENT_BYTES,
        };
        let left = &Cell::new(most);
        let source = &mut BufReader::with_capacity(1 << 16, Bounded { source, left });
        let each: Each = &mut |text| {
            left.set(most);
            each(text)
        };
        match extension {
            "json" | "jsonl" | "ndjson" => {
                json::read_json(decoded(source, self.reading.encoding), self.fields, each)
            }
            _ if is_table(extension) => self.read_sheet(source, each),
            _ if is_plain_text(extension) => self.read_text(source, each),
            other => Err(DataError::Whole(format!(
                "a corpus cannot be read from a .{other} file; save it as .txt, .json, .jsonl, .csv, .tsv or \
                 .xlsx, or leave it out by a pattern such as `texts/*.txt`, in an archive by `members`"
            ))),
        }
    }

    fn read_text(&self, source: &mut dyn BufRead, each: Each) -> Result<(), DataError> {
        if self.extent == Extent::Line {
            return read_lines(source, self.reading.encoding, each);
        }
        let mut document = String::new();
        read_lines(source, self.reading.encoding, &mut |line| {
            if self.extent == Extent::Paragraph && line.trim().is_empty() && !document.is_empty() {
                return each(&std::mem::take(&mut document));
            }
            if !(document.is_empty() && line.trim().is_empty()) {
                document.extend([line, "\n"]);
            }
            Ok(())
        })?;
        match (self.extent, document.as_str()) {
            (Extent::Paragraph, "") => Ok(()),
            (_, rest) => each(rest),
        }
    }

    fn read_sheet(&self, source: &mut dyn BufRead, each: Each) -> Result<(), DataError> {
        let mut sheet = Sheet::open_for_column(source, &self.reading, self.fields)?;
        let mut columns = Vec::new();
        for field in self.fields {
            columns.extend(sheet.column(&[field])?);
        }
        if columns.is_empty() {
            return Err(sheet.header_error(no_field(self.fields, sheet.header())));
        }
        while let Some(row) = sheet.next_row()? {
            let has_text = |at: &&usize| row.value(**at).is_some() && !row.is_failed_formula(**at);
            let text = columns.iter().find(has_text).map(|&at| row.shown(at));
            each(&text.transpose()?.unwrap_or_default())?;
        }
        Ok(())
    }
}

/// Fails once a document has taken all the bytes that it may.
struct Bounded<'a> {
    source: &'a mut dyn BufRead,
    left: &'a Cell<usize>,
}

impl Read for Bounded<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.source.read(buffer)?;
        self.left.set(self.left.get().checked_sub(read).ok_or_else(|| {
            io::Error::other(format!(
                "a document is longer than the limit of {} MiB; split it into lines, paragraphs or records",
                MAX_DOCUMENT_BYTES / MIB
            ))
        })?);
        Ok(read)
    }
}

pub fn is_plain_text(extension: &str) -> bool {
    matches!(extension, "txt" | "text" | "")
}

pub(super) fn is_table(extension: &str) -> bool {
    matches!(
        extension,
        "csv" | "tsv" | "xlsx" | "xlsm" | "sav" | "zsav" | "dta"
    )
}

/// Writes a document as a line of the canonical form, which is JSON Lines.
pub fn write_document(to: &mut dyn Write, text: &str) -> Result<(), DataError> {
    #[derive(Serialize)]
    struct Line<'a> {
        text: &'a str,
    }
    Ok(to.write_all(&json_bytes(&Line { text })?)?)
}

/// Calls `each` with every line of a text file.
pub(super) fn read_lines(
    source: &mut dyn BufRead,
    encoding: Option<Encoding>,
    each: Each,
) -> Result<(), DataError> {
    for (line, bytes) in (1..).zip(BufReader::new(decoded(source, encoding)).split(b'\n')) {
        let bytes = bytes?;
        let text = str::from_utf8(bytes.strip_suffix(b"\r").unwrap_or(&bytes));
        let text = text.map_err(|_| DataError::AtLine {
            line,
            problem: NOT_UTF_8.into(),
        })?;
        // UTF-16 with no mark is valid UTF-8, in which every other byte is 0.
        if line == 1 && 3 * text.matches('\0').count() > text.len() {
            return Err(DataError::Whole(format!(
                "{NOT_UTF_8}, and this seems to be \"utf-16le\""
            )));
        }
        // Excel on a Mac can end lines with a carriage return alone.
        text.split('\r').try_for_each(&mut *each)?;
    }
    Ok(())
}

fn no_field(wanted: &[&str], found: &[impl fmt::Display]) -> String {
    format!(
        "there is no field named `{}`, only {}; set `field` on a `corpus` stage to the one with the text",
        wanted.join("` or `"),
        first_few(found)
    )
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
