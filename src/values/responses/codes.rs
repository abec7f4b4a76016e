//! The codes that a pipeline lists, such as those for a missing answer, and the cells that they match.

use crate::values::rating_words::folded;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::ops::RangeInclusive;
use tables::sheet::truth;

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(untagged, expecting = "a code must be a number or a string")]
pub enum Code {
    Number(f64),
    Text(String),
}

/// One code, or a list of them.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(untagged, expecting = "expected a code, or a list of codes")]
pub enum Codes {
    One(Code),
    Several(Vec<Code>),
}

/// What a cell of a response file holds.
pub(super) struct Given<'a> {
    pub text: &'a str,
    pub number: Option<f64>,
    /// SPSS's label for it, or how a workbook shows it.
    pub label: Option<&'a str>,
}

impl Codes {
    pub fn all(&self) -> &[Code] {
        match self {
            Self::One(code) => std::slice::from_ref(code),
            Self::Several(codes) => codes,
        }
    }
}

impl Code {
    /// The numbers that it stands for: itself, or a range such as `"10:19"`.
    pub fn numbers(&self) -> Option<RangeInclusive<f64>> {
        match self {
            Self::Number(number) => Some(*number..=*number),
            Self::Text(text) => {
                let (low, high) = text.split_once(':').unwrap_or((text, text));
                Some(low.trim().parse().ok()?..=high.trim().parse().ok()?)
            }
        }
    }

    /// Whether it stands for any number from `low` to `high`.
    pub fn overlaps(&self, low: f64, high: f64) -> bool {
        (self.numbers()).is_some_and(|numbers| *numbers.start() <= high && low <= *numbers.end())
    }

    pub(super) fn matches(&self, given: &Given) -> bool {
        given.number.is_some_and(|it| self.overlaps(it, it))
            || matches!(self, Self::Text(text) if given.is_spelled(text))
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

impl Given<'_> {
    /// Whether this is its text or its label, in any letter case. `T` is `True`, and `F` is `False`.
    pub fn is_spelled(&self, text: &str) -> bool {
        let text = folded(text);
        let is_same_truth = |spelling| truth(&text).is_some_and(|it| truth(spelling) == Some(it));
        let mut spellings = self.label.into_iter().chain([self.text]);
        spellings.any(|spelling| folded(spelling) == text || is_same_truth(spelling))
    }

    /// Whether it is this answer, as a number or as text.
    pub fn is_answer(&self, answer: &str) -> bool {
        // Where SPSS labels the codes with numbers, those are the answers.
        let labelled = self.label.and_then(|label| label.parse().ok());
        match (answer.parse::<f64>(), self.number) {
            (Ok(answer), Some(number)) => answer == labelled.unwrap_or(number),
            _ => self.is_spelled(answer),
        }
    }

    pub fn is_among(&self, codes: &[Code]) -> bool {
        codes.iter().any(|code| code.matches(self))
    }
}
