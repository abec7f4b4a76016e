//! Scored responses: a row per person, and a score or nothing per item.

mod codes;
mod coding;
mod doubts;
mod format;
mod long;
mod read;
mod rule;
mod scoring;
mod stray_rows;
mod write;

pub use super::scale::Scale;
pub use codes::{Code, Codes};
pub use coding::{Answers, Coding, Key};
pub use read::Found;

use super::ids::ItemId;
use super::items::ItemBank;
use ndarray::Array1;
use std::io::Read;
use tables::DataError;

/// The fewest answers that keep a person in the sample, unless a pipeline says otherwise.
pub const MIN_ANSWERS: usize = 2;

/// The names by which the canonical form marks its columns that hold no answers.
pub(super) const WEIGHT_COLUMN: &str = "[weight]";
const SCALE_COLUMN: &str = "[scale]";
const ABSENT_PREFIX: &str = "[absent] ";

/// Its items are in id order, however they were given.
#[derive(Clone, Debug, PartialEq)]
pub struct Responses<T = bool> {
    pub items: Vec<ItemId>,
    /// Each person's id, or else the number of their row in the file, counted from 1 below the header.
    pub persons: Vec<String>,
    /// By person, and then by item.
    pub cells: Vec<Option<T>>,
    weights: Option<Vec<f64>>,
    absent: Vec<ItemId>,
}

/// Points of a rating scale, with reversed items turned round.
pub type Ratings = Responses<i16>;

/// What a cell holds: right or wrong, or a rating.
pub trait Score: Copy + Into<i16> {
    fn from_points(points: i16) -> Self;
}

impl Score for bool {
    fn from_points(points: i16) -> Self {
        points == 1
    }
}

impl Score for i16 {
    fn from_points(points: i16) -> Self {
        points
    }
}

impl Responses {
    /// Also returns the number of rows that were wholly empty.
    pub fn from_csv(source: impl Read, coding: &Coding) -> Result<(Self, usize), DataError> {
        Found::read(source, coding).map(|found| (found.responses, found.empty_rows))
    }

    /// The answers that were given to an item, as 0 and 1.
    pub fn answers_to(&self, item: usize) -> Array1<f64> {
        let answers = self.rows().filter_map(|row| row[item]);
        answers.map(f64::from).collect()
    }
}

impl<T: Score> Responses<T> {
    /// With no weights, and no item absent.
    pub fn new(items: Vec<ItemId>, persons: Vec<String>, cells: Vec<Option<T>>) -> Self {
        Self {
            items,
            persons,
            cells,
            weights: None,
            absent: Vec::new(),
        }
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

    pub fn rows(&self) -> impl Iterator<Item = &[Option<T>]> {
        self.cells.chunks(self.items.len().max(1))
    }

    /// Drops the persons with fewer answers, and refuses to drop everyone.
    pub fn with_at_least(self, answers: usize) -> Result<Self, DataError> {
        let stays: Vec<bool> = self
            .rows()
            .map(|row| row.iter().flatten().count() >= answers)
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
            .map(|row| row.iter().flatten().count())
            .min()
            .unwrap_or_default();
        Self {
            items: kept.iter().map(|&item| self.items[item].clone()).collect(),
            persons: self.persons.clone(),
            cells: self
                .rows()
                .flat_map(|row| kept.iter().map(|&item| row[item]))
                .collect(),
            weights: self.weights.clone(),
            absent: self.absent.clone(),
        }
        .with_at_least(fewest.clamp(1, MIN_ANSWERS))
    }

    /// The persons whose positions pass a test.
    pub fn of_persons(&self, stays: impl Fn(usize) -> bool) -> Self {
        self.clone().retaining(stays)
    }

    fn retaining(mut self, stays: impl Fn(usize) -> bool) -> Self {
        let (width, mut kept) = (self.items.len(), 0);
        for person in (0..self.persons.len()).filter(|&person| stays(person)) {
            self.persons.swap(kept, person);
            (self.cells).copy_within(person * width..(person + 1) * width, kept * width);
            if let Some(weights) = &mut self.weights {
                weights[kept] = weights[person];
            }
            kept += 1;
        }
        self.persons.truncate(kept);
        self.cells.truncate(kept * width);
        (self.weights.iter_mut()).for_each(|weights| weights.truncate(kept));
        self
    }
}
