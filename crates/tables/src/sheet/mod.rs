//! Reads tables as people save them: delimited text, Excel workbooks, and SPSS and Stata files. Every tabular format comes through here.

mod layout;
mod line_ends;
mod number_format;
mod options;
mod row;
mod source;
mod spss;
mod stata;
mod variable;
mod workbook;

pub use options::ReadOptions;
pub use row::{Row, is_failed_formula, truth};

use super::DataError;
use super::table::unguard;
use crate::encoding::NOT_UTF_8;
use base::wording::first_few;
use csv::StringRecord;
use layout::{Layout, Shape, filled_width, reader};
use line_ends::LineFeeds;
use std::io::{Cursor, Read};
use variable::Variable;
use workbook::Formats;

/// The layout is decided from the start of the file, so that the rest can be streamed.
const SAMPLE_BYTES: u64 = 1 << 20;
/// Read after the file as a last row. The csv crate takes an unclosed quote to run to the end, and then this is inside it.
const END_MARK: &str = "\n\u{1}end of file\n";
/// What pandas and readr call a column of row names that they have read once.
const ROW_NAMES: [&str; 2] = ["Unnamed: 0", "...1"];

/// A header and the rows below it. Titles above the header, labels below it, its repeats and empty rows are passed over.
pub struct Sheet<'a> {
    reader: csv::Reader<Box<dyn Read + 'a>>,
    kind: Kind,
    delimiter: u8,
    /// An ignored column has no name here.
    header: Vec<String>,
    header_line: u64,
    /// The row below the header in which Qualtrics has the questions' wording.
    labels: StringRecord,
    /// The header and its labels as the file has them, which come again where files were joined.
    header_rows: Vec<StringRecord>,
    /// The number of columns up to the last that the file names.
    width: usize,
    row_names: Option<usize>,
    /// The other columns that the file gives no name, which must be empty.
    unnamed: Vec<usize>,
    blank_rows: usize,
    marks: std::cell::Cell<row::Marks>,
    record: StringRecord,
}

/// What the table was saved as. All but text is turned into comma-separated text, a record for each row.
enum Kind {
    Text,
    Workbook(Formats),
    /// By SPSS or Stata.
    Labelled(Vec<Variable>),
}

impl<'a> Sheet<'a> {
    /// For a format with named columns, whose absence shows up a wrong reading of the layout.
    pub fn open(source: impl Read + 'a) -> Result<Self, DataError> {
        Self::open_as(source, &ReadOptions::default())
    }

    pub fn open_as(source: impl Read + 'a, options: &ReadOptions) -> Result<Self, DataError> {
        Self::open_shaped(Box::new(source), options, Shape::Named)
    }

    /// For a table of any columns. What may be one column of text, or a title over a table with
    /// another separator, is read as the first, which loses nothing.
    pub fn open_any_columns(
        source: impl Read + 'a,
        options: &ReadOptions,
    ) -> Result<Self, DataError> {
        Self::open_shaped(Box::new(source), options, Shape::Any)
    }

    /// For a format that needs only a column with one of these names. If that is all of the header, nothing separates cells.
    pub fn open_for_column(
        source: impl Read + 'a,
        options: &ReadOptions,
        names: &[&str],
    ) -> Result<Self, DataError> {
        Self::open_shaped(Box::new(source), options, Shape::OneOf(names))
    }

    /// For what [`crate::table::write_csv`] wrote. Nothing about its layout is guessed.
    pub fn open_canonical(source: impl Read + 'a) -> Result<Self, DataError> {
        Self::at_header(LineFeeds::new(source), Kind::Text, Layout::PLAIN)
    }

    fn open_shaped(
        source: Box<dyn Read + 'a>,
        options: &ReadOptions,
        shape: Shape,
    ) -> Result<Self, DataError> {
        let (kind, text) = source::as_text(source, options)?;
        let (sample, rest) = split_start(LineFeeds::new(text), SAMPLE_BYTES)?;
        let layout = match kind {
            Kind::Text => Layout::best(&sample, shape),
            Kind::Workbook(_) => Layout::of_grid(&sample),
            Kind::Labelled(_) => Layout::PLAIN,
        };
        let mut sheet = Self::at_header(Cursor::new(sample).chain(rest), kind, layout)?;
        (options.rename(&mut sheet.header)).map_err(|problem| sheet.header_error(problem))?;
        // A header such as 1, 2, 3 or A, B, C could be someone's answers.
        let is_word = |name: &str| name.len() > 1 && name.parse::<f64>().is_err();
        if !matches!(shape, Shape::Any) && sheet.width > 1 && sheet.record.iter().any(is_word) {
            sheet.header_rows.push(sheet.record.clone());
        }
        for row in 0..layout.label_rows {
            sheet.advance()?;
            if row == 0 && !sheet.record.as_slice().contains("ImportId") {
                sheet.labels = sheet.record.clone();
            }
            sheet.header_rows.push(sheet.record.clone());
        }
        Ok(sheet)
    }

    fn at_header(text: impl Read + 'a, kind: Kind, layout: Layout) -> Result<Self, DataError> {
        let marked = text.chain(END_MARK.as_bytes());
        let mut sheet = Self {
            reader: reader(Box::new(marked), layout.delimiter),
            kind,
            delimiter: layout.delimiter,
            header: Vec::new(),
            header_line: 0,
            labels: StringRecord::new(),
            header_rows: Vec::new(),
            width: 0,
            row_names: None,
            unnamed: Vec::new(),
            blank_rows: 0,
            marks: Default::default(),
            record: StringRecord::new(),
        };
        for _ in 0..=layout.title_rows {
            if !sheet.advance()? {
                return Err(DataError::Whole(
                    "the file is empty; it needs a header row and data below it".into(),
                ));
            }
        }
        sheet.take_header(layout.unnamed_first);
        Ok(sheet)
    }

    fn take_header(&mut self, unnamed_first: bool) {
        let names = self.record.iter().map(|name| unguard(name.trim()));
        self.header = (unnamed_first.then_some("").into_iter().chain(names))
            .map(|name| if ROW_NAMES.contains(&name) { "" } else { name }.to_owned())
            .collect();
        let is_named = |name: &String| !name.is_empty();
        let first = self.header.iter().position(is_named).unwrap_or_default();
        self.width = (self.header.iter().rposition(is_named)).map_or(0, |last| last + 1);
        self.row_names = first.checked_sub(1);
        self.unnamed = Vec::from_iter((first..self.width).filter(|&at| self.header[at].is_empty()));
        (self.header_line, self.blank_rows) = (self.line(), 0);
    }

    pub fn header(&self) -> &[String] {
        &self.header
    }

    /// What the file says a column holds, besides its name: a variable's label, or Qualtrics' wording of the question.
    pub fn label(&self, column: usize) -> Option<&str> {
        let label = match &self.kind {
            Kind::Labelled(variables) => &variables.get(column)?.label,
            _ => self.labels.get(column)?,
        };
        Some(label.trim()).filter(|label| !label.is_empty())
    }

    /// The unnamed first column, in which R and pandas write row names.
    pub fn row_names(&self) -> Option<usize> {
        self.row_names
    }

    /// The column that SPSS's `WEIGHT BY` names, unless it is ignored.
    pub fn weighted_by(&self) -> Option<usize> {
        let Kind::Labelled(variables) = &self.kind else {
            return None;
        };
        let column = variables.iter().position(|it| it.is_weight)?;
        (!self.header.get(column)?.is_empty()).then_some(column)
    }

    /// The column with the first of these names that the header has, in any letter case.
    pub fn column(&self, names: &[&str]) -> Result<Option<usize>, DataError> {
        (names.iter())
            .find_map(|name| options::position(&self.header, name).transpose())
            .transpose()
            .map_err(|problem| self.header_error(problem))
    }

    pub fn require(&self, names: &[&str]) -> Result<usize, DataError> {
        self.column(names)?.ok_or_else(|| {
            let name = names.first().copied().unwrap_or_default();
            self.header_error(format!(
                "there is no column named `{}`; the header has {}; rename one, or map it as in \
                 `columns = {{ {name} = \"…\" }}`, beside the file's `path` or on its `responses` stage",
                names.join("` or `"),
                first_few(&Vec::from_iter(self.header.iter().filter(|it| !it.is_empty())))
            ))
        })
    }

    /// The column of row labels: one of `names`, or else that of the row names.
    pub fn label_column(&self, names: &[&str]) -> Result<usize, DataError> {
        (self.column(names)?.or(self.row_names)).map_or_else(|| self.require(names), Ok)
    }

    /// Every column that has a name, but for those listed.
    pub fn other_columns(&self, except: &[usize]) -> Vec<(usize, String)> {
        let columns = self.header.iter().cloned().enumerate();
        columns
            .filter(|(at, name)| !name.is_empty() && !except.contains(at))
            .collect()
    }

    pub fn next_row(&mut self) -> Result<Option<Row<'_>>, DataError> {
        loop {
            if !self.advance()? {
                return Ok(None);
            }
            let text = self.record.as_slice().trim_start_matches('\u{feff}');
            if self.header_rows.iter().all(|it| it.as_slice() != text) {
                break;
            }
        }
        let (row, cells, named) = (self.row(), self.record.len(), self.width);
        let filled = filled_width(self.record.as_byte_record());
        if matches!(self.kind, Kind::Text) && (cells < named || filled > named) {
            return Err(row.error(format!(
                "the row has {cells} cells and the header has {named}; give every row one cell per \
                 column, and put quotes around text that holds the separator"
            )));
        }
        let mut unnamed = self.unnamed.iter().copied().chain(named..filled);
        match unnamed.find(|&column| row.value(column).is_some()) {
            Some(column) => Err(row.error(format!(
                "column {} holds `{}` and has no name in the header; name it, or remove it",
                column + 1,
                row.text(column)
            ))),
            None => Ok(Some(row)),
        }
    }

    /// How many rows of empty cells have been passed over below the header.
    pub fn blank_rows(&self) -> usize {
        self.blank_rows
    }

    pub fn header_error(&self, problem: String) -> DataError {
        match self.kind {
            Kind::Labelled(_) => DataError::Whole(problem),
            _ => self.error_at(self.header_line, problem),
        }
    }

    /// An error at what [`Row::line`] gave.
    pub fn error_at(&self, line: u64, problem: String) -> DataError {
        match self.kind {
            Kind::Text => DataError::AtLine { line, problem },
            _ => DataError::AtRow { row: line, problem },
        }
    }

    fn row(&self) -> Row<'_> {
        Row::of(self)
    }

    /// The current record's first line, or its row as Excel or SPSS numbers it.
    fn line(&self) -> u64 {
        let after = self.reader.position();
        match self.kind {
            // Counted back from its end, since the csv crate has a record start before the empty lines above it.
            Kind::Text => {
                let text = self.record.as_slice();
                let breaks = text.matches('\n').count() + usize::from(!text.ends_with(END_MARK));
                after.line().saturating_sub(breaks as u64)
            }
            Kind::Workbook(_) => after.record(),
            Kind::Labelled(_) => after.record().saturating_sub(1),
        }
    }

    fn advance(&mut self) -> Result<bool, DataError> {
        while self.reader.read_record(&mut self.record).map_err(explain)? {
            if self.record.as_slice() == END_MARK.trim() {
                break;
            }
            // Tab-separated text is seldom quoted on purpose, and any later quote would close a stray one.
            let swallows_rows = self.delimiter == b'\t'
                && self.record.as_slice().contains('\t')
                && (self.record.iter()).any(|cell| cell.contains('\t') && cell.contains('\n'));
            if self.record.as_slice().ends_with(END_MARK) || swallows_rows {
                return Err(self.row().error(
                    "a cell starts with a quote that is not closed; close it, or write the cell in quotes with its own doubled",
                ));
            }
            if filled_width(self.record.as_byte_record()) > 0 {
                return Ok(true);
            }
            // A line of only spaces is no more a row than an empty one is.
            self.blank_rows +=
                usize::from(self.record.len() > 1 || self.record.as_slice().is_empty());
        }
        Ok(false)
    }
}

fn split_start<R: Read>(mut source: R, bytes: u64) -> std::io::Result<(Vec<u8>, R)> {
    let mut sample = Vec::new();
    (source.by_ref().take(bytes)).read_to_end(&mut sample)?;
    Ok((sample, source))
}

fn explain(error: csv::Error) -> DataError {
    match error.kind() {
        csv::ErrorKind::Utf8 { pos, .. } => DataError::AtLine {
            line: pos.as_ref().map_or(0, csv::Position::line),
            problem: NOT_UTF_8.into(),
        },
        _ => DataError::Io(error.into()),
    }
}
