//! Finds the booklets of a test from which items each person answered.

use super::responses::Responses;
use ndarray::Array2;
use std::collections::BTreeMap;

pub struct Booklet {
    /// Positions among the responses' items.
    pub items: Vec<usize>,
    /// A row of 0 and 1 for each person who answered exactly these items.
    pub answers: Array2<f64>,
}

/// A booklet is a set of items that at least `min_persons` answered exactly, and that is within no larger
/// such set. So persons who skipped an item make no booklet of their own. They come in the order of their items.
pub fn booklets(responses: &Responses, min_persons: usize) -> Vec<Booklet> {
    let mut sets = BTreeMap::<Vec<usize>, Vec<&[Option<bool>]>>::new();
    for row in responses.rows() {
        let answered = (0..row.len()).filter(|&item| row[item].is_some());
        sets.entry(answered.collect()).or_default().push(row);
    }
    sets.retain(|items, rows| !items.is_empty() && rows.len() >= min_persons);
    let is_within_another = |items: &[usize]| {
        sets.iter().any(|(other, rows)| {
            other.len() > items.len() && items.iter().all(|&item| rows[0][item].is_some())
        })
    };
    let booklet = |(items, rows): (&Vec<usize>, &Vec<&[Option<bool>]>)| Booklet {
        items: items.clone(),
        answers: Array2::from_shape_fn((rows.len(), items.len()), |(person, place)| {
            f64::from(rows[person][items[place]] == Some(true))
        }),
    };
    let largest = sets.iter().filter(|(items, _)| !is_within_another(items));
    largest.map(booklet).collect()
}
