//! Works out what a file of responses holds: scores, raw answers or ratings, and codes for the missing.

use super::FEWEST_ITEMS;
use super::shared_scale::words_of;
use super::survey::{Column, Survey};
use crate::values::ids::ItemId;
use crate::values::items::{Item, ItemBank};
use crate::values::missing_codes::{
    Counts, is_mark, is_unmistakable, is_usual, means_no_answer, pooled, whole,
};
use crate::values::responses::{
    self, Code, Codes, Coding, Conditions, Key, MIN_ANSWERS, ResponseFile, Responses,
};
use crate::values::scale::{DeclaredScale, Scale, ScaleWords};
use base::wording::{counted, first_few};
use indexmap::IndexSet;
use ndarray::Array2;
use std::collections::BTreeMap;
use tables::DataError;
use tables::encoding::Encoding;
use tables::sheet::{ReadOptions, truth};

pub enum Kind {
    Binary,
    /// Raw answers, to be scored by the bank's keys.
    Keyed,
    /// A quiz's marks, with those that are full for each item.
    Marked(Key),
    /// Codes, of which the user has said which earn credit.
    Credited {
        by_keys_too: bool,
    },
    Ratings(Scale),
}

/// What the user has said of the responses.
#[derive(Clone, Default)]
pub struct Declared {
    pub sheet: Option<String>,
    pub encoding: Option<Encoding>,
    pub id_column: Option<String>,
    pub conditions: Conditions,
    /// Patterns for the items' columns, where there is no bank.
    pub select: Vec<String>,
    pub scale: Option<DeclaredScale>,
    pub missing: Vec<String>,
    pub full_credit: Vec<Code>,
    pub no_credit: Vec<Code>,
    pub answers: Option<responses::Answers>,
}

/// How a `responses` stage is to read the file. It has been read so.
pub struct Answers {
    pub kind: Kind,
    pub words: ScaleWords,
    pub declared: Declared,
    pub reading: ReadOptions,
    pub weight_column: Option<String>,
    pub items: Vec<ItemId>,
    pub persons: usize,
    /// The codes that were declared, and the usual ones that lie apart from the answers, such as 9 or -99.
    pub missing: IndexSet<String>,
    pub absent: Vec<ItemId>,
    pub has_other_columns: bool,
    /// The rows of previews and the like, which are left out.
    trials: usize,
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
    /// `columns` are those of the bank's items.
    pub fn of(
        bytes: &[u8],
        survey: &Survey,
        (bank, columns): (&ItemBank, &[(ItemId, &Column)]),
        declared: &Declared,
    ) -> Result<Self, DataError> {
        if columns.is_empty() {
            return Err(DataError::Whole(format!(
                "no column has the id or the wording of an item: the bank has {}, and the file {}. Give the bank the file's \
                 names as ids, or leave out --items",
                first_few(&bank.ids()),
                first_few(&Vec::from_iter(survey.columns.iter().map(|it| &it.name)))
            )));
        }
        let items = Vec::from_iter(columns.iter().map(|(id, _)| id.clone()));
        let renamed = columns
            .iter()
            .filter(|(id, column)| id.as_str().to_lowercase() != column.name.to_lowercase());
        let is_other = |column: &Column| {
            let is_id = survey.id_column.is_none()
                && ["person", "id"].contains(&column.name.to_lowercase().as_str());
            !(is_id
                || bank.is_dropped(&ItemId::new(&column.name))
                || columns.iter().any(|it| std::ptr::eq(it.1, column)))
        };
        let mut answers = Self {
            kind: Kind::Binary,
            words: declared
                .scale
                .as_ref()
                .map(DeclaredScale::words)
                .unwrap_or_default(),
            declared: Declared {
                id_column: survey.id_column.clone(),
                conditions: survey.conditions.clone(),
                ..declared.clone()
            },
            reading: ReadOptions {
                columns: renamed
                    .map(|(id, column)| (id.to_string(), column.name.clone()))
                    .collect(),
                ..survey.reading.clone()
            },
            weight_column: survey.weight_column.clone(),
            persons: 0,
            missing: declared.missing.iter().cloned().collect(),
            absent: bank
                .ids()
                .into_iter()
                .filter(|id| !items.contains(id))
                .collect(),
            items,
            has_other_columns: survey.columns.iter().any(is_other),
            trials: survey.trials,
        };
        let contents = answers.count(bytes, bank)?;
        let marks = columns
            .iter()
            .map(|(id, it)| Some((id.clone(), Codes::One(it.full_marks()?))));
        if !declared.full_credit.is_empty() {
            answers.kind = Kind::Credited {
                by_keys_too: has_answer_keys(bank),
            };
        } else if let Some(marks) = marks.collect::<Option<BTreeMap<_, _>>>() {
            answers.kind = Kind::Marked(Key::ByItem(marks));
        } else {
            if declared.scale.is_none() && !has_answer_keys(bank) {
                answers.words = words_of(&Vec::from_iter(columns.iter().map(|it| it.1)))
                    .map_err(DataError::Whole)?;
            }
            match answers.words.is_empty() {
                true => answers.examine(bank, &contents)?,
                false => answers.take_words(&contents),
            }
        }
        answers.try_out(bytes, bank, &contents)?;
        Ok(answers)
    }

    fn codes(&self) -> Vec<Code> {
        self.missing.iter().cloned().map(Code::Text).collect()
    }

    /// What every reading of the file shares.
    fn coding<'a>(&'a self, missing: &'a [Code]) -> Coding<'a> {
        Coding {
            reading: self.reading.clone(),
            id_column: self.declared.id_column.as_deref(),
            conditions: Some(&self.declared.conditions),
            missing,
            ..Coding::default()
        }
    }

    fn count(&mut self, bytes: &[u8], bank: &ItemBank) -> Result<Contents, DataError> {
        let missing = self.codes();
        let anything = Coding {
            only_counts: true,
            selected: Some(&self.items),
            ..self.coding(&missing)
        };
        let ResponseFile {
            responses, codes, ..
        } = ResponseFile::read(bytes, &anything)?;
        let (is_test, mut contents) = (has_answer_keys(bank), Contents::default());
        let has_true_or_false = bank.items.iter().any(|it| {
            let is_choice = it.has_option("True") || it.has_option("TRUE") || it.has_option("true");
            it.key
                .as_deref()
                .is_some_and(|key| is_choice || truth(key).is_some())
        });
        for (item, codes) in responses.items.into_iter().zip(&codes) {
            let mut counts = Counts::new();
            for (code, tally) in codes.iter().filter(|(_, tally)| tally.points.is_some()) {
                let word = tally.label.as_ref().unwrap_or(code);
                // In a test, not knowing is an answer. Google Forms writes `-- / 1` where there are no marks.
                let is_none = is_mark(code)
                    || code.starts_with("-- / ")
                    || !is_test
                        && tally.label.is_some() == tally.number.is_some()
                        && means_no_answer(word);
                let flag = truth(code).filter(|_| !has_true_or_false).map(i16::from);
                match tally.number.and_then(whole).or(flag) {
                    _ if self
                        .declared
                        .no_credit
                        .iter()
                        .any(|it| it.to_string() == *code) => {}
                    _ if is_none && self.words.point(word).is_none() => {
                        _ = self.missing.insert(word.clone())
                    }
                    Some(number) => *counts.entry(number).or_default() += tally.count,
                    None => contents.has_text = true,
                }
            }
            contents.items.push(item);
            contents.counts.push(counts);
        }
        Ok(contents)
    }

    /// Qualtrics may write -99 among the words, for a question that was seen and skipped.
    fn take_words(&mut self, contents: &Contents) {
        let is_scored = self.words.point("correct") == Some(1);
        self.kind = if is_scored {
            Kind::Binary
        } else {
            Kind::Ratings(self.words.ends())
        };
        let numbers = pooled(&contents.counts)
            .into_keys()
            .filter(|&it| is_unmistakable(it.into()));
        self.missing.extend(
            numbers
                .map(|it| it.to_string())
                .filter(|it| self.words.point(it).is_none()),
        );
    }

    /// Tells scores, raw answers and ratings apart where they are numbers.
    fn examine(&mut self, bank: &ItemBank, contents: &Contents) -> Result<(), DataError> {
        let declared = self.declared.scale.as_ref().map(DeclaredScale::ends);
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
                return Err(DataError::Whole(format!(
                    "most answers run from {answers}, but some are {}. Give the whole scale as --scale LOW:HIGH, \
                     or the codes that earn credit on a test as --full-credit, or correct those cells. Only a code that means no answer goes in --missing",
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
        Ok(())
    }

    /// Reads the file as its stage will, and refuses what the stages after it would.
    fn try_out(
        &mut self,
        bytes: &[u8],
        bank: &ItemBank,
        contents: &Contents,
    ) -> Result<(), DataError> {
        let scale = match self.kind {
            Kind::Ratings(scale) => Some(scale),
            _ => (!self.words.is_empty()).then(|| self.words.ends()),
        };
        if scale.is_some() {
            self.reading.ignore.extend(self.weight_column.take());
        }
        self.check_flags(scale)?;
        let missing = self.codes();
        let coding = Coding {
            key: match &self.kind {
                Kind::Keyed | Kind::Credited { by_keys_too: true } => Some(&Key::BANK),
                Kind::Marked(key) => Some(key),
                _ => None,
            },
            full_credit: &self.declared.full_credit,
            no_credit: &self.declared.no_credit,
            answers: self.declared.answers,
            scale,
            words: self.words.clone(),
            weight_column: self.weight_column.as_deref(),
            bank: Some(bank),
            ignore_others: self.has_other_columns,
            absent: &self.absent,
            ..self.coding(&missing)
        };
        let read = Responses::from_csv(bytes, &coding)?.with_at_least(MIN_ANSWERS)?;
        self.persons = read.persons.len();
        let Kind::Ratings(scale) = self.kind else {
            return match read.scores().any(|it| it == Some(1)) {
                true => Ok(()),
                false => Err(DataError::Whole("no answer earns credit; check that the bank's `key`, or --full-credit, is in the file's own codes".into())),
            };
        };
        bank.reversed()?;
        let cells = read.scores().map(|it| it.map_or(f64::NAN, f64::from));
        let values =
            Array2::from_shape_vec((read.persons.len(), read.items.len()), cells.collect())
                .unwrap_or_default();
        let is_found = self.declared.scale.is_none() && self.words.is_empty();
        let counts = pooled(&contents.counts);
        if is_found && let Some(end) = scale.doubtful_end(&counts, values.view()) {
            return Err(point_or_code(scale, end, &counts));
        }
        let is_flat = |(at, _): &(usize, &ItemId)| {
            let ratings = read.answers_to(*at);
            ratings.iter().all(|&it| it == ratings[0])
        };
        let flat = Vec::from_iter(
            read.items
                .iter()
                .enumerate()
                .filter(is_flat)
                .map(|it| it.1.as_str()),
        );
        match flat.is_empty() || !self.can_be_factored() {
            true => Ok(()),
            false => Err(DataError::Whole(format!(
                "no two persons differ on {}, so that a factor model has nothing to fit there; add --drop {}",
                first_few(&flat),
                flat.join(",")
            ))),
        }
    }

    /// The stage would refuse a parameter that has no use with this kind of answers.
    fn check_flags(&self, scale: Option<Scale>) -> Result<(), DataError> {
        let is_point = |code: &Code| match (scale, &self.kind) {
            _ if !self.words.is_empty() => self.words.point(&code.to_string()).is_some(),
            (Some(Scale(low, high)), _) => code.overlaps(low.into(), high.into()),
            (None, Kind::Binary) => code.overlaps(0.0, 0.0) || code.overlaps(1.0, 1.0),
            (None, _) => false,
        };
        let problem = if let Some(code) = self.codes().into_iter().find(is_point) {
            format!(
                "--missing names {code}, which is a point of the scale; take it out, or give the scale without it as --scale"
            )
        } else if scale.is_some() && !self.declared.no_credit.is_empty() {
            "these are ratings, which --no-credit does not go with; if they are points on a test, add --full-credit".into()
        } else if self.declared.answers.is_some() && !matches!(self.kind, Kind::Keyed) {
            "--answers is for raw answers, and needs a bank with the columns `options` and `key`"
                .into()
        } else {
            return Ok(());
        };
        Err(DataError::Whole(problem))
    }

    /// A factor model needs a few items, and more persons than those.
    pub fn can_be_factored(&self) -> bool {
        self.items.len() >= FEWEST_ITEMS && self.persons > self.items.len()
    }

    pub fn note(&self) -> String {
        let kind = match &self.kind {
            Kind::Binary => "scored 0 and 1".into(),
            Kind::Keyed => "raw answers, scored by the bank's `key`".into(),
            Kind::Marked(_) => "a quiz's marks, of which only full marks count as right".into(),
            Kind::Credited { .. } => "codes, scored by --full-credit".into(),
            Kind::Ratings(scale) => format!("ratings from {scale}"),
        };
        let mut note = format!("Responses: {}; {kind}.", counted(self.persons, "person"));
        if !self.words.is_empty() {
            let words = self
                .words
                .iter()
                .map(|(word, point)| format!("{word} = {point}"));
            note += &format!(" Check their order: {}.", Vec::from_iter(words).join("; "));
        } else if matches!(self.kind, Kind::Ratings(Scale(0, 2))) {
            note += " If these are points on a test, add --full-credit 2.";
        }
        if !self.missing.is_empty() {
            note += &format!(
                " The codes {} are taken as missing: check that.",
                self.missing_list()
            );
        }
        if self.trials > 0 {
            note += &format!(
                " `where` leaves out {} that Qualtrics marks as a preview, a test or spam.",
                counted(self.trials, "row")
            );
        }
        if let Some(name) = &self.weight_column {
            note += &format!(" They are weighted by `{name}`, as in SPSS.");
        }
        if let Some(name) = self.reading.ignore.first() {
            note += &format!(
                " SPSS weights them by `{name}`, but factor models take no weights: the results are unweighted."
            );
        }
        if !self.absent.is_empty() {
            note += &format!(" The file lacks {} of the bank's items.", self.absent.len());
        }
        if matches!(self.kind, Kind::Ratings(_)) && !self.can_be_factored() {
            note += " A factor model needs three items or more, and more persons than items, so the ratings are only described.";
        }
        note
    }

    /// As TOML.
    pub fn missing_list(&self) -> String {
        super::response_stages::code_list(&self.codes())
    }
}

/// Keys of 1 and -1 alone would be the items' directions.
fn has_answer_keys(bank: &ItemBank) -> bool {
    let mut keys = bank.items.iter().filter_map(|it| it.key.as_deref());
    keys.any(|key| !["1", "-1", "+1", "+", "-"].contains(&key))
}

fn other_column(item: &ItemId, counts: &Counts, scale: Scale) -> DataError {
    let mut codes = counts.keys().copied();
    let low = codes.next().unwrap_or_default();
    DataError::Whole(format!(
        "the column `{item}` holds {low} to {}, and the other items {scale}. If it is no item, add --drop {item}; \
         if it is one, give a scale that takes in both, as --scale LOW:HIGH",
        codes.next_back().unwrap_or(low)
    ))
}

fn point_or_code(scale: Scale, end: i16, counts: &Counts) -> DataError {
    let count = counts.get(&end).copied().unwrap_or_default();
    let share = 100.0 * count as f64 / counts.values().sum::<usize>() as f64;
    DataError::Whole(format!(
        "{end}, which is {share:.1}% of the answers, may be a point of the scale or a code for no answer. \
         If it is a point, add --scale {}:{}; if the scale is {}, add --missing {end}",
        scale.0,
        scale.1,
        scale.without_end(end)
    ))
}
