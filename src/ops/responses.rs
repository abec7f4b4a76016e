//! The `responses` op.

use crate::data::items::ItemBank;
use crate::data::responses::{Coding, MIN_ANSWERS, Responses};
use crate::data::table::Table;
use crate::engine::{Halt, Input, Invalid, Op, Output, RawFile, Task};
use crate::row;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Reads scored responses.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct ReadResponses {
    /// A CSV file with a row per person and a column per item, holding 0, 1 or a missing code.
    file: RawFile,
    /// The item bank. The file must then hold exactly its items; those that it dropped are ignored.
    items: Option<Input<ItemBank>>,
    /// Persons with fewer answers are dropped, and counted.
    #[serde(default = "min_answers")]
    min_answers: usize,
    /// Codes for a missing answer besides a blank and `NA`, such as `[-9, "."]`.
    #[serde(default)]
    missing: Vec<Code>,
    /// The column of person ids. By default `person`, `id` or R's row names, and else persons are numbered by row.
    id_column: Option<String>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(untagged, expecting = "a missing code must be a number or a string")]
enum Code {
    Number(f64),
    Text(String),
}

fn min_answers() -> usize {
    MIN_ANSWERS
}

impl ReadResponses {
    fn missing_codes(&self) -> Vec<String> {
        let text = |code: &Code| match code {
            Code::Number(number) => number.to_string(),
            Code::Text(text) => text.trim().to_owned(),
        };
        self.missing.iter().map(text).collect()
    }
}

impl Op for ReadResponses {
    const NAME: &'static str = "responses";
    const REVISION: u32 = 1;
    const OUTPUTS: &'static [Output] = &[
        Output::of::<Responses>(
            "responses.csv",
            "The persons who were kept, with the items in id order.",
        )
        .personal(),
        Output::of::<Table>(
            "summary.csv",
            "The counts of persons kept and dropped, items and answers.",
        ),
        Output::of::<Table>(
            "items.csv",
            "Per item: the number of answers and the proportion correct.",
        ),
    ];

    fn check(&self) -> Result<(), Invalid> {
        Invalid::unless(self.min_answers > 0, "min_answers", "must be at least 1")?;
        let is_answer = |code: &String| {
            code.parse()
                .is_ok_and(|code: f64| code == 0.0 || code == 1.0)
        };
        Invalid::unless(
            !self.missing_codes().iter().any(is_answer),
            "missing",
            "0 and 1 are answers, and cannot be missing codes",
        )
    }

    fn cost(&self) -> f64 {
        0.02
    }

    fn run(&self, task: &Task) -> Result<(), Halt> {
        let bank = task.load_optional(&self.items)?;
        let coding = Coding {
            id_column: self.id_column.as_deref(),
            missing: &self.missing_codes(),
            bank: bank.as_deref(),
        };
        let (responses, rows) = task.stream(&self.file, |file, _| {
            let (everyone, empty_rows) = Responses::from_csv(file, &coding)?;
            let rows = everyone.persons.len() + empty_rows;
            Ok((everyone.with_at_least(self.min_answers)?, rows))
        })?;

        let mut items = Table::new(["item", "answers", "proportion_correct"]);
        let mut tallies = vec![[0usize; 2]; responses.items.len()];
        for (cell, item) in responses.cells.iter().zip((0..tallies.len()).cycle()) {
            if let Some(correct) = *cell {
                tallies[item][usize::from(correct)] += 1;
            }
        }
        for (item, &[wrong, right]) in responses.items.iter().zip(&tallies) {
            items.push(row![
                item,
                wrong + right,
                right as f64 / (wrong + right) as f64
            ]);
        }
        let summary = Table::single([
            ("persons", responses.persons.len().into()),
            ("dropped_persons", (rows - responses.persons.len()).into()),
            ("min_answers", self.min_answers.into()),
            ("items", responses.items.len().into()),
            ("answers", tallies.iter().flatten().sum::<usize>().into()),
        ]);
        task.save("responses.csv", &responses)?;
        task.save("items.csv", &items)?;
        task.save("summary.csv", &summary)
    }
}
