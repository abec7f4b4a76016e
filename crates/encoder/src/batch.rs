//! Packs passages' tokens into the rows of one matrix, with no padding.
//!
//! Under a causal model, a passage that starts as the one before it does takes those rows from it.

use std::ops::Range;

/// Only tokens before this position are shared. Attention is slower for them, and few texts agree for longer.
pub(super) const MOST_SHARED: usize = 128;

/// Adds `weight` times one token's state to the vector numbered `target`.
#[derive(Debug, Clone, Copy)]
pub(super) struct WeightedToken {
    pub token: usize,
    pub target: usize,
    pub weight: f64,
}

/// One input of the model, and what to take from its output.
pub(super) struct Passage {
    pub ids: Vec<u32>,
    /// Sorted by token; not empty.
    pub terms: Vec<WeightedToken>,
}

impl Passage {
    pub fn terms_by_token(&self) -> impl Iterator<Item = &[WeightedToken]> {
        self.terms.chunk_by(|a, b| a.token == b.token)
    }

    /// How many of its first tokens could take their rows from `other`.
    pub fn shared_with(&self, other: &Self) -> usize {
        let pairs = self.ids.iter().zip(&other.ids).take(MOST_SHARED);
        pairs.take_while(|(a, b)| a == b).count()
    }
}

/// Says what the rows of a packed matrix are.
#[derive(Default)]
pub(super) struct Rows {
    /// Each row's position in its passage.
    pub positions: Vec<u32>,
    /// Each passage's own rows.
    pub passages: Vec<Range<usize>>,
    /// For each passage, the rows of earlier ones that come before its own.
    prefixes: Vec<Vec<usize>>,
}

impl Rows {
    /// The row of each token of a passage.
    pub fn of(&self, passage: usize) -> impl Iterator<Item = usize> {
        (self.prefixes[passage].iter().copied()).chain(self.passages[passage].clone())
    }

    fn push_passage(&mut self, prefix: Vec<usize>, positions: impl Iterator<Item = usize>) {
        let start = self.positions.len();
        self.positions
            .extend(positions.map(|position| position as u32));
        self.passages.push(start..self.positions.len());
        self.prefixes.push(prefix);
    }
}

#[derive(Default)]
pub(super) struct Batch {
    pub ids: Vec<u32>,
    pub all: Rows,
    /// The tapped tokens, which are the only ones that the last layer computes.
    pub wanted: Rows,
    /// Where the wanted tokens are among all.
    pub wanted_rows: Vec<u32>,
}

impl Batch {
    /// Packs as many passages, from the first on, as make at most `room` rows, and at least one.
    pub fn pack(passages: &[&Passage], mut room: usize, causal: bool) -> Self {
        let mut batch = Self::default();
        for (at, passage) in passages.iter().enumerate() {
            let length = passage.ids.len();
            let prefix = match at.checked_sub(1).filter(|_| causal) {
                Some(before) => {
                    let shared = passage.shared_with(passages[before]);
                    batch.all.of(before).take(shared).collect()
                }
                None => Vec::new(),
            };
            let own = prefix.len()..length;
            // A shared token still takes memory, as a key and in the last layer.
            let size = own.len().max(length.div_ceil(4));
            if size > room && at > 0 {
                break;
            }
            room = room.saturating_sub(size);
            batch.ids.extend(&passage.ids[own.clone()]);
            batch.all.push_passage(prefix, own);
            let rows = Vec::from_iter(batch.all.of(at));
            let wanted = || passage.terms_by_token().map(|terms| terms[0].token);
            batch.wanted.push_passage(Vec::new(), wanted());
            (batch.wanted_rows).extend(wanted().map(|token| rows[token] as u32));
        }
        batch
    }

    pub fn passages(&self) -> usize {
        self.all.passages.len()
    }
}
