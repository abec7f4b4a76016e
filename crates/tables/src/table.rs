//! Tidy tables, written as CSV that R, pandas and spreadsheets all read as meant.

use super::DataError;
use super::sheet::{ReadOptions, Sheet};
use serde_json::ser::{CompactFormatter, Formatter};
use std::borrow::Cow;
use std::io::Write;

#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    Empty,
    Text(String),
    Integer(i64),
    /// Written with every digit that it needs to be read back exactly. NaN is written as empty.
    Number(f64),
    Flag(bool),
}

/// The cells of one row, from values of mixed types: `row![item, 3, 0.5, None::<f64>]`.
#[macro_export]
macro_rules! row {
    ($($value:expr),* $(,)?) => {
        vec![$($crate::table::Cell::from($value)),*]
    };
}

/// The cells of one row under their columns' names: `record!["item" = id, "answers" = 3]`.
#[macro_export]
macro_rules! record {
    ($($name:tt = $value:expr),* $(,)?) => {
        vec![$(($name, $crate::table::Cell::from($value))),*]
    };
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    columns: Vec<String>,
    rows: Vec<Vec<Cell>>,
}

impl Table {
    pub fn new(columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            columns: distinct_names(columns),
            rows: Vec::new(),
        }
    }

    /// A table of one row, from each column's name and value.
    pub fn single(cells: impl IntoIterator<Item = (impl Into<String>, Cell)>) -> Self {
        let (columns, row) = cells
            .into_iter()
            .map(|(name, cell)| (name.into(), cell))
            .unzip();
        Self {
            columns,
            rows: vec![row],
        }
    }

    /// Adds a row. One that stops short is filled with empty cells.
    pub fn push(&mut self, mut row: Vec<Cell>) {
        if row.len() < self.columns.len() {
            row.resize(self.columns.len(), Cell::Empty);
        }
        self.rows.push(row);
    }

    /// Adds a [`record!`]. The first names the columns, so a table that may have no rows needs [`Table::new`].
    pub fn add(&mut self, record: Vec<(&str, Cell)>) {
        if self.columns.is_empty() {
            self.columns = distinct_names(record.iter().map(|(name, _)| *name));
        }
        self.push(record.into_iter().map(|(_, cell)| cell).collect());
    }

    /// The table with one more column, which holds the same value in every row.
    pub fn with_constant(mut self, column: &str, value: Cell) -> Self {
        self.columns.push(column.into());
        self.rows.iter_mut().for_each(|row| row.push(value.clone()));
        self
    }

    /// The table less some of its columns.
    pub fn without(&self, is_left_out: impl Fn(&str) -> bool) -> Self {
        let kept =
            Vec::from_iter((0..self.columns.len()).filter(|&at| !is_left_out(&self.columns[at])));
        let mut table = Self::new(kept.iter().map(|&at| &self.columns[at]));
        for row in &self.rows {
            table.push(kept.iter().map(|&at| row[at].clone()).collect());
        }
        table
    }

    pub fn remove_column(&mut self, name: &str) {
        if let Some(at) = self.columns.iter().position(|it| it == name) {
            self.columns.remove(at);
            self.rows.iter_mut().for_each(|row| drop(row.remove(at)));
        }
    }

    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    pub fn rows(&self) -> &[Vec<Cell>] {
        &self.rows
    }

    pub fn read(bytes: &[u8]) -> Result<Self, DataError> {
        Self::read_as(bytes, &ReadOptions::default())
    }

    pub fn read_as(bytes: &[u8], options: &ReadOptions) -> Result<Self, DataError> {
        Self::from_sheet(Sheet::open_any_columns(bytes, options)?)
    }

    /// Reads every cell as text, so that it is written again as it stood but for a decimal comma.
    /// R's row names, unless they only count the rows, become the column `row`.
    pub fn from_sheet(mut sheet: Sheet) -> Result<Self, DataError> {
        let mut columns = sheet.other_columns(&[]);
        let has_row_names = sheet.row_names().is_some();
        columns.splice(..0, sheet.row_names().map(|at| (at, "row".to_owned())));
        let mut seen = std::collections::HashSet::new();
        if let Some((_, name)) = columns.iter().find(|(_, name)| !seen.insert(name)) {
            return Err(sheet.header_error(format!("two columns are named `{name}`; rename one")));
        }
        let mut table = Self::new(columns.iter().map(|(_, name)| name));
        while let Some(row) = sheet.next_row()? {
            let cell = |&(at, _): &(usize, String)| match row.text(at) {
                text if row.decimal_comma && text.contains(',') && row.as_number(at).is_some() => {
                    text.replace(',', ".").into()
                }
                text => text.into(),
            };
            table.push(columns.iter().map(cell).collect());
        }
        let counts_from = |first: usize| {
            table
                .rows
                .iter()
                .zip(first..)
                .all(|(row, number)| row[0].text() == number.to_string())
        };
        if has_row_names && table.columns.len() > 1 && (counts_from(0) || counts_from(1)) {
            table.remove_column("row");
        }
        Ok(table)
    }

    /// Reads what [`Table::to_csv`] wrote, with every cell as text. Nothing about its layout is guessed.
    pub fn from_own_csv(bytes: &[u8]) -> std::io::Result<Self> {
        let mut reader = csv::Reader::from_reader(bytes);
        let mut table = Self::new(reader.headers()?.iter().map(unguard));
        for row in reader.records() {
            table.push(row?.iter().map(|text| unguard(text).into()).collect());
        }
        Ok(table)
    }

    pub fn to_csv(&self) -> Result<Vec<u8>, DataError> {
        let mut bytes = Vec::new();
        write_csv(&self.columns, &self.rows, &mut bytes)?;
        Ok(bytes)
    }
}

/// Columns are often named by users, so a name that comes again gets `_` after it.
pub fn distinct_names(names: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    let mut taken = std::collections::HashSet::new();
    let distinct = |mut name: String| {
        while !taken.insert(name.clone()) {
            name.push('_');
        }
        name
    };
    names.into_iter().map(Into::into).map(distinct).collect()
}

/// Writes rows as they come, for a table too long to hold as cells.
pub fn write_csv(
    columns: &[impl AsRef<str>],
    rows: impl IntoIterator<Item = impl AsRef<[Cell]>>,
    to: impl Write,
) -> std::io::Result<()> {
    let mut writer = csv::Writer::from_writer(to);
    writer.write_record(columns.iter().map(|name| guard(name.as_ref()).into_owned()))?;
    let mut digits = Vec::new();
    for row in rows {
        for cell in row.as_ref() {
            match cell {
                Cell::Number(number) => writer.write_field(spell(*number, &mut digits))?,
                Cell::Text(text) => writer.write_field(guard(text).as_bytes())?,
                _ => writer.write_field(cell.text().as_bytes())?,
            }
        }
        writer.write_record(None::<&[u8]>)?;
    }
    writer.flush()
}

impl Cell {
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Empty => "".into(),
            Self::Text(text) => text.into(),
            Self::Integer(integer) => integer.to_string().into(),
            Self::Number(number) => String::from_utf8_lossy(spell(*number, &mut Vec::new()))
                .into_owned()
                .into(),
            Self::Flag(true) => "TRUE".into(),
            Self::Flag(false) => "FALSE".into(),
        }
    }

    /// The cell as a number, with TRUE as 1 and FALSE as 0.
    pub fn number(&self) -> Option<f64> {
        match &*self.text() {
            "TRUE" => Some(1.0),
            "FALSE" => Some(0.0),
            text => text.parse().ok().filter(|number: &f64| !number.is_nan()),
        }
    }
}

/// A number in the fewest digits that read back as it, written in `room`.
fn spell(number: f64, room: &mut Vec<u8>) -> &[u8] {
    const FEW_BINARY_PLACES: f64 = (1 << 24) as f64;
    room.clear();
    // Writing to memory cannot fail.
    let _ = match number {
        f64::INFINITY => write!(room, "Inf"),
        f64::NEG_INFINITY => write!(room, "-Inf"),
        _ if number.is_nan() => Ok(()),
        _ if number != 0.0 && !(1e-5..1e15).contains(&number.abs()) => write!(room, "{number:e}"),
        // serde_json is several times as fast as `Display`, and spells all but such numbers alike: it
        // adds ".0" to whole ones, and rounds another way when two shortest spellings are equally near.
        _ if (number * FEW_BINARY_PLACES).fract() == 0.0 => write!(room, "{number}"),
        _ => CompactFormatter.write_f64(room, number),
    };
    room
}

/// Whether a spreadsheet would run this text, behind any apostrophes, as a formula.
fn is_formula(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    text.starts_with(['=', '+', '-', '@', '\t', '\r']) && text.parse::<f64>().is_err()
}

/// An apostrophe in front keeps a spreadsheet from running the text.
pub fn guard(text: &str) -> Cow<'_, str> {
    if is_formula(text) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

/// The inverse of [`guard`].
pub fn unguard(text: &str) -> &str {
    text.strip_prefix('\'')
        .filter(|rest| is_formula(rest))
        .unwrap_or(text)
}

macro_rules! cells_from {
    ($($value:ident: $type:ty => $cell:expr,)*) => {
        $(impl From<$type> for Cell {
            fn from($value: $type) -> Self {
                $cell
            }
        })*
    };
}

cells_from! {
    text: &str => text.to_owned().into(),
    text: &String => text.as_str().into(),
    text: String => if text.is_empty() { Self::Empty } else { Self::Text(text) },
    integer: i64 => Self::Integer(integer),
    count: usize => i64::try_from(count).map_or(Self::Number(count as f64), Self::Integer),
    number: f64 => Self::Number(number),
    flag: bool => Self::Flag(flag),
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Empty, Into::into)
    }
}
