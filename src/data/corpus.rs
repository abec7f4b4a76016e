//! Streams the documents of a corpus from JSON, JSON Lines, CSV or plain text.

use super::DataError;
use super::ids::first_few;
use super::sheet::Sheet;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::fmt;
use std::io::{BufRead, BufReader, ErrorKind, Write};

/// The field that holds the text, unless the user names others.
pub const TEXT_FIELD: &str = "text";

type Each<'a> = &'a mut dyn FnMut(&str) -> Result<(), DataError>;

/// Calls `each` with every document, and returns the number of blank ones, which it passes over.
///
/// A record's text is in the first of `fields` that is not blank. Space at its ends is dropped and
/// line breaks are `\n`, so that the way it was saved changes nothing.
pub fn read_documents(
    source: &mut dyn BufRead,
    extension: &str,
    fields: &[&str],
    mut each: impl FnMut(String) -> Result<(), DataError>,
) -> Result<usize, DataError> {
    let mut blank = 0;
    let each = &mut |text: &str| {
        if text.trim().is_empty() {
            blank += 1;
            return Ok(());
        }
        each(text.trim().replace("\r\n", "\n"))
    };
    match extension {
        "json" | "jsonl" | "ndjson" => read_json(source, fields, each)?,
        "csv" | "tsv" => read_sheet(source, fields, each)?,
        "txt" | "text" | "" => read_lines(source, each)?,
        other => {
            return Err(DataError::Whole(format!(
                "a corpus cannot be read from a .{other} file; save it as .json, .jsonl, .csv, \
                 .tsv, or .txt with a document on each line"
            )));
        }
    }
    Ok(blank)
}

/// Writes a document as a line of the canonical form, which is JSON Lines.
pub fn write_document(to: &mut dyn Write, text: &str) -> Result<(), DataError> {
    #[derive(Serialize)]
    struct Line<'a> {
        text: &'a str,
    }
    Ok(to.write_all(&super::json_bytes(&Line { text })?)?)
}

/// Calls `each` with every line of a text file.
pub(super) fn read_lines(source: &mut dyn BufRead, each: Each) -> Result<(), DataError> {
    skip_byte_order_mark(source)?;
    for (line, text) in (1..).zip(source.lines()) {
        let text = text.map_err(|error| match error.kind() {
            ErrorKind::InvalidData => DataError::AtLine {
                line,
                problem: "the text is not UTF-8; save the file as UTF-8".into(),
            },
            _ => error.into(),
        })?;
        // Excel on a Mac can end lines with a carriage return alone.
        text.split('\r').try_for_each(&mut *each)?;
    }
    Ok(())
}

fn skip_byte_order_mark(source: &mut dyn BufRead) -> Result<(), DataError> {
    const MARK: &[u8] = "\u{feff}".as_bytes();
    if source.fill_buf()?.starts_with(MARK) {
        source.consume(MARK.len());
    }
    Ok(())
}

fn read_sheet(source: &mut dyn BufRead, fields: &[&str], each: Each) -> Result<(), DataError> {
    let mut sheet = Sheet::open(source)?;
    let mut columns = Vec::new();
    for field in fields {
        columns.extend(sheet.column(&[field])?);
    }
    if columns.is_empty() {
        return Err(sheet.header_error(no_field(fields, sheet.header())));
    }
    while let Some(row) = sheet.next_row()? {
        each(columns.iter().find_map(|&at| row.value(at)).unwrap_or(""))?;
    }
    Ok(())
}

/// Reads any number of top-level values, so that one array and JSON Lines are the same case.
fn read_json(source: &mut dyn BufRead, fields: &[&str], each: Each) -> Result<(), DataError> {
    skip_byte_order_mark(source)?;
    // Reading by the byte is fast only from this concrete type.
    let mut json = serde_json::Deserializer::from_reader(BufReader::new(source));
    while json.end().is_err() {
        let in_array = false;
        Records {
            fields,
            each,
            in_array,
        }
        .deserialize(&mut json)?;
    }
    Ok(())
}

/// Visits a record, a string, or an array of those, holding one record at a time.
struct Records<'a> {
    fields: &'a [&'a str],
    each: Each<'a>,
    in_array: bool,
}

impl<'de> DeserializeSeed<'de> for Records<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Records<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a document, as an object or a string")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        (self.each)(text).map_err(E::custom)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<(), A::Error> {
        let record = Map::deserialize(de::value::MapAccessDeserializer::new(map))?;
        let text = text_of(&record, self.fields).map_err(de::Error::custom)?;
        self.visit_str(text)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<(), A::Error> {
        if self.in_array {
            return Err(de::Error::invalid_type(de::Unexpected::Seq, &self));
        }
        let Self { fields, each, .. } = self;
        let in_array = true;
        while let Some(()) = array.next_element_seed(Records {
            fields,
            each,
            in_array,
        })? {}
        Ok(())
    }
}

fn text_of<'a>(record: &'a Map<String, Value>, fields: &[&str]) -> Result<&'a str, String> {
    let mut blank = None;
    for field in fields {
        match record.get(*field) {
            Some(Value::String(text)) if !text.trim().is_empty() => return Ok(text),
            Some(Value::String(_) | Value::Null) => blank = Some(""),
            Some(_) => return Err(format!("the field `{field}` must hold text, in the record")),
            None => {}
        }
    }
    blank.ok_or_else(|| no_field(fields, &record.keys().collect::<Vec<_>>()) + ", in the record")
}

fn no_field(wanted: &[&str], found: &[impl fmt::Display]) -> String {
    format!(
        "there is no field named `{}`, only {}; set `field` on a `corpus` stage to the one with the text",
        wanted.join("` or `"),
        first_few(found)
    )
}
