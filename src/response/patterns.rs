//! Responses as their distinct patterns, which hold no missing cell.

use std::ops::Range;

use super::sharing::Products;
use super::{MAX_ITEMS, ResponseError};

/// An item with the answer given to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Answer(u16);

impl Answer {
    pub fn new(item: usize, correct: bool) -> Self {
        Self(2 * item as u16 + u16::from(correct))
    }

    pub fn item(self) -> usize {
        self.row() / 2
    }

    pub fn is_correct(self) -> bool {
        self.0 % 2 == 1
    }

    /// Its row in a table that has a row for each item's wrong answer and then one for its right answer.
    pub fn row(self) -> usize {
        usize::from(self.0)
    }
}

/// The distinct response patterns of a sample. Their order does not depend on the order of the persons.
pub struct Patterns {
    items: usize,
    answers: Vec<Answer>,
    /// Where each pattern's answers start, and where the last one's end.
    bounds: Vec<usize>,
    frequencies: Vec<f64>,
    /// Runs of patterns that answer the same items.
    booklets: Vec<Range<usize>>,
    pattern_of_person: Vec<usize>,
    tallies: Vec<[usize; 2]>,
    products: Products,
}

impl Patterns {
    /// From a row of `items` cells per person, `None` where the item was not answered.
    pub fn new(items: usize, cells: &[Option<bool>]) -> Result<Self, ResponseError> {
        if items > MAX_ITEMS {
            return Err(ResponseError::TooManyItems(items));
        }
        if cells.iter().all(Option::is_none) {
            return Err(ResponseError::NoAnswers);
        }
        if !cells.len().is_multiple_of(items) {
            return Err(ResponseError::Shape);
        }
        let words = items.div_ceil(64);
        let keys = sort_keys(items, cells);
        let key = |person: usize| &keys[2 * words * person..][..2 * words];
        let mut persons: Vec<usize> = (0..cells.len() / items).collect();
        persons.sort_unstable_by_key(|&person| key(person));

        let mut patterns = Self {
            items,
            answers: Vec::new(),
            bounds: vec![0],
            frequencies: Vec::new(),
            booklets: Vec::new(),
            pattern_of_person: vec![0; persons.len()],
            tallies: vec![[0; 2]; items],
            products: Products::default(),
        };
        for booklet in persons.chunk_by(|&one, &other| key(one)[..words] == key(other)[..words]) {
            let first = patterns.distinct();
            for alike in booklet.chunk_by(|&one, &other| key(one) == key(other)) {
                patterns.push(&cells[alike[0] * items..][..items], alike);
            }
            patterns.booklets.push(first..patterns.distinct());
        }
        patterns.products = Products::plan(&patterns);
        Ok(patterns)
    }

    fn push(&mut self, cells: &[Option<bool>], persons: &[usize]) {
        for (item, cell) in cells.iter().enumerate() {
            if let Some(correct) = *cell {
                self.answers.push(Answer::new(item, correct));
                self.tallies[item][usize::from(correct)] += persons.len();
            }
        }
        for &person in persons {
            self.pattern_of_person[person] = self.frequencies.len();
        }
        self.bounds.push(self.answers.len());
        self.frequencies.push(persons.len() as f64);
    }

    pub fn items(&self) -> usize {
        self.items
    }

    pub fn persons(&self) -> usize {
        self.pattern_of_person.len()
    }

    /// The number of distinct patterns.
    pub fn distinct(&self) -> usize {
        self.frequencies.len()
    }

    /// Each person's pattern, by which per-pattern results are looked up.
    pub fn pattern_of_person(&self) -> &[usize] {
        &self.pattern_of_person
    }

    /// How many persons answered the item.
    pub fn answered(&self, item: usize) -> usize {
        self.tallies[item].iter().sum()
    }

    /// How many persons answered the item correctly.
    pub fn correct(&self, item: usize) -> usize {
        self.tallies[item][1]
    }

    /// Whether the item lacks right answers, wrong answers or both.
    pub fn is_constant(&self, item: usize) -> bool {
        self.tallies[item].contains(&0)
    }

    /// A fingerprint of the patterns and their frequencies. Likelihoods compare only where it is the same.
    pub fn fingerprint(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        let mut bytes = Vec::new();
        for (pattern, frequency) in self.frequencies.iter().enumerate() {
            bytes.clear();
            bytes.extend(frequency.to_le_bytes());
            bytes.extend(
                self.answers(pattern)
                    .iter()
                    .flat_map(|answer| answer.0.to_le_bytes()),
            );
            bytes.extend(u16::MAX.to_le_bytes());
            hasher.update(&bytes);
        }
        hasher.finalize().to_string()
    }

    #[inline(always)]
    pub(super) fn answers(&self, pattern: usize) -> &[Answer] {
        &self.answers[self.bounds[pattern]..self.bounds[pattern + 1]]
    }

    pub(super) fn frequencies(&self) -> &[f64] {
        &self.frequencies
    }

    pub(super) fn booklets(&self) -> &[Range<usize>] {
        &self.booklets
    }

    pub(super) fn products(&self) -> &Products {
        &self.products
    }
}

/// For each person, the bits of the items answered and then the bits of those answered correctly.
fn sort_keys(items: usize, cells: &[Option<bool>]) -> Vec<u64> {
    let bits = |cells: &[Option<bool>], holds: fn(&Option<bool>) -> bool| {
        cells
            .iter()
            .fold(0, |bits, cell| bits << 1 | u64::from(holds(cell)))
    };
    let mut keys = Vec::new();
    for row in cells.chunks(items) {
        keys.extend(row.chunks(64).map(|cells| bits(cells, Option::is_some)));
        keys.extend(
            row.chunks(64)
                .map(|cells| bits(cells, |cell| *cell == Some(true))),
        );
    }
    keys
}
