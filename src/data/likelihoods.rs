//! Each person's log-likelihood under a response model.

use super::DataError;
use super::sheet::Sheet;
use super::table::{Table, write_csv};
use crate::row;
use crate::statistics::moments::Spread;

/// Its persons are sorted by id, so that two models' lists can be paired.
#[derive(Clone, Debug, PartialEq)]
pub struct Likelihoods(Vec<(String, f64)>);

/// One total less another, over the same persons.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Difference {
    pub total: f64,
    /// √n times the standard deviation of the persons' differences.
    pub standard_error: Option<f64>,
}

impl FromIterator<(String, f64)> for Likelihoods {
    fn from_iter<I: IntoIterator<Item = (String, f64)>>(persons: I) -> Self {
        let mut persons = Vec::from_iter(persons);
        persons.sort_by(|one, other| by_id(&one.0).cmp(&by_id(&other.0)));
        Self(persons)
    }
}

/// Sorts row numbers by value.
fn by_id(person: &str) -> (usize, &str) {
    (person.len(), person)
}

impl Likelihoods {
    pub fn from_csv(bytes: &[u8]) -> Result<Self, DataError> {
        let mut sheet = Sheet::open(bytes)?;
        let (person, value) = (sheet.require(&["person"])?, sheet.require(&["logL"])?);
        let mut persons = Vec::new();
        while let Some(row) = sheet.next_row()? {
            persons.push((row.required(person)?.to_owned(), row.number(value)?));
        }
        Ok(persons.into_iter().collect())
    }

    pub fn to_csv(&self) -> Result<Vec<u8>, DataError> {
        let mut bytes = Vec::new();
        let rows = self.0.iter().map(|(person, value)| row![person, *value]);
        write_csv(&["person", "logL"], rows, &mut bytes)?;
        Ok(bytes)
    }

    pub fn joined(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().flat_map(|part| part.0).collect()
    }

    pub fn persons(&self) -> usize {
        self.0.len()
    }

    pub fn total(&self) -> f64 {
        self.0.iter().map(|(_, value)| value).sum()
    }

    /// Whether it lists exactly these persons, in any order.
    pub fn covers(&self, persons: &[String]) -> bool {
        let mut persons: Vec<&String> = persons.iter().collect();
        persons.sort_by_key(|person| by_id(person));
        self.ids().eq(persons)
    }

    /// `None` unless both list the same persons.
    pub fn less(&self, other: &Self) -> Option<Difference> {
        let pairs = self.0.iter().zip(&other.0);
        let spread = Spread::of(pairs.map(|(one, other)| one.1 - other.1));
        self.ids().eq(other.ids()).then(|| Difference {
            total: self.total() - other.total(),
            standard_error: spread
                .and_then(|spread| spread.deviation)
                .map(|deviation| deviation * (self.persons() as f64).sqrt()),
        })
    }

    pub fn summary(&self) -> Table {
        Table::single([
            ("persons", self.persons().into()),
            ("logL", self.total().into()),
            (
                "logL_per_person",
                (self.total() / self.persons() as f64).into(),
            ),
        ])
    }

    fn ids(&self) -> impl Iterator<Item = &String> {
        self.0.iter().map(|(person, _)| person)
    }
}
