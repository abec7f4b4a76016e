//! Persons grouped by the items that they rated.

use crate::linalg::{product, symmetric_eigen};
use ndarray::{Array1, Array2, ArrayView2, Axis};
use std::collections::BTreeMap;
use std::ops::Range;

/// Of the test that missingness is unrelated to the ratings, over all pairs of items.
const SIGNIFICANCE: f64 = 0.001;
/// The normal approximation of that test needs this many persons on each side.
const LEAST_GROUP: f64 = 20.0;

/// The persons who rated the same items.
#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    pub persons: f64,
    /// Its part of [`Patterns::rows`].
    pub rows: Range<usize>,
    /// The shorter of the two lists of items, since a sum over the other is the total less its own.
    pub items: Vec<usize>,
    /// Whether those are the missing items, or the rated ones.
    pub lists_missing: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Patterns {
    pub groups: Vec<Pattern>,
    /// With `constants`, rows that have each pattern's cross-products of [Z 1], and 0 where a cell is
    /// missing. A pattern needs no more of them than it has columns, however many its persons.
    pub rows: Array2<f64>,
    pub constants: Vec<f64>,
    /// N
    pub persons: f64,
    /// How many persons rated both of two items, and on the diagonal n_j.
    pub together: Array2<f64>,
}

impl Patterns {
    /// From Z, with NaN where a cell is missing.
    pub fn new(values: ArrayView2<f64>) -> Self {
        let (persons, items) = values.dim();
        let mut members = BTreeMap::<Vec<bool>, Vec<usize>>::new();
        for (person, cells) in values.rows().into_iter().enumerate() {
            let gaps = cells.iter().map(|cell| cell.is_nan()).collect();
            members.entry(gaps).or_default().push(person);
        }
        let (mut groups, mut constants) = (Vec::new(), Vec::new());
        let mut cells = Vec::with_capacity(values.len());
        for (gaps, members) in members {
            let (missing, rated): (Vec<usize>, Vec<usize>) = (0..items).partition(|&it| gaps[it]);
            let shape = (members.len(), rated.len() + 1);
            let own = Array2::from_shape_fn(shape, |(row, column)| {
                (rated.get(column)).map_or(1.0, |&item| values[(members[row], item)])
            });
            let first = constants.len();
            for row in fewer_rows(&own).unwrap_or(own).rows() {
                let start = cells.len();
                cells.resize(start + items, 0.0);
                constants.push(row[rated.len()]);
                for (&column, &value) in rated.iter().zip(row) {
                    cells[start + column] = value;
                }
            }
            let lists_missing = missing.len() <= rated.len();
            groups.push(Pattern {
                persons: members.len() as f64,
                rows: first..constants.len(),
                items: if lists_missing { missing } else { rated },
                lists_missing,
            });
        }
        let shape = (constants.len(), items);
        let rated = values.mapv(|cell| f64::from(!cell.is_nan()));
        Self {
            groups,
            rows: Array2::from_shape_vec(shape, cells).unwrap_or_default(),
            constants,
            persons: persons as f64,
            together: product(rated.t(), rated.view()),
        }
    }

    /// J
    pub fn items(&self) -> usize {
        self.together.nrows()
    }

    /// n_j
    pub fn raters(&self) -> Array1<f64> {
        self.together.diag().to_owned()
    }
}

/// A square matrix with the same cross-products, if that is smaller.
fn fewer_rows(rows: &Array2<f64>) -> Option<Array2<f64>> {
    if rows.nrows() <= rows.ncols() {
        return None;
    }
    let axes = symmetric_eigen(product(rows.t(), rows.view()).view())?;
    Some((axes.vectors * axes.values.mapv(|value| value.max(0.0).sqrt())).reversed_axes())
}

/// Whether those who rated some item differ from those who did not, in the mean or the spread of
/// another item. Correlations over the persons who rated both are then those of a selected group.
pub fn depends_on_ratings(values: ArrayView2<f64>, together: &Array2<f64>) -> bool {
    let rated = values.mapv(|cell| f64::from(!cell.is_nan()));
    let raters = together.diag();
    // A normal tail is under exp(−z²/2), and there are 2J² tests.
    let critical_square = 2.0 * (2.0 * together.len() as f64 / SIGNIFICANCE).ln();
    [1, 2].into_iter().any(|power| {
        let mut centred = values.mapv(|cell| if cell.is_nan() { 0.0 } else { cell.powi(power) });
        let means = centred.sum_axis(Axis(0)) / raters;
        centred -= &means;
        centred *= &rated;
        let squares = centred.fold_axis(Axis(0), 0.0, |sum, cell| sum + cell * cell);
        let sums = product(centred.t(), rated.view());
        sums.indexed_iter().any(|(pair @ (item, _), sum)| {
            let (all, with) = (raters[item], together[pair]);
            let variance = (squares[item] / (all - 1.0)).max(1e-12) * with * (all - with) / all;
            with.min(all - with) >= LEAST_GROUP && sum * sum > critical_square * variance
        })
    })
}
