//! The `verdict` op: tests whether the text's structure holds in the ratings, against shuffled texts.

mod present;

use crate::ops::prelude::*;
use crate::ops::shared::bank_inputs::{check_count, load_sorted_bank};
use crate::ops::shared::preflight::check_framework;
use crate::ops::shared::text_likeness::{correlations, text_likeness};
use crate::values::items::Framework;
use ndarray::{Array2, ArrayView1, Axis};
use numerics::factor::trait_match::{TraitMatch, Traits};
use numerics::statistics::communities::centred;
use present::{Found, Placed};

const LEAST_ITEMS: usize = 4;
const MAX_SHUFFLES: usize = 100_000;

/// Says whether the structure of the items' text holds in people's ratings, or else in the bank's traits, and how far beyond chance.
///
/// Chance is what the same comparison gives when the texts are dealt to the items at random. Give `scores` or `vectors` for the text.
/// The ratings' correlations are taken without their signs, since text seldom carries direction.
#[serde_inline_default]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Verdict {
    /// The items' vectors, whose cosines stand for the text.
    vectors: Option<Input<Vectors>>,
    /// The words' scores, whose correlations stand for the text.
    scores: Option<Input<Scores>>,
    /// A `responses` stage with a `scale`, reverse-scored. Items that it lacks are left out. Without it, two items are alike if they share a trait.
    ratings: Option<Input<Scores>>,
    /// The item bank.
    items: Input<ItemBank>,
    /// The column of the bank that holds the traits. Without it there is only the overall verdict.
    framework: Option<String>,
    /// How often the texts are shuffled.
    #[serde_inline_default(999)]
    shuffles: usize,
    /// Seeds the shuffles.
    #[serde_inline_default(SEED)]
    seed: u64,
}

impl Op for Verdict {
    const NAME: &'static str = "verdict";
    const REVISION: u32 = 1;
    const COST: f64 = 0.1;
    const METHOD: Option<Method> = Method::new(
        "The items' likeness in text was compared with the absolute correlations of their ratings, or without ratings with their categories, and tested against {shuffles} shuffles of the texts.",
        &[cite::MANTEL],
    );
    const OUTPUTS: &'static [Output] = &[
        Output::open_table(
            "summary.csv",
            "One row: r between text and ratings over the item pairs, its mean and 95th percentile for shuffled texts, and p.",
        ),
        Output::open_table(
            "traits.csv",
            "Per trait: the congruence of its loadings in text and ratings, the same for shuffled texts, p and the verdict.",
        ),
        Output::open_table(
            "items.csv",
            "Per item: its own trait, the nearest in the text and in the ratings, and its mean correlation with its own.",
        ),
        Output::FINDINGS,
        Output::KEPT.open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["framework", "shuffles", "seed"];
    const FIGURES: &'static [FigureSpec] =
        &[
            TEXT_AGAINST_RATINGS.figure("verdict", "Each trait against chance", |stage| {
                stage.draw_each(present::figure)
            }),
        ];

    fn check(&self) -> Result<(), Invalid> {
        Invalid::either(("vectors", &self.vectors), ("scores", &self.scores))?;
        Invalid::unless(
            self.ratings.is_some() || self.framework.is_some(),
            "ratings",
            "give `ratings`, `framework` or both",
        )?;
        check_count(self.shuffles, "shuffles", 99, MAX_SHUFFLES)
    }

    fn preflight(&self, task: &PreflightTask) -> Result<()> {
        (self.framework.iter()).try_for_each(|name| check_framework(task, &self.items, name))
    }

    fn run(&self, task: &Task) -> Result<()> {
        let mut bank = load_sorted_bank(task, &self.items)?;
        let mut text = text_likeness(task, &self.scores, &self.vectors, &bank)?;
        if let Some(ratings) = task.load_optional(&self.ratings)? {
            let index = IdIndex::new(ratings.items())?;
            let is_rated = |id: &ItemId| index.position(id).is_some();
            let rated =
                Vec::from_iter((0..bank.items.len()).filter(|&at| is_rated(&bank.items[at].id)));
            text = text.select(Axis(0), &rated).select(Axis(1), &rated);
            bank.items.retain(|item| is_rated(&item.id));
        }
        let keyed = self
            .ratings
            .as_ref()
            .map(|it| correlations(task, it, Unit::Person, &bank))
            .transpose()?;
        if bank.items.len() < LEAST_ITEMS {
            return Err(TaskError::unavailable(format!(
                "a verdict needs at least {LEAST_ITEMS} items"
            )));
        }
        let Framework {
            categories,
            category_of,
        } = match &self.framework {
            Some(name) => bank.framework(name).blame(task, &self.items)?,
            None => Framework {
                categories: Vec::new(),
                category_of: vec![None; bank.items.len()],
            },
        };
        let traits = Traits {
            of_item: &category_of,
            count: categories.len(),
        };
        let shared = |(one, other): (usize, usize)| {
            category_of[one]
                .zip(category_of[other])
                .map_or(f64::NAN, |(a, b)| f64::from(a == b))
        };
        let target = keyed
            .as_ref()
            .map_or_else(|| Array2::from_shape_fn(text.dim(), shared), |it| it.abs());

        let tests = TraitMatch::new(text.view(), target.view(), traits, self.shuffles, self.seed);
        let overall = tests.overall.ok_or_else(|| {
            TaskError::unavailable(
                "every pair of items is as alike as any other, so there is no structure to test",
            )
        })?;
        let text = centred(text.view());
        let in_text = traits.means(|pair| text[pair]);
        let in_ratings = keyed.map(|keyed| {
            (
                traits.means(|pair| target[pair]),
                traits.means(|pair| keyed[pair]),
            )
        });
        let place = |(at, id): (usize, ItemId)| Placed {
            id,
            own: category_of[at],
            in_text: nearest(in_text.row(at)),
            in_ratings: in_ratings.as_ref().and_then(|it| nearest(it.0.row(at))),
            own_r: in_ratings
                .as_ref()
                .zip(category_of[at])
                .map(|(it, own)| it.1[(at, own)]),
        };
        let found = Found {
            has_ratings: self.ratings.is_some(),
            overall,
            items: bank.ids().into_iter().enumerate().map(place).collect(),
            traits: categories.into_iter().zip(tests.traits).collect(),
        };
        task.save("summary.csv", &found.summary())?;
        task.save("traits.csv", &found.traits_table())?;
        task.save("items.csv", &found.items_table())?;
        task.keep(&found)
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        results.each(Found::findings)
    }
}

fn nearest(means: ArrayView1<f64>) -> Option<usize> {
    let known = (0..means.len()).filter(|&at| !means[at].is_nan());
    known.max_by(|&a, &b| means[a].total_cmp(&means[b]))
}
