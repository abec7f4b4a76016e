//! Works out from the start of a delimited file what separates its cells and where its header is.

use csv::ByteRecord;
use std::collections::HashSet;
use std::io::Read;

const SAMPLE_ROWS: usize = 40;
/// A byte that UTF-8 never holds.
const NO_DELIMITER: u8 = 0xff;

/// How the start of a file looks when it is split at one delimiter.
#[derive(Clone, Copy)]
pub struct Layout {
    pub delimiter: u8,
    /// The most common number of cells in a row, and how many rows have it.
    width: usize,
    rows_of_width: usize,
    pub title_rows: usize,
    /// The rows below the header that belong to it.
    pub label_rows: usize,
    /// R's `write.table` gives the column of row names no header cell.
    pub unnamed_first: bool,
}

/// What a format expects of its columns.
#[derive(Clone, Copy)]
pub enum Shape<'a> {
    Named,
    /// What may be one column of text, or a title over a table, is the first.
    Any,
    /// A header that is only one of these names has one column below it.
    OneOf(&'a [&'a str]),
}

impl Layout {
    /// Commas, and the header first.
    pub const PLAIN: Self = Self {
        delimiter: b',',
        width: 0,
        rows_of_width: 0,
        title_rows: 0,
        label_rows: 0,
        unnamed_first: false,
    };

    pub fn best(sample: &[u8], shape: Shape) -> Self {
        let [tabs, semicolons, commas] = [b'\t', b';', b',']
            .map(|delimiter| Self::of(&first_rows(sample, delimiter), delimiter));
        let best = [tabs, semicolons, commas]
            .into_iter()
            .max_by_key(Self::evidence)
            .unwrap_or(commas);
        if let Shape::OneOf(names) = shape
            && !best.heads_a_table_with(sample, names)
            && let Some(layout) = Self::of_one_column(sample, names)
        {
            return layout;
        }
        let is_one_column = best.title_rows > 0 && commas.width == 1 && commas.title_rows == 0;
        if matches!(shape, Shape::Any) && is_one_column {
            commas
        } else {
            best
        }
    }

    /// For a spreadsheet's rows, which stop at their last cell that holds anything.
    pub fn of_grid(sample: &[u8]) -> Self {
        let mut records = first_rows(sample, b',');
        let width = records.iter().map(ByteRecord::len).max();
        for record in &mut records {
            (record.len()..width.unwrap_or_default()).for_each(|_| record.push_field(b""));
        }
        Self::of(&records, b',')
    }

    fn heads_a_table_with(&self, sample: &[u8], names: &[&str]) -> bool {
        let rows = first_rows(sample, self.delimiter);
        let header = rows.get(self.title_rows).filter(|header| header.len() > 1);
        header.is_some_and(|header| header.iter().any(|cell| is_among(cell, names)))
    }

    fn of_one_column(sample: &[u8], names: &[&str]) -> Option<Self> {
        let is_header = |record: &ByteRecord| is_among(record.as_slice(), names);
        Some(Self {
            delimiter: NO_DELIMITER,
            title_rows: first_rows(sample, NO_DELIMITER)
                .iter()
                .position(is_header)?,
            ..Self::PLAIN
        })
    }

    fn of(records: &[ByteRecord], delimiter: u8) -> Self {
        let rows: Vec<(usize, usize)> = records
            .iter()
            .map(|record| (record.len(), filled_width(record)))
            .collect();
        let (rows_of_width, width) = rows
            .iter()
            .map(|&(cells, _)| (rows.iter().filter(|row| row.0 == cells).count(), cells))
            .max()
            .unwrap_or_default();
        // A title fills the first cell or two of its row; a header fills most of the table's width.
        let filled_rows = rows.iter().filter(|row| row.0 == width).map(|row| row.1);
        let widest = filled_rows.max().unwrap_or_default();
        let indents = records
            .iter()
            .map(|record| record.iter().take_while(|cell| cell.is_empty()).count());
        let margin = indents.min().unwrap_or_default();
        let title_rows = rows
            .iter()
            .position(|row| row.1 * 2 > widest + margin)
            .unwrap_or_default();
        // A remark far to the right of one row does not make the rows above it a title.
        let filled = |record: &ByteRecord| {
            record
                .iter()
                .filter(|cell| !cell.trim_ascii().is_empty())
                .count()
        };
        let fullest = records.iter().map(filled).max().unwrap_or_default();
        let is_full = |record: &ByteRecord| {
            record.len() == width && filled(record) > 2 && filled(record) * 3 > fullest * 2
        };
        let title_rows = records
            .iter()
            .take(title_rows)
            .position(is_full)
            .unwrap_or(title_rows);
        // R's row names are all different; a column of answers under a header that is one name short is not.
        let mut first_cells = HashSet::new();
        let unnamed_first = rows
            .get(title_rows)
            .is_some_and(|header| header.0 + 1 == widest)
            && rows.iter().skip(title_rows + 1).all(|row| row.0 == widest)
            && records
                .iter()
                .skip(title_rows + 1)
                .all(|record| first_cells.insert(record.get(0)));
        Self {
            delimiter,
            width,
            rows_of_width,
            title_rows,
            label_rows: label_rows(records.get(title_rows..).unwrap_or_default()),
            unnamed_first,
        }
    }

    /// The right delimiter splits the most rows into the same number of cells.
    fn evidence(&self) -> (usize, usize) {
        if self.width > 1 {
            (self.rows_of_width, self.width)
        } else {
            (0, 0)
        }
    }
}

/// Qualtrics follows its header with each column's label, and in a CSV file with a row of `{"ImportId": …}`.
fn label_rows(from_header: &[ByteRecord]) -> usize {
    const LABELLED: [(&str, &str); 6] = [
        ("StartDate", "Start Date"),
        ("EndDate", "End Date"),
        ("RecordedDate", "Recorded Date"),
        ("ResponseId", "Response ID"),
        ("Duration (in seconds)", "Duration (in seconds)"),
        ("V1", "ResponseID"),
    ];
    let is_import_id =
        |cell: &[u8]| cell.starts_with(b"{\"ImportId\"") || cell.starts_with(b"{'ImportId'");
    let mut below = from_header.iter().skip(1).take(2);
    if let Some(at) = below.rposition(|row| row.iter().any(is_import_id)) {
        return at + 1;
    }
    let [header, next, ..] = from_header else {
        return 0;
    };
    let is_labelled = |(name, label): (&[u8], &[u8])| {
        (LABELLED.iter()).any(|known| is_among(name, &[known.0]) && is_among(label, &[known.1]))
    };
    // In another language, the label stands where a date would.
    let is_translated = |(name, label): (&[u8], &[u8])| {
        name == b"StartDate" && label.len() > 3 && !label.iter().any(u8::is_ascii_digit)
    };
    let has_ids = header.iter().any(|name| name == b"ResponseId");
    usize::from((header.iter().zip(next)).any(|it| is_labelled(it) || has_ids && is_translated(it)))
}

fn is_among(cell: &[u8], names: &[&str]) -> bool {
    let text = String::from_utf8_lossy(cell).to_lowercase();
    names.iter().any(|name| name.to_lowercase() == text.trim())
}

/// The first rows that hold anything.
fn first_rows(sample: &[u8], delimiter: u8) -> Vec<ByteRecord> {
    let records = reader(sample, delimiter)
        .into_byte_records()
        .map_while(Result::ok);
    let filled = records.filter(|record| filled_width(record) > 0);
    filled.take(SAMPLE_ROWS).collect()
}

pub fn reader<R: Read>(source: R, delimiter: u8) -> csv::Reader<R> {
    csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(source)
}

/// The number of cells up to the last that holds anything.
pub fn filled_width(record: &ByteRecord) -> usize {
    record
        .iter()
        .rposition(|cell| !cell.trim_ascii().is_empty())
        .map_or(0, |at| at + 1)
}
