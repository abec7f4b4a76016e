//! A short cut through scores in their plainest spelling, which is how itemflow writes them.
//!
//! Every task that takes scores reads them, and that is most of a short fit's time. Whatever is not plain,
//! faults included, is left to [`tables::sheet::Sheet`], which reads plain files to the same values.

use super::ids::ItemId;
use super::scores::{Scores, Unit};
use ndarray::Array2;
use std::collections::HashSet;
use tables::summary_row::{ends_in_summary, names_summary};

/// These, and any whole number of as many digits, are exact. So their quotient is correctly rounded.
const POWERS_OF_TEN: [f64; 16] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
];

/// `None` unless the first column is `word` or `person`, every name is plain, and every row is whole and ends in a line feed.
pub fn read(bytes: &[u8]) -> Option<Scores> {
    let (header, mut rest) = str::from_utf8(bytes).ok()?.split_once('\n')?;
    let unit_named = |name: &str| {
        let mut units = [Unit::Word, Unit::Person].into_iter();
        units.find(|unit| unit.name() == name.to_lowercase())
    };
    let mut names = header.split(',');
    let unit = unit_named(names.next()?)?;
    let item = |name| (is_plain(name) && unit_named(name).is_none()).then(|| ItemId::new(name));
    let items: Vec<ItemId> = names.map(item).collect::<Option<_>>()?;

    let (mut labels, mut values) = (Vec::new(), Vec::with_capacity(rest.len() / 8));
    while !rest.is_empty() {
        let (label, cells) = rest.split_once(',').filter(|(label, _)| is_plain(label))?;
        labels.push(label.to_owned());
        rest = cells;
        for later_items in (0..items.len()).rev() {
            let (value, length) = short_decimal(rest).or_else(|| other_cell(rest, unit))?;
            values.push(value);
            let end = if later_items == 0 { '\n' } else { ',' };
            rest = rest.get(length..)?.strip_prefix(end)?;
        }
    }
    let values = Array2::from_shape_vec((labels.len(), items.len()), values).ok()?;
    let has_stray_person = unit == Unit::Person
        && (HashSet::<_>::from_iter(&labels).len() < labels.len() || names_summary(labels.last()?));
    if has_stray_person || ends_in_summary(&labels, values.view()) {
        return None;
    }
    Scores::of_unit(unit, labels, items, values).ok()
}

fn is_plain(name: &str) -> bool {
    name.starts_with(char::is_alphanumeric)
        && name
            .chars()
            .all(|it| it.is_alphanumeric() || matches!(it, '_' | '-' | '.' | '\''))
}

/// The value and the length of a first cell such as `-0.25`, with at most 15 digits.
fn short_decimal(cells: &str) -> Option<(f64, usize)> {
    let cells = cells.as_bytes();
    let sign = usize::from(cells.first() == Some(&b'-'));
    let (mut digits, mut at) = (0_i64, sign);
    let mut take_digits = |at: &mut usize| {
        let start = *at;
        while let Some(digit @ b'0'..=b'9') = cells.get(*at) {
            digits = digits
                .wrapping_mul(10)
                .wrapping_add(i64::from(digit - b'0'));
            *at += 1;
        }
        *at - start
    };
    let (whole, mut decimals) = (take_digits(&mut at), 0);
    if cells.get(at) == Some(&b'.') {
        at += 1;
        decimals = take_digits(&mut at);
    }
    let is_short = whole > 0 && whole + decimals < POWERS_OF_TEN.len();
    (is_short && matches!(cells.get(at), Some(b',' | b'\n'))).then(|| {
        (
            digits as f64 / POWERS_OF_TEN[decimals] * [1.0, -1.0][sign],
            at,
        )
    })
}

/// The same for any other finite number, or a person's blank.
fn other_cell(cells: &str, unit: Unit) -> Option<(f64, usize)> {
    let length = cells
        .bytes()
        .position(|byte| matches!(byte, b',' | b'\n'))?;
    match (length, unit) {
        (0, Unit::Person) => Some((f64::NAN, 0)),
        _ => Some((
            cells[..length]
                .parse()
                .ok()
                .filter(|it: &f64| it.is_finite())?,
            length,
        )),
    }
}
