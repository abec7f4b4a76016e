//! The cells in which a Q matrix differs from the true one.

use super::ids::match_ids;
use super::q::QMatrix;
use ndarray::Array2;
use tables::DataError;

/// Items × attributes in the truth's order: 1 for a membership too many, and −1 for one that is missing.
pub struct QErrors(Array2<i8>);

impl QErrors {
    /// Items are matched by id and attributes by name.
    pub fn new(q: &QMatrix, truth: &QMatrix) -> Result<Self, DataError> {
        let rows = match_ids((truth.items(), "the true Q"), (q.items(), "this Q"))?;
        let column = |name: &String| {
            (q.attributes().iter()).position(|own| own.to_lowercase() == name.to_lowercase())
        };
        let columns: Option<Vec<usize>> = truth.attributes().iter().map(column).collect();
        let Some(columns) = columns.filter(|found| found.len() == q.attributes().len()) else {
            return Err(DataError::Whole(format!(
                "its attributes are {}, and the true Q's are {}; give both the same names",
                q.attributes().join(", "),
                truth.attributes().join(", ")
            )));
        };
        Ok(Self(Array2::from_shape_fn(
            (rows.len(), columns.len()),
            |(item, attribute)| {
                i8::from(q.rows()[rows[item]][columns[attribute]])
                    - i8::from(truth.rows()[item][attribute])
            },
        )))
    }

    pub fn extra(&self) -> usize {
        self.0.iter().filter(|&&cell| cell > 0).count()
    }

    pub fn missing(&self) -> usize {
        self.0.iter().filter(|&&cell| cell < 0).count()
    }

    pub fn wrong_cells(&self) -> usize {
        self.extra() + self.missing()
    }

    pub fn right_cells(&self) -> usize {
        self.0.len() - self.wrong_cells()
    }

    pub fn right_rows(&self) -> usize {
        let rows = self.0.rows().into_iter();
        rows.filter(|row| row.iter().all(|&cell| cell == 0)).count()
    }

    /// The cells that are wrong here and right in the other.
    pub fn not_in(&self, other: &Self) -> usize {
        let cells = self.0.iter().zip(&other.0);
        cells
            .filter(|&(&own, &other)| own != 0 && other == 0)
            .count()
    }
}
