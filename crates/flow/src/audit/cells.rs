//! Compares two CSV tables cell by cell, with rows matched by their leading labels.

use indexmap::IndexMap;
use serde::Serialize;

/// More moved cells than this are counted, and only the largest listed.
const MOST_LISTED: usize = 200;

#[derive(Default, Serialize)]
pub struct TableChange {
    /// Whether B's factors were first given the names and signs of their partners in A.
    pub is_aligned: bool,
    pub cells_compared: usize,
    pub cells_moved: usize,
    pub rows_only_in_a: usize,
    pub rows_only_in_b: usize,
    pub columns_only_in_a: Vec<String>,
    pub columns_only_in_b: Vec<String>,
    /// Those of text first, then by the size of the move.
    pub cells: Vec<MovedCell>,
}

#[derive(Serialize)]
pub struct MovedCell {
    pub row: String,
    pub column: String,
    pub a: String,
    pub b: String,
    /// B less A, if both are numbers.
    pub by: Option<f64>,
}

struct Grid {
    header: Vec<String>,
    rows: Vec<csv::StringRecord>,
}

impl Grid {
    fn read(bytes: &[u8]) -> Self {
        let mut reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .from_reader(bytes);
        let mut rows = reader
            .byte_records()
            .flatten()
            .map(csv::StringRecord::from_byte_record_lossy);
        Self {
            header: rows.next().iter().flatten().map(String::from).collect(),
            rows: rows.collect(),
        }
    }

    /// The rows by their first `width` cells, if those tell them all apart and none is a measurement.
    fn by_labels(&self, width: usize) -> Option<IndexMap<String, &csv::StringRecord>> {
        let is_measurement = |cell: &str| {
            cell.parse::<f64>()
                .is_ok_and(|number| number.fract() != 0.0)
        };
        let mut rows = IndexMap::new();
        for row in &self.rows {
            let labels = self
                .header
                .iter()
                .zip(row)
                .take(width)
                .map(|(column, cell)| format!("{column}={cell}"));
            if row.iter().take(width).any(is_measurement)
                || rows
                    .insert(Vec::from_iter(labels).join(", "), row)
                    .is_some()
            {
                return None;
            }
        }
        Some(rows)
    }

    fn by_position(&self) -> IndexMap<String, &csv::StringRecord> {
        self.rows
            .iter()
            .zip(1..)
            .map(|(row, number)| (format!("row {number}"), row))
            .collect()
    }
}

/// Where `b` had to be aligned, its sums were taken in another order, so a difference of rounding is none.
pub fn compare_tables(a: &[u8], b: &[u8], is_aligned: bool) -> TableChange {
    let rounding = if is_aligned { 1e-12 } else { 0.0 };
    let (a, b) = (Grid::read(a), Grid::read(b));
    let same_leading = a
        .header
        .iter()
        .zip(&b.header)
        .take_while(|(a, b)| a == b)
        .count();
    // A column is left to compare: rows that differ only in their last label would otherwise never meet.
    let labelled = (0..same_leading).find_map(|width| a.by_labels(width).zip(b.by_labels(width)));
    let matched = labelled.filter(|(a, b)| a.keys().any(|label| b.contains_key(label)));
    let (rows_a, rows_b) = matched.unwrap_or_else(|| (a.by_position(), b.by_position()));
    let lacking = |own: &Grid, other: &Grid| {
        own.header
            .iter()
            .filter(|it| !other.header.contains(it))
            .cloned()
            .collect()
    };
    let columns: Vec<_> = a
        .header
        .iter()
        .enumerate()
        .filter_map(|(at, name)| Some((name, at, b.header.iter().position(|it| it == name)?)))
        .collect();
    let shared: Vec<_> = rows_a
        .iter()
        .filter_map(|(label, row)| Some((label, row, rows_b.get(label)?)))
        .collect();

    let mut moved = Vec::new();
    for (label, row_a, row_b) in &shared {
        for &(column, at_a, at_b) in &columns {
            let (a, b) = (
                row_a.get(at_a).unwrap_or_default(),
                row_b.get(at_b).unwrap_or_default(),
            );
            let by = a
                .parse::<f64>()
                .ok()
                .zip(b.parse::<f64>().ok())
                .map(|(a, b)| b - a)
                .filter(|by| by.is_finite());
            if a != b && by.is_none_or(|by| by.abs() > rounding) {
                moved.push((by, label, column, a, b));
            }
        }
    }
    let size = |by: Option<f64>| by.map_or(f64::INFINITY, f64::abs);
    moved.sort_by(|x, y| size(y.0).total_cmp(&size(x.0)));
    let listed = moved
        .iter()
        .take(MOST_LISTED)
        .map(|&(by, row, column, a, b)| MovedCell {
            row: row.to_string(),
            column: column.clone(),
            a: a.into(),
            b: b.into(),
            by,
        });
    TableChange {
        is_aligned,
        cells_compared: shared.len() * columns.len(),
        cells_moved: moved.len(),
        rows_only_in_a: rows_a.len() - shared.len(),
        rows_only_in_b: rows_b.len() - shared.len(),
        columns_only_in_a: lacking(&a, &b),
        columns_only_in_b: lacking(&b, &a),
        cells: listed.collect(),
    }
}
