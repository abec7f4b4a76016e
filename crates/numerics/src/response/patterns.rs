//! Responses as their distinct patterns, which hold no missing cell.

use std::ops::Range;
use std::sync::OnceLock;

use super::sharing::Products;
use super::{MAX_CATEGORIES, MAX_ITEMS, ResponseError, weights};

/// An item with the answer given to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Answer {
    row: u16,
    /// The item times `MAX_CATEGORIES`, plus the category.
    cell: u16,
}

impl Answer {
    /// In a test whose items all have two categories.
    pub fn new(item: usize, correct: bool) -> Self {
        Self::at(2 * item, item, usize::from(correct))
    }

    fn at(first_row: usize, item: usize, category: usize) -> Self {
        Self {
            row: (first_row + category) as u16,
            cell: (item * MAX_CATEGORIES + category) as u16,
        }
    }

    pub fn item(self) -> usize {
        usize::from(self.cell) / MAX_CATEGORIES
    }

    pub fn category(self) -> usize {
        usize::from(self.cell) % MAX_CATEGORIES
    }

    pub fn is_correct(self) -> bool {
        self.category() == 1
    }

    /// Its row in a table that has a row for each category of each item.
    pub fn row(self) -> usize {
        usize::from(self.row)
    }
}

/// The distinct response patterns of a sample. Their order does not depend on the order of the persons.
pub struct Patterns {
    /// The first `Answer::row` of each item, and the number of rows.
    first_rows: Vec<usize>,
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
        Self::of_cells(&vec![2; items], cells, weights)
    }

    /// As `weighted`, for items with these numbers of ordered categories, which the cells count from 0.
    pub fn ordered(
        categories: &[usize],
        cells: &[Option<u8>],
        weights: Option<&[f64]>,
    ) -> Result<Self, ResponseError> {
        let fits =
            |(cell, &count): (&Option<u8>, &usize)| cell.is_none_or(|it| usize::from(it) < count);
        let are_counts = categories
            .iter()
            .all(|count| (2..=MAX_CATEGORIES).contains(count));
        if !are_counts || !cells.iter().zip(categories.iter().cycle()).all(fits) {
            return Err(ResponseError::Shape);
        }
        Self::of_cells(categories, cells, weights)
    }

    /// The answers of some of the persons. `weights` are everyone's.
    pub fn of_persons(
        &self,
        persons: &[usize],
        weights: Option<&[f64]>,
    ) -> Result<Self, ResponseError> {
        let mut cells = vec![None; persons.len() * self.items()];
        for (row, &person) in cells.chunks_mut(self.items()).zip(persons) {
            for answer in self.answers(self.pattern_of_person[person]) {
                row[answer.item()] = Some(answer.category() as u8);
            }
        }
        let weights = weights.map(|all| Vec::from_iter(persons.iter().map(|&it| all[it])));
        let categories = Vec::from_iter((0..self.items()).map(|item| self.categories(item)));
        Self::of_cells(&categories, &cells, weights.as_deref())
    }

    /// The same persons' answers to each item's steps from a category to the next. An answer in category k
    /// passed the first k, failed the next, and did not meet the rest.
    pub fn steps(&self, weights: Option<&[f64]>) -> Result<Self, ResponseError> {
        let steps = self.answer_rows() - self.items();
        let mut cells = vec![None; self.persons() * steps];
        for (row, &pattern) in cells.chunks_mut(steps).zip(&self.pattern_of_person) {
            for answer in self.answers(pattern) {
                for (step, cell) in row[self.steps_of(answer.item())].iter_mut().enumerate() {
                    *cell = (step <= answer.category()).then_some(step < answer.category());
                }
            }
        }
        Self::weighted(steps, &cells, weights)
    }

    /// An item's places among the items of `steps`.
    pub fn steps_of(&self, item: usize) -> Range<usize> {
        self.first_rows[item] - item..self.first_rows[item + 1] - item - 1
    }

    fn of_cells<Category: Copy + Into<u8>>(
        categories: &[usize],
        cells: &[Option<Category>],
        weights: Option<&[f64]>,
    ) -> Result<Self, ResponseError> {
        let items = categories.len();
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
        let digits = categories
            .iter()
            .fold(2, |most, &it| it.max(most))
            .next_power_of_two()
            .ilog2();
        let (keys, length) = (
            sort_keys(items, digits, cells),
            (1 + digits as usize) * words,
        );
        let key = |person: usize| &keys[length * person..][..length];
        let mut persons: Vec<usize> = (0..count).collect();
        persons.sort_unstable_by(|&one, &other| {
            (key(one).cmp(key(other))).then_with(|| weight(one).total_cmp(&weight(other)))
        });

        let mut first_rows = vec![0];
        (categories.iter().enumerate())
            .for_each(|(item, count)| first_rows.push(first_rows[item] + count));
        let mut patterns = Self {
            answers: Vec::with_capacity(cells.iter().flatten().count()),
            bounds: vec![0],
            headcounts: Vec::new(),
            frequencies: Vec::new(),
            squared_weights: weights.as_ref().map(|_| Vec::new()),
            booklets: Vec::new(),
            pattern_of_person: vec![0; persons.len()],
            tallies: vec![(0, 0.0); first_rows[items]],
            first_rows,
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

    fn push(
        &mut self,
        cells: &[Option<impl Copy + Into<u8>>],
        persons: &[usize],
        weight: impl Fn(usize) -> f64,
    ) {
        let weights = || persons.iter().map(|&person| weight(person));
        let frequency: f64 = weights().sum();
        for (item, cell) in cells.iter().enumerate() {
            if let Some(category) = *cell {
                let answer = Answer::at(self.first_rows[item], item, usize::from(category.into()));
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
        self.first_rows.len() - 1
    }

    pub fn categories(&self, item: usize) -> usize {
        self.rows(item).len()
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

    /// The weighted proportion correct of a binary item, if anyone answered.
    pub fn proportion_correct(&self, item: usize) -> Option<f64> {
        let [wrong, right] = [0, 1].map(|category| self.tally(item)[category].1);
        self.is_answered(item).then(|| right / (wrong + right))
    }

    /// Whether fewer than two of the item's categories were chosen.
    pub fn is_constant(&self, item: usize) -> bool {
        self.tally(item).iter().filter(|tally| tally.0 > 0).count() < 2
    }

    /// The `Answer::row` of each of an item's categories.
    pub(super) fn rows(&self, item: usize) -> Range<usize> {
        self.first_rows[item]..self.first_rows[item + 1]
    }

    /// The number of categories of all the items.
    pub(super) fn answer_rows(&self) -> usize {
        self.tallies.len()
    }

    /// The weighted number of persons in each of an item's categories.
    pub(super) fn weighted_counts(&self, item: usize) -> impl Iterator<Item = f64> {
        self.tally(item).iter().map(|tally| tally.1)
    }

    fn tally(&self, item: usize) -> &[(usize, f64)] {
        &self.tallies[self.rows(item)]
    }

    /// A fingerprint of the patterns and their frequencies. Likelihoods compare only where it is the same.
    pub fn fingerprint(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        let mut bytes = Vec::new();
        for pattern in 0..self.distinct() {
            bytes.extend(self.frequencies[pattern].to_le_bytes());
            for answer in self.answers(pattern) {
                bytes.extend(answer.row.to_le_bytes());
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

/// For each person, the bits of the items answered, and then those of each binary digit of the answers.
fn sort_keys<Category: Copy + Into<u8>>(
    items: usize,
    digits: u32,
    cells: &[Option<Category>],
) -> Vec<u64> {
    fn bits<T>(cells: &[T], bit: impl Fn(&T) -> u8) -> u64 {
        cells
            .iter()
            .fold(0, |bits, cell| bits << 1 | u64::from(bit(cell)))
    }
    let mut keys = Vec::new();
    for row in cells.chunks(items) {
        keys.extend(
            row.chunks(64)
                .map(|cells| bits(cells, |cell| cell.is_some().into())),
        );
        for digit in 0..digits {
            let bit = |cell: &Option<Category>| cell.map_or(0, Into::into) >> digit & 1;
            keys.extend(row.chunks(64).map(|cells| bits(cells, bit)));
        }
    }
    keys
}
