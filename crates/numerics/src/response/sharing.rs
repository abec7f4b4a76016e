//! A plan for computing every pattern's likelihood from a few products that many patterns share.
//!
//! A pattern's likelihood in a class is a product with one term per answer. Items that the same persons
//! answered are paired, the pairs are paired, and so on; a combination of answers that recurs is
//! multiplied once. A booklet of 15 items then costs about three terms a pattern.

use std::collections::BTreeMap;

use super::patterns::Patterns;

/// A product must recur this often to repay storing it.
const LEAST_USES: usize = 5;
/// The most products stored for one pair of item groups, so that the table stays in the CPU's cache.
const MOST_PRODUCTS: usize = 1024;
/// About how many patterns are looked at to see which items go together.
const SAMPLE: usize = 1024;

/// A row in the table of terms: first the answers, as in `Answer::row`, and then the shared products.
pub type Term = u32;

/// The shared products, and each pattern as a list of terms.
pub struct Products {
    /// The two earlier terms that each shared product multiplies.
    pub shared: Vec<[Term; 2]>,
    pub batches: Vec<Batch>,
}

/// The patterns that have the same number of terms.
#[derive(Default)]
pub struct Batch {
    pub terms_each: usize,
    pub terms: Vec<Term>,
    pub frequencies: Vec<f64>,
}

/// The term that stands for each pattern's answers to a group of items, in order of pattern.
type Column = Vec<(u32, Term)>;

impl Products {
    pub fn plan(patterns: &Patterns) -> Self {
        let column = |item| Column::with_capacity(patterns.answered(item).min(patterns.distinct()));
        let mut planner = Planner {
            columns: Vec::from_iter((0..patterns.items()).map(column)),
            answers: patterns.answer_rows(),
            least_uses: LEAST_USES.max(patterns.distinct() / MOST_PRODUCTS),
            shared: Vec::new(),
            finished: Column::new(),
        };
        for pattern in 0..patterns.distinct() {
            for answer in patterns.answers(pattern) {
                planner.columns[answer.item()].push((pattern as u32, answer.row() as Term));
            }
        }
        let blocks = blocks(patterns);
        let last = planner.combine(&blocks.iter().map(Vec::as_slice).collect::<Vec<_>>());
        planner.finished.extend(last);
        planner.finished.sort_by_key(|&(pattern, _)| pattern);

        let mut batches = BTreeMap::<usize, Batch>::new();
        for terms in planner.finished.chunk_by(|one, other| one.0 == other.0) {
            let batch = batches.entry(terms.len()).or_default();
            batch.terms_each = terms.len();
            batch.terms.extend(terms.iter().map(|&(_, term)| term));
            batch
                .frequencies
                .push(patterns.frequencies()[terms[0].0 as usize]);
        }
        // Only a pattern without answers has no term, and it sorts first.
        if patterns.answers(0).is_empty() {
            batches
                .entry(0)
                .or_default()
                .frequencies
                .push(patterns.frequencies()[0]);
        }
        Self {
            shared: planner.shared,
            batches: batches.into_values().collect(),
        }
    }
}

struct Planner {
    columns: Vec<Column>,
    /// The terms that are answers.
    answers: usize,
    least_uses: usize,
    shared: Vec<[Term; 2]>,
    /// Terms that will not become part of a larger product.
    finished: Column,
}

impl Planner {
    /// Halves the blocks, and then a block's items, and joins the halves.
    fn combine(&mut self, blocks: &[&[usize]]) -> Column {
        let (left, right) = match blocks {
            [] | [[]] => return Column::new(),
            [[item]] => return std::mem::take(&mut self.columns[*item]),
            [items] => {
                let (left, right) = items.split_at(items.len() / 2);
                (self.combine(&[left]), self.combine(&[right]))
            }
            _ => {
                let (left, right) = blocks.split_at(blocks.len() / 2);
                (self.combine(left), self.combine(right))
            }
        };
        self.join(left, right)
    }

    /// Gives each pattern that has a term on both sides their product, if enough patterns share it.
    fn join(&mut self, left: Column, right: Column) -> Column {
        let mut joined = Column::with_capacity(left.len().max(right.len()));
        let mut pairs = Vec::with_capacity(left.len().min(right.len()));
        let mut right = right.into_iter().peekable();
        for (pattern, term) in left {
            joined.extend(std::iter::from_fn(|| {
                right.next_if(|next| next.0 < pattern)
            }));
            if let Some((_, other)) = right.next_if(|next| next.0 == pattern) {
                pairs.push((u64::from(term) << 32 | u64::from(other), joined.len()));
            }
            joined.push((pattern, term));
        }
        joined.extend(right);

        pairs.sort_unstable_by_key(|&(pair, _)| pair);
        for uses in pairs.chunk_by(|one, other| one.0 == other.0) {
            let [left, right] = [(uses[0].0 >> 32) as Term, uses[0].0 as Term];
            if uses.len() >= self.least_uses {
                let product = (self.answers + self.shared.len()) as Term;
                self.shared.push([left, right]);
                uses.iter()
                    .for_each(|&(_, place)| joined[place].1 = product);
            } else {
                self.finished
                    .extend(uses.iter().map(|&(_, place)| (joined[place].0, right)));
            }
        }
        joined
    }
}

/// Groups the items that mostly the same persons answered, such as the blocks of a booklet design.
fn blocks(patterns: &Patterns) -> Vec<Vec<usize>> {
    let stride = patterns.distinct().div_ceil(SAMPLE);
    let mut answered_by = vec![[0u64; SAMPLE / 64]; patterns.items()];
    for (place, pattern) in (0..patterns.distinct()).step_by(stride).enumerate() {
        for answer in patterns.answers(pattern) {
            answered_by[answer.item()][place / 64] |= 1 << (place % 64);
        }
    }
    let go_together = |one: usize, other: usize| {
        let words = || answered_by[one].iter().zip(&answered_by[other]);
        let both: u32 = words().map(|(one, other)| (one & other).count_ones()).sum();
        let either: u32 = words().map(|(one, other)| (one | other).count_ones()).sum();
        3 * both >= 2 * either
    };
    let mut blocks: Vec<Vec<usize>> = Vec::new();
    for item in 0..patterns.items() {
        match blocks.iter_mut().find(|block| go_together(block[0], item)) {
            Some(block) => block.push(item),
            None => blocks.push(vec![item]),
        }
    }
    blocks
}
