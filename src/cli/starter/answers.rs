//! Works out what a file of responses holds: scores, raw answers or ratings, and codes for the missing.

use crate::values::ids::ItemId;
use crate::values::items::{Item, ItemBank};
use crate::values::missing_codes::{Counts, is_mark, is_usual, pooled, whole};
use crate::values::responses::{Code, Coding, Key, ResponseFile, Responses};
use crate::values::scale::Scale;
use base::wording::first_few;
use indexmap::IndexSet;
use ndarray::Array2;
use std::io::Read;
use tables::DataError;

pub enum Kind {
    Binary,
    /// Raw answers, to be scored by the bank's keys.
    Keyed,
    Ratings(Scale),
}

/// What the user has said of the answers.
#[derive(Default)]
pub struct Declared {
    pub scale: Option<Scale>,
    pub missing: Vec<String>,
}

pub struct Answers {
    pub kind: Kind,
    pub persons: usize,
    /// The codes that were declared, and the usual ones that lie apart from the answers, such as 9 or -99.
    pub missing: IndexSet<String>,
    pub absent: Vec<ItemId>,
    pub has_other_columns: bool,
    /// Why the file cannot be read so, which the user is to mend in the pipeline.
    pub fault: Option<DataError>,
}

enum Stop {
    Fault(DataError),
    /// Only the user knows, and a flag of `init` gives the answer.
    Question(String),
}

impl From<DataError> for Stop {
    fn from(fault: DataError) -> Self {
        Self::Fault(fault)
    }
}

/// What the file holds for the bank's items.
#[derive(Default)]
struct Contents {
    items: Vec<ItemId>,
    /// For each item.
    counts: Vec<Counts>,
    /// Whether any answer is not a whole number.
    has_text: bool,
}

impl Answers {
    pub fn of(
        file: &mut dyn Read,
        bank: &ItemBank,
        declared: &Declared,
    ) -> Result<Self, DataError> {
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let mut answers = Self {
            kind: Kind::Binary,
            persons: 0,
            missing: declared.missing.iter().cloned().collect(),
            absent: Vec::new(),
            has_other_columns: false,
            fault: None,
        };
        // A file that is damaged cannot be mended in the pipeline.
        let contents = match answers.count(&bytes, bank) {
            Err(fault @ DataError::Unreadable(_)) => return Err(fault),
            contents => contents.map_err(Stop::from),
        };
        match contents.and_then(|it| answers.examine(&bytes, bank, &it, declared.scale)) {
            Ok(()) => {}
            Err(Stop::Fault(fault)) => answers.fault = Some(fault),
            Err(Stop::Question(question)) => return Err(DataError::Whole(question)),
        }
        Ok(answers)
    }

    fn codes(&self) -> Vec<Code> {
        self.missing.iter().cloned().map(Code::Text).collect()
    }

    fn count(&mut self, bytes: &[u8], bank: &ItemBank) -> Result<Contents, DataError> {
        let anything = Coding {
            missing: &self.codes(),
            only_counts: true,
            ..Coding::default()
        };
        let ResponseFile {
            responses, codes, ..
        } = ResponseFile::read(bytes, &anything)?;
        let (in_bank, mut contents) = (bank.index()?, Contents::default());
        let mut is_given = vec![false; bank.items.len()];
        for (item, codes) in responses.items.iter().zip(&codes) {
            let Some(position) = in_bank.position(item) else {
                self.has_other_columns |= !bank.is_dropped(item);
                continue;
            };
            is_given[position] = true;
            let mut counts = Counts::new();
            for (code, tally) in codes.iter().filter(|(_, tally)| tally.points.is_some()) {
                let flag = code.to_lowercase().parse::<bool>().ok().map(i16::from);
                match tally.number.and_then(whole).or(flag) {
                    Some(number) => *counts.entry(number).or_default() += tally.count,
                    None if is_mark(code) => drop(self.missing.insert(code.clone())),
                    None => contents.has_text = true,
                }
            }
            contents.items.push(item.clone());
            contents.counts.push(counts);
        }
        self.persons = responses.persons.len();
        if is_given.contains(&true) {
            let lacking = bank.items.iter().zip(is_given).filter(|(_, given)| !given);
            self.absent = lacking.map(|(item, _)| item.id.clone()).collect();
        } else {
            self.has_other_columns = false;
        }
        Ok(contents)
    }

    fn examine(
        &mut self,
        bytes: &[u8],
        bank: &ItemBank,
        contents: &Contents,
        declared: Option<Scale>,
    ) -> Result<(), Stop> {
        let (found, off) = Scale::of_columns(&contents.counts).unwrap_or((Scale(0, 1), Vec::new()));
        let scale = declared.unwrap_or(found);
        let is_choice = |item: &Item| {
            let is_letter =
                |key: &str| matches!(key.as_bytes(), [letter] if letter.is_ascii_alphabetic());
            (item.key.as_deref()).is_some_and(|key| item.options.is_some() || is_letter(key))
        };
        let has_keys = bank.items.iter().any(|it| it.key.is_some());
        // Keys of 1 and -1 alone would be the items' directions.
        let numbers = bank
            .items
            .iter()
            .map(|it| it.key.as_ref()?.parse::<f64>().ok());
        let has_numbered_keys = (numbers.collect::<Option<Vec<_>>>())
            .is_some_and(|keys| keys.iter().any(|key| *key > 1.0));
        let has_free_answers = !off.is_empty()
            && off.iter().all(|&at| {
                let id = &contents.items[at];
                bank.items.iter().any(|it| it.id == *id && it.key.is_some())
            });
        // Any number can be an answer to an item with a key, and the reader asks about those that may be codes.
        let (kind, answers) = match scale {
            _ if declared.is_some_and(|it| !it.is_binary()) => (Kind::Ratings(scale), Some(scale)),
            _ if declared.is_none() && (contents.has_text && has_keys || has_free_answers) => {
                (Kind::Keyed, None)
            }
            Scale(0.., ..=1) => (Kind::Binary, Some(Scale(0, 1))),
            Scale(-1, 1) if has_keys => (Kind::Binary, Some(Scale(0, 1))),
            _ if has_numbered_keys || bank.items.iter().any(is_choice) => (Kind::Keyed, None),
            _ => (Kind::Ratings(scale), Some(scale)),
        };
        self.kind = kind;
        let counts = pooled(&contents.counts);
        let apart = |scale: Scale| {
            counts
                .keys()
                .copied()
                .filter(move |code| !scale.points().contains(code))
        };
        let is_code = |code: &i16| is_usual((*code).into());
        if let Some(answers) = answers {
            let is_off = |at: &&usize| {
                contents.counts[**at]
                    .keys()
                    .any(|code| !answers.points().contains(code))
            };
            if let Some(&at) = off.iter().find(is_off) {
                return Err(other_column(
                    &contents.items[at],
                    &contents.counts[at],
                    answers,
                ));
            }
            let (codes, others): (Vec<_>, Vec<_>) = apart(answers).partition(is_code);
            if !others.is_empty() {
                return Err(Stop::Question(format!(
                    "most answers run from {answers}, but some are {}. Give the whole scale as --scale LOW:HIGH, \
                     or correct those cells; a code that means no answer goes in --missing",
                    first_few(&others)
                )));
            }
            self.missing.extend(codes.iter().map(i16::to_string));
        } else if bank.items.iter().all(is_choice)
            && scale.points().len() > 1
            && apart(scale).all(|it| is_code(&it))
        {
            let is_option = |code: &String| bank.items.iter().any(|it| it.has_option(code));
            self.missing.extend(
                apart(scale)
                    .map(|code| code.to_string())
                    .filter(|code| !is_option(code)),
            );
        }
        let coding = Coding {
            missing: &self.codes(),
            key: matches!(self.kind, Kind::Keyed).then_some(&Key::BANK),
            scale: matches!(self.kind, Kind::Ratings(_)).then_some(scale),
            bank: Some(bank),
            ignore_others: self.has_other_columns,
            absent: &self.absent,
            ..Coding::default()
        };
        let ratings = Responses::from_csv(bytes, &coding)?;
        if coding.scale.is_some() {
            bank.reversed()?;
        }
        if coding.scale.is_some() && declared.is_none() {
            let cells = ratings.scores().map(|it| it.map_or(f64::NAN, f64::from));
            let shape = (ratings.persons.len(), ratings.items.len());
            let values = Array2::from_shape_vec(shape, cells.collect()).unwrap_or_default();
            if let Some(end) = scale.doubtful_end(&counts, values.view()) {
                return Err(point_or_code(scale, end, &counts));
            }
        }
        Ok(())
    }

    pub fn note(&self) -> String {
        if let Some(fault) = &self.fault {
            return format!("Responses: their stage needs your edit before it can run: {fault}");
        }
        let kind = match &self.kind {
            Kind::Binary => "scored 0 and 1".into(),
            Kind::Keyed => "raw answers, scored by the bank's `key`".into(),
            Kind::Ratings(scale) => format!("ratings from {scale}"),
        };
        let mut note = format!("Responses: {} persons; {kind}.", self.persons);
        if matches!(self.kind, Kind::Ratings(Scale(0, 2))) {
            note += " If these are points on a test, put `full_credit` in place of `scale`.";
        }
        if !self.missing.is_empty() {
            note += &format!(
                " The codes {} are taken as missing: check that.",
                self.missing_list()
            );
        }
        if !self.absent.is_empty() {
            note += &format!(" The file lacks {} of the bank's items.", self.absent.len());
        }
        note
    }

    /// As TOML.
    pub fn missing_list(&self) -> String {
        let written = |code: &String| match code.parse::<i32>() {
            Ok(number) => number.to_string(),
            Err(_) => super::stages::quoted(code),
        };
        format!(
            "[{}]",
            Vec::from_iter(self.missing.iter().map(written)).join(", ")
        )
    }
}

fn other_column(item: &ItemId, counts: &Counts, scale: Scale) -> Stop {
    let mut codes = counts.keys().copied();
    let low = codes.next().unwrap_or_default();
    Stop::Question(format!(
        "the column `{item}` holds {low} to {}, and the other items {scale}. If it is no item, add --drop {item}; \
         if it is one, give a scale that takes in both, as --scale LOW:HIGH",
        codes.next_back().unwrap_or(low)
    ))
}

fn point_or_code(scale: Scale, end: i16, counts: &Counts) -> Stop {
    let count = counts.get(&end).copied().unwrap_or_default();
    let share = 100.0 * count as f64 / counts.values().sum::<usize>() as f64;
    Stop::Question(format!(
        "{end}, which is {share:.1}% of the answers, may be a point of the scale or a code for no answer. \
         If it is a point, add --scale {}:{}; if the scale is {}, add --missing {end}",
        scale.0,
        scale.1,
        scale.without_end(end)
    ))
}
