//! The `calibrate` op: learns to predict signed correlations from banks that have ratings.

use super::SAME_CONTENT;
use super::rated_scales::{Ratings, Scales};
use crate::ops::prelude::*;
use crate::ops::shared::bank_inputs::{load_item_vectors, places_in};
use crate::values::calibration::CalibrationFile;
use ndarray::Axis;
use numerics::scales::calibration::learn::{Learned, RatedBank, learn};
use numerics::scales::calibration::loadings::Target;
use numerics::scales::keying::signs;
use numerics::scales::reliability::{PairSums, standardized_alpha};

/// Time and memory grow with the square of the items.
const MOST_ITEMS: usize = 5_000;
const LEAST_ITEMS: usize = 20;
/// The held-out correlation with the observed ones, under which a calibration gets a caution.
const LEAST_USEFUL: f64 = 0.3;

/// Learns to predict the signed correlations of ratings from items' vectors, for `predict_correlations`.
///
/// Each bank is also predicted from the others, which gives the intervals and says how well it does. A single
/// bank's items are held out in five folds. It takes from 20 to 5,000 items in all.
#[serde_inline_default]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Calibrate {
    /// The banks, such as `"@items[*]"`. The three gathered inputs must have the same labels.
    items: Gathered<ItemBank>,
    /// Each bank's vectors, all by one model.
    vectors: Gathered<Vectors>,
    /// Each bank's ratings: a `responses` stage with a `scale`.
    ratings: Gathered<Scores>,
    /// The column that names each item's scale, in those banks that have it. From ten scales on, predicted reliabilities get a correction and an interval.
    framework: Option<String>,
    /// Whether the ratings are reverse-scored by the banks' `keying`. By default each bank's correlations tell.
    keyed: Option<bool>,
    /// More items, which nobody rated, with `keying` and the column `framework`. They teach which way wordings point.
    examples: Option<Input<ItemBank>>,
    /// The examples' vectors.
    example_vectors: Option<Input<Vectors>>,
    /// A table with each of the examples' scales under `id`, and then its likely loadings on a few broad factors.
    example_profiles: Option<Input<Vectors>>,
    /// An item whose cosine with a held-out item reaches this is held out with it.
    #[serde_inline_default(SAME_CONTENT)]
    duplicate_cosine: f64,
    /// Seeds the start of the search, and a single bank's folds.
    #[serde_inline_default(SEED)]
    seed: u64,
}

/// Means over what was held out.
#[derive(Clone, Serialize, Deserialize)]
struct Summary {
    banks: usize,
    r: Option<f64>,
    cosine_r: Option<f64>,
    coverage: Option<f64>,
}

impl Op for Calibrate {
    const NAME: &'static str = "calibrate";
    const REVISION: u32 = 1;
    const COST: f64 = 5.0;
    const OUTPUTS: &'static [Output] = &[
        Output::of::<CalibrationFile>("calibration.safetensors", "The calibration.").open(),
        Output::open_table(
            "held_out.csv",
            "Per held-out bank or fold: how the predictions and the cosines correlate with the observed correlations, and the coverage of 90% intervals.",
        ),
        Output::open_table(
            "scales.csv",
            "Per held-out scale: the items that text keys as the ratings do, and its standardised α, as observed and as predicted.",
        ),
        Output::FINDINGS,
        Output::KEPT.open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] =
        &["framework", "keyed", "duplicate_cosine", "seed"];

    fn check(&self) -> Result<(), Invalid> {
        Invalid::unless(
            self.examples.is_some() == self.example_vectors.is_some(),
            "examples",
            "give both `examples` and `example_vectors`, or neither",
        )?;
        Invalid::unless(
            self.examples.is_none() || self.framework.is_some(),
            "examples",
            "needs `framework`",
        )?;
        Invalid::unless(
            self.example_profiles.is_none() || self.examples.is_some(),
            "example_profiles",
            "needs `examples`",
        )?;
        Invalid::unless_share(self.duplicate_cosine, "duplicate_cosine")
    }

    fn run(&self, task: &Task) -> Result<()> {
        let (items, vectors, ratings) = (
            task.gather(&self.items)?,
            task.gather(&self.vectors)?,
            task.gather(&self.ratings)?,
        );
        let rated: usize = items
            .iter()
            .flat_map(|it| &it.value)
            .map(|bank| bank.items.len())
            .sum();
        let count = rated
            + task
                .load_optional(&self.examples)?
                .map_or(0, |it| it.items.len());
        if rated < LEAST_ITEMS || count > MOST_ITEMS {
            let problem = format!(
                "a calibration takes from {LEAST_ITEMS} rated items to {MOST_ITEMS} items in all, and there are {rated} rated of {count}"
            );
            return Err(task.blame(&self.items, problem));
        }
        let (mut banks, mut described) = (Vec::new(), Vec::new());
        for member in &items {
            let (bank, labels) = (
                partner(task, &self.items, &items, &member.labels)?,
                &member.labels,
            );
            let (vectors, ratings) = (
                partner(task, &self.vectors, &vectors, labels)?,
                partner(task, &self.ratings, &ratings, labels)?,
            );
            let name = Vec::from_iter(labels.iter().map(|(_, label)| label)).join(", ");
            let (rated, scales, came_keyed) =
                self.rated(task, bank, vectors, ratings)
                    .map_err(|error| match error {
                        TaskError::Failed(message) if items.len() > 1 => {
                            TaskError::Failed(format!("in the bank {name}: {message}"))
                        }
                        other => other,
                    })?;
            banks.push(rated);
            described.push((name, scales, came_keyed));
        }
        let examples = self.examples(task)?;
        if let Some(name) = self
            .framework
            .as_ref()
            .filter(|_| examples.is_none() && banks.iter().all(|it| it.scales.is_empty()))
        {
            return Err(task.blame(
                &self.items,
                format!("no bank has the column `{name}`; correct `framework`, or leave it out"),
            ));
        }
        let mut dimensions = Vec::from_iter(
            banks
                .iter()
                .map(|it| &it.target)
                .chain(&examples)
                .map(|it| it.directions.ncols()),
        );
        dimensions.dedup();
        let [dimensions] = dimensions[..] else {
            return Err(task.blame(
                &self.vectors,
                format!(
                    "the vectors have {} dimensions; embed all the items with one model",
                    joined(&dimensions)
                ),
            ));
        };
        let fits = rayon::current_num_threads().min(banks.len().max(5));
        let _memory = base::memory::reserve(
            format!("a calibration on {count} items"),
            8 * 5 * (fits * (count + dimensions).pow(2)) as u64,
        )?;
        let learned = learn(banks, examples, self.duplicate_cosine, self.seed);
        let learned = learned.ok_or_else(|| TaskError::unavailable("no bank can be predicted from the others: their items are near-duplicates, or their ratings have no correlations"))?;
        save(task, learned, &described)
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        results.each(|it: &Summary| {
            let held_out = if it.banks > 1 { format!("Leaving out each of {} banks", it.banks) } else { "Leaving out a fifth of the bank's items at a time".into() };
            let coverage = String::from_iter(it.coverage.map(|share| format!(" Their 90% intervals hold {:.0}%.", 100.0 * share)));
            let finding = it.r.zip(it.cosine_r).map(|(r, cosine_r)| {
                let sentence = format!("{held_out}, the predictions follow the observed correlations at a mean r of {r:.2}, and plain cosines at {cosine_r:.2}.{coverage}");
                match r > cosine_r.max(LEAST_USEFUL) {
                    true => Finding::result(sentence),
                    false => Finding::caution(sentence + " That is too little to rely on; give the calibration more banks."),
                }
            });
            Vec::from_iter(finding.map(|it| it.shown_in("held_out.csv")))
        })
    }
}

fn partner<'a, T>(
    task: &Task,
    input: &impl Handle,
    members: &'a [Member<T>],
    labels: &Labels,
) -> Result<&'a T> {
    let member = members.iter().find(|it| it.labels == *labels);
    let member = member.ok_or_else(|| task.blame(input, format!("it has no member for the bank [{labels}]; gather `items`, `vectors` and `ratings` over the same axis")))?;
    member.value.as_ref().map_err(TaskError::unavailable)
}

impl Calibrate {
    /// With its scales' names, and whether its ratings came reverse-scored.
    fn rated(
        &self,
        task: &Task,
        bank: &ItemBank,
        vectors: &Vectors,
        ratings: &Scores,
    ) -> Result<(RatedBank, Vec<String>, bool)> {
        let framework = self
            .framework
            .as_deref()
            .filter(|name| bank.label_columns().contains(&name.to_lowercase().as_str()));
        let scales = Scales::of(bank, framework).blame(task, &self.items)?;
        let ratings = Ratings::new(task, (&self.ratings, ratings), bank, &scales, self.keyed)?;
        let ids = Vec::from_iter(vectors.labels().iter().map(ItemId::new));
        let places = places_in(task, &self.vectors, bank, (&ids, "the vectors"))?;
        let directions = vectors
            .directions()
            .blame(task, &self.vectors)?
            .select(Axis(0), &places);
        let target = Target::rated(
            directions,
            PairSums::new(ratings.raw().view()).correlations().view(),
        );
        let was_turned = ratings.came_keyed && ratings.reversed.contains(&true);
        Ok((
            RatedBank {
                target,
                scales: framework.map_or(Vec::new(), |_| scales.members),
            },
            scales.names,
            was_turned,
        ))
    }

    fn examples(&self, task: &Task) -> Result<Option<Target>> {
        let (Some(input), Some(vectors), Some(name)) =
            (&self.examples, &self.example_vectors, &self.framework)
        else {
            return Ok(None);
        };
        let bank = task.load(input)?;
        let framework = bank.framework(name).blame(task, input)?;
        let trait_of = |(item, category): (ItemId, Option<usize>)| {
            category.ok_or_else(|| task.blame(input, format!("the example {item} has no `{name}`")))
        };
        let traits: Vec<usize> = bank
            .ids()
            .into_iter()
            .zip(framework.category_of)
            .map(trait_of)
            .collect::<Result<_>>()?;
        let profiles = self.example_profiles.as_ref().map(|input| {
            let profiles = task.load(input)?;
            let row = |name: &String| {
                profiles
                    .labels()
                    .get_index_of(name)
                    .ok_or_else(|| task.blame(input, format!("it has no row for `{name}`")))
            };
            let rows: Vec<usize> = framework
                .categories
                .iter()
                .map(row)
                .collect::<Result<_>>()?;
            match profiles.values().iter().all(|it| it.abs() <= 1.0) {
                true => Ok(profiles.values().select(Axis(0), &rows)),
                false => Err(task.blame(input, "loadings must be from -1 to 1")),
            }
        });
        let (profiles, signs) = (
            profiles.transpose()?,
            signs(bank.reversed().blame(task, input)?),
        );
        let directions = load_item_vectors(task, vectors, &bank, true)?;
        Ok(Some(Target::keyed(
            directions,
            &traits,
            &signs,
            profiles.as_ref().map(|it| it.view()),
        )))
    }
}

/// `banks` has each one's name, its scales' names, and whether its ratings came reverse-scored.
fn save(task: &Task, learned: Learned, banks: &[(String, Vec<String>, bool)]) -> Result<()> {
    let mut table = Table::default();
    for it in &learned.banks {
        table.add(record![
            "bank" = &banks[it.bank].0,
            "items" = it.items,
            "twins_left_out" = it.twins,
            "r" = it.r,
            "cosine_r" = it.cosine_r,
            "mean_absolute_error" = it.mean_error,
            "coverage" = it.coverage,
            "came_keyed" = banks[it.bank].2
        ]);
    }
    task.save("held_out.csv", &table)?;
    let mut table = Table::new([
        "bank",
        "trait",
        "items",
        "keyed_alike",
        "observed",
        "alpha",
        "alpha_lower",
        "alpha_upper",
    ]);
    for it in &learned.scales {
        let (name, scales, _) = &banks[it.bank];
        let mut cells = row![
            name,
            &scales[it.scale],
            it.items,
            it.keyed_alike,
            standardized_alpha(it.items, it.observed)
        ];
        cells.extend(
            it.predicted
                .iter()
                .flatten()
                .map(|&mean| standardized_alpha(it.items, mean).into()),
        );
        table.push(cells);
    }
    task.save("scales.csv", &table)?;
    let mean = |of: fn(&_) -> Option<f64>| {
        ndarray::Array1::from_iter(learned.banks.iter().filter_map(of)).mean()
    };
    task.keep(&Summary {
        banks: banks.len(),
        r: mean(|it| it.r),
        cosine_r: mean(|it| it.cosine_r),
        coverage: mean(|it| it.coverage),
    })?;
    task.save(
        "calibration.safetensors",
        &CalibrationFile(learned.calibration),
    )
}
