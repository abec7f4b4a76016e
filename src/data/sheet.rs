//! Reads delimited text as people save it. Every tabular format comes through here.

use super::DataError;
use super::ids::first_few;
use super::layout::{Layout, filled_width, reader};
use super::table::unguard;
use csv::StringRecord;
use std::io::{Chain, Cursor, Read};

/// The layout is decided from the start of the file, so that the rest can be streamed.
const SAMPLE_BYTES: u64 = 1 << 20;
/// Read after the file as a last row. The csv crate takes an unclosed quote to run to the end, and then this is inside it.
const END_MARK: &str = "\n\u{1}end of file\n";

/// The sample, the rest of the file, and [`END_MARK`].
type Marked<R> = Chain<Chain<Cursor<Vec<u8>>, R>, &'static [u8]>;

/// A header and the rows below it. Titles above the header and empty rows are passed over.
pub struct Sheet<R> {
    reader: csv::Reader<Marked<R>>,
    delimiter: u8,
    header: Vec<String>,
    header_line: u64,
    blank_rows: usize,
    record: StringRecord,
}

/// One row of a [`Sheet`], with stray spaces removed.
pub struct Row<'a> {
    record: &'a StringRecord,
    header: &'a [String],
    decimal_comma: bool,
}

impl<R: Read> Sheet<R> {
    /// For a format with named columns, whose absence shows up a wrong reading of the layout.
    pub fn open(source: R) -> Result<Self, DataError> {
        Self::open_with(source, false)
    }

    /// For a table of any columns. What may be one column of text, or a title over a table with
    /// another separator, is read as the first, which loses nothing.
    pub fn open_any_columns(source: R) -> Result<Self, DataError> {
        Self::open_with(source, true)
    }

    fn open_with(mut source: R, prefer_one_column: bool) -> Result<Self, DataError> {
        let mut sample = Vec::new();
        source
            .by_ref()
            .take(SAMPLE_BYTES)
            .read_to_end(&mut sample)?;
        let layout = Layout::best(&sample, prefer_one_column);
        let mut sheet = Self {
            reader: reader(
                Cursor::new(sample).chain(source).chain(END_MARK.as_bytes()),
                layout.delimiter,
            ),
            delimiter: layout.delimiter,
            header: Vec::new(),
            header_line: 0,

            blank_rows: 0,
            record: StringRecord::new(),
        };
        for _ in 0..=layout.title_rows {
            if !sheet.advance()? {
                return Err(DataError::Whole(
                    "the file is empty; it needs a header row and data below it".into(),
                ));
            }
        }
        sheet.blank_rows = 0;
        sheet.header_line = line_of(&sheet.record);
        sheet.header.extend(layout.unnamed_first.then(String::new));
        sheet.header.extend(
            sheet
                .record
                .iter()
                .map(|name| unguard(name.trim()).to_owned()),
        );
        Ok(sheet)
    }

    pub fn header(&self) -> &[String] {
        &self.header
    }

    /// The column with the first of these names that the header has, in any letter case.
    pub fn column(&self, names: &[&str]) -> Result<Option<usize>, DataError> {
        for name in names {
            let wanted = name.to_lowercase();
            let mut matches =
                (0..self.header.len()).filter(|&at| self.header[at].to_lowercase() == wanted);
            match (matches.next(), matches.next()) {
                (Some(column), None) => return Ok(Some(column)),
                (Some(_), Some(_)) => {
                    return Err(
                        self.header_error(format!("two columns are named `{name}`; rename one"))
                    );
                }
                _ => {}
            }
        }
        Ok(None)
    }

    pub fn require(&self, names: &[&str]) -> Result<usize, DataError> {
        self.column(names)?.ok_or_else(|| {
            self.header_error(format!(
                "there is no column named `{}`; the header has {}",
                names.join("` or `"),
                first_few(&self.header)
            ))
        })
    }

    /// The column of row labels: one of `names`, or else the unnamed first one that R and pandas write.
    pub fn label_column(&self, names: &[&str]) -> Result<usize, DataError> {
        match self.column(names)? {
            None if self.header.first().is_some_and(String::is_empty) => Ok(0),
            _ => self.require(names),
        }
    }

    /// Every column that has a name, but for those listed.
    pub fn other_columns(&self, except: &[usize]) -> Vec<(usize, String)> {
        let columns = self.header.iter().cloned().enumerate();
        columns
            .filter(|(at, name)| !name.is_empty() && !except.contains(at))
            .collect()
    }

    pub fn next_row(&mut self) -> Result<Option<Row<'_>>, DataError> {
        if !self.advance()? {
            return Ok(None);
        }
        let row = Row {
            record: &self.record,
            header: &self.header,
            decimal_comma: self.delimiter != b',',
        };
        let named = self
            .header
            .iter()
            .rposition(|name| !name.is_empty())
            .map_or(0, |at| at + 1);
        if self.record.len() < named || filled_width(self.record.as_byte_record()) > named {
            return Err(row.error(format!(
                "the row has {} cells and the header has {named}; give every row one cell per \
                 column, and put quotes around text that holds the separator",
                self.record.len()
            )));
        }
        Ok(Some(row))
    }

    /// How many rows of empty cells have been passed over below the header.
    pub fn blank_rows(&self) -> usize {
        self.blank_rows
    }

    pub fn header_error(&self, problem: String) -> DataError {
        DataError::AtLine {
            line: self.header_line,
            problem,
        }
    }

    fn advance(&mut self) -> Result<bool, DataError> {
        while self.reader.read_record(&mut self.record).map_err(explain)? {
            if self.record.as_slice() == END_MARK.trim() {
                break;
            }
            // Tab-separated text is seldom quoted on purpose, and any later quote would close a stray one.
            let swallows_rows = |cell: &str| {
                self.delimiter == b'\t' && cell.contains('\t') && cell.contains(['\n', '\r'])
            };
            if self.record.as_slice().ends_with(END_MARK) || self.record.iter().any(swallows_rows) {
                return Err(DataError::AtLine {
                    line: line_of(&self.record),
                    problem: "a cell starts with a quote that is not closed; close it, or write the cell in quotes with its own doubled".into(),
                });
            }
            if filled_width(self.record.as_byte_record()) > 0 {
                return Ok(true);
            }
            self.blank_rows += 1;
        }
        Ok(false)
    }
}

impl<'a> Row<'a> {
    pub fn line(&self) -> u64 {
        line_of(self.record)
    }

    pub fn text(&self, column: usize) -> &'a str {
        unguard(self.record.get(column).unwrap_or_default().trim())
    }

    /// The cell's text, unless it is empty or R's `NA`.
    pub fn value(&self, column: usize) -> Option<&'a str> {
        Some(self.text(column)).filter(|text| !matches!(*text, "" | "NA"))
    }

    /// The cell's text, which must not be empty.
    pub fn required(&self, column: usize) -> Result<&'a str, DataError> {
        match self.text(column) {
            "" => Err(self.cell_error(column, "the cell is empty; fill it in")),
            text => Ok(text),
        }
    }

    /// A finite number. Files that are not comma-separated may use a decimal comma.
    pub fn number(&self, column: usize) -> Result<f64, DataError> {
        let text = self.required(column)?;
        let parsed = if self.decimal_comma && text.contains(',') {
            text.replacen(',', ".", 1).parse::<f64>()
        } else {
            text.parse()
        };
        parsed
            .ok()
            .filter(|number| number.is_finite())
            .ok_or_else(|| {
                self.cell_error(
                    column,
                    format!("`{text}` is not a number; write one such as 0.25"),
                )
            })
    }

    /// A 0 or a 1, also as `1.0` or `TRUE`.
    pub fn binary(&self, column: usize) -> Option<bool> {
        match self.text(column) {
            "0" | "FALSE" | "False" | "false" => Some(false),
            "1" | "TRUE" | "True" | "true" => Some(true),
            _ => {
                let number = self.number(column).ok()?;
                (number == 0.0 || number == 1.0).then_some(number == 1.0)
            }
        }
    }

    pub fn error(&self, problem: impl Into<String>) -> DataError {
        DataError::AtLine {
            line: self.line(),
            problem: problem.into(),
        }
    }

    pub fn cell_error(&self, column: usize, problem: impl std::fmt::Display) -> DataError {
        let name = self.header.get(column).map_or("", String::as_str);
        self.error(format!("column `{name}`: {problem}"))
    }
}

fn line_of(record: &StringRecord) -> u64 {
    record.position().map_or(0, csv::Position::line)
}

fn explain(error: csv::Error) -> DataError {
    match error.kind() {
        csv::ErrorKind::Utf8 { pos, .. } => DataError::AtLine {
            line: pos.as_ref().map_or(0, csv::Position::line),
            problem: "the text is not UTF-8; save the file as \"CSV UTF-8\"".into(),
        },
        _ => DataError::Io(error.into()),
    }
}
