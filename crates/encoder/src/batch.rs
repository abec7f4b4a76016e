//! Packs passages' tokens into the rows of one matrix, with no padding.

use std::ops::Range;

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

/// Says what the rows of a packed matrix are.
#[derive(Default)]
pub(super) struct Rows {
    /// Each row's position in its passage.
    pub positions: Vec<u32>,
    /// Each passage's rows.
    pub passages: Vec<Range<usize>>,
}

impl Rows {
    fn push_passage(&mut self, positions: impl Iterator<Item = usize>) {
        let start = self.positions.len();
        self.positions
            .extend(positions.map(|position| position as u32));
        self.passages.push(start..self.positions.len());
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
    /// With tokens numbered among the wanted.
    pub terms: Vec<WeightedToken>,
}

impl Batch {
    pub fn pack(passages: &[Passage]) -> Self {
        let mut batch = Self::default();
        for Passage { ids, terms } in passages {
            let by_token = || terms.chunk_by(|a, b| a.token == b.token);
            for terms in by_token() {
                let token = batch.wanted_rows.len();
                batch
                    .terms
                    .extend(terms.iter().map(|term| WeightedToken { token, ..*term }));
                batch
                    .wanted_rows
                    .push((batch.ids.len() + terms[0].token) as u32);
            }
            batch
                .wanted
                .push_passage(by_token().map(|terms| terms[0].token));
            batch.all.push_passage(0..ids.len());
            batch.ids.extend(ids);
        }
        batch
    }
}

/// How many passages, from the first on, make a batch of at most `tokens`. It is at least one.
pub(super) fn fitting(passages: &[Passage], tokens: usize) -> usize {
    let mut taken = 0;
    let fit = passages.iter().take_while(|passage| {
        taken += passage.ids.len();
        taken <= tokens
    });
    fit.count().max(1)
}
