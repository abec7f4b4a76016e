//! The `responses` op, which reads and scores a user's file of answers or ratings.

mod tables;

use crate::ops::prelude::*;
use crate::values::items::KEYING;
use crate::values::responses::{Answers, Code, Coding, Conditions, Key, MIN_ANSWERS, ResponseFile};
use crate::values::scale::{DeclaredScale, Scale};
use ::tables::encoding::Encoding;
use ::tables::sheet::ReadOptions;
use flow::engine::RawFile;
use std::collections::{BTreeMap, BTreeSet};

/// Reads responses: scored 0 and 1, raw answers to be scored, or ratings.
///
/// A code is a number, a text, SPSS's label for a value, or a range such as "10:19".
#[serde_inline_default]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct ReadResponses {
    /// A CSV, TSV, xlsx, SPSS or Stata file with a row per person and a column per item, or in long form,
    /// with the columns `person`, `item` and `score`.
    file: RawFile,
    /// The item bank. The file must then hold exactly its items; those that it dropped are ignored.
    items: Option<Input<ItemBank>>,
    /// In place of a bank: a Q matrix, whose items the file must hold. Its other columns are passed over.
    q: Option<Input<QMatrix>>,
    /// In place of a bank: the ids of the items, such as `["I1", "I2"]`. The file's other columns are passed over.
    select: Option<BTreeSet<ItemId>>,
    /// Persons with fewer answers are dropped, and counted.
    #[serde_inline_default(MIN_ANSWERS)]
    min_answers: usize,
    /// Codes for a missing answer besides a blank, `NA` and SPSS's missing values, such as `[-9, "."]`.
    #[serde(default)]
    missing: Vec<Code>,
    /// The column of person ids. By default `person`, `id` or R's row names, and else persons are numbered by row.
    id_column: Option<String>,
    /// The column of sampling weights. Persons whose weight is 0 are dropped, and counted.
    weight_column: Option<String>,
    /// The column of the persons' groups, such as a country. It is kept with the responses, for `invariance`.
    group_column: Option<String>,
    /// Scores raw answers: "bank" for the bank's `key` column, or a table such as `{ I1 = "B", I2 = [3, 4] }`.
    /// A letter also matches its option's number, B being 2.
    key: Option<Key>,
    /// With `key`: whether the file names a chosen option by its position or by its text. By default the answers decide, and it is asked for where they could be either.
    answers: Option<Answers>,
    /// The codes that score 1, such as `["10:19"]`, for items that have no key. Of the bank's keys only letters then count.
    #[serde(default)]
    full_credit: Vec<Code>,
    /// Codes that score 0, even if SPSS has them as missing. With `full_credit`, a code in no list is then refused.
    #[serde(default)]
    no_credit: Vec<Code>,
    /// Declares ratings, so that the stage can stand as `scores`: by the lowest and the highest point, `[1, 6]`; by their words from
    /// the lowest, `["Never", "Sometimes", "Often"]`, which count from 1; or by each word's point, `{ No = 0, Yes = 1 }`.
    scale: Option<DeclaredScale>,
    /// With `scale`: turns round the ratings of items whose `keying` in the bank is -1.
    #[serde_inline_default(true)]
    reverse: bool,
    /// Items that this file lacks. Response models pass over their rows of a Q matrix.
    #[serde(default)]
    absent: BTreeSet<ItemId>,
    /// The sheet, if a workbook has several that hold data.
    sheet: Option<String>,
    /// The encoding of text that is not UTF-8 and has no byte-order mark, such as "windows-1252".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    encoding: Option<Encoding>,
    /// Reads only the rows with these values, such as `{ redcap_event_name = "baseline_arm_1", Progress = "90:100" }`. A list means any of them.
    #[serde(default, rename = "where")]
    conditions: Conditions,
    /// The file's names for columns, such as `{ item = "question", score = "points" }` or `{ I1 = "V001" }`.
    #[serde(default)]
    columns: BTreeMap<String, String>,
    /// Columns to pass over, such as `["age", "Remarks"]`.
    #[serde(default)]
    ignore: BTreeSet<String>,
    /// Passes over whatever is not an item of the bank.
    #[serde(default)]
    ignore_others: bool,
}

/// What may be a mistake in the parameters.
#[derive(Clone, Serialize, Deserialize)]
enum Doubt {
    NeverRight(Vec<ItemId>),
    NotReversed,
}

impl Op for ReadResponses {
    const NAME: &'static str = "responses";
    const REVISION: u32 = 3;
    const COST: f64 = 0.02;
    const RUNS_IN_PREFLIGHT: bool = true;
    const OUTPUTS: &'static [Output] = &[
        Output::of::<Responses>(
            "responses.csv",
            "The persons who were kept, with the items in id order.",
        )
        .personal(),
        Output::open_table(
            "summary.csv",
            "The counts of persons kept and dropped, items, answers, any groups, and any rows that `where` left out.",
        ),
        Output::open_table(
            "items.csv",
            "Per item: the number of answers, and the unweighted proportion correct or mean rating.",
        ),
        Output::of::<Scores>(
            "scores.csv",
            "With `scale`, which may be [0, 1]: the ratings as scores, a row per person.",
        )
        .personal(),
        Output::of::<Table>(
            "codes.csv",
            "With `key` or `full_credit`: each code that was given to each item, how often, and its score.",
        )
        .personal(),
        Output::FINDINGS,
        Output::KEPT.open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &[
        "min_answers",
        "answers",
        "scale",
        "reverse",
        "absent",
        "sheet",
        "encoding",
        "select",
        "ignore_others",
    ];

    fn check(&self) -> Result<(), Invalid> {
        Invalid::if_zero(self.min_answers, "min_answers")?;
        for (name, codes) in [
            ("missing", &self.missing),
            ("full_credit", &self.full_credit),
            ("no_credit", &self.no_credit),
        ] {
            let is_backwards = codes
                .iter()
                .filter_map(Code::numbers)
                .any(|it| it.start() > it.end());
            Invalid::unless(
                !is_backwards,
                name,
                "a range must have the lower number first",
            )?;
        }
        let has_bank = self.items.is_some();
        Invalid::unless(
            has_bank || !self.ignore_others,
            "ignore_others",
            "needs `items`; without a bank, name the items by `select` or `q`",
        )?;
        let choices = [has_bank, self.q.is_some(), self.select.is_some()];
        Invalid::unless(
            choices.into_iter().filter(|&it| it).count() <= 1,
            if self.q.is_some() { "q" } else { "select" },
            "only one of `items`, `q` and `select` can say which columns are items",
        )?;
        Invalid::unless(
            has_bank || !matches!(self.key, Some(Key::From(_))),
            "key",
            "needs `items`, the bank that has the keys",
        )?;
        Invalid::unless(
            self.answers.is_none() || has_bank && self.key.is_some(),
            "answers",
            "needs `key`, and `items` with their options",
        )?;
        let is_missing = |low: i16, high: i16| {
            (self.missing.iter()).any(|code| code.overlaps(low.into(), high.into()))
        };
        let Some(scale) = &self.scale else {
            Invalid::unless(self.reverse, "reverse", "needs `scale`")?;
            return Invalid::unless(
                self.scores_answers() || !(is_missing(0, 0) || is_missing(1, 1)),
                "missing",
                "0 and 1 are answers, and cannot be missing codes",
            );
        };
        if let Some(fault) = scale.fault() {
            return Err(Invalid::new("scale", fault));
        }
        let (Scale(low, high), words) = (scale.ends(), scale.words());
        let has_a_point = match words.is_empty() {
            true => is_missing(low, high),
            false => self
                .missing
                .iter()
                .any(|code| words.point(&code.to_string()).is_some()),
        };
        Invalid::unless(
            !has_a_point,
            "missing",
            "a point of the scale cannot be a missing code",
        )?;
        Invalid::unless(
            !self.scores_answers() && self.no_credit.is_empty(),
            "scale",
            "ratings are not right or wrong; give either this, or `key`, `full_credit` and `no_credit`",
        )
    }

    fn run(&self, task: &Task) -> Result<()> {
        let bank = task.load_optional(&self.items)?;
        let absent = Vec::from_iter(self.absent.iter().cloned());
        let of_q = task.load_optional(&self.q)?.map(|q| q.items().to_vec());
        let selected = of_q.or_else(|| Some(self.select.as_ref()?.iter().cloned().collect()));
        let coding = Coding {
            reading: ReadOptions {
                sheet: self.sheet.clone(),
                encoding: self.encoding,
                columns: self.columns.clone(),
                ignore: self.ignore.clone(),
            },
            id_column: self.id_column.as_deref(),
            weight_column: self.weight_column.as_deref(),
            group_column: self.group_column.as_deref(),
            missing: &self.missing,
            key: self.key.as_ref(),
            full_credit: &self.full_credit,
            no_credit: &self.no_credit,
            scale: self.scale.as_ref().map(DeclaredScale::ends),
            words: self
                .scale
                .as_ref()
                .map(DeclaredScale::words)
                .unwrap_or_default(),
            selected: selected.as_deref(),
            conditions: Some(&self.conditions),
            reverse: self.reverse,
            bank: bank.as_deref(),
            ignore_others: self.ignore_others,
            absent: &absent,
            answers: self.answers,
            only_counts: false,
        };
        let (found, rows) = task.stream(&self.file, |file, _| {
            let mut found = ResponseFile::read(file, &coding)?;
            let rows = found.responses.persons.len() + found.empty_rows;
            found.responses = found.responses.with_at_least(self.min_answers)?;
            Ok((found, rows))
        })?;
        let responses = &found.responses;
        let descriptives = tables::Descriptives::new(responses, &coding)?;
        if self.scores_answers() {
            let items = descriptives.never_right().blame(task, &self.file)?;
            if !items.is_empty() {
                task.keep(&Doubt::NeverRight(items))?;
            }
            task.save("codes.csv", &tables::codes(&found))?;
        }
        let has_keying = bank
            .as_ref()
            .is_some_and(|bank| bank.label_columns().contains(&KEYING));
        if self.scale.is_some() && self.reverse && !has_keying {
            task.keep(&Doubt::NotReversed)?;
        }
        if self.scale.is_some() {
            task.write_stream("scores.csv", |to| Ok(responses.write_scores(to)?))?;
        }
        task.write_stream("responses.csv", |to| Ok(responses.write_canonical(to)?))?;
        task.save("items.csv", &descriptives.items())?;
        let filtered = (!self.conditions.is_empty()).then_some(found.filtered_rows);
        task.save(
            "summary.csv",
            &descriptives.summary(rows, filtered, self.min_answers),
        )
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        results.each(|doubt| {
            vec![Finding::caution(match doubt {
                Doubt::NeverRight(items) => format!("No answer to {} earned credit: check the scoring in codes.csv.", first_few(items)),
                Doubt::NotReversed => "No item was reversed, since no bank with a column `keying` was given. `reverse = false` says that this is meant.".into(),
            })]
        })
    }
}

impl ReadResponses {
    fn scores_answers(&self) -> bool {
        self.key.is_some() || !self.full_credit.is_empty()
    }
}
