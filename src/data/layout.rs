//! Works out from the start of a delimited file what separates its cells and where its header is.

use std::collections::HashSet;
use std::io::Read;

const SAMPLE_ROWS: usize = 40;

/// How the start of a file looks when it is split at one delimiter.
#[derive(Clone, Copy)]
pub struct Layout {
    pub delimiter: u8,
    /// The most common number of cells in a row, and how many rows have it.
    width: usize,
    rows_of_width: usize,
    pub title_rows: usize,
    /// R's `write.table` gives the column of row names no header cell.
    pub unnamed_first: bool,
}

impl Layout {
    /// With `prefer_one_column`, what may be one column of text or a title over a table is the first.
    pub fn best(sample: &[u8], prefer_one_column: bool) -> Self {
        let [tabs, semicolons, commas] =
            [b'\t', b';', b','].map(|delimiter| Self::of(sample, delimiter));
        let best = [tabs, semicolons, commas]
            .into_iter()
            .max_by_key(Self::evidence)
            .unwrap_or(commas);
        let is_one_column = best.title_rows > 0 && commas.width == 1 && commas.title_rows == 0;
        if prefer_one_column && is_one_column {
            commas
        } else {
            best
        }
    }

    fn of(sample: &[u8], delimiter: u8) -> Self {
        let mut reader = reader(sample, delimiter);
        let filled = reader
            .byte_records()
            .map_while(Result::ok)
            .filter(|record| filled_width(record) > 0);
        let records: Vec<_> = filled.take(SAMPLE_ROWS).collect();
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
        let title_rows = rows
            .iter()
            .position(|row| row.1 * 2 > widest)
            .unwrap_or_default();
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

pub fn reader<R: Read>(source: R, delimiter: u8) -> csv::Reader<R> {
    csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(source)
}

/// The number of cells up to the last that holds anything.
pub fn filled_width(record: &csv::ByteRecord) -> usize {
    record
        .iter()
        .rposition(|cell| !cell.trim_ascii().is_empty())
        .map_or(0, |at| at + 1)
}
