//! The `compare_pairs` op.

use super::{load_cosines, load_sorted_bank, places_in};
use crate::data::items::ItemBank;
use crate::data::scores::{Scores, Unit};
use crate::data::vectors::Vectors;
use flow::engine::{FINDINGS_FILE, Halt, Input, Invalid, Op, Output, Task};
use ndarray::Array2;
use numerics::factor::keyed_pairs::{Columns, KeyedItem, KeyedPair, PairKind, keyed_pairs};
use numerics::statistics::correlation::{pairs, pearson, spearman};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tables::row;
use tables::table::{Cell, Table};

/// Sets how alike each two items are in text beside how their ratings correlate, and so shows whether the
/// text follows the items' direction or only their topic.
///
/// Give `scores` or `vectors` for the text. A pair whose ratings have no correlation is left out, and counted.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct ComparePairs {
    /// The words' scores, whose correlations stand for the text.
    scores: Option<Input<Scores>>,
    /// The items' vectors, whose cosines stand for the text.
    vectors: Option<Input<Vectors>>,
    /// A `responses` stage with a `scale`, or a file with the column `person`, then a column per item.
    ratings: Input<Scores>,
    /// The item bank. Its column `keying` has -1 for a reversed item.
    items: Input<ItemBank>,
    /// The column of the bank that holds the traits.
    framework: String,
    /// Whether the ratings are reverse-scored already, as those of a `responses` stage with `items` are.
    #[serde(default = "keyed")]
    keyed: bool,
}

fn keyed() -> bool {
    true
}

/// Of a row in the table of pairs, with its text in the file.
const BYTES_PER_PAIR: u64 = 700;
const MEANS: [&str; 5] = ["kind", "pairs", "text", "raw_ratings", "keyed_ratings"];

impl Op for ComparePairs {
    const NAME: &'static str = "compare_pairs";
    const REVISION: u32 = 2;
    const OUTPUTS: &'static [Output] = &[
        Output::of::<Table>(
            "summary.csv",
            "The mean correlation of same-keyed, opposite-keyed and unrelated pairs: in the text, in the raw ratings and in the keyed ratings.",
        ).open(),
        Output::of::<Table>(
            "agreement.csv",
            "How closely the text's correlations follow the raw, the keyed and the absolute ones of the ratings, over all pairs and within traits.",
        ).open(),
        Output::of::<Table>(
            "traits.csv",
            "The same means as the summary, trait by trait.",
        ).open(),
        Output::of::<Table>(
            "pairs.csv",
            "Per pair of items: its kind and its three correlations.",
        ).open(),
        Output::FINDINGS,
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["framework", "keyed"];

    fn check(&self) -> Result<(), Invalid> {
        Invalid::unless(
            self.scores.is_some() != self.vectors.is_some(),
            "scores",
            "give either `scores` or `vectors`",
        )
    }

    fn cost(&self) -> f64 {
        0.05
    }

    fn run(&self, task: &Task) -> Result<(), Halt> {
        let bank = load_sorted_bank(task, &self.items)?;
        let blame = |error| task.blame(&self.items, error);
        let traits = bank.framework(&self.framework).map_err(blame)?;
        let items: Vec<KeyedItem> = (traits.category_of.iter())
            .zip(bank.reversed().map_err(blame)?)
            .map(|(&category, reversed)| KeyedItem { category, reversed })
            .collect();
        let count = pairs(items.len()).count();
        let job = format!("a table of {count} pairs of items");
        let _memory = base::memory::reserve(job, BYTES_PER_PAIR * count as u64)?;
        let text = match (&self.scores, &self.vectors) {
            (Some(scores), _) => correlations(task, scores, Unit::Word, &bank)?,
            (None, Some(vectors)) => load_cosines(task, vectors, Some(&bank))?.1,
            (None, None) => return Err(Halt::failed("there are neither scores nor vectors")),
        };
        let ratings = correlations(task, &self.ratings, Unit::Person, &bank)?;
        let all = keyed_pairs(&items, text.view(), ratings.view(), self.keyed);
        if all.is_empty() {
            return Err(Halt::unavailable("no pair of items has a correlation"));
        }

        let mut summary = Table::new(MEANS);
        for kind in PairKind::ALL {
            summary.push(means(kind, &Columns::of(&all, |pair| pair.kind == kind)));
        }
        let within: Vec<KeyedPair> = all
            .iter()
            .copied()
            .filter(|it| it.category.is_some())
            .collect();
        let mut by_trait = Table::new(["trait"].into_iter().chain(MEANS));
        for (category, name) in traits.categories.iter().enumerate() {
            for kind in [PairKind::SameKeyed, PairKind::OppositeKeyed] {
                let columns = Columns::of(&within, |it| {
                    it.kind == kind && it.category == Some(category)
                });
                by_trait.push([row![name], means(kind, &columns)].concat());
            }
        }
        let columns = [
            "item",
            "other",
            "kind",
            "trait",
            "text",
            "raw_ratings",
            "keyed_ratings",
        ];
        let mut table = Table::new(columns);
        for pair in &all {
            table.push(row![
                &bank.items[pair.items.0].id,
                &bank.items[pair.items.1].id,
                pair.kind.name(),
                pair.category.map(|category| &traits.categories[category]),
                pair.text,
                pair.raw,
                pair.keyed
            ]);
        }
        task.save("summary.csv", &summary)?;
        task.save("agreement.csv", &agreement(&all, &within))?;
        task.save("traits.csv", &by_trait)?;
        task.save("pairs.csv", &table)?;
        let left_out = count - all.len();
        task.write(FINDINGS_FILE, findings(&all, left_out).as_bytes())
    }
}

/// Between the bank's items, in its order.
fn correlations(
    task: &Task,
    input: &Input<Scores>,
    unit: Unit,
    bank: &ItemBank,
) -> Result<Array2<f64>, Halt> {
    let scores = task.load(input)?;
    if scores.unit() != unit {
        let problem = format!(
            "its rows are {}; `scores` takes words' scores, and `ratings` persons' ratings",
            scores.unit().plural()
        );
        return Err(task.blame(input, problem));
    }
    let places = places_in(task, input, bank, (scores.items(), "the scores"))?;
    let scores = scores.only(&places)?;
    let standardized = scores
        .standardized()
        .map_err(|error| task.blame(input, error))?;
    standardized.correlations().map_err(Halt::unavailable)
}

fn means(kind: PairKind, columns: &Columns) -> Vec<Cell> {
    let Columns { text, raw, keyed } = columns;
    row![
        kind.name(),
        text.len(),
        text.mean(),
        raw.mean(),
        keyed.mean()
    ]
}

fn agreement(all: &[KeyedPair], within: &[KeyedPair]) -> Table {
    let mut table = Table::new(["over", "ratings", "pairs", "pearson", "spearman"]);
    for (over, pairs) in [("all pairs", all), ("pairs within a trait", within)] {
        let Columns { text, raw, keyed } = Columns::of(pairs, |_| true);
        for (name, ratings) in [("keyed", &keyed), ("raw", &raw), ("absolute", &raw.abs())] {
            let [r, rho] = [pearson, spearman].map(|of| of(text.view(), ratings.view()));
            table.push(row![over, name, text.len(), r, rho]);
        }
    }
    table
}

fn findings(all: &[KeyedPair], left_out: usize) -> String {
    let means = |kind| {
        let Columns { text, raw, .. } = Columns::of(all, |pair| pair.kind == kind);
        text.mean().zip(raw.mean())
    };
    let mut sentences = Vec::new();
    match (means(PairKind::OppositeKeyed), means(PairKind::SameKeyed)) {
        (Some((text, raw)), same) => {
            let verdict = if raw > 0.0 {
                "The ratings do not follow the bank's `keying`, so check it and `keyed`"
            } else if text > 0.0 {
                "The text carries topic, not direction"
            } else {
                "The text follows the items' direction"
            };
            let same = same.map(|(text, raw)| {
                format!(", against {text:+.2} and {raw:+.2} for same-keyed ones")
            });
            sentences.push(format!(
                "{verdict}: opposite-keyed items of one trait correlate {text:+.2} in the text and {raw:+.2} in the raw ratings{}.",
                same.unwrap_or_default()
            ));
        }
        (None, _) => sentences.push(
            "No trait has items of opposite `keying`, so topic cannot be told from direction."
                .into(),
        ),
    }
    let Columns { text, raw, keyed } = Columns::of(all, |_| true);
    if let [Some(keyed), Some(raw)] = [keyed, raw].map(|it| pearson(text.view(), it.view())) {
        sentences.push(format!(
            "Over {} item pairs, the text's correlations follow the keyed ratings' at r = {keyed:.2}, and the raw ratings' at r = {raw:.2}.",
            all.len()
        ));
    }
    if left_out > 0 {
        sentences.push(format!(
            "Pairs left out, their ratings having no correlation: {left_out}."
        ));
    }
    sentences.join(" ") + "\n"
}
