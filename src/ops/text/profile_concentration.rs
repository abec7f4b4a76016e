//! The `profile_concentration` op: measures how few dimensions the rows of a score matrix span.

use crate::ops::prelude::*;
use crate::ops::shared::preflight::check_responses;
use crate::ops::shared::sample::{load_unweighted, size};
use crate::values::booklets::booklets;
use ndarray::{ArrayView2, Axis};
use numerics::statistics::concentration::Concentration;

/// Gives the participation ratio (Σλ)²/Σλ² of the correlations between the rows' profiles, before and
/// after standardising the columns.
#[serde_inline_default]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct ProfileConcentration {
    /// The scores, whose rows are words.
    scores: Input<Scores>,
    /// Adds, for each booklet's items, the words' ratios and those of the persons who answered them all.
    /// They may not have sampling weights.
    responses: Option<Input<Responses>>,
    /// A booklet is a set of items that this many persons answered exactly, within no larger such set.
    #[serde_inline_default(30)]
    min_persons: usize,
}

impl Op for ProfileConcentration {
    const NAME: &'static str = "profile_concentration";
    const REVISION: u32 = 1;
    const COST: f64 = 0.02;
    const OUTPUTS: &'static [Output] = &[
        Output::open_table(
            "summary.csv",
            "The ratios of the words on all items, then of the words and the persons on each booklet's.",
        ),
        Output::open_table("booklets.csv", "With `responses`: each booklet's items."),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["min_persons"];

    fn preflight(&self, task: &PreflightTask) -> Result<()> {
        check_responses(task, self.responses.as_ref())
    }

    fn run(&self, task: &Task) -> Result<()> {
        let scores = task.load(&self.scores)?;
        scores.require_words(Self::NAME).blame(task, &self.scores)?;
        let mut summary = Table::new([
            "booklet",
            "profiles_of",
            "rows",
            "items",
            "ratio_raw",
            "ratio_standardized",
            "constant_rows_raw",
            "constant_rows_standardized",
        ]);
        summary.push(ratios("all".into(), "words", scores.values()));
        if let Some(input) = &self.responses {
            let responses = load_unweighted(task, input)?;
            let (persons, items) = (responses.persons.len(), responses.items.len());
            // The answers as numbers, and four standardized copies.
            let bytes = 40 * responses.scores().flatten().count() as u64;
            let job = format!("comparing the profiles of {}", size(persons, items));
            let _memory = base::memory::reserve(job, bytes)?;
            let listed = [&responses.items, responses.absent()].concat();
            let places = match_ids((&listed, "the responses"), (scores.items(), "the scores"))
                .blame(task, input)?;
            let mut members = Table::new(["booklet", "item"]);
            for (number, booklet) in (1usize..).zip(booklets(&responses, self.min_persons)) {
                let columns: Vec<usize> = booklet.items.iter().map(|&item| places[item]).collect();
                let words = scores.values().select(Axis(1), &columns);
                summary.push(ratios(number.into(), "words", words.view()));
                summary.push(ratios(number.into(), "persons", booklet.answers.view()));
                for item in booklet.items {
                    members.push(row![number, &responses.items[item]]);
                }
            }
            task.save("booklets.csv", &members)?;
        }
        task.save("summary.csv", &summary)
    }
}

fn ratios(booklet: Cell, profiles_of: &str, matrix: ArrayView2<f64>) -> Vec<Cell> {
    let raw = Concentration::of(matrix);
    let standardized = Concentration::of_standardized(matrix);
    row![
        booklet,
        profiles_of,
        matrix.nrows(),
        matrix.ncols(),
        raw.participation_ratio,
        standardized.participation_ratio,
        raw.constant_rows,
        standardized.constant_rows,
    ]
}
