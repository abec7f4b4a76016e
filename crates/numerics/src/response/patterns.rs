//! Responses as their distinct patterns, which hold no missing cell.

use std::ops::Range;
use std::sync::OnceLock;

use super::sharing::Products;
use super::{MAX_ITEMS, ResponseError, weights};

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

    pub fn category(self) -> usize {
        self.row() % 2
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
    /// By pattern: its persons, the sum of their weights, and under sampling weights that of the squares.
    headcounts: Vec<usize>,
    frequencies: Vec<f64>,
    squared_weights: Option<Vec<f64>>,
    /// Runs of patterns that answer the same items.
    booklets: Vec<Range<usize>>,
    pattern_of_person: Vec<usize>,
    /// By `Answer::row`: the persons who gave it, and the sum of their weights.
    tallies: Vec<(usize, f64)>,
    /// The plan of shared products. It is made by the first fit, since scoring needs none.
    products: OnceLock<Products>,
}

impl Patterns {
    /// From a row of `items` cells per person, `None` where the item was not answered.
    pub fn new(items: usize, cells: &[Option<bool>]) -> Result<Self, ResponseError> {
        Self::weighted(items, cells, None)
    }

    /// As `new`, with any sampling weights, which are scaled to sum to the number of persons.
    pub fn weighted(
        items: usize,
        cells: &[Option<bool>],
        weights: Option<&[f64]>,
    ) -> Result<Self, ResponseError> {
        if items > MAX_ITEMS {
            return Err(ResponseError::TooManyItems(items));
        }
        if cells.iter().all(Option::is_none) {
            return Err(ResponseError::NoAnswers);
        }
        let count = weights.map_or(cells.len() / items.max(1), <[f64]>::len);
        if cells.len() != count * items {
            return Err(ResponseError::Shape);
        }
        if weights.is_some_and(|all| !all.iter().all(|it| *it > 0.0 && it.is_finite())) {
            return Err(ResponseError::Weight);
        }
        let weights = weights.map(weights::scaled);
        let weight = |person: usize| weights.as_ref().map_or(1.0, |weights| weights[person]);
        let words = items.div_ceil(64);
        let keys = sort_keys(items, cells);
        let key = |person: usize| &keys[2 * words * person..][..2 * words];
        let mut persons: Vec<usize> = (0..count).collect();
        persons.sort_unstable_by(|&one, &other| {
            (key(one).cmp(key(other))).then_with(|| weight(one).total_cmp(&weight(other)))
        });

        let mut patterns = Self {
            items,
            answers: Vec::new(),
            bounds: vec![0],
            headcounts: Vec::new(),
            frequencies: Vec::new(),
            squared_weights: weights.as_ref().map(|_| Vec::new()),
            booklets: Vec::new(),
            pattern_of_person: vec![0; persons.len()],
            tallies: vec![(0, 0.0); 2 * items],
            products: OnceLock::new(),
        };
        for booklet in persons.chunk_by(|&one, &other| key(one)[..words] == key(other)[..words]) {
            let first = patterns.distinct();
            for alike in booklet.chunk_by(|&one, &other| key(one) == key(other)) {
                patterns.push(&cells[alike[0] * items..][..items], alike, weight);
            }
            patterns.booklets.push(first..patterns.distinct());
        }
        Ok(patterns)
    }

    fn push(&mut self, cells: &[Option<bool>], persons: &[usize], weight: impl Fn(usize) -> f64) {
        let weights = || persons.iter().map(|&person| weight(person));
        let frequency: f64 = weights().sum();
        for (item, cell) in cells.iter().enumerate() {
            if let Some(correct) = *cell {
                let answer = Answer::new(item, correct);
                self.answers.push(answer);
                self.tallies[answer.row()].0 += persons.len();
                self.tallies[answer.row()].1 += frequency;
            }
        }
        for &person in persons {
            self.pattern_of_person[person] = self.frequencies.len();
        }
        self.bounds.push(self.answers.len());
        self.headcounts.push(persons.len());
        self.frequencies.push(frequency);
        if let Some(squares) = &mut self.squared_weights {
            squares.push(weights().map(|weight| weight * weight).sum());
        }
    }

    pub fn items(&self) -> usize {
        self.items
    }

    pub fn persons(&self) -> usize {
        self.pattern_of_person.len()
    }

    /// Under sampling weights, Kish's effective sample size, (Σw)² / Σw².
    pub fn effective_persons(&self) -> Option<f64> {
        let squares: f64 = self.squared_weights()?.iter().sum();
        Some((self.persons() as f64).powi(2) / squares)
    }

    /// The number of distinct patterns.
    pub fn distinct(&self) -> usize {
        self.frequencies.len()
    }

    /// Each person's pattern, by which per-pattern results are looked up.
    pub fn pattern_of_person(&self) -> &[usize] {
        &self.pattern_of_person
    }

    /// The items that a pattern answers.
    pub fn items_of(&self, pattern: usize) -> impl ExactSizeIterator<Item = usize> {
        self.answers(pattern).iter().map(|answer| answer.item())
    }

    /// How many persons answered the item.
    pub fn answered(&self, item: usize) -> usize {
        self.tally(item).iter().map(|tally| tally.0).sum()
    }

    pub fn is_answered(&self, item: usize) -> bool {
        self.answered(item) > 0
    }

    /// The weighted proportion correct, if anyone answered.
    pub fn proportion_correct(&self, item: usize) -> Option<f64> {
        let [(_, wrong), (_, right)] = self.tally(item);
        self.is_answered(item).then(|| right / (wrong + right))
    }

    /// Whether the item lacks right answers, wrong answers or both.
    pub fn is_constant(&self, item: usize) -> bool {
        self.tally(item).iter().any(|tally| tally.0 == 0)
    }

    /// The `Answer::row` of each of an item's categories.
    pub(super) fn rows(&self, item: usize) -> Range<usize> {
        2 * item..2 * item + 2
    }

    /// The weighted number of persons in each of an item's categories.
    pub(super) fn weighted_counts(&self, item: usize) -> impl Iterator<Item = f64> {
        self.tallies[self.rows(item)].iter().map(|tally| tally.1)
    }

    fn tally(&self, item: usize) -> [(usize, f64); 2] {
        [false, true].map(|correct| self.tallies[Answer::new(item, correct).row()])
    }

    /// A fingerprint of the patterns and their frequencies. Likelihoods compare only where it is the same.
    pub fn fingerprint(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        let mut bytes = Vec::new();
        for pattern in 0..self.distinct() {
            bytes.extend(self.frequencies[pattern].to_le_bytes());
            for answer in self.answers(pattern) {
                bytes.extend(answer.0.to_le_bytes());
            }
            bytes.extend(u16::MAX.to_le_bytes());
            // The input is buffered, since BLAKE3 is quick only on long runs of bytes.
            if bytes.len() >= 1 << 16 {
                hasher.update(&bytes);
                bytes.clear();
            }
        }
        hasher.update(&bytes).finalize().to_string()
    }

    #[inline(always)]
    pub(super) fn answers(&self, pattern: usize) -> &[Answer] {
        &self.answers[self.bounds[pattern]..self.bounds[pattern + 1]]
    }

    pub(super) fn frequencies(&self) -> &[f64] {
        &self.frequencies
    }

    pub(super) fn headcounts(&self) -> &[usize] {
        &self.headcounts
    }

    pub(super) fn squared_weights(&self) -> Option<&[f64]> {
        self.squared_weights.as_deref()
    }

    pub(super) fn booklets(&self) -> &[Range<usize>] {
        &self.booklets
    }

    pub(super) fn products(&self) -> &Products {
        self.products.get_or_init(|| Products::plan(self))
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
