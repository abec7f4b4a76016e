//! Sets of attributes, which serve as latent classes and as the rows of a Q matrix.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::{MAX_ATTRIBUTES, Patterns, ResponseError};

/// A set of attributes. Attribute k is bit k, and the bits together index tables over classes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default, Serialize, Deserialize)]
pub struct AttributeSet(u16);

impl AttributeSet {
    pub(super) fn from_index(index: usize) -> Self {
        Self(index as u16)
    }

    /// The set's place in a table over classes.
    pub fn index(self) -> usize {
        usize::from(self.0)
    }

    /// Every subset of the first `attributes`, by size and then by the positions of its members:
    /// 000, 100, 010, 001, 110, 101, 011, 111.
    pub fn all(attributes: usize) -> Vec<Self> {
        let mut sets: Vec<_> = (0..1 << attributes).map(Self::from_index).collect();
        sets.sort_by_key(|set| (set.len(), Reverse(set.0.reverse_bits())));
        sets
    }

    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn contains(self, attribute: usize) -> bool {
        attribute < MAX_ATTRIBUTES && self.0 >> attribute & 1 == 1
    }

    pub fn members(self) -> impl Iterator<Item = usize> {
        (0..MAX_ATTRIBUTES).filter(move |&attribute| self.contains(attribute))
    }

    /// One digit for each of the first `attributes`, as in `0110`.
    pub fn digits(self, attributes: usize) -> String {
        (0..attributes)
            .map(|attribute| if self.contains(attribute) { '1' } else { '0' })
            .collect()
    }

    /// The group of a class under an item that requires this set: the class's digits at the required attributes.
    pub fn group_of(self, class: usize) -> usize {
        self.members()
            .enumerate()
            .map(|(place, attribute)| (class >> attribute & 1) << place)
            .sum()
    }
}

/// A Q matrix without its labels: the attributes that each item requires.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Requirements {
    attributes: usize,
    rows: Vec<AttributeSet>,
}

impl Requirements {
    /// From one row of `attributes` memberships per item. A row may be empty.
    pub fn new<Row: AsRef<[bool]>>(
        attributes: usize,
        rows: impl IntoIterator<Item = Row>,
    ) -> Result<Self, ResponseError> {
        if attributes == 0 {
            return Err(ResponseError::NoAttributes);
        }
        if attributes > MAX_ATTRIBUTES {
            return Err(ResponseError::TooManyAttributes(attributes));
        }
        let set = |row: Row| {
            let row = row.as_ref();
            let bits = row
                .iter()
                .rev()
                .fold(0, |bits, &member| bits << 1 | u16::from(member));
            (row.len() == attributes)
                .then_some(AttributeSet(bits))
                .ok_or(ResponseError::Shape)
        };
        Ok(Self {
            attributes,
            rows: rows.into_iter().map(set).collect::<Result<_, _>>()?,
        })
    }

    pub(super) fn with_rows(&self, rows: Vec<AttributeSet>) -> Self {
        Self {
            attributes: self.attributes,
            rows,
        }
    }

    pub(super) fn of_sets(attributes: usize, rows: Vec<AttributeSet>) -> Self {
        Self { attributes, rows }
    }

    pub fn attributes(&self) -> usize {
        self.attributes
    }

    pub fn classes(&self) -> usize {
        1 << self.attributes
    }

    pub fn rows(&self) -> &[AttributeSet] {
        &self.rows
    }

    /// The first attribute that no item requires, among the items that anyone answered.
    pub fn unmeasured_attribute(&self, patterns: &Patterns) -> Option<usize> {
        (0..self.attributes).find(|&attribute| {
            let mut rows = self.rows.iter().enumerate();
            !rows.any(|(item, row)| row.contains(attribute) && patterns.is_answered(item))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_are_ordered_by_size_and_then_position() {
        let digits: Vec<_> = AttributeSet::all(4)
            .iter()
            .map(|set| set.digits(4))
            .collect();
        assert_eq!(
            digits.join(" "),
            "0000 1000 0100 0010 0001 1100 1010 1001 0110 0101 0011 1110 1101 1011 0111 1111"
        );
    }
}
