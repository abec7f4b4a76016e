//! Turns what a file holds for one item into scores. Each code is judged once, and counted.

use super::codes::Given;
use super::coding::{Answers, Coding};
use super::rule::{Options, Rule};
use crate::values::missing_codes::{is_mark, is_usual};
use crate::values::prelude::*;
use base::wording::shortened;
use indexmap::IndexMap;
use tables::sheet::Row;

/// How a code was scored, and how often it was given.
pub struct Tally {
    pub points: Option<i16>,
    pub count: usize,
    pub number: Option<f64>,
    pub(super) label: Option<String>,
    /// Where it was first given.
    pub(super) line: u64,
    /// Whether it earns nothing only because it is not the right answer, and no list names it.
    pub(super) is_presumed_wrong: bool,
}

pub(super) struct Scorer<'a> {
    pub coding: &'a Coding<'a>,
    pub item: ItemId,
    pub rule: Rule<'a>,
    pub options: Options<'a>,
    pub tallies: IndexMap<String, Tally>,
    /// The position in `tallies` of each code of one byte, and each of two digits.
    short_codes: [Option<u32>; 356],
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
    pub fn score(&mut self, row: &Row, column: usize) -> Result<Option<i16>, DataError> {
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
        scored.map(|(text, tally)| {
            let (number, label) = (tally.number, tally.label.as_deref());
            (
                Given {
                    text,
                    number,
                    label,
                },
                tally,
            )
        })
    }

    fn look_up(
        &mut self,
        row: &Row,
        column: usize,
        slot: Option<usize>,
    ) -> Result<usize, DataError> {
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
                let points = self.judge(row, column, &given)?;
                let tally = Tally {
                    points,
                    count: 0,
                    number: given.number,
                    line: row.line(),
                    is_presumed_wrong: points == Some(0) && !given.is_among(self.coding.no_credit),
                    label,
                };
                self.tallies.insert_full(text.into(), tally).0
            }
        };
        if let Some(slot) = slot {
            self.short_codes[slot] = position.try_into().ok();
        }
        Ok(position)
    }

    /// What the pipeline lists comes before what SPSS declares missing.
    fn judge(&self, row: &Row, column: usize, given: &Given) -> Result<Option<i16>, DataError> {
        let (text, coding, item) = (given.text, self.coding, &self.item);
        let is_right = self.rule.credits(given, &self.options);
        if given.is_among(coding.missing) {
            return match is_right {
                true => Err(row.cell_error(
                    column,
                    format!("`{text}` is both a right answer to {item} and a missing code; take it out of one"),
                )),
                false => Ok(None),
            };
        }
        if given.is_among(coding.no_credit) && !is_right {
            return Ok(Some(0));
        }
        if row.value(column).is_none() {
            return Ok(None);
        }
        let points = match self.rule {
            _ if coding.only_counts => Some(0),
            Rule::Binary => row.binary(column).map(i16::from),
            Rule::Rating { scale, reversed } => (given.number)
                .or(row.binary(column).map(f64::from))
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
        points
            .map(Some)
            .ok_or_else(|| self.unknown(row, column, given))
    }

    /// Offers `missing` only for what looks like a code, since anything else may be an answer.
    fn unknown(&self, row: &Row, column: usize, given: &Given) -> DataError {
        let (code, item, name) = (given.text, &self.item, row.name(column));
        let shown = match given.label {
            Some(label) => format!("`{code}` ({label})"),
            None => format!("`{}`", shortened(code, 60)),
        };
        let mut problem = match self.rule {
            Rule::Absent => format!(
                "{item} is declared `absent`, but has the answer {shown}; take it off that list"
            ),
            _ if row.is_failed_formula(column) => {
                format!("{shown} is a formula that failed; correct or empty the cell")
            }
            Rule::Binary => format!(
                "{shown} is not 0, 1 or a missing code. In a `responses` stage, score raw answers by `key` or \
                 `full_credit`, or declare ratings by `scale`"
            ),
            Rule::Rating { scale, .. } => {
                format!("{shown} is not a whole rating from {scale}; correct the cell, or `scale`")
            }
            Rule::Choice {
                by: Answers::Text, ..
            } => format!(
                "{shown} is the text of no option of {item}; correct the item's `options` in the bank, or list it in `no_credit`"
            ),
            Rule::Choice { .. } if self.options.by_text(given).is_some() => format!(
                "{shown} is the text of an option of {item}, not its letter or number; set `answers = \"text\"`"
            ),
            Rule::Choice { .. } => format!(
                "{shown} is none of the {} options of {item}, which are given as A, B, … or \
                 1, 2, …; list the item's `options` in the bank, or this answer in `no_credit`",
                self.options.count()
            ),
            Rule::Answer(_) | Rule::Key(_) | Rule::Credit(_) => {
                format!("{shown} is not listed for {item}; add it to `full_credit` or `no_credit`")
            }
        };
        let is_code = is_mark(code)
            || given.number.is_some_and(is_usual)
            || row.label(column).is_some() && given.number.is_some_and(|it| it >= 6.0);
        if is_code && self.options.by_text(given).is_none() {
            problem += &format!(
                ". If it means that there is no answer, declare it, as in `missing = [{code:?}]`"
            );
        } else if self.coding.bank.is_none() && self.tallies.is_empty() {
            problem +=
                &format!(". If the column is no item, pass over it with `ignore = [{name:?}]`");
        }
        row.cell_error(column, problem)
    }
}
