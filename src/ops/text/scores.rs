//! The `scores` op: scores every word against every item.

use crate::ops::prelude::*;
use crate::values::words::WordList;
use ndarray::Array2;
use numerics::linalg::product;
use std::sync::Arc;

/// A score is held as a number, and as text in a buffer that grows by doubling.
const BYTES_PER_SCORE: u64 = 40;

/// Scores every word against every item: the matrix Y that the factor model is fitted to.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Score {
    /// An `embed_words` stage, or a file of word vectors: safetensors, or CSV with the column
    /// `word` and then the numbers. Without it the dimensions of the items' own vectors stand in for words.
    words: Option<Input<Vectors>>,
    /// A `vocab` stage, or a file that lists the words to score. By default, all that have a vector.
    vocab: Option<Input<WordList>>,
    /// An `embed_items` stage, or a file of item vectors: safetensors, or CSV with the column `id`
    /// and then the numbers.
    items: Input<Vectors>,
    /// How two vectors give a score.
    #[serde(default)]
    metric: Metric,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Metric {
    /// The cosine of their angle.
    #[default]
    Cosine,
    /// Their dot product, with neither normalised.
    Dot,
}

#[derive(Clone, Serialize, Deserialize)]
struct Size {
    unit: Unit,
    words: usize,
    items: usize,
}

impl Op for Score {
    const NAME: &'static str = "scores";
    const REVISION: u32 = 2;
    const COST: f64 = 0.1;
    const METHOD: Option<Method> = Method::new(
        "Items were scored against the words, or without a corpus against the encoder's dimensions (metric: {metric}).",
        &[cite::CHEN],
    );
    const OUTPUTS: &'static [Output] = &[
        Output::of::<Scores>("scores.csv", "`word`, then a column per item.").open(),
        Output::open_table(
            "summary.csv",
            "Words, items, the vectors' dimension, and the scores' mean and range.",
        ),
        Output::KEPT.open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["metric"];

    fn check(&self) -> Result<(), Invalid> {
        Invalid::unless(
            self.words.is_some() || self.vocab.is_none(),
            "vocab",
            "needs `words`",
        )
    }

    fn items_from(&self) -> Option<&dyn Handle> {
        Some(&self.items)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let items = task.load(&self.items)?;
        let (unit, labels, values) = match &self.words {
            Some(words) => self.against_words(task, words, &items)?,
            None => self.against_dimensions(task, &items)?,
        };
        if values.iter().any(|score| !score.is_finite()) {
            return Err(TaskError::failed(
                "the dot products overflow; scale the vectors down",
            ));
        }

        let summary = Table::single(record![
            (unit.plural()) = values.nrows(),
            "items" = values.ncols(),
            "dimension" = items.dimension(),
            "mean" = values.mean(),
            "min" = values.iter().copied().reduce(f64::min),
            "max" = values.iter().copied().reduce(f64::max)
        ]);
        task.keep(&Size {
            unit,
            words: values.nrows(),
            items: values.ncols(),
        })?;
        let ids = items.labels().iter().map(ItemId::new).collect();
        let scores = Scores::of_unit(unit, labels, ids, values);
        task.save("scores.csv", &scores.blame(task, &self.items)?)?;
        task.save("summary.csv", &summary)
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        let sizes = results.kept::<Size>()?;
        let range = |of: fn(&Size) -> usize| span(sizes.iter().map(|(_, size)| of(size) as f64), 0);
        let sentence = (range(|it| it.items).zip(range(|it| it.words))).map(|(items, words)| {
            match sizes.iter().all(|(_, size)| size.unit == Unit::Word) {
                true => format!("{items} items were scored against {words} corpus words."),
                false => format!(
                    "With no corpus, {items} items were scored on the encoder's {words} dimensions."
                ),
            }
        });
        Ok(Vec::from_iter(
            sentence.map(|it| Finding::result(it).shown_in("summary.csv")),
        ))
    }
}

/// What the rows are, their labels, and their scores.
type Matrix = (Unit, Vec<String>, Array2<f64>);

impl Score {
    fn against_words(
        &self,
        task: &Task,
        input: &Input<Vectors>,
        items: &Vectors,
    ) -> Result<Matrix> {
        let words = self.listed_words(task, input)?;
        if words.dimension() != items.dimension() {
            return Err(TaskError::failed(format!(
                "the word vectors have {} dimensions and the item vectors {}; embed both with the same model",
                words.dimension(),
                items.dimension()
            )));
        }
        let (rows, columns) = (words.labels().len(), items.labels().len());
        base::memory::reserve(
            format!("scoring {rows} words against {columns} items"),
            rows as u64 * columns as u64 * BYTES_PER_SCORE,
        )?;
        let directions = |vectors: &Vectors, input| vectors.directions().blame(task, input);
        let values = match self.metric {
            Metric::Cosine => product(
                directions(&words, input)?.view(),
                directions(items, &self.items)?.t(),
            ),
            Metric::Dot => product(words.values(), items.values().t()),
        };
        Ok((Unit::Word, words.labels().iter().cloned().collect(), values))
    }

    fn against_dimensions(&self, task: &Task, items: &Vectors) -> Result<Matrix> {
        let (dimensions, count) = (items.dimension(), items.labels().len());
        if dimensions <= count {
            return Err(TaskError::unavailable(format!(
                "the encoder's {dimensions} dimensions are too few to stand in for words with {count} items; give a corpus"
            )));
        }
        let values = match self.metric {
            Metric::Cosine => items.directions().blame(task, &self.items)?,
            Metric::Dot => items.values().to_owned(),
        };
        let labels = (1..=dimensions).map(|it| it.to_string()).collect();
        Ok((
            Unit::Dimension,
            labels,
            values.t().as_standard_layout().into_owned(),
        ))
    }

    fn listed_words(&self, task: &Task, words: &Input<Vectors>) -> Result<Arc<Vectors>> {
        let all = task.load(words)?;
        let Some(vocab) = &self.vocab else {
            return Ok(all);
        };
        let list = task.load(vocab)?;
        if list.0.is_empty() {
            return Err(task.blame(
                vocab,
                "the word list is empty; lower `min_df` or use a larger corpus",
            ));
        }
        let listed = all.only(&list.0).blame(task, words)?;
        Ok(Arc::new(listed))
    }
}
