//! Refuses what a user's file of persons' scores often holds beside them: codes, weights, ages and means.

use super::missing_codes::{Counts, is_unmistakable, is_usual, pooled, whole};
use super::responses::{GROUP_COLUMN, WEIGHT_COLUMN};
use super::scale::Scale;
use crate::values::prelude::*;
use ndarray::{ArrayView1, ArrayView2};
use tables::sheet::Row;

const STAGE: &str = "read the file in a `responses` stage";

/// Says what is wrong, if anything, given the persons, the items and the scores.
pub(super) type Check = fn(&[String], &[ItemId], ArrayView2<f64>) -> Option<String>;

pub(super) fn in_users_file(
    persons: &[String],
    items: &[ItemId],
    values: ArrayView2<f64>,
) -> Option<String> {
    weights(items)
        .or_else(|| groups(items))
        .or_else(|| means(persons, values))
        .or_else(|| off_the_scale(items, values))
        .or_else(|| far_code(items, values, f64::MAX))
}

/// A stage or a script may write weighted responses, and a scale that was declared may reach 99.
pub(super) fn in_output(_: &[String], items: &[ItemId], values: ArrayView2<f64>) -> Option<String> {
    weights(items)
        .or_else(|| groups(items))
        .or_else(|| far_code(items, values, 0.0))
}

/// For a cell of text, which may well be a rating.
pub(super) fn no_number(row: &Row, column: usize) -> DataError {
    let text = row.text(column);
    let problem = format!(
        "`{text}` is not a number. If the ratings are words, or this is a code for no answer, {STAGE}, whose `scale` lists the words"
    );
    row.data_error(column, problem)
}

fn weights(items: &[ItemId]) -> Option<String> {
    let is_weight =
        |item: &&ItemId| [WEIGHT_COLUMN, "weight", "weights"].contains(&item.folded().as_str());
    let name = items.iter().find(is_weight)?;
    Some(format!(
        "the column `{name}` holds sampling weights, and factor models take none; {STAGE} \
         that has a `scale`, that column in `ignore`, and no `weight_column`"
    ))
}

fn groups(items: &[ItemId]) -> Option<String> {
    let name = items.iter().find(|item| item.as_str() == GROUP_COLUMN)?;
    Some(format!(
        "the column `{name}` holds the persons' groups, and is no item; {STAGE} that has a `scale`"
    ))
}

/// Rows of fractions below whole numbers, whatever they are called.
fn means(persons: &[String], values: ArrayView2<f64>) -> Option<String> {
    let fractions = |row: ArrayView1<f64>| row.iter().filter(|it| it.fract().abs() > 0.0).count();
    let first = values
        .rows()
        .into_iter()
        .position(|row| fractions(row) > 0)?;
    (first >= 10 && values.nrows() - first <= 4 && 2 * fractions(values.row(first)) > values.ncols()).then(|| {
        format!(
            "the row `{}` holds fractions below rows of whole ratings, as a row of means does; remove it",
            persons[first]
        )
    })
}

/// Among whole numbers on one short scale.
fn off_the_scale(items: &[ItemId], values: ArrayView2<f64>) -> Option<String> {
    let mut columns = vec![Counts::new(); items.len()];
    for row in values.rows() {
        for (counts, &value) in columns.iter_mut().zip(row).filter(|it| !it.1.is_nan()) {
            *counts.entry(whole(value)?).or_default() += 1;
        }
    }
    let (scale, off) =
        Scale::of_columns(&columns).filter(|(scale, _)| scale.points().len() <= 12)?;
    if let Some(&at) = off.first().filter(|_| 4 * off.len() <= items.len()) {
        let (name, counts) = (items[at].as_str(), &columns[at]);
        return Some(format!(
            "the column `{name}` holds {} to {}, and the others ratings from {scale}. If it is no item, give the file as \
             `{{ path = \"…\", ignore = [{name:?}] }}`; if it is one, {STAGE} whose `scale` takes in both",
            counts.keys().next()?,
            counts.keys().next_back()?
        ));
    }
    let counts = pooled(&columns);
    let is_code = |code: &i16| !scale.points().contains(code) && is_usual((*code).into());
    let codes = Vec::from_iter(counts.keys().copied().filter(is_code));
    let Scale(low, high) = scale;
    if !off.is_empty() {
        None
    } else if let Some(first) = codes.first() {
        let item = &items[columns.iter().position(|it| it.contains_key(first))?];
        Some(format!(
            "the ratings run from {scale}, and the item {item} has {first}, a code for a missing rating; {STAGE} \
             with `scale = [{low}, {high}]` and `missing = [{}]`, or with a wider `scale` if these are answers",
            first_few(&codes)
        ))
    } else {
        let end = scale.doubtful_end(&counts, values)?;
        let Scale(from, to) = scale.without_end(end);
        Some(format!(
            "{end} may be a point of the scale, or a code for a missing rating; {STAGE} with \
             `scale = [{low}, {high}]` if it is a point, or with `scale = [{from}, {to}]` and `missing = [{end}]`"
        ))
    }
}

/// Among any numbers: a code up to `highest` that lies further from an item's other scores than they do from each other.
fn far_code(items: &[ItemId], values: ArrayView2<f64>, highest: f64) -> Option<String> {
    items.iter().zip(values.columns()).find_map(|(item, column)| {
        let mut codes = column.iter().filter(|&&it| it <= highest && is_unmistakable(it)).peekable();
        codes.peek()?;
        let others = column.iter().filter(|&&it| !is_unmistakable(it));
        let (low, high) = others.fold((f64::MAX, f64::MIN), |(low, high), &it| (low.min(it), high.max(it)));
        let is_far = |&&code: &&f64| {
            code < 0.0 && low >= 0.0 || !(low - (high - low)..=high + (high - low)).contains(&code)
        };
        let code = codes.find(is_far)?;
        Some(format!(
            "the item {item} has {code}, a code for a missing rating; leave such cells empty, or {STAGE} with `scale` and `missing`"
        ))
    })
}
