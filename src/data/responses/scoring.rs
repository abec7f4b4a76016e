//! Turns what a file holds for one item into scores. Each code is judged once, and counted.

use super::codes::Given;
use super::{Code, Coding, Key, Scale};
use crate::data::ids::ItemId;
use crate::data::item_text::option_texts;
use indexmap::IndexMap;
use tables::DataError;
use tables::sheet::Row;

/// How many options an item is taken to have if the bank lists none.
const USUAL_OPTIONS: u8 = 5;

enum Rule<'a> {
    /// Scored already, as 0 or 1.
    Binary,
    Rating {
        scale: Scale,
        reversed: bool,
    },
    /// Options are numbered from 1, and are given by letter or by number.
    Choice {
        right: u8,
        options: u8,
    },
    /// The bank's key, where it is not a letter.
    Answer(&'a str),
    Credit(&'a [Code]),
    Absent,
}

/// How a code was scored, and how often it was given.
pub struct Tally {
    pub points: Option<i16>,
    pub count: usize,
}

pub(super) struct Scorer<'a> {
    coding: &'a Coding<'a>,
    item: ItemId,
    rule: Rule<'a>,
    pub tallies: IndexMap<String, Tally>,
    /// The position in `tallies` of each code of one byte, and each of two digits.
    short_codes: [Option<u32>; 356],
}

impl<'a> Scorer<'a> {
    pub fn new(coding: &'a Coding, item: &ItemId, absent: bool) -> Result<Self, DataError> {
        Ok(Self {
            coding,
            item: item.clone(),
            rule: match absent {
                true => Rule::Absent,
                false => Rule::of(coding, item)?,
            },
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

    fn look_up(
        &mut self,
        row: &Row,
        column: usize,
        slot: Option<usize>,
    ) -> Result<usize, DataError> {
        let code = row.code(column);
        let position = match self.tallies.get_index_of(code) {
            Some(position) => position,
            None => {
                let points = self.judge(row, column)?;
                (self
                    .tallies
                    .insert_full(code.into(), Tally { points, count: 0 }))
                .0
            }
        };
        if let Some(slot) = slot {
            self.short_codes[slot] = position.try_into().ok();
        }
        Ok(position)
    }

    /// What the pipeline lists comes before what SPSS declares missing.
    fn judge(&self, row: &Row, column: usize) -> Result<Option<i16>, DataError> {
        let (text, coding, item) = (row.code(column), self.coding, &self.item);
        let given = Given {
            text,
            number: row.parse(text),
            label: row.label(column),
        };
        if given.is_among(coding.missing) {
            return match self.rule.credits(&given) {
                true => Err(row.cell_error(
                    column,
                    format!("`{text}` is both a right answer to {item} and a missing code; take it out of one"),
                )),
                false => Ok(None),
            };
        }
        if given.is_among(coding.no_credit) && !self.rule.credits(&given) {
            return Ok(Some(0));
        }
        if row.value(column).is_none() {
            return Ok(None);
        }
        let points = match self.rule {
            Rule::Binary => row.binary(column).map(i16::from),
            Rule::Rating { scale, reversed } => (given.number)
                .or(row.binary(column).map(f64::from))
                .filter(|it| it.fract() == 0.0 && (scale.0.into()..=scale.1.into()).contains(it))
                .map(|it| if reversed { f64::from(scale.0) + f64::from(scale.1) - it } else { it } as i16),
            Rule::Choice { options, .. } => option_number(&given)
                .filter(|number| (1..=options).contains(number))
                .map(|_| self.rule.credits(&given).into()),
            _ if self.rule.credits(&given) => Some(1),
            _ if row.is_failed_formula(column) => None,
            // Text among numbered codes is a heading or a note, not a wrong answer.
            Rule::Credit(codes) if !coding.takes_any_text && given.number.is_none() && codes.iter().all(|it| it.numbers().is_some()) => None,
            Rule::Answer(_) => Some(0),
            Rule::Credit(_) => coding.no_credit.is_empty().then_some(0),
            Rule::Absent => None,
        };
        points
            .map(Some)
            .ok_or_else(|| self.unknown(row, column, &given))
    }

    fn unknown(&self, row: &Row, column: usize, given: &Given) -> DataError {
        let (code, item, name) = (given.text, &self.item, row.name(column));
        let shown = match given.label {
            Some(label) => format!("`{code}` ({label})"),
            None => format!("`{code}`"),
        };
        let missing = format!("declare the code, as in `missing = [{code:?}]`");
        let ignore = format!("pass over a column that is no item, with `ignore = [{name:?}]`");
        let problem = match self.rule {
            Rule::Binary => format!(
                "{shown} is not 0, 1 or a missing code. In a `responses` stage, {missing}; score raw \
                 answers by `key` or `full_credit`; declare ratings by `scale`; or {ignore}"
            ),
            Rule::Rating { scale, .. } => format!(
                "{shown} is not a whole rating from {scale}; correct `scale`, {missing}, or {ignore}"
            ),
            Rule::Choice { options, .. } => format!(
                "{shown} is none of the {options} options of {item}, which are given as A, B, … or \
                 1, 2, …; {missing}, list it in `no_credit`, or list the item's `options` in the bank"
            ),
            Rule::Answer(_) | Rule::Credit(_) => format!(
                "{shown} is not listed for {item}; add it to `full_credit`, `no_credit` or `missing`"
            ),
            Rule::Absent => format!(
                "{item} is declared `absent`, but has the answer {shown}; take it off that list"
            ),
        };
        row.cell_error(column, problem)
    }
}

impl<'a> Rule<'a> {
    fn of(coding: &'a Coding, id: &ItemId) -> Result<Self, DataError> {
        let folded = id.folded();
        let mut in_bank = coding.bank.iter().flat_map(|bank| &bank.items);
        let item = in_bank.find(|item| item.id.folded() == folded);
        if let Some(scale) = coding.scale {
            let reversed = match item {
                Some(item) if coding.reverse => item.is_reversed()?,
                _ => false,
            };
            return Ok(Self::Rating { scale, reversed });
        }
        let texts = item.and_then(|item| option_texts(item.options.as_ref()?));
        let listed = texts.as_ref().map(Vec::len);
        // A key of 2 is the second option, unless it is some option's text.
        let numbered = |key: &str| {
            let texts = texts.as_ref().filter(|texts| !texts.contains(&key))?;
            let (right, options) = (key.parse().ok()?, texts.len().min(26) as u8);
            (1..=options)
                .contains(&right)
                .then_some(Self::Choice { right, options })
        };
        let choice = |key: &str| {
            let right = letter_number(key.trim())?;
            let options = listed.map_or(USUAL_OPTIONS, |count| count.min(26) as u8);
            // A letter beyond the options, such as the T of true and false, is an answer as it stands.
            (right <= options).then_some(Self::Choice { right, options })
        };
        let credit = (!coding.full_credit.is_empty()).then_some(Self::Credit(coding.full_credit));
        let keyed =
            match coding.key {
                Some(Key::ByItem(keys)) => (keys.iter()).find(|(id, _)| id.folded() == folded).map(
                    |(_, codes)| match codes.all() {
                        [Code::Text(key)] if let Some(choice) = choice(key) => choice,
                        codes => Self::Credit(codes),
                    },
                ),
                Some(Key::From(_)) => (item.and_then(|item| item.key.as_deref())).and_then(|key| {
                    choice(key).or(credit
                        .is_none()
                        .then(|| numbered(key).unwrap_or(Self::Answer(key))))
                }),
                None => None,
            };
        Ok(keyed.or(credit).unwrap_or(Self::Binary))
    }

    fn credits(&self, given: &Given) -> bool {
        match *self {
            Self::Choice { right, .. } => option_number(given) == Some(right),
            Self::Answer(key) => match (key.parse::<f64>(), given.number) {
                (Ok(key), Some(number))
                    if given
                        .label
                        .is_none_or(|label| label.parse::<f64>().is_err()) =>
                {
                    key == number
                }
                // Where SPSS labels the codes with numbers, those are the answers.
                (Ok(key), Some(_)) => given.label.and_then(|label| label.parse().ok()) == Some(key),
                _ => given.is_spelled(key),
            },
            Self::Credit(codes) => given.is_among(codes),
            Self::Binary | Self::Rating { .. } | Self::Absent => false,
        }
    }
}

/// 1 for A.
fn letter_number(text: &str) -> Option<u8> {
    match text.as_bytes() {
        [letter] if letter.is_ascii_alphabetic() => Some(letter.to_ascii_uppercase() - b'A' + 1),
        _ => None,
    }
}

/// The option that a cell names: by its letter, by SPSS's label such as `B` or `B*`, or else by its number.
fn option_number(given: &Given) -> Option<u8> {
    // A label in lower case is an option's text, such as the x of an equation.
    let labelled = || {
        letter_number(
            given
                .label
                .filter(|label| !label.contains(char::is_lowercase))?
                .trim_end_matches('*'),
        )
    };
    let numbered = || Some(given.number.filter(|it| it.fract() == 0.0)? as u8);
    letter_number(given.text)
        .or_else(labelled)
        .or_else(numbered)
}
