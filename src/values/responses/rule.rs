//! The rule by which one item is scored: as it stands, as a rating, by a key or by codes.

use super::codes::{Code, Given};
use super::coding::{Answers, Coding, Key};
use crate::values::answer_options::{after_label, option_texts};
use crate::values::prelude::*;
use crate::values::scale::Scale;

/// How many options an item is taken to have if the bank lists none.
const USUAL_OPTIONS: usize = 5;

pub(super) enum Rule<'a> {
    /// Scored already, as 0 or 1.
    Binary,
    Rating {
        scale: Scale,
        reversed: bool,
    },
    /// The position of the right option, and how the file names options.
    Choice {
        right: u8,
        by: Answers,
    },
    /// The bank's key, where it is not a letter.
    Answer(&'a str),
    /// The codes of a pipeline's `key`.
    Key(&'a [Code]),
    Credit(&'a [Code]),
    Absent,
}

/// The texts of an item's options, if the bank lists them. Positions count from 1.
pub(super) struct Options<'a>(Vec<&'a str>);

impl<'a> Options<'a> {
    pub fn is_listed(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn count(&self) -> u8 {
        (if self.0.is_empty() {
            USUAL_OPTIONS
        } else {
            self.0.len().min(26)
        }) as u8
    }

    /// The option that a cell names by its letter or SPSS's label, such as `B` or `B*`, or else by its number.
    pub fn by_position(&self, given: &Given) -> Option<u8> {
        // A label in lower case is an option's text, such as the x of an equation.
        let label = given
            .label
            .filter(|label| !label.contains(char::is_lowercase));
        let lettered = |text: &str| letter_number(text.trim_end_matches('*'));
        let labelled = || lettered(label?);
        let numbered = || Some(given.number.filter(|it| it.fract() == 0.0)? as u8);
        let position = lettered(given.text).or_else(labelled).or_else(numbered);
        position.filter(|position| (1..=self.count()).contains(position))
    }

    pub fn by_text(&self, given: &Given) -> Option<u8> {
        // Options may differ only in letter case.
        let exact = self.0.iter().position(|text| *text == given.text);
        // A form's author may have typed the letters into the options, as in `B) Paris`.
        let is_lettered = |(text, letter): (&&str, char)| {
            after_label(given.text, letter).is_some_and(|it| it.trim() == *text)
        };
        let at = exact
            .or_else(|| self.0.iter().position(|text| given.is_answer(text)))
            .or_else(|| self.0.iter().zip('A'..='Z').position(is_lettered))?;
        u8::try_from(at + 1).ok()
    }

    pub fn named(&self, given: &Given, by: Answers) -> Option<u8> {
        match by {
            Answers::Position => self.by_position(given),
            Answers::Text => self.by_text(given),
        }
    }

    /// The position of the option with just this text.
    pub fn with_text(&self, key: &str) -> Option<u8> {
        u8::try_from(self.0.iter().position(|text| *text == key)? + 1).ok()
    }
}

impl<'a> Rule<'a> {
    pub fn of(coding: &'a Coding, id: &ItemId) -> Result<(Self, Options<'a>), DataError> {
        let (folded, item) = (id.folded(), coding.item(id));
        let texts = item.and_then(|item| option_texts(item.options.as_ref()?));
        let options = Options(texts.unwrap_or_default());
        if let Some(scale) = coding.scale {
            let reversed = match item {
                Some(item) if coding.reverse => item.is_reversed()?,
                _ => false,
            };
            return Ok((Self::Rating { scale, reversed }, options));
        }
        let by = coding
            .answers
            .filter(|_| options.is_listed())
            .unwrap_or(Answers::Position);
        // A letter beyond the options, such as the T of true and false, is an answer as it stands.
        let choice = |right: Option<u8>| {
            let right = right.filter(|right| (1..=options.count()).contains(right))?;
            Some(Self::Choice { right, by })
        };
        let lettered = |key: &str| choice(letter_number(key.trim()));
        // A key of 2 is the second option, unless it is some option's text.
        let other = |key: &'a str| {
            let numbered = key
                .parse()
                .ok()
                .filter(|&it| options.is_listed() && choice(Some(it)).is_some());
            match (options.with_text(key), numbered, coding.answers) {
                (Some(one), Some(other), Some(Answers::Position)) if one != other => {
                    Err(DataError::Whole(format!(
                        "the key `{key}` of {id} may be an option's text or its position; write its letter in the bank"
                    )))
                }
                (Some(right), _, Some(_)) => Ok(Self::Choice { right, by }),
                (None, Some(right), _) => Ok(Self::Choice { right, by }),
                _ => Ok(Self::Answer(key)),
            }
        };
        let credit = (!coding.full_credit.is_empty()).then_some(Self::Credit(coding.full_credit));
        let keyed = match (coding.key, item.and_then(|item| item.key.as_deref())) {
            (Some(Key::ByItem(keys)), _) => {
                let codes = keys.iter().find(|(id, _)| id.folded() == folded);
                codes.map(|(_, codes)| match codes.all() {
                    [Code::Text(key)] if let Some(choice) = lettered(key) => choice,
                    codes => Self::Key(codes),
                })
            }
            (Some(Key::From(_)), Some(key)) => match lettered(key) {
                None if credit.is_none() => Some(other(key)?),
                choice => choice,
            },
            _ => None,
        };
        Ok((keyed.or(credit).unwrap_or(Self::Binary), options))
    }

    /// The highest number that earns credit.
    pub fn numeric_key(&self) -> Option<f64> {
        match *self {
            Self::Answer(key) => key.parse().ok(),
            Self::Key(codes) | Self::Credit(codes) => {
                let ends = codes.iter().filter_map(Code::numbers).map(|it| *it.end());
                ends.reduce(f64::max)
            }
            _ => None,
        }
    }

    pub fn credits(&self, given: &Given, options: &Options) -> bool {
        match *self {
            Self::Choice { right, by } => options.named(given, by) == Some(right),
            Self::Answer(key) => given.is_answer(key),
            Self::Key(codes) | Self::Credit(codes) => given.is_among(codes),
            Self::Binary | Self::Rating { .. } | Self::Absent => false,
        }
    }
}

/// 1 for A.
pub(super) fn letter_number(text: &str) -> Option<u8> {
    match text.as_bytes() {
        [letter] if letter.is_ascii_alphabetic() => Some(letter.to_ascii_uppercase() - b'A' + 1),
        _ => None,
    }
}
