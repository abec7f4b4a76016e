//! Tells a table's numbers from its text, rounds them for reading, and cuts a wide table into panels.

use super::document::{CaptionedTable, Role};
use std::borrow::Cow;
use tables::table::Table;

/// A longer text is wrapped at this many characters.
pub const WRAPPED_WIDTH: usize = 40;
/// A table of one row with more columns than this is turned on its side.
const MOST_ACROSS: usize = 7;
/// A column with nothing this large is shown as zeros: a fit's tolerance and rounding leave such numbers where it means 0.
const NEGLIGIBLE: f64 = 1e-6;

#[derive(Clone)]
pub struct Column {
    pub name: String,
    pub is_numeric: bool,
    pub cells: Vec<String>,
}

fn texts(table: &Table, at: usize) -> impl Iterator<Item = Cow<'_, str>> + Clone {
    table.rows().iter().map(move |row| row[at].text())
}

/// A code such as `0110`, or one too long for a double, is not a number.
pub fn number(text: &str) -> Option<f64> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let is_padded =
        digits.starts_with('0') && digits[1..].starts_with(|it: char| it.is_ascii_digit());
    let is_code = is_padded || digits.len() > 15 && digits.bytes().all(|it| it.is_ascii_digit());
    let value = text
        .parse()
        .ok()
        .filter(|value: &f64| value.is_finite() || digits == "Inf");
    value.filter(|_| !is_code && !text.starts_with('+'))
}

pub fn is_numeric(captioned: &CaptionedTable, at: usize) -> bool {
    let is_number = |text: Cow<str>| matches!(&*text, "" | "NA" | "NaN") || number(&text).is_some();
    captioned.roles[at] != Role::Name && texts(&captioned.table, at).all(is_number)
}

impl Column {
    fn of(captioned: &CaptionedTable, at: usize, rows: usize) -> Self {
        let (table, is_numeric) = (&captioned.table, is_numeric(captioned, at));
        let texts = texts(table, at).take(rows);
        let values = texts
            .clone()
            .filter_map(|text| number(&text))
            .filter(|value| value.is_finite());
        let largest = values
            .clone()
            .fold(0.0, |largest, value| value.abs().max(largest));
        let needed = |value: f64| {
            (0..3)
                .find(|&places| format!("{value:.places$}").parse() == Ok(value))
                .unwrap_or(3)
        };
        let has_small = values
            .clone()
            .any(|value| value != 0.0 && value.abs() < 10.0);
        let places =
            values
                .map(needed)
                .max()
                .unwrap_or(0)
                .min(if largest >= 1000.0 && !has_small {
                    1
                } else {
                    3
                });
        let shown = |text: Cow<str>| match number(&text).filter(|value| value.is_finite()) {
            Some(value) if is_numeric && captioned.roles[at] != Role::Axis => match largest {
                0.0 => "0".into(),
                NEGLIGIBLE..0.001 | 1e12.. => format!("{value:.1e}"),
                _ if (value * 10_f64.powi(places as i32)).round() == 0.0 => {
                    format!("{:.places$}", 0.0)
                }
                _ => format!("{value:.places$}"),
            },
            _ => text.into_owned(),
        };
        Self {
            name: table.columns()[at].clone(),
            is_numeric,
            cells: texts.map(shown).collect(),
        }
    }

    pub fn longest(&self) -> usize {
        self.cells
            .iter()
            .map(|cell| cell.chars().count())
            .max()
            .unwrap_or(0)
    }

    /// In characters, with the gap to the next column. A heading breaks at each underscore.
    fn width(&self) -> usize {
        let words = self.name.split('_').map(|word| word.chars().count());
        words.fold(self.longest(), usize::max).min(WRAPPED_WIDTH) + 3
    }
}

/// The first `rows` rows without the columns that are empty in every row, in panels of at most `room` characters that each start with the labels.
pub fn panels(captioned: &CaptionedTable, rows: usize, room: usize) -> Vec<Vec<Column>> {
    let all = (0..captioned.table.columns().len()).map(|at| (at, Column::of(captioned, at, rows)));
    let says_nothing = |at: usize, cell: &str| {
        cell.is_empty() || cell == "FALSE" && captioned.roles[at] == Role::Caveat
    };
    let filled = all.filter(|(at, column)| {
        column.cells.is_empty()
            || !texts(&captioned.table, *at).all(|cell| says_nothing(*at, &cell))
    });
    let axes = captioned
        .roles
        .iter()
        .take_while(|role| **role == Role::Axis)
        .count();
    let is_label = |(at, column): &(usize, Column)| {
        *at < axes || *at == axes && (*at == 0 || !column.is_numeric)
    };
    let (labels, values): (Vec<_>, Vec<_>) = filled.partition(is_label);
    let [labels, values] = [labels, values]
        .map(|columns| Vec::from_iter(columns.into_iter().map(|(_, column)| column)));
    if captioned.table.rows().len() == 1 && labels.len() + values.len() > MOST_ACROSS {
        return vec![on_its_side(
            Vec::from_iter(labels.into_iter().chain(values)),
            room,
        )];
    }
    let width = |columns: &[Column]| columns.iter().map(Column::width).sum::<usize>();
    let room = room.saturating_sub(width(&labels)).max(room / 3);
    // Panels of about equal width, so that the last is not a single column.
    let share = width(&values).div_ceil(width(&values).div_ceil(room).max(1));
    let (mut panels, mut used) = (vec![labels.clone()], 0);
    for column in values {
        if used > 0 && (used >= share || used + column.width() > room) {
            panels.push(labels.clone());
            used = 0;
        }
        used += column.width();
        panels
            .last_mut()
            .into_iter()
            .for_each(|panel| panel.push(column.clone()));
    }
    panels
}

/// One row as a list of names and values, in as many pairs of columns as there is room for.
fn on_its_side(columns: Vec<Column>, room: usize) -> Vec<Column> {
    let pair_width = columns.iter().map(|it| it.name.len()).max().unwrap_or(0)
        + columns.iter().map(Column::width).max().unwrap_or(0)
        + 3;
    let rows = columns
        .len()
        .div_ceil((room / pair_width).clamp(1, columns.len().div_ceil(MOST_ACROSS).max(1)));
    let pair = |part: &[Column]| {
        let column = |name: &str, of: fn(&Column) -> String| {
            let cells = part
                .iter()
                .map(of)
                .chain(std::iter::repeat(String::new()))
                .take(rows)
                .collect();
            Column {
                name: name.into(),
                is_numeric: false,
                cells,
            }
        };
        [
            column("quantity", |it| it.name.clone()),
            column("value", |it| it.cells.concat()),
        ]
    };
    columns.chunks(rows.max(1)).flat_map(pair).collect()
}
