//! Holds the scores of persons by items, at a byte for each where there are two categories.

use crate::values::scale::Scale;
use base::memory::{Reservation, reserve};
use base::wording::grouped;
use rayon::iter::Either;
use std::ops::Range;
use tables::DataError;

/// By person, and then by item.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Cells {
    Binary(Vec<Option<bool>>),
    Polytomous(Vec<Option<i16>>),
}

impl Cells {
    pub fn with_capacity(scale: Scale, cells: usize) -> Self {
        match scale {
            Scale::BINARY => Self::Binary(Vec::with_capacity(cells)),
            _ => Self::Polytomous(Vec::with_capacity(cells)),
        }
    }

    #[inline]
    pub fn push(&mut self, score: Option<i16>) {
        match self {
            Self::Binary(cells) => cells.push(score.map(|points| points == 1)),
            Self::Polytomous(cells) => cells.push(score),
        }
    }

    pub fn scores(&self, range: Range<usize>) -> impl Iterator<Item = Option<i16>> {
        match self {
            Self::Binary(cells) => Either::Left(cells[range].iter().map(|it| it.map(i16::from))),
            Self::Polytomous(cells) => Either::Right(cells[range].iter().copied()),
        }
    }
}

/// The memory that is set aside for the scores, as their number grows.
#[derive(Default)]
pub(super) struct CellMemory {
    cells: usize,
    held: Option<Reservation>,
}

impl CellMemory {
    pub fn reserve(&mut self, scale: Scale, persons: usize, items: usize) -> Result<(), DataError> {
        if persons * items > self.cells {
            (self.cells, self.held) = (persons * items / 4 * 5, None);
            let job = format!(
                "a table of {} persons or more by {} items",
                grouped(persons),
                grouped(items)
            );
            let size = match scale {
                Scale::BINARY => size_of::<Option<bool>>(),
                _ => size_of::<Option<i16>>(),
            };
            // A list that grows is held twice for a moment, and the larger has room to spare.
            let held = reserve(job, (3 * self.cells * size) as u64);
            self.held = Some(held.map_err(|error| DataError::Unreadable(error.to_string()))?);
        }
        Ok(())
    }
}
