//! The `compare_pairs` op: sets the items' likeness in text beside the correlations of their ratings.

use crate::ops::prelude::*;
use crate::ops::shared::bank_inputs::load_sorted_bank;
use crate::ops::shared::preflight::{check_framework, check_same_items};
use crate::ops::shared::text_likeness::{correlations, text_likeness};
use numerics::factor::keyed_pairs::{Columns, KeyedItem, KeyedPair, PairKind, keyed_pairs};
use numerics::statistics::correlation::{pairs, pearson, spearman};
use numerics::statistics::permutation_test::{Tested, permutation_tests};
use report::drawing::dots::dots;
use report::drawing::plot::{Axis, Plot, Series, Vertical};

/// Sets how alike each two items are in text beside how their ratings correlate, and so shows whether the
/// text follows the items' direction or only their topic.
///
/// Give `scores` or `vectors` for the text. A pair whose ratings have no correlation is left out, and counted.
#[serde_inline_default]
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
    #[serde_inline_default(true)]
    keyed: bool,
}

/// Of a row in the table of pairs, with its text in the file.
const BYTES_PER_PAIR: u64 = 700;
/// Of one kind. Beyond this every nth pair is drawn, since a bank of 2,000 items has two million.
const MOST_DRAWN: usize = 2500;
const SHUFFLES: usize = 999;
const MEANS: [&str; 5] = ["kind", "pairs", "text", "raw_ratings", "keyed_ratings"];

impl Op for ComparePairs {
    const NAME: &'static str = "compare_pairs";
    const REVISION: u32 = 2;
    const COST: f64 = 0.05;
    const OUTPUTS: &'static [Output] = &[
        Output::open_table(
            "summary.csv",
            "The mean correlation of same-keyed, opposite-keyed and unrelated pairs: in the text, in the raw ratings and in the keyed ratings.",
        ),
        Output::open_table(
            "agreement.csv",
            "How closely the text's correlations follow the raw, the keyed and the absolute ones of the ratings, over all pairs and within traits.",
        ),
        Output::open_table(
            "traits.csv",
            "The same means as the summary, trait by trait.",
        ),
        Output::open_table(
            "pairs.csv",
            "Per pair of items: its kind and its three correlations.",
        ),
        Output::FINDINGS,
        Output::KEPT.open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["framework", "keyed"];
    const FIGURES: &'static [FigureSpec] = &[
        TEXT_AGAINST_RATINGS.figure("pairs", "Item pairs", |stage| stage.draw_each(scatter)),
        TEXT_AGAINST_RATINGS.figure("direction", "Topic or direction", |stage| {
            stage.draw_each(direction)
        }),
    ];

    fn check(&self) -> Result<(), Invalid> {
        Invalid::either(("scores", &self.scores), ("vectors", &self.vectors))
    }

    fn preflight(&self, task: &PreflightTask) -> Result<()> {
        check_framework(task, &self.items, &self.framework)?;
        check_same_items(
            task,
            (&self.items, "the bank"),
            (&self.ratings, "the ratings"),
            |_| true,
        )
    }

    fn run(&self, task: &Task) -> Result<()> {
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
        let text = text_likeness(task, &self.scores, &self.vectors, &bank)?;
        let ratings = correlations(task, &self.ratings, Unit::Person, &bank)?;
        let all = keyed_pairs(&items, text.view(), ratings.view(), self.keyed);
        if all.is_empty() {
            return Err(TaskError::unavailable("no pair of items has a correlation"));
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
        let opposite = Vec::from_iter(
            all.iter()
                .filter(|it| it.kind == PairKind::OppositeKeyed)
                .map(|it| it.items),
        );
        let mut tests = permutation_tests(items.len(), SHUFFLES, SEED, |order| {
            let sum: f64 = opposite
                .iter()
                .map(|&(one, other)| text[(order[one], order[other])])
                .sum();
            let mean = (!opposite.is_empty()).then(|| sum / opposite.len() as f64);
            vec![mean, mean.map(|it| -it)]
        })
        .into_iter();
        task.keep(&Direction::of(
            &all,
            left_out,
            [(); 2].map(|()| tests.next().flatten()),
        ))
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        results.each(|it| vec![finding(it)])
    }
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

#[derive(Clone, Serialize, Deserialize)]
struct Direction {
    /// One for each of [`PairKind::ALL`].
    kinds: [Kind; 3],
    /// How the text's correlations follow the keyed ratings' and the raw ratings'.
    follows: [Option<f64>; 2],
    left_out: usize,
    /// Whether opposite-keyed items are more alike in the text than any two, and whether less.
    opposite: [Option<Tested>; 2],
}

#[derive(Clone, Serialize, Deserialize)]
struct Kind {
    pairs: usize,
    /// In the text, the raw ratings and the keyed ratings.
    means: [Option<f64>; 3],
    /// In the text and the raw ratings.
    drawn: Vec<[f64; 2]>,
}

impl Direction {
    fn of(all: &[KeyedPair], left_out: usize, opposite: [Option<Tested>; 2]) -> Self {
        let kinds = PairKind::ALL.map(|kind| {
            let Columns { text, raw, keyed } = Columns::of(all, |pair| pair.kind == kind);
            let points = text.iter().zip(&raw).map(|(&text, &raw)| [text, raw]);
            Kind {
                pairs: text.len(),
                drawn: points
                    .step_by(text.len().div_ceil(MOST_DRAWN).max(1))
                    .collect(),
                means: [text, raw, keyed].map(|it| it.mean()),
            }
        });
        let Columns { text, raw, keyed } = Columns::of(all, |_| true);
        Self {
            kinds,
            follows: [keyed, raw].map(|it| pearson(text.view(), it.view())),
            left_out,
            opposite,
        }
    }

    fn kinds(&self) -> impl Iterator<Item = (PairKind, &Kind)> {
        PairKind::ALL.into_iter().zip(&self.kinds)
    }
}

fn finding(direction: &Direction) -> Finding {
    let means = |wanted| {
        let [text, raw, _] = direction.kinds().find(|(kind, _)| *kind == wanted)?.1.means;
        text.zip(raw)
    };
    let mut sentences = Vec::new();
    match (means(PairKind::OppositeKeyed), means(PairKind::SameKeyed)) {
        (Some((text, raw)), same) => {
            let [closer, farther] = direction
                .opposite
                .map(|it| it.is_some_and(Tested::is_beyond_chance));
            let verdict = if raw > 0.0 {
                "The ratings do not follow the bank's `keying`, so check it and `keyed`"
            } else if closer {
                "The text carries topic, not direction"
            } else if farther && text <= 0.0 {
                "The text follows the items' direction"
            } else if farther {
                "The text sets reversed items apart, though it does not oppose them"
            } else {
                "The text shows neither topic nor direction beyond chance"
            };
            let chance = direction.opposite[0]
                .map(|it| format!(" Shuffled texts give {:+.2}.", it.chance))
                .unwrap_or_default();
            let same = same.map(|(text, raw)| {
                format!(", against {text:+.2} and {raw:+.2} for same-keyed ones")
            });
            sentences.push(format!(
                "{verdict}: opposite-keyed items of one trait correlate {text:+.2} in the text and {raw:+.2} in the raw ratings{}.{chance}",
                same.unwrap_or_default()
            ));
        }
        (None, _) => sentences.push(
            "No trait has items of opposite `keying`, so topic cannot be told from direction."
                .into(),
        ),
    }
    if let [Some(keyed), Some(raw)] = direction.follows {
        sentences.push(format!(
            "Over {} item pairs, the text's correlations follow the keyed ratings' at r = {keyed:.2}, and the raw ratings' at r = {raw:.2}.",
            direction.kinds.iter().map(|it| it.pairs).sum::<usize>()
        ));
    }
    if let left_out @ 1.. = direction.left_out {
        sentences.push(format!(
            "Pairs left out, their ratings having no correlation: {left_out}."
        ));
    }
    Finding::result(sentences.join(" ")).shown_in("summary.csv")
}

fn scatter(task: TaskView) -> Result<Option<Figure>> {
    let direction: Direction = task.kept()?;
    let mut kinds = Vec::from_iter(direction.kinds().filter(|(_, it)| it.pairs > 0));
    // The commonest kind goes underneath.
    kinds.sort_by_key(|(_, it)| std::cmp::Reverse(it.pairs));
    let mut data = Table::new(["kind", "text", "raw_ratings"]);
    let series = kinds.into_iter().map(|(kind, Kind { drawn, .. })| {
        drawn
            .iter()
            .for_each(|&[text, raw]| data.push(row![kind.name(), text, raw]));
        Series {
            name: kind.name().into(),
            points: drawn.clone(),
            joined: false,
        }
    });
    let plot = Plot {
        x: Axis::new("in the text", &[0.0]),
        y: Vertical::Numbers(Axis::new("in the raw ratings", &[])),
        series: series.collect(),
        threshold: Some((0.0, String::new())),
    };
    let caption = "How alike each two items are in the text, and how people's answers to them correlate. A pair at the lower right shares a topic and differs in direction.";
    Ok(Some(Figure::new(caption, plot.draw(), data)))
}

fn direction(task: TaskView) -> Result<Option<Figure>> {
    let (direction, data) = (task.kept::<Direction>()?, task.table("summary.csv")?);
    let rows = direction
        .kinds()
        .map(|(kind, it)| (kind.name().into(), it.means));
    let x = Axis::new("mean correlation", &[]);
    let drawing = dots(
        ["text", "raw ratings", "keyed ratings"],
        rows,
        x,
        Some((0.0, String::new())),
    );
    let caption = "If the text carried direction, opposite-keyed items would lie left of the line in the text, as they do in raw ratings.";
    Ok(drawing.map(|it| Figure::new(caption, it, data)))
}
