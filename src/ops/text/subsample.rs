//! The `subsample` op: keeps a random fraction of the words.

use crate::ops::prelude::*;
use crate::values::words::WordList;
use encoder::text::sample_words;
use ndarray::Axis;

/// Keeps a random fraction of the words of a score matrix or of a word list. It encodes nothing.
///
/// Give `scores` or `vocab`. The same words and seed give the same sample, in either and in any order.
#[serde_inline_default]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Subsample {
    /// The scores whose rows to sample.
    scores: Option<Input<Scores>>,
    /// The word list to sample.
    vocab: Option<Input<WordList>>,
    /// The share of the words to draw, without replacement.
    fraction: f64,
    /// Seeds the draw.
    #[serde_inline_default(2026)]
    seed: u64,
    /// Keeps the words that were not drawn. With a `fraction` of 0.5, that is the other half.
    #[serde(default)]
    complement: bool,
}

impl Op for Subsample {
    const NAME: &'static str = "subsample";
    const REVISION: u32 = 2;
    const COST: f64 = 0.02;
    const METHOD: Option<Method> = Method::new(
        "Fits were repeated on {tasks} random subsamples of the scores' rows, each a share of {fraction}.",
        &[],
    );
    const OUTPUTS: &'static [Output] = &[
        Output::of::<Scores>("scores.csv", "With `scores`: the rows that were kept."),
        Output::of::<WordList>("words.csv", "The words that were kept."),
        Output::open_table("summary.csv", "One row: the words before and after."),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["fraction", "seed", "complement"];

    fn check(&self) -> Result<(), Invalid> {
        Invalid::either(("scores", &self.scores), ("vocab", &self.vocab))?;
        Invalid::unless(
            self.fraction > 0.0 && self.fraction <= 1.0,
            "fraction",
            "must be above 0 and at most 1",
        )
    }

    fn items_from(&self) -> Option<&dyn Handle> {
        Some(self.scores.as_ref()?)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let scores = task.load_optional(&self.scores)?;
        if let (Some(scores), Some(input)) = (&scores, &self.scores) {
            scores.require_words(Self::NAME).blame(task, input)?;
        }
        let all: Vec<String> = match (&scores, task.load_optional(&self.vocab)?) {
            (Some(scores), _) => scores.words().to_vec(),
            (None, list) => list.iter().flat_map(|list| &list.0).cloned().collect(),
        };
        let drawn = sample_words(&all, self.fraction, self.seed);
        let rows: Vec<usize> = (0..all.len())
            .filter(|&row| drawn[row] != self.complement)
            .collect();
        if rows.is_empty() {
            return Err(TaskError::failed(format!(
                "the sample keeps none of the {} words; change `fraction`",
                all.len()
            )));
        }
        if let Some(items) = scores
            .as_ref()
            .map(|it| it.items().len())
            .filter(|items| (rows.len()..all.len()).contains(items))
        {
            return Err(TaskError::unavailable(format!(
                "the sample keeps {} rows for {items} items, too few to fit",
                rows.len()
            )));
        }
        let kept = || rows.iter().map(|&row| all[row].clone());
        if let Some(scores) = scores {
            let values = scores.values().select(Axis(0), &rows);
            let sample = scores.part(kept().collect(), scores.items().to_vec(), values)?;
            task.save("scores.csv", &sample)?;
        }
        task.save("words.csv", &WordList(kept().collect()))?;
        let summary = record!["all_words" = all.len(), "words" = rows.len()];
        task.save("summary.csv", &Table::single(summary))
    }
}
