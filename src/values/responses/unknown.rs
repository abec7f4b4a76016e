//! Says why a cell cannot be scored, by what the rest of its column and the other items hold.
//!
//! `missing` is offered only for what stands apart from the answers, since declaring an answer missing would lose it in silence.

use super::codes::Given;
use super::coding::Answers;
use super::read::Stop;
use super::rule::Rule;
use super::scoring::Scorer;
use crate::values::missing_codes::{Counts, is_unmistakable, is_usual, means_no_answer, whole};
use crate::values::prelude::*;
use crate::values::rating_words::folded;
use crate::values::scale::{Scale, ScaleWords};
use base::wording::shortened;
use indexmap::IndexMap;
use tables::sheet::{Row, is_failed_formula};

/// How far a file is read past its first unknown code.
pub(super) const MOST_ROWS: usize = 20_000;
/// Of more codes than this in one item, the rest are not counted.
const MOST_CODES: usize = 200;

/// The first cell that could not be scored.
pub(super) struct UnknownCell {
    line: u64,
    column: String,
    code: String,
}

/// Counts a cell of a file that is already known to be faulty.
pub(super) fn count(scorer: &mut Scorer, row: &Row, column: usize) {
    if scorer.tallies.len() < MOST_CODES {
        scorer.score(row, column).ok();
    }
}

impl UnknownCell {
    /// A row of totals needs no more evidence.
    pub fn at(row: &Row, column: usize) -> Result<Self, DataError> {
        let code = row.code(column).to_owned();
        match row.summary_name() {
            Some(name) if name != code => {
                Err(row.cell_error(column, format!("`{code}` cannot be scored")))
            }
            _ => Ok(Self {
                line: row.line(),
                column: row.name(column).into(),
                code,
            }),
        }
    }

    /// `own` is the cell's item, and is among `all`.
    pub fn explain(&self, sheet: &Sheet, own: &Scorer, all: &[&Scorer]) -> Stop {
        if names_options_by_text(own, all) {
            return Stop::ByText;
        }
        let Some(tally) = own.tallies.get(&self.code) else {
            return self.refusal(sheet, "the cell cannot be scored");
        };
        let evidence = Evidence {
            given: tally.given(&self.code),
            own,
            all,
        };
        let mut problem = evidence.cause();
        if evidence.may_be_missing() {
            problem += &format!(
                ". If it means that there is no answer, declare it, as in `missing = [{:?}]`",
                self.code
            );
        } else if evidence.may_be_no_item() {
            problem += &format!(
                ". If the column is no item, pass over it with `ignore = [{:?}]`, or name the items in `select`",
                self.column
            );
        }
        self.refusal(sheet, &problem)
    }

    fn refusal(&self, sheet: &Sheet, problem: &str) -> Stop {
        Stop::Refused(sheet.error_at(self.line, format!("column `{}`: {problem}", self.column)))
    }
}

/// Whether some answers can only be options' texts, and none can only be a letter or a number.
fn names_options_by_text(own: &Scorer, all: &[&Scorer]) -> bool {
    let is_choice = |it: &Scorer| matches!(it.rule, Rule::Choice { .. }) && it.options.is_listed();
    let choices = || all.iter().filter(|it| is_choice(it));
    own.coding.answers.is_none()
        && is_choice(own)
        && choices().any(|it| {
            it.unknown()
                .any(|(given, _)| it.options.by_text(&given).is_some())
        })
        && choices().all(|it| {
            let is_text = |given: &Given| {
                it.options.by_text(given).is_some() || given.is_among(it.coding.no_credit)
            };
            it.answers().all(|(given, _)| is_text(&given))
        })
}

struct Evidence<'a> {
    given: Given<'a>,
    own: &'a Scorer<'a>,
    all: &'a [&'a Scorer<'a>],
}

impl Evidence<'_> {
    fn cause(&self) -> String {
        let Self { given, own, .. } = self;
        let item = &own.item;
        let shown = match given.label {
            Some(label) => format!("`{}` ({label})", given.text),
            None => format!("`{}`", shortened(given.text, 60)),
        };
        match own.rule {
            _ if self.is_declared_missing() => format!(
                "{shown} is both a right answer to {item} and a missing code; take it out of one"
            ),
            Rule::Absent => format!(
                "{item} is declared `absent`, but has the answer {shown}; take it off that list"
            ),
            _ if is_failed_formula(given.text) => {
                format!("{shown} is a formula that failed; correct the cell")
            }
            Rule::Binary => format!(
                "{shown} is not 0, 1 or a missing code. {}",
                self.what_scores_are()
            ),
            Rule::Rating { .. } if !own.coding.words.is_empty() => match has_words(own) {
                true => format!(
                    "{shown} is not among the words of `scale`; if it is a rating, add it at its place"
                ),
                false => format!(
                    "{shown} is not among the words of `scale`, and the column holds numbers; give the scale's ends, as in [1, 5], \
                     or a table of all that the file has, as in {{ Never = 1, \"1\" = 1 }}"
                ),
            },
            Rule::Rating { scale, .. } => format!(
                "{shown} is not a whole rating from {scale}. {}",
                self.what_ratings_are(scale)
            ),
            Rule::Choice {
                by: Answers::Text, ..
            } => format!(
                "{shown} is the text of no option of {item}; correct the item's `options` in the bank, or list it in `no_credit` if it is a wrong answer"
            ),
            Rule::Choice { .. } if own.options.by_text(given).is_some() => format!(
                "{shown} is the text of an option of {item}, while other answers are options' letters or numbers; \
                 write all in one way, or set `answers = \"text\"` if all are texts"
            ),
            Rule::Choice { .. } if self.counts_options_from_zero() => format!(
                "{shown} is none of the {} options of {item}, which are counted from 1, and this file seems to count from 0; \
                 give the right answers in its own codes, as in `key = {{ {item} = 0 }}`",
                own.options.count()
            ),
            Rule::Choice { .. } => format!(
                "{shown} is none of the {} options of {item}, which are given as A, B, … or \
                 1, 2, …; list the item's `options` in the bank, or this answer in `no_credit` if it is a wrong one",
                own.options.count()
            ),
            Rule::Answer(_) | Rule::Key(_) | Rule::Credit(_) => {
                format!("{shown} is not listed for {item}; add it to `full_credit` or `no_credit`")
            }
        }
    }

    /// What a file holds that was taken for 0 and 1.
    fn what_scores_are(&self) -> String {
        const STAGE: &str = "in a `responses` stage";
        let has_key = self
            .own
            .coding
            .item(&self.own.item)
            .is_some_and(|it| it.key.is_some());
        let highest = held(self.own)
            .filter_map(|it| it.0.number)
            .filter(|&it| !self.is_apart(it))
            .reduce(f64::max);
        match (self.run(), highest) {
            _ if self.is_apart_or_no_answer() => format!("Other codes are declared {STAGE}"),
            _ if has_key && self.own.coding.key.is_none() => {
                "The bank has a key for the item: to score raw answers by it, set `key = \"bank\"`"
                    .into()
            }
            _ if has_words(self.own) => format!(
                "The column holds words: {STAGE}, score raw answers by `key`, or if they are ratings, {}",
                self.words_as_scale()
            ),
            (Some(Scale(low, high)), Some(top))
                if self.given.number.and_then(whole).is_some()
                    && (low..=high).contains(&(top as i16))
                    && low < high =>
            {
                format!(
                    "The answers run from {low} to {high}: {STAGE}, set `scale = [{low}, {high}]` if they are ratings, \
                 `full_credit = [{top}]` if they are points, or `key` if they are the options that were chosen"
                )
            }
            (_, Some(top)) if self.given.number.is_some() => format!(
                "The column holds numbers up to {top}: {STAGE}, set `full_credit = [{top}]` if they are points, or `key` if they are raw answers"
            ),
            _ => format!("Correct the cell, or score raw answers by `key` {STAGE}"),
        }
    }

    fn what_ratings_are(&self, scale: Scale) -> String {
        match (self.run(), self.given.number.and_then(whole)) {
            _ if self.given.label.is_some_and(means_no_answer) => "Its label is no rating".into(),
            _ if has_words(self.own) => format!("The ratings are words: {}", self.words_as_scale()),
            (Some(run), Some(number))
                if run.points().contains(&number) && run != scale && run.0 < run.1 =>
            {
                format!(
                    "The answers run from {run}: if all of those are ratings, set `scale = [{}, {}]`",
                    run.0, run.1
                )
            }
            _ => "Correct the cell, or `scale`".into(),
        }
    }

    /// With the words of all items if they make one scale, since a single item may lack some.
    fn words_as_scale(&self) -> String {
        let words = |scorers: &[&Scorer]| {
            let cells = scorers
                .iter()
                .filter(|it| has_words(it))
                .flat_map(|it| held(it));
            let texts = cells
                .map(|(given, _)| given.text)
                .filter(|text| !means_no_answer(text));
            Vec::from_iter(
                IndexMap::<_, _>::from_iter(texts.map(|text| (folded(text), text.to_owned())))
                    .into_values(),
            )
        };
        let (all, quoted) = (words(self.all), |word: &str| format!("{word:?}"));
        match ScaleWords::recognised(&Vec::from_iter(all.iter().map(String::as_str))) {
            Some(scale) => format!("set `scale = {}`", scale.written(quoted, quoted)),
            None => format!(
                "list them in `scale` from the lowest to the highest, as in [\"Never\", \"Sometimes\", \"Often\"]. This column has {}",
                first_few(&Vec::from_iter(
                    words(&[self.own])
                        .iter()
                        .map(|it| format!("`{}`", shortened(it, 40)))
                ))
            ),
        }
    }

    fn may_be_missing(&self) -> bool {
        let Self { given, own, .. } = self;
        if self.is_declared_missing()
            || matches!(own.rule, Rule::Absent)
            || own.options.by_text(given).is_some()
        {
            return false;
        }
        self.is_apart_or_no_answer() || given.label.is_none() && self.is_lone_neighbour()
    }

    /// A label says what its code means.
    fn is_apart_or_no_answer(&self) -> bool {
        match (self.given.label, self.given.number) {
            (Some(label), _) => means_no_answer(label),
            (None, Some(number)) => self.is_apart(number),
            (None, None) => means_no_answer(self.given.text),
        }
    }

    /// A usual code that does not continue the run of answers, and is not all that an item of many points gives for a right answer.
    fn is_apart(&self, number: f64) -> bool {
        let is_in_run = self.run().is_some_and(|run| {
            run.0 < run.1 && whole(number).is_some_and(|it| run.points().contains(&it))
        });
        let has_no_one = matches!(self.own.rule, Rule::Binary)
            && self.own.answers().all(|(_, it)| it.points != Some(1));
        is_usual(number)
            && !is_in_run
            && (is_unmistakable(number) || number <= 0.0 || !has_no_one)
            && !self.counts_options_from_zero()
    }

    /// A usual code next to a scale whose every point is in use, as 0 beside 1 to 5.
    fn is_lone_neighbour(&self) -> bool {
        let expected = match self.own.rule {
            Rule::Rating { scale, .. } => scale,
            Rule::Choice { .. } => Scale(1, self.own.options.count().into()),
            _ => Scale::BINARY,
        };
        let code = self.given.number.filter(|&it| is_usual(it)).and_then(whole);
        code.zip(self.run())
            .is_some_and(|(code, run)| run != expected && run.without_end(code) == expected)
    }

    fn counts_options_from_zero(&self) -> bool {
        let has_last = |it: &&Scorer| {
            it.answers()
                .any(|(given, _)| it.options.by_position(&given) == Some(it.options.count()))
        };
        let has_others = self.own.answers().any(|(given, _)| given.number.is_some());
        matches!(self.own.rule, Rule::Choice { .. })
            && self.given.number == Some(0.0)
            && has_others
            && !self.all.iter().any(has_last)
    }

    /// Without a bank, a column that is mostly faulty where most others are sound.
    fn may_be_no_item(&self) -> bool {
        let is_faulty = |it: &Scorer| {
            it.unknown().map(|it| it.1.count).sum::<usize>()
                > it.answers().map(|it| it.1.count).sum()
        };
        let coding = self.own.coding;
        // 0 and 2 are an item of two points.
        let has_points = self.given.number.is_some_and(|it| it <= 10.0)
            && held(self.own).any(|it| it.0.number == Some(0.0));
        !has_points
            && coding.bank.is_none()
            && coding.selected.is_none()
            && is_faulty(self.own)
            && (2 * self.all.iter().filter(|it| is_faulty(it)).count() <= self.all.len()
                || self.own.tallies.len() > 20)
    }

    fn is_declared_missing(&self) -> bool {
        self.given.is_among(self.own.coding.missing)
    }

    /// The run of whole numbers that holds most of the file's answers.
    fn run(&self) -> Option<Scale> {
        let mut counts = Counts::new();
        for (given, count) in self.all.iter().flat_map(|it| held(it)) {
            if let Some(number) = given.number.and_then(whole) {
                *counts.entry(number).or_default() += count;
            }
        }
        Scale::commonest_run(&counts)
    }
}

/// Whether an item's answers are mostly words, or are the words and numbers of one scale.
fn has_words(scorer: &Scorer) -> bool {
    let answers = Vec::from_iter(held(scorer).filter(|(given, _)| !means_no_answer(given.text)));
    let count = |is_word: bool| {
        answers
            .iter()
            .filter(|it| it.0.number.is_none() == is_word)
            .map(|it| it.1)
            .sum::<usize>()
    };
    let texts = Vec::from_iter(answers.iter().map(|it| it.0.text));
    count(true) > count(false) || count(true) > 0 && ScaleWords::recognised(&texts).is_some()
}

/// What an item's cells hold that is not missing, and how often.
fn held<'a>(scorer: &'a Scorer) -> impl Iterator<Item = (Given<'a>, usize)> {
    let held = scorer
        .tallies
        .iter()
        .filter(|(_, it)| it.is_unknown || it.points.is_some());
    held.map(|(text, tally)| (tally.given(text), tally.count))
}
