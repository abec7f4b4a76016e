//! The `predict_parameters` op, which predicts items' difficulty and slope from their text, with cross-validation.

use crate::ops::prelude::*;
use crate::ops::shared::bank_inputs::{
    BANK, check_count, load_item_vectors, load_sorted_bank, places_in,
};
use crate::ops::shared::response_fit::load_converged;
use crate::values::ids::MAX_ITEMS;
use crate::values::response_model::ResponseModel;
use indexmap::IndexMap;
use ndarray::{Array1, Array2, Axis};
use numerics::response::irt;
use numerics::statistics::moments::Spread;
use numerics::statistics::random::{assign_folds, stream};
use numerics::statistics::ridge::{Prediction, Problem};

const MAX_REPEATS: usize = 1_000;
/// With fewer, a fold could leave one group to tune the penalty on.
const LEAST_GROUPS: usize = 4;
/// Below this, rounding error would take the place of the penalty.
const LEAST_PENALTY: f64 = 1e-8;

/// Predicts the items' 2PL parameters from their text by ridge regression, and gives the cross-validated R².
///
/// Give `scores` or `vectors`. Items that share a stem are one group and stay in one fold. Each fold's penalty
/// is the one that predicts each of its training groups best from the others.
#[serde_inline_default]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct PredictParameters {
    /// Predicts from each item's column of scores.
    scores: Option<Input<Scores>>,
    /// Predicts from each item's vector.
    vectors: Option<Input<Vectors>>,
    /// An `irt` stage.
    irt: Input<ResponseModel>,
    /// What to predict. Items whose estimates are on the boundary, or lack it, are left out and named.
    target: Target,
    /// The item bank.
    items: Input<ItemBank>,
    /// The bank's column of shared stems. By default `stem`, if there is one.
    stem_column: Option<String>,
    /// The folds of each repeat.
    #[serde_inline_default(5)]
    folds: usize,
    /// How often the groups are dealt to the folds anew.
    #[serde_inline_default(20)]
    repeats: usize,
    /// The candidate penalties, as multiples of the sum of the features' variances. By default four a decade, from 0.001 to 1000.
    penalties: Option<Vec<f64>>,
    /// Seeds the folds.
    #[serde_inline_default(SEED)]
    seed: u64,
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Target {
    /// The difficulty.
    B,
    /// The natural logarithm of the slope.
    LogA,
}

impl Target {
    fn of(self, item: &irt::Item) -> Option<f64> {
        let value = match self {
            Self::B => item.difficulty()?,
            Self::LogA => item.slope.ln(),
        };
        (value.is_finite() && !item.on_boundary).then_some(value)
    }
}

impl Op for PredictParameters {
    const NAME: &'static str = "predict_parameters";
    const REVISION: u32 = 1;
    const OUTPUTS: &'static [Output] = &[
        Output::open_table(
            "summary.csv",
            "One row: the mean, SD and range of the repeats' R², and the leave-one-group-out R².",
        ),
        Output::open_table(
            "predictions.csv",
            "Per repeat and item: its fold, target, prediction and penalty. Leaving one group out has no repeat.",
        ),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &[
        "target",
        "stem_column",
        "folds",
        "repeats",
        "penalties",
        "seed",
    ];

    fn check(&self) -> Result<(), Invalid> {
        Invalid::either(("scores", &self.scores), ("vectors", &self.vectors))?;
        check_count(self.folds, "folds", 2, MAX_ITEMS)?;
        check_count(self.repeats, "repeats", 1, MAX_REPEATS)?;
        let penalties = self.penalties();
        let is_fit = |penalty: &f64| (LEAST_PENALTY..f64::INFINITY).contains(penalty);
        Invalid::unless(
            !penalties.is_empty() && penalties.iter().all(is_fit),
            "penalties",
            format!("must hold one or more numbers, none below {LEAST_PENALTY:e}"),
        )
    }

    fn cost(&self) -> f64 {
        0.005 * self.repeats as f64
    }

    fn run(&self, task: &Task) -> Result<()> {
        let bank = load_sorted_bank(task, &self.items)?;
        let stems = bank
            .shared_stems(self.stem_column.as_deref())
            .blame(task, &self.items)?;
        let features = self.features(task, &bank)?;
        let estimates = load_converged(task, &self.irt)?
            .two_pl((&bank.ids(), BANK))
            .blame(task, &self.irt)?;

        let (mut kept, mut targets, mut left_out) = (Vec::new(), Vec::new(), Vec::new());
        let mut groups = IndexMap::<_, Vec<usize>>::new();
        for (item, estimates) in estimates.iter().enumerate() {
            let Some(target) = self.target.of(&estimates.curve) else {
                left_out.push(bank.items[item].id.as_str());
                continue;
            };
            let stem_or_item = stems.category_of[item].ok_or(item);
            groups.entry(stem_or_item).or_default().push(kept.len());
            kept.push(item);
            targets.push(target);
        }
        let groups: Vec<Vec<usize>> = groups.into_values().collect();
        let splits = self.splits(groups.len())?;
        let (features, targets) = (features.select(Axis(0), &kept), Array1::from(targets));
        let problem = Problem {
            features: features.view(),
            targets: targets.view(),
            groups: &groups,
            penalties: &self.penalties(),
        };
        let predictions = (problem.cross_validate(&splits))
            .ok_or_else(|| TaskError::unavailable("the items' features do not vary"))?;

        let mut table = Table::new(["repeat", "item", "fold", "observed", "predicted", "penalty"]);
        for (split, (folds, predictions)) in splits.iter().zip(&predictions).enumerate() {
            for (rows, fold) in groups.iter().zip(folds) {
                for &at in rows {
                    table.push(row![
                        (split < self.repeats).then_some(split + 1),
                        &bank.items[kept[at]].id,
                        fold + 1,
                        targets[at],
                        predictions[at].value,
                        predictions[at].penalty,
                    ]);
                }
            }
        }
        let summary = summary(&problem, &predictions)
            .ok_or_else(|| TaskError::unavailable("every item has the same target"))?
            .with_constant("items_left_out", left_out.join("; ").into());
        task.save("predictions.csv", &table)?;
        task.save("summary.csv", &summary)
    }
}

impl PredictParameters {
    fn penalties(&self) -> Vec<f64> {
        let grid = || (-12..=12).map(|step| libm::exp10(f64::from(step) / 4.0));
        self.penalties.clone().unwrap_or_else(|| grid().collect())
    }

    /// A row for each of the bank's items.
    fn features(&self, task: &Task, bank: &ItemBank) -> Result<Array2<f64>> {
        match (&self.scores, &self.vectors) {
            (Some(input), _) => {
                let scores = task.load(input)?;
                scores.require_words(Self::NAME).blame(task, input)?;
                let columns = places_in(task, input, bank, (scores.items(), "the scores"))?;
                Ok(scores.values().t().select(Axis(0), &columns))
            }
            (None, Some(input)) => load_item_vectors(task, input, bank, false),
            (None, None) => Err(TaskError::failed("there are neither scores nor vectors")),
        }
    }

    /// Each group's fold in each repeat, and last with a fold for every group.
    fn splits(&self, groups: usize) -> Result<Vec<Vec<usize>>> {
        let needed = self.folds.max(LEAST_GROUPS);
        if groups < needed {
            return Err(TaskError::unavailable(format!(
                "the items with a target make {groups} groups, and {} folds need {needed}",
                self.folds
            )));
        }
        let generators = (0..self.repeats).map(|at| stream("itemflow ridge folds", self.seed, at));
        let repeats = generators.map(|generator| assign_folds(groups, self.folds, generator));
        Ok(repeats.chain([(0..groups).collect()]).collect())
    }
}

fn summary(problem: &Problem, predictions: &[Vec<Prediction>]) -> Option<Table> {
    let fits = predictions.iter().map(|split| problem.r_squared(split));
    let mut repeats: Vec<f64> = fits.collect::<Option<_>>()?;
    let one_group_out = repeats.pop()?;
    let spread = Spread::of(repeats.iter().copied())?;
    let positive = repeats.iter().filter(|&&r_squared| r_squared > 0.0);
    Some(Table::single(record![
        "items" = problem.targets.len(),
        "groups" = problem.groups.len(),
        "predictors" = problem.features.ncols(),
        "r2_mean" = spread.mean,
        "r2_sd" = spread.deviation,
        "r2_min" = spread.min,
        "r2_max" = spread.max,
        "positive_repeats" = positive.count(),
        "repeats" = repeats.len(),
        "r2_leave_one_group_out" = one_group_out
    ]))
}
