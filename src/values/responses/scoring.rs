//! Turns what a file holds for one item into scores. Each code is judged once, and counted.

use super::codes::Given;
use super::coding::Coding;
use super::rule::{Options, Rule};
use crate::values::prelude::*;
use indexmap::IndexMap;
use tables::sheet::{Row, truth};

/// How a code was scored, and how often it was given.
pub struct Tally {
    pub points: Option<i16>,
    pub count: usize,
    pub number: Option<f64>,
    pub label: Option<String>,
    /// Where it was first given.
    pub(super) line: u64,
    /// Whether it earns nothing only because it is not the right answer, and no list names it.
    pub(super) is_presumed_wrong: bool,
    /// Whether the pipeline does not say how to score it.
    pub(super) is_unknown: bool,
}

/// A cell that cannot be scored. It has been counted, and [`super::unknown`] says what is wrong.
pub(super) struct Unknown;

pub(super) struct Scorer<'a> {
    pub coding: &'a Coding<'a>,
    pub item: ItemId,
    pub rule: Rule<'a>,
    pub options: Options<'a>,
    pub tallies: IndexMap<String, Tally>,
    /// The position in `tallies` of each code of one byte, and each of two digits.
    short_codes: [Option<u32>; 356],
}

impl Tally {
    pub(super) fn given<'a>(&'a self, text: &'a str) -> Given<'a> {
        Given {
            text,
            number: self.number,
            label: self.label.as_deref(),
        }
    }
}

impl<'a> Scorer<'a> {
    pub fn new(coding: &'a Coding, item: &ItemId, absent: bool) -> Result<Self, DataError> {
        let (rule, options) = Rule::of(coding, item)?;
        Ok(Self {
            coding,
            item: item.clone(),
            rule: if absent { Rule::Absent } else { rule },
            options,
            tallies: IndexMap::new(),
            short_codes: [None; _],
        })
    }

    #[inline]
    pub fn score(&mut self, row: &Row, column: usize) -> Result<Option<i16>, Unknown> {
        let slot = match *row.raw(column).as_bytes() {
            [] => return Ok(None),
            [byte] => Some(100 + usize::from(byte)),
            [tens @ b'0'..=b'9', ones @ b'0'..=b'9'] => {
                Some(usize::from((tens - b'0') * 10 + (ones - b'0')))
            }
            _ => None,
        };
        let position = match slot.and_then(|slot| self.short_codes[slot]) {
            Some(position) => position as usize,
            None => self.look_up(row, column, slot)?,
        };
        let tally = &mut self.tallies[position];
        tally.count += 1;
        Ok(tally.points)
    }

    /// Each code that was scored, as it was given.
    pub fn answers(&self) -> impl Iterator<Item = (Given<'_>, &Tally)> + Clone {
        let scored = self.tallies.iter().filter(|(_, it)| it.points.is_some());
        scored.map(|(text, tally)| (tally.given(text), tally))
    }

    /// Each code that could not be scored.
    pub fn unknown(&self) -> impl Iterator<Item = (Given<'_>, &Tally)> + Clone {
        let unknown = self.tallies.iter().filter(|(_, it)| it.is_unknown);
        unknown.map(|(text, tally)| (tally.given(text), tally))
    }

    fn look_up(&mut self, row: &Row, column: usize, slot: Option<usize>) -> Result<usize, Unknown> {
        let text = row.code(column);
        let position = match self.tallies.get_index_of(text) {
            Some(position) => position,
            None => {
                let label = row
                    .label(column)
                    .map(String::from)
                    .or(row.formatted(column));
                let given = Given {
                    text,
                    number: row.parse(text),
                    label: label.as_deref(),
                };
                let judged = self.judge(row, column, &given);
                let (is_unknown, points) = (judged.is_err(), judged.unwrap_or_default());
                let tally = Tally {
                    points,
                    count: 0,
                    number: given.number,
                    line: row.line(),
                    is_presumed_wrong: points == Some(0) && !given.is_among(self.coding.no_credit),
                    is_unknown,
                    label,
                };
                self.tallies.insert_full(text.into(), tally).0
            }
        };
        if self.tallies[position].is_unknown {
            self.tallies[position].count += 1;
            return Err(Unknown);
        }
        if let Some(slot) = slot {
            self.short_codes[slot] = position.try_into().ok();
        }
        Ok(position)
    }

    /// What the pipeline lists comes before what SPSS declares missing.
    fn judge(&self, row: &Row, column: usize, given: &Given) -> Result<Option<i16>, Unknown> {
        let coding = self.coding;
        let is_right = self.rule.credits(given, &self.options);
        if given.is_among(coding.missing) {
            return if is_right { Err(Unknown) } else { Ok(None) };
        }
        if given.is_among(coding.no_credit) && !is_right {
            return Ok(Some(0));
        }
        if row.value(column).is_none() {
            return Ok(None);
        }
        let points = match self.rule {
            _ if coding.only_counts => Some(0),
            Rule::Binary if self.is_raw_truth(given) => None,
            Rule::Binary => row.binary(column).map(i16::from),
            Rule::Rating { scale, reversed } => self.rating(row, column, given)
                .filter(|it| it.fract() == 0.0 && (scale.0.into()..=scale.1.into()).contains(it))
                .map(|it| if reversed { f64::from(scale.0) + f64::from(scale.1) - it } else { it } as i16),
            Rule::Choice { by, .. } => self.options.named(given, by).map(|_| is_right.into()),
            _ if is_right => Some(1),
            _ if row.is_failed_formula(column) => None,
            // Text among numbered codes is a heading or a note, not a wrong answer.
            Rule::Key(codes) | Rule::Credit(codes) if given.number.is_none() && codes.iter().all(|it| it.numbers().is_some()) => None,
            Rule::Answer(_) => Some(0),
            Rule::Key(_) | Rule::Credit(_) => coding.no_credit.is_empty().then_some(0),
            Rule::Absent => None,
        };
        points.map(Some).ok_or(Unknown)
    }

    /// Under a scale of words a bare number is no rating, since a survey may code the words in any way.
    fn rating(&self, row: &Row, column: usize, given: &Given) -> Option<f64> {
        let words = &self.coding.words;
        if words.is_empty() {
            return given.number.or(row.binary(column).map(f64::from));
        }
        let spelled = || Some(words.iter().find(|(word, _)| given.is_answer(word))?.1);
        let labelled = given.label.and_then(|label| words.point(label));
        labelled.or_else(spelled).map(f64::from)
    }

    /// A `T` or an `F` given to an item that has a key is an answer, and no score.
    fn is_raw_truth(&self, given: &Given) -> bool {
        let key = || self.coding.item(&self.item)?.key.as_deref();
        given.text.len() == 1 && truth(given.text).is_some() && key().is_some()
    }
}
