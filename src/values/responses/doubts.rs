//! Looks at all the answers to the items, and refuses a file whose scores would rest on a guess.

use super::codes::Given;
use super::coding::Answers;
use super::rule::{Rule, letter_number};
use super::scoring::Scorer;
use crate::values::missing_codes::{is_mark, is_unmistakable, is_usual};
use crate::values::prelude::*;
use indexmap::IndexSet;

/// A line of the file, and the question about it.
type Doubt = (u64, String);

pub(super) fn check(sheet: &Sheet, scorers: &[&Scorer]) -> Result<(), DataError> {
    if scorers.iter().any(|it| it.coding.only_counts) {
        return Ok(());
    }
    let doubt = text_or_position(scorers)
        .or_else(|| codes_as_wrong_answers(scorers))
        .or_else(|| scorers.iter().copied().find_map(key_in_another_form));
    doubt.map_or(Ok(()), |(line, problem)| Err(sheet.error_at(line, problem)))
}

/// With the options 3, 1 and 2, an answer of 1 may be the first or the second. Other answers can show which the file means.
fn text_or_position(scorers: &[&Scorer]) -> Option<Doubt> {
    let choices = scorers.iter().filter(|it| it.coding.answers.is_none());
    let choices = Vec::from_iter(choices.filter_map(|&scorer| match scorer.rule {
        Rule::Choice { right, by } => Some((scorer, right, by)),
        Rule::Answer(key) => Some((scorer, scorer.options.with_text(key)?, Answers::Text)),
        _ => None,
    }));
    let is_shown = |by: Answers| {
        choices.iter().any(|(scorer, ..)| {
            (scorer.answers()).any(|(given, _)| {
                scorer.options.is_listed()
                    && scorer.options.named(&given, by).is_some()
                    && scorer.options.named(&given, by.other()).is_none()
            })
        })
    };
    let [shows_position, shows_text] = [Answers::Position, Answers::Text].map(is_shown);
    choices.iter().find_map(|&(scorer, right, by)| {
        let is_settled = match by {
            Answers::Position => shows_position && !shows_text,
            Answers::Text => shows_text && !shows_position,
        };
        let other = |given: &Given| scorer.options.named(given, by.other());
        let mut answers = scorer.answers().filter(|(given, tally)| {
            given.label.is_none() && (tally.points == Some(1) || tally.is_presumed_wrong)
        });
        if is_settled || !answers.clone().all(|(given, _)| other(&given).is_some()) {
            return None;
        }
        let (given, tally) = answers.find(|(given, tally)| (other(given) == Some(right)) != (tally.points == Some(1)))?;
        let problem = format!(
            "the answer `{}` to {} may be an option's text or its position, and the score depends on which; \
             set `answers = \"text\"` or `answers = \"position\"`",
            given.text, scorer.item
        );
        Some((tally.line, problem))
    })
}

fn codes_as_wrong_answers(scorers: &[&Scorer]) -> Option<Doubt> {
    let (mut first, mut codes) = (None, IndexSet::new());
    for scorer in scorers {
        for (given, tally) in scorer.answers() {
            if tally.is_presumed_wrong && looks_like_a_code(scorer, &given, tally.count) {
                first.get_or_insert((tally.line, &scorer.item));
                codes.insert(format!("{:?}", given.text));
            }
        }
    }
    let ((line, item), codes) = (first?, first_few(&Vec::from_iter(codes)));
    let problem = format!(
        "{codes} would count as wrong, here to {item}, but unlike the other answers may be codes. List in `missing` \
         those that mean no answer, and in `no_credit` those that are wrong answers"
    );
    Some((line, problem))
}

fn looks_like_a_code(scorer: &Scorer, given: &Given, count: usize) -> bool {
    let (has_numeric_key, is_credit) = match scorer.rule {
        Rule::Answer(key) => (key.parse::<f64>().is_ok(), false),
        Rule::Key(_) => (false, false),
        Rule::Credit(_) => (false, true),
        _ => return false,
    };
    if scorer.options.by_text(given).is_some() {
        return false;
    }
    let Some(code) = given.number else {
        return is_mark(given.text) || has_numeric_key && letter_number(given.text).is_some();
    };
    if !is_usual(code) || is_unmistakable(code) {
        return is_usual(code);
    }
    // 9 is a fair answer to a sum. It is a code among options, among words, and past the last code of a scoring guide.
    let others = scorer
        .answers()
        .filter(|(it, tally)| tally.points == Some(1) || !it.number.is_some_and(is_usual));
    let mut numbers = Vec::from_iter(others.filter_map(|(it, _)| it.number));
    numbers.extend(scorer.rule.numeric_key());
    let Some(highest) = numbers.iter().copied().reduce(f64::max) else {
        return matches!(scorer.rule, Rule::Key(_))
            || matches!(scorer.rule, Rule::Answer(key) if value_of(key).is_none());
    };
    let most = if is_credit { f64::MAX } else { 7.0 };
    let is_closed = numbers
        .iter()
        .all(|it| it.fract() == 0.0 && (0.0..=most).contains(it));
    let total: usize = scorer.answers().map(|(_, tally)| tally.count).sum();
    // Points, and options that count from 0, have many zeros.
    let is_stray_zero =
        !is_credit && highest >= 2.0 && 5.0 * (highest + 1.0) * (count as f64) < total as f64;
    is_closed && (code < 0.0 || code > highest + 1.0 || code == 0.0 && is_stray_zero)
}

/// A key of 25% that no one gave, where some gave 0.25.
fn key_in_another_form(scorer: &Scorer) -> Option<Doubt> {
    let Rule::Answer(key) = scorer.rule else {
        return None;
    };
    let value = value_of(key).filter(|_| scorer.answers().all(|(_, it)| it.points != Some(1)))?;
    let is_equal = |given: &Given| {
        value_of(given.text).is_some_and(|it| (it - value).abs() <= 1e-9 * value.abs())
    };
    let (given, tally) =
        (scorer.answers()).find(|(given, tally)| tally.is_presumed_wrong && is_equal(given))?;
    let problem = format!(
        "no answer to {} is its key `{key}`, but `{}` has the same value; write the key as the answers are written, \
         or list that answer in `no_credit`",
        scorer.item, given.text
    );
    Some((tally.line, problem))
}

/// The number in `25%`, `1 1/3`, `$5.00` or `12 m`.
fn value_of(text: &str) -> Option<f64> {
    let digits = text.trim_matches(|it: char| !it.is_ascii_digit() && it != '.');
    let term = |term: &str| {
        let (above, below) = term.split_once('/').unwrap_or((term, "1"));
        Some(above.parse::<f64>().ok()? / below.parse::<f64>().ok()?)
    };
    let size = digits.split(' ').map(term).sum::<Option<f64>>()?;
    let sign = if text.starts_with('-') { -1.0 } else { 1.0 };
    Some(sign * size / if text.ends_with('%') { 100.0 } else { 1.0 })
}
