//! Works out what a file of responses holds: scores, raw answers or ratings, and codes for the missing.

use crate::data::ids::ItemId;
use crate::data::items::{Item, ItemBank};
use crate::data::responses::{Code, Coding, Found, Key, Responses, Scale};
use std::collections::BTreeMap;
use std::io::Read;
use tables::DataError;

pub enum Kind {
    Binary,
    /// Raw answers, to be scored by the bank's keys.
    Keyed,
    Ratings(Scale),
}

pub struct Answers {
    pub kind: Kind,
    pub persons: usize,
    /// Numbers that lie apart from the others, such as 9 or -99.
    pub missing: Vec<i16>,
    pub absent: Vec<ItemId>,
    pub has_other_columns: bool,
    /// Why the file cannot be read so, which the user is to mend in the pipeline.
    pub fault: Option<DataError>,
}

impl Answers {
    pub fn of(file: &mut dyn Read, bank: &ItemBank) -> Result<Self, DataError> {
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let mut answers = Self {
            kind: Kind::Binary,
            persons: 0,
            missing: Vec::new(),
            absent: Vec::new(),
            has_other_columns: false,
            fault: None,
        };
        answers.fault = answers.examine(&bytes, bank).err();
        Ok(answers)
    }

    fn examine(&mut self, bytes: &[u8], bank: &ItemBank) -> Result<(), DataError> {
        // With one code for credit, any code at all can be read and counted.
        let anything = Coding {
            full_credit: &[Code::Number(1.0)],
            takes_any_text: true,
            ..Coding::default()
        };
        let Found {
            responses, codes, ..
        } = Found::<bool>::read(bytes, &anything)?;
        let (in_bank, mut counts, mut has_text) = (bank.index()?, BTreeMap::new(), false);
        let mut is_given = vec![false; bank.items.len()];
        for (item, codes) in responses.items.iter().zip(&codes) {
            let Some(position) = in_bank.position(item) else {
                self.has_other_columns = true;
                continue;
            };
            is_given[position] = true;
            for (code, tally) in codes.iter().filter(|(_, tally)| tally.points.is_some()) {
                match whole_number(code) {
                    Some(number) => *counts.entry(number).or_default() += tally.count,
                    None => has_text = true,
                }
            }
        }
        self.persons = responses.persons.len();
        if is_given.contains(&true) {
            let lacking = bank.items.iter().zip(is_given).filter(|(_, given)| !given);
            self.absent = lacking.map(|(item, _)| item.id.clone()).collect();
        } else {
            self.has_other_columns = false;
        }
        let scale = commonest_run(&counts).unwrap_or(Scale(0, 1));
        let is_choice = |item: &Item| {
            let is_letter =
                |key: &str| matches!(key.as_bytes(), [letter] if letter.is_ascii_alphabetic());
            item.key
                .as_deref()
                .is_some_and(|key| item.options.is_some() || is_letter(key))
        };
        let has_keys = bank.items.iter().any(|it| it.key.is_some());
        let (kind, range) = match scale {
            _ if has_text && has_keys => (Kind::Keyed, i16::MIN..=i16::MAX),
            Scale(0.., ..=1) => (Kind::Binary, 0..=1),
            Scale(low, high) if bank.items.iter().all(is_choice) => (Kind::Keyed, low..=high),
            _ if bank.items.iter().any(is_choice) => (Kind::Keyed, i16::MIN..=i16::MAX),
            Scale(low, high) => (Kind::Ratings(scale), low..=high),
        };
        self.missing = counts
            .into_keys()
            .filter(|code| !range.contains(code))
            .collect();
        let missing = Vec::from_iter(self.missing.iter().map(|&code| Code::Number(code.into())));
        let coding = Coding {
            missing: &missing,
            key: matches!(kind, Kind::Keyed).then_some(&Key::BANK),
            scale: matches!(kind, Kind::Ratings(_)).then_some(scale),
            reverse: true,
            bank: Some(bank),
            ignore_others: self.has_other_columns,
            absent: &self.absent,
            ..Coding::default()
        };
        self.kind = kind;
        Responses::from_csv(bytes, &coding).map(drop)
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
        match self.kind {
            Kind::Ratings(Scale(_, 8 | 9)) => {
                note += " If 8 or 9 means no answer, lower `scale` and list it in `missing`."
            }
            Kind::Ratings(Scale(0, 2)) => {
                note += " If these are points on a test, put `full_credit` in place of `scale`."
            }
            _ => {}
        }
        if !self.missing.is_empty() {
            note += &format!(
                " The codes {:?} are taken as missing: check that.",
                self.missing
            );
        }
        if !self.absent.is_empty() {
            note += &format!(" The file lacks {} of the bank's items.", self.absent.len());
        }
        note
    }
}

fn whole_number(code: &str) -> Option<i16> {
    let number: f64 = match code.to_lowercase().as_str() {
        "true" => 1.0,
        "false" => 0.0,
        code => code.replace(',', ".").parse().ok()?,
    };
    Some(number as i16).filter(|&whole| f64::from(whole) == number)
}

/// The run of numbers that holds the most answers. Only a long scale, or a midpoint, may have points that no one chose.
fn commonest_run(counts: &BTreeMap<i16, usize>) -> Option<Scale> {
    let counts = Vec::from_iter(counts.iter().map(|(&code, &count)| (code, count)));
    let step = if counts.len() > 20 { 5 } else { 1 };
    let is_midpoint = |one: i16, next: i16| one >= 1 && next <= 5 && next - one == 2;
    let runs =
        counts.chunk_by(|one, next| next.0.abs_diff(one.0) <= step || is_midpoint(one.0, next.0));
    // In a booklet design the code for "not given" is the commonest of all.
    let run = runs.max_by_key(|run| {
        (
            run.len() > 1 && run[0].0.unsigned_abs() <= 5,
            run.iter().map(|(_, count)| count).sum::<usize>(),
        )
    })?;
    Some(Scale(run.first()?.0, run.last()?.0))
}
