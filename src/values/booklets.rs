//! Finds the booklets of a test from which items each person answered.

use super::responses::Responses;
use ndarray::Array2;
use std::collections::BTreeMap;

pub struct Booklet {
    /// Positions among the responses' items.
    pub items: Vec<usize>,
    /// A row of scores for each person who answered exactly these items.
    pub answers: Array2<f64>,
}

/// A booklet is a set of items that at least `min_persons` answered exactly, and that is within no larger
/// such set. So persons who skipped an item make no booklet of their own. They come in the order of their items.
pub fn booklets(responses: &Responses, min_persons: usize) -> Vec<Booklet> {
    let mut sets = BTreeMap::<Vec<usize>, Vec<usize>>::new();
    for (person, row) in responses.rows().enumerate() {
        let answered = (0..)
            .zip(row)
            .filter_map(|(item, score)| score.map(|_| item));
        sets.entry(answered.collect()).or_default().push(person);
    }
    sets.retain(|items, persons| !items.is_empty() && persons.len() >= min_persons);
    let is_within_another = |items: &[usize]| {
        sets.iter().any(|(other, persons)| {
            other.len() > items.len()
                && items
                    .iter()
                    .all(|&item| responses.score(persons[0], item).is_some())
        })
    };
    let booklet = |(items, persons): (&Vec<usize>, &Vec<usize>)| Booklet {
        items: items.clone(),
        answers: Array2::from_shape_fn((persons.len(), items.len()), |(row, place)| {
            responses
                .score(persons[row], items[place])
                .map_or(0.0, f64::from)
        }),
    };
    let largest = sets.iter().filter(|(items, _)| !is_within_another(items));
    largest.map(booklet).collect()
}
