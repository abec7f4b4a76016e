//! Pairs of items in text and in ratings, by whether they share a trait and a direction of keying.

use crate::statistics::correlation::pairs;
use ndarray::{Array1, ArrayView2};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PairKind {
    SameKeyed,
    OppositeKeyed,
    /// Of two traits, or with an item that has none.
    AcrossTraits,
}

impl PairKind {
    pub const ALL: [Self; 3] = [Self::SameKeyed, Self::OppositeKeyed, Self::AcrossTraits];

    pub fn name(self) -> &'static str {
        match self {
            Self::SameKeyed => "same trait, same keying",
            Self::OppositeKeyed => "same trait, opposite keying",
            Self::AcrossTraits => "different traits",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct KeyedItem {
    pub category: Option<usize>,
    pub reversed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct KeyedPair {
    pub items: (usize, usize),
    pub kind: PairKind,
    /// The trait, if they share one.
    pub category: Option<usize>,
    pub text: f64,
    /// The correlation of the ratings as they were given, and after reverse-scoring.
    pub raw: f64,
    pub keyed: f64,
}

/// Every pair that has both correlations. `is_keyed` says whether `ratings` is of reverse-scored items.
/// Reversing an item changes only the sign of its correlations, so either kind gives the other.
pub fn keyed_pairs(
    items: &[KeyedItem],
    text: ArrayView2<f64>,
    ratings: ArrayView2<f64>,
    is_keyed: bool,
) -> Vec<KeyedPair> {
    let describe = |pair: (usize, usize)| {
        let (one, other) = (items[pair.0], items[pair.1]);
        let opposite = one.reversed != other.reversed;
        let category = one.category.filter(|_| one.category == other.category);
        let given = ratings[pair];
        let rescored = if opposite { 0.0 - given } else { given };
        let (raw, keyed) = if is_keyed {
            (rescored, given)
        } else {
            (given, rescored)
        };
        KeyedPair {
            items: pair,
            kind: match (category, opposite) {
                (None, _) => PairKind::AcrossTraits,
                (_, false) => PairKind::SameKeyed,
                (_, true) => PairKind::OppositeKeyed,
            },
            category,
            text: text[pair],
            raw,
            keyed,
        }
    };
    let described = pairs(items.len()).map(describe);
    described
        .filter(|pair| !(pair.text + pair.raw).is_nan())
        .collect()
}

/// The correlations of some pairs, a list for each source.
pub struct Columns {
    pub text: Array1<f64>,
    pub raw: Array1<f64>,
    pub keyed: Array1<f64>,
}

impl Columns {
    pub fn of(pairs: &[KeyedPair], belongs: impl Fn(&KeyedPair) -> bool) -> Self {
        let column = |value: fn(&KeyedPair) -> f64| {
            pairs
                .iter()
                .filter(|pair| belongs(pair))
                .map(value)
                .collect()
        };
        Self {
            text: column(|pair| pair.text),
            raw: column(|pair| pair.raw),
            keyed: column(|pair| pair.keyed),
        }
    }
}
