//! Turns a Stata file into comma-separated text, and keeps its labels.

use super::variable::Variable;
use crate::DataError;
use crate::encoding::Encoding;
use crate::limits::{Text, unwritten};
use ambers::MissingSpec;
use dta::stata::dta::byte_order::ByteOrder;
use dta::stata::dta::dta_reader::DtaReader;
use dta::stata::dta::long_string_table::LongStringTable;
use dta::stata::dta::record_reader::RecordReader;
use dta::stata::dta::value::Value;
use dta::stata::dta::value_label_table::ValueLabelTable;
use dta::stata::dta::variable::Variable as Declared;
use dta::stata::stata_double::StataDouble;
use dta::stata::stata_float::StataFloat;
use std::cell::Cell;
use std::fmt::Display;
use std::io::{self, Read};

/// The value under which the missing value `.a` has its label. The next 25 are those of `.b` to `.z`.
const FIRST_MISSING: i32 = 2_147_483_622;

/// Files of Stata 13 and later start with a tag; older ones with their release, their byte order and a 1.
pub fn is_stata(start: &[u8]) -> bool {
    start.starts_with(b"<stata_dta>") || matches!(start, [104..=115, 1 | 2, 1, ..])
}

/// `encoding` is that of a file from before Stata 14, which does not state it.
pub fn to_csv(
    bytes: &[u8],
    encoding: Option<Encoding>,
) -> Result<(Vec<u8>, Vec<Variable>), DataError> {
    // Long texts and labels come after the rows that refer to them.
    let lengths = Cell::new(None);
    let mut rows = records(bytes, encoding, &lengths)?;
    rows.skip_to_end().map_err(damaged)?;
    lengths.set(Some(rows.header().byte_order()));
    let (mut texts, mut labels) = (LongStringTable::for_reading(), ValueLabelTable::new());
    let mut reader = rows.into_long_string_reader().map_err(damaged)?;
    reader.read_remaining_into(&mut texts).map_err(damaged)?;
    let mut reader = reader.into_value_label_reader().map_err(damaged)?;
    reader.read_remaining_into(&mut labels).map_err(damaged)?;
    let declared = reader.schema().variables();

    let mut writer = csv::Writer::from_writer(Text::default());
    (writer.write_record(declared.iter().map(Declared::name))).map_err(unwritten)?;
    lengths.set(None);
    let mut rows = records(bytes, encoding, &lengths)?;
    while let Some(record) = rows.read_record().map_err(damaged)? {
        let cells = record.values().iter().map(|value| match *value {
            Value::Byte(it) => number(it.into()),
            Value::Int(it) => number(it.into()),
            Value::Long(it) => number(it.into()),
            Value::Float(StataFloat::Present(it)) => it.to_string(),
            Value::Float(it) => number(it.into()),
            Value::Double(it) => number(it),
            Value::String(ref text) => text.to_string(),
            Value::LongStringRef(ref place) => (texts.get(place))
                .and_then(|text| Some(text.data_str(reader.encoding())?.into_owned()))
                .unwrap_or_default(),
        });
        writer.write_record(cells).map_err(unwritten)?;
    }
    let variables = declared.iter().map(|it| variable(it, &labels)).collect();
    Ok((writer.into_inner().map_err(unwritten)?.0, variables))
}

fn records<'a>(
    bytes: &'a [u8],
    encoding: Option<Encoding>,
    lengths: &'a Cell<Option<ByteOrder>>,
) -> Result<RecordReader<Guarded<'a>>, DataError> {
    let reader = encoding.map_or_else(DtaReader::new, |it| DtaReader::new().encoding(it.0));
    let source = Guarded {
        rest: bytes,
        size: bytes.len(),
        lengths,
        last_length: None,
    };
    let schema = reader.from_reader(source).read_header().map_err(damaged)?;
    // The library would allocate for as many variables, and count as many empty rows, as the header states.
    let header = schema.header();
    let (columns, rows) = (
        u64::from(header.variable_count()),
        header.observation_count(),
    );
    if columns.max(rows) > bytes.len() as u64 {
        return Err(damaged(format!(
            "it states {rows} rows of {columns} variables"
        )));
    }
    let mut notes = schema.read_schema().map_err(damaged)?;
    lengths.set(Some(notes.header().byte_order()));
    notes.skip_to_end().map_err(damaged)?;
    lengths.set(None);
    notes.into_record_reader().map_err(damaged)
}

/// Refuses a length beyond the file's, which the library would allocate before it reads.
///
/// In the notes, long texts and labels, what it reads as four bytes is a length or a count, the start of a tag, or a text of that length.
struct Guarded<'a> {
    rest: &'a [u8],
    size: usize,
    /// The file's byte order, while one of those parts is read.
    lengths: &'a Cell<Option<ByteOrder>>,
    last_length: Option<usize>,
}

impl Read for Guarded<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (read, is_text) = (self.rest.read(buffer)?, self.last_length.take() == Some(4));
        if let (Some(order), Ok(word), false) = (
            self.lengths.get(),
            <[u8; 4]>::try_from(&buffer[..read]),
            is_text,
        ) && !matches!(&word, b"<cha" | b"<ch>" | b"</ch")
        {
            let length = match order {
                ByteOrder::BigEndian => u32::from_be_bytes(word),
                ByteOrder::LittleEndian => u32::from_le_bytes(word),
            } as usize;
            if length > self.size {
                return Err(io::Error::other(format!(
                    "it states a length of {length} bytes"
                )));
            }
            self.last_length = Some(length);
        }
        Ok(read)
    }
}

fn number(value: StataDouble) -> String {
    match value {
        StataDouble::Present(number) => number.to_string(),
        StataDouble::Missing(kind) if kind.code() == 0 => String::new(),
        StataDouble::Missing(kind) => kind.to_string(),
    }
}

fn variable(declared: &Declared, labels: &ValueLabelTable) -> Variable {
    let missing = Vec::from_iter(('a'..='z').map(|letter| format!(".{letter}")));
    let code = |value: i32| {
        let place = usize::try_from(i64::from(value) - i64::from(FIRST_MISSING)).ok();
        place
            .and_then(|at| missing.get(at).cloned())
            .unwrap_or_else(|| value.to_string())
    };
    let entries = labels
        .get(declared.value_label_name())
        .into_iter()
        .flat_map(|set| set.entries());
    Variable {
        is_weight: false,
        label: declared.label().into(),
        value_labels: entries
            .map(|it| (code(it.value()), it.label().trim().into()))
            .collect(),
        missing: missing.into_iter().map(MissingSpec::StringValue).collect(),
    }
}

fn damaged(cause: impl Display) -> DataError {
    DataError::Unreadable(format!(
        "the Stata file cannot be read: {cause}; download or save it again"
    ))
}
