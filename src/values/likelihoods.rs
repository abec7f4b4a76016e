//! Each person's log-likelihood under a response model.

use crate::values::prelude::*;
use numerics::response::weights;
use tables::table::write_csv;

#[derive(Clone, Debug, PartialEq)]
pub struct PersonLikelihood {
    pub person: String,
    /// `None` for someone with no scored answer.
    pub log_likelihood: Option<f64>,
    /// The number of scored answers, unless a file leaves it out.
    pub answers: Option<usize>,
    /// The sampling weight as it was given, so that folds can be joined.
    pub weight: Option<f64>,
}

/// Its persons are sorted by id, so that two models' lists can be paired.
#[derive(Clone, Debug, PartialEq)]
pub struct Likelihoods {
    scored: Vec<PersonLikelihood>,
    /// Scaled as in a fit, and all 1 without sampling weights.
    weights: Vec<f64>,
}

/// One total minus another, over the same persons.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Difference {
    pub total: f64,
    /// The root of n / (n − 1) · Σ w² (d − d̄)²: without weights, √n times the differences' standard deviation.
    pub standard_error: Option<f64>,
}

impl FromIterator<PersonLikelihood> for Likelihoods {
    fn from_iter<I: IntoIterator<Item = PersonLikelihood>>(persons: I) -> Self {
        let mut scored = Vec::from_iter(persons);
        scored.sort_by(|one, other| by_id(&one.person).cmp(&by_id(&other.person)));
        let given: Vec<f64> = scored.iter().map(|it| it.weight.unwrap_or(1.0)).collect();
        Self {
            scored,
            weights: weights::scaled(&given),
        }
    }
}

/// Shorter ids come first, so that row numbers sort by value.
fn by_id(person: &str) -> (usize, &str) {
    (person.len(), person)
}

impl Likelihoods {
    pub fn from_csv(bytes: &[u8]) -> Result<Self, DataError> {
        let mut sheet = Sheet::open(bytes)?;
        let (person, value) = (sheet.require(&["person"])?, sheet.require(&["logL"])?);
        let weight_column = sheet.column(&["weight"])?;
        let answers_column = sheet.column(&["answers"])?;
        let mut persons = Vec::new();
        while let Some(row) = sheet.next_row()? {
            let weight = |column| match row.number(column)? {
                ..=0.0 => Err(row.cell_error(column, "the weight is not above 0; correct it")),
                weight => Ok(weight),
            };
            let answers = answers_column.and_then(|column| row.as_number(column));
            persons.push(PersonLikelihood {
                person: row.required(person)?.to_owned(),
                log_likelihood: (answers != Some(0.0))
                    .then(|| row.number(value))
                    .transpose()?,
                answers: answers.map(|count| count as usize),
                weight: weight_column.map(weight).transpose()?,
            });
        }
        Ok(persons.into_iter().collect())
    }

    pub fn to_csv(&self) -> Result<Vec<u8>, DataError> {
        let (mut bytes, is_weighted) = (Vec::new(), self.is_weighted());
        let mut header = vec!["person", "logL"];
        header.extend(
            is_weighted
                .then_some("weight")
                .into_iter()
                .chain(["answers"]),
        );
        let rows = self.scored.iter().map(|it| {
            let mut cells = row![&it.person, it.log_likelihood];
            cells.extend(is_weighted.then(|| it.weight.into()));
            cells.push(it.answers.into());
            cells
        });
        write_csv(&header, rows, &mut bytes)?;
        Ok(bytes)
    }

    pub fn joined(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().flat_map(|part| part.scored).collect()
    }

    pub fn is_weighted(&self) -> bool {
        self.scored.iter().any(|it| it.weight.is_some())
    }

    pub fn persons(&self) -> usize {
        self.scored.len()
    }

    pub fn total(&self) -> f64 {
        self.weighted().map(|(value, weight)| weight * value).sum()
    }

    /// The log-likelihood and weight of each person who has a scored answer.
    fn weighted(&self) -> impl Iterator<Item = (f64, f64)> {
        let persons = self.scored.iter().zip(&self.weights);
        persons.filter_map(|(it, &weight)| Some((it.log_likelihood?, weight)))
    }

    /// Whether it lists exactly these persons, in any order.
    pub fn covers(&self, persons: &[String]) -> bool {
        let mut persons: Vec<&String> = persons.iter().collect();
        persons.sort_by_key(|person| by_id(person));
        self.ids().eq(persons)
    }

    /// This total minus the other's. `None` unless both list the same persons with the same weights.
    pub fn difference(&self, other: &Self) -> Option<Difference> {
        let (total, persons) = (self.total() - other.total(), self.persons() as f64);
        let pairs = self.scored.iter().zip(&other.scored).zip(&self.weights);
        let deviations = pairs.map(|((one, other), weight)| {
            let [one, other] = [one, other].map(|it| it.log_likelihood.unwrap_or(0.0));
            weight * (one - other - total / persons)
        });
        let squares: f64 = deviations.map(|deviation| deviation * deviation).sum();
        (self.ids().eq(other.ids()) && self.weights == other.weights).then(|| Difference {
            total,
            standard_error: (persons > 1.0).then(|| (squares * persons / (persons - 1.0)).sqrt()),
        })
    }

    pub fn summary(&self) -> Table {
        let scored: f64 = self.weighted().map(|(_, weight)| weight).sum();
        let unscored = self.persons() - self.weighted().count();
        Table::single(record![
            "persons" = self.persons(),
            "logL" = self.total(),
            "logL_per_person" = self.total() / scored,
            "unscored_persons" = unscored
        ])
    }

    fn ids(&self) -> impl Iterator<Item = &String> {
        self.scored.iter().map(|it| &it.person)
    }
}

impl Format for Likelihoods {
    const NAME: &'static str = "likelihoods";
    const EXTENSION: &'static str = "csv";
    const REVISION: u32 = 2;

    fn read(bytes: &[u8], _: &str) -> Result<Self, AnyError> {
        Ok(Self::from_csv(bytes)?)
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(self.to_csv()?)
    }
}
