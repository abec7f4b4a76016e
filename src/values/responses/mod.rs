//! Scored responses: a row per person, and per item a category or nothing. Binary responses have two categories.

mod cells;
mod codes;
mod coding;
mod doubts;
mod filter;
mod format;
mod long;
mod person_columns;
mod read;
mod rule;
mod scoring;
mod stray_rows;
mod unknown;
mod wide;
mod write;

pub use codes::{Code, Codes};
pub use coding::{Answers, Coding, Key};
pub use filter::{Conditions, RowFilter};
pub use long::long_form;
pub use stray_rows::is_moodle_mean;

use super::items::ItemBank;
use super::scale::Scale;
use crate::values::prelude::*;
use cells::Cells;
use indexmap::IndexMap;
use ndarray::Array1;
use scoring::Tally;
use std::collections::HashSet;

/// The fewest answers that keep a person in the sample, unless a pipeline says otherwise.
pub const MIN_ANSWERS: usize = 2;

/// The names by which the canonical form marks its columns that hold no answers.
pub(super) const WEIGHT_COLUMN: &str = "[weight]";
pub(super) const GROUP_COLUMN: &str = "[group]";
const SCALE_COLUMN: &str = "[scale]";
const ABSENT_PREFIX: &str = "[absent] ";

/// Its items are in id order, however they were given.
#[derive(Clone, Debug, PartialEq)]
pub struct Responses {
    pub items: Vec<ItemId>,
    /// Each person's id, or else the number of their row in the file, counted from 1 below the header.
    pub persons: Vec<String>,
    /// The lowest and the highest category. The ratings of reversed items are already turned round.
    scale: Scale,
    cells: Cells,
    weights: Option<Vec<f64>>,
    groups: Option<Vec<Option<String>>>,
    absent: Vec<ItemId>,
}

/// What a file of responses held.
pub struct ResponseFile {
    pub responses: Responses,
    /// The rows that were wholly empty, and the persons whose weight is 0.
    pub empty_rows: usize,
    /// The rows that `where` left out.
    pub filtered_rows: usize,
    /// For each item, the codes that were given.
    pub codes: Vec<IndexMap<String, Tally>>,
}

impl Responses {
    /// Binary responses by person and then by item, with no weights, no groups and no item absent.
    pub fn new(items: Vec<ItemId>, persons: Vec<String>, cells: Vec<Option<bool>>) -> Self {
        Self {
            items,
            persons,
            scale: Scale::BINARY,
            cells: Cells::Binary(cells),
            weights: None,
            groups: None,
            absent: Vec::new(),
        }
    }

    /// By person and then by item, as the binary models take them. More than two categories are refused.
    pub fn binary(&self) -> Result<&[Option<bool>], DataError> {
        match &self.cells {
            Cells::Binary(cells) => Ok(cells),
            Cells::Polytomous(_) => Err(not_binary(self.scale)),
        }
    }

    pub fn scale(&self) -> Scale {
        self.scale
    }

    /// By person, and then by item.
    pub fn scores(&self) -> impl Iterator<Item = Option<i16>> {
        self.cells.scores(0..self.persons.len() * self.items.len())
    }

    pub fn score(&self, person: usize, item: usize) -> Option<i16> {
        let at = person * self.items.len() + item;
        self.cells.scores(at..at + 1).next()?
    }

    /// The scores of those who answered an item.
    pub fn answers_to(&self, item: usize) -> Array1<f64> {
        let answers = (0..self.persons.len()).filter_map(|person| self.score(person, item));
        answers.map(f64::from).collect()
    }

    /// Each person's scores.
    pub fn rows(&self) -> impl Iterator<Item = impl Iterator<Item = Option<i16>>> {
        let width = self.items.len();
        (0..self.persons.len()).map(move |at| self.cells.scores(at * width..(at + 1) * width))
    }

    /// Each person's group, or `None` for someone in no group.
    pub fn groups(&self) -> Option<&[Option<String>]> {
        self.groups.as_deref()
    }

    pub fn group_count(&self) -> Option<usize> {
        Some(HashSet::<_>::from_iter(self.groups()?.iter().flatten()).len())
    }

    /// Each person's sampling weight, as given: finite and positive, with any sum.
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    /// The items that the file was declared to lack, in id order. They are not among `items`.
    pub fn absent(&self) -> &[ItemId] {
        &self.absent
    }

    pub fn is_absent(&self, id: &ItemId) -> bool {
        self.absent.iter().any(|it| it.folded() == id.folded())
    }

    /// Drops the persons with fewer answers, and refuses to drop everyone.
    pub fn with_at_least(self, answers: usize) -> Result<Self, DataError> {
        let stays: Vec<bool> = self
            .rows()
            .map(|row| row.flatten().count() >= answers)
            .collect();
        if !stays.contains(&true) {
            return Err(DataError::Whole(format!(
                "no person has {answers} or more answers; the file needs a row per person and a column of answers per item"
            )));
        }
        Ok(self.retaining(|person| stays[person]))
    }

    /// Without the bank's dropped items, and the persons that this leaves with too few answers.
    pub fn without_dropped(&self, bank: &ItemBank) -> Result<Self, DataError> {
        let kept = bank.kept(&self.items);
        let fewest = self
            .rows()
            .map(|row| row.flatten().count())
            .min()
            .unwrap_or_default();
        let mut cells = Cells::with_capacity(self.scale, self.persons.len() * kept.len());
        for person in 0..self.persons.len() {
            (kept.iter()).for_each(|&item| cells.push(self.score(person, item)));
        }
        Self {
            items: kept.iter().map(|&item| self.items[item].clone()).collect(),
            persons: self.persons.clone(),
            scale: self.scale,
            cells,
            weights: self.weights.clone(),
            groups: self.groups.clone(),
            absent: self.absent.clone(),
        }
        .with_at_least(fewest.clamp(1, MIN_ANSWERS))
    }

    /// Under other sampling weights, without the persons whose weight is 0.
    pub fn with_weights(&self, weights: Vec<f64>) -> Self {
        let weighted = Self {
            weights: Some(weights.clone()),
            ..self.clone()
        };
        weighted.retaining(|person| weights[person] > 0.0)
    }

    /// The persons whose positions pass a test.
    pub fn of_persons(&self, stays: impl Fn(usize) -> bool) -> Self {
        self.clone().retaining(stays)
    }

    fn retaining(mut self, stays: impl Fn(usize) -> bool) -> Self {
        let kept = Vec::from_iter((0..self.persons.len()).filter(|&person| stays(person)));
        match &mut self.cells {
            Cells::Binary(cells) => keep_rows(cells, self.items.len(), &kept),
            Cells::Polytomous(cells) => keep_rows(cells, self.items.len(), &kept),
        }
        keep_rows(&mut self.persons, 1, &kept);
        (self.weights.iter_mut()).for_each(|weights| keep_rows(weights, 1, &kept));
        (self.groups.iter_mut()).for_each(|groups| keep_rows(groups, 1, &kept));
        self
    }
}

/// Keeps these rows, which are in rising order, without a second copy of the table.
fn keep_rows<T>(values: &mut Vec<T>, width: usize, rows: &[usize]) {
    for (to, &from) in rows.iter().enumerate().filter(|&(to, &from)| to < from) {
        let (before, rest) = values.split_at_mut(from * width);
        before[to * width..][..width].swap_with_slice(&mut rest[..width]);
    }
    values.truncate(rows.len() * width);
}

fn not_binary(scale: impl std::fmt::Display) -> DataError {
    DataError::Whole(format!(
        "these are ratings from {scale}, where answers scored 0 or 1 are needed. From a `responses` stage with a `scale`, \
         they suit `irt` with `model = \"graded\"` or `\"gpcm\"`, `gdina` with `sequential = true`, and `factor` as its `scores`; \
         or score them with `full_credit` in place of `scale`"
    ))
}
