//! A rating scale: the whole numbers from its lowest point to its highest, which a file may give as words.

use super::rating_words::{self, folded};
use super::responses::Code;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::RangeInclusive;

/// The lowest and the highest point of a rating scale.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(expecting = "the lowest and the highest rating, such as [1, 5]")]
pub struct Scale(pub i16, pub i16);

impl Scale {
    pub const BINARY: Self = Self(0, 1);

    pub fn points(self) -> RangeInclusive<i16> {
        self.0..=self.1
    }

    pub fn without_end(self, end: i16) -> Self {
        Self(
            self.0 + i16::from(end == self.0),
            self.1 - i16::from(end == self.1),
        )
    }

    pub fn is_binary(self) -> bool {
        self == Self::BINARY
    }
}

impl fmt::Display for Scale {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} to {}", self.0, self.1)
    }
}

/// A scale as a pipeline writes it.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected the lowest and the highest rating, such as [1, 5]; or the ratings' words from the lowest, \
        such as [\"Never\", \"Sometimes\", \"Often\"]; or a table of word → point, such as { No = 0, Yes = 1 }"
)]
pub enum DeclaredScale {
    Ends(Scale),
    /// They count from 1.
    Words(Vec<Code>),
    Points(BTreeMap<String, i16>),
}

/// The words of a scale, each with its point. Several may have the same.
#[derive(Clone, Debug, Default)]
pub struct ScaleWords(Vec<(String, i16)>);

impl DeclaredScale {
    pub fn words(&self) -> ScaleWords {
        match self {
            Self::Ends(_) => ScaleWords::default(),
            Self::Words(words) => {
                ScaleWords::new(words.iter().map(Code::to_string).zip(1..=i16::MAX))
            }
            Self::Points(points) => ScaleWords::new(points.clone()),
        }
    }

    pub fn ends(&self) -> Scale {
        match self {
            Self::Ends(ends) => *ends,
            _ => self.words().ends(),
        }
    }

    pub fn fault(&self) -> Option<&'static str> {
        let (words, Scale(low, high)) = (self.words(), self.ends());
        let different = BTreeSet::from_iter(words.iter().map(|(word, _)| folded(word)));
        match self {
            Self::Ends(_) => (low >= high).then_some("must have the lower number first"),
            Self::Words(_) if different.iter().all(|it| it.parse::<f64>().is_ok()) => {
                Some("for numbers, give only the lowest and the highest, such as [1, 5]")
            }
            _ if low >= high => Some("needs at least two points"),
            _ => (different.len() < words.0.len()).then_some("has a word twice"),
        }
    }
}

impl ScaleWords {
    pub fn new(words: impl IntoIterator<Item = (String, i16)>) -> Self {
        let mut words = Vec::from_iter(words);
        words.sort_by_key(|&(_, point)| point);
        Self(words)
    }

    /// `None` unless they are the steps of a well-known scale.
    pub fn recognised(words: &[&str]) -> Option<Self> {
        let points = rating_words::points(words)?;
        Some(Self::new(
            words.iter().map(|&word| word.to_owned()).zip(points),
        ))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// From the lowest.
    pub fn iter(&self) -> impl Iterator<Item = (&str, i16)> + Clone {
        self.0.iter().map(|(word, point)| (word.as_str(), *point))
    }

    pub fn point(&self, text: &str) -> Option<i16> {
        let text = folded(text);
        Some(self.iter().find(|(word, _)| folded(word) == text)?.1)
    }

    pub fn ends(&self) -> Scale {
        let point = |end: Option<&(String, i16)>| end.map_or(0, |it| it.1);
        Scale(point(self.0.first()), point(self.0.last()))
    }

    /// As a pipeline's `scale`, with a word written by `quoted` in a list and by `key` in a table.
    pub fn written(&self, quoted: fn(&str) -> String, key: fn(&str) -> String) -> String {
        let counts_from_one = self
            .iter()
            .zip(1..)
            .all(|((_, point), place)| i32::from(point) == place);
        let entries = self.iter().map(|(word, point)| match counts_from_one {
            true => quoted(word),
            false => format!("{} = {point}", key(word)),
        });
        let entries = Vec::from_iter(entries).join(", ");
        match counts_from_one {
            true => format!("[{entries}]"),
            false => format!("{{ {entries} }}"),
        }
    }
}
