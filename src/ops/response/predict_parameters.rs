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
use numerics::statistics::moments::{Spread, quantile};
use numerics::statistics::random::{assign_folds, stream};
use numerics::statistics::ridge::{Prediction, Problem};

const MAX_REPEATS: usize = 1_000;
/// With fewer, a fold could leave one group to tune the penalty on.
const LEAST_GROUPS: usize = 4;
/// Below this, rounding error would take the place of the penalty.
const LEAST_PENALTY: f64 = 1e-8;
/// The share of items that an interval is to hold.
const COVERAGE: f64 = 0.9;
/// Text beats the mean if its gain in squared error is this many standard errors: a one-sided test at 5%.
const LEAST_GAIN: f64 = 1.645;

/// Predicts the items' 2PL parameters from their text by ridge regression, and gives the cross-validated R².
///
/// Give `scores` or `vectors`. Items that share a stem are one group and stay in one fold. Each fold's penalty
/// is the one that predicts each of its training groups best from the others. Drafts, and items that nobody
/// answered, are predicted from all the rest, with 90% intervals from the errors of leaving one group out.
#[serde_inline_default]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct PredictParameters {
    /// Predicts from each item's column of scores.
    scores: Option<Input<Scores>>,
    /// Predicts from each item's vector.
    vectors: Option<Input<Vectors>>,
    /// With `scores`: the scores of draft items on the same words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    draft_scores: Option<Input<Scores>>,
    /// With `vectors`: the vectors of draft items, by the same model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    draft_vectors: Option<Input<Vectors>>,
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

/// How text did with one group left out at a time.
#[derive(Clone, Serialize, Deserialize)]
struct Accuracy {
    target: Target,
    r_squared: f64,
    /// The root mean squared error of text, and of the other groups' mean.
    errors: (f64, f64),
    beats_mean: bool,
    /// Half the width of an interval.
    reach: f64,
    drafts: usize,
}

impl Target {
    fn name(self) -> &'static str {
        match self {
            Self::B => "difficulty",
            Self::LogA => "log slope",
        }
    }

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
    const REVISION: u32 = 2;
    const OUTPUTS: &'static [Output] = &[
        Output::open_table(
            "summary.csv",
            "One row: the mean, SD and range of the repeats' R², and with one group left out the R², the errors of text and of the mean, and whether text beats the mean.",
        ),
        Output::open_table(
            "predictions.csv",
            "Per repeat and item: its fold, target, prediction and penalty. Leaving one group out has no repeat.",
        ),
        Output::open_table(
            "drafts.csv",
            "Per draft or unanswered item: its prediction, and a 90% interval from `lower` to `upper`.",
        ),
        Output::FINDINGS,
        Output::KEPT.open(),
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
        Invalid::unless(
            self.draft_scores.is_none() || self.scores.is_some(),
            "draft_scores",
            "needs `scores`",
        )?;
        Invalid::unless(
            self.draft_vectors.is_none() || self.vectors.is_some(),
            "draft_vectors",
            "needs `vectors`",
        )?;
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
        let model = load_converged(task, &self.irt)?;
        let estimates = model.two_pl((&bank.ids(), BANK)).blame(task, &self.irt)?;
        let unanswered = IdIndex::new(&model.unanswered)?;
        let (mut drafts, mut draft_features) = self.drafts(task, features.ncols())?;

        let (mut kept, mut targets, mut left_out) = (Vec::new(), Vec::new(), Vec::new());
        let mut groups = IndexMap::<_, Vec<usize>>::new();
        for (item, estimates) in estimates.iter().enumerate() {
            if unanswered.position(&bank.items[item].id).is_some() {
                drafts.push(bank.items[item].id.clone());
                draft_features.push_row(features.row(item))?;
                left_out.push(bank.items[item].id.as_str());
                continue;
            }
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
        let same_target = || TaskError::unavailable("every item has the same target");
        let one_group_out = predictions.last().ok_or_else(same_target)?;
        let accuracy = Accuracy::of(&problem, one_group_out, self.target, drafts.len())
            .ok_or_else(same_target)?;
        let summary = (summary(&problem, &predictions).ok_or_else(same_target)?)
            .with_constant("items_left_out", left_out.join("; ").into())
            .with_constant("rmse", accuracy.errors.0.into())
            .with_constant("rmse_of_mean", accuracy.errors.1.into())
            .with_constant("beats_mean", accuracy.beats_mean.into());
        task.save("predictions.csv", &table)?;
        task.save("summary.csv", &summary)?;

        let mut table = Table::new(["item", "predicted", "lower", "upper"]);
        if !drafts.is_empty() {
            let penalty = quantile(one_group_out.iter().map(|it| it.penalty).collect(), 0.5);
            let values =
                penalty.and_then(|penalty| problem.predict(draft_features.view(), penalty));
            for (item, value) in drafts
                .iter()
                .zip(values.ok_or("the fit to all the items broke down")?)
            {
                table.push(row![
                    item,
                    value,
                    value - accuracy.reach,
                    value + accuracy.reach
                ]);
            }
        }
        task.save("drafts.csv", &table)?;
        task.keep(&accuracy)
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        results.each(|it: &Accuracy| {
            let (target, (text, mean), r_squared) = (it.target.name(), it.errors, it.r_squared);
            let verdict = if it.beats_mean { "better than" } else { "no better than" };
            let chance = if !it.beats_mean && text < mean { ", a gap that chance could explain" } else { "" };
            let sentence = format!("Text predicts {target} {verdict} the mean does: held-out items are missed by {text:.2}, against {mean:.2}{chance} (R² {r_squared:.2}).");
            let drafts = format!("The predicted {target} of {} is good to within {:.2} nine times in ten", counted(it.drafts, "unanswered item"), it.reach);
            let drafts = (it.drafts > 0).then(|| match it.beats_mean {
                true => Finding::result(drafts + "."),
                false => Finding::caution(drafts + ", which says no more than the mean would. Do not choose items by it."),
            });
            Vec::from_iter([Finding::result(sentence).shown_in("summary.csv")].into_iter().chain(drafts.map(|it| it.shown_in("drafts.csv"))))
        })
    }
}

impl Accuracy {
    fn of(
        problem: &Problem,
        predictions: &[Prediction],
        target: Target,
        drafts: usize,
    ) -> Option<Self> {
        let (targets, items) = (problem.targets, predictions.len() as f64);
        let errors = &targets - Array1::from_iter(predictions.iter().map(|it| it.value));
        let squares_of = |rows: &Vec<usize>| {
            let own = targets.select(Axis(0), rows);
            let others_mean = (targets.sum() - own.sum()) / (items - rows.len() as f64);
            (
                errors.select(Axis(0), rows).pow2().sum(),
                (own - others_mean).pow2().sum(),
            )
        };
        let (of_text, of_mean): (Vec<f64>, Vec<f64>) =
            problem.groups.iter().map(squares_of).unzip();
        let (of_text, of_mean) = (Array1::from(of_text), Array1::from(of_mean));
        let (gains, r_squared) = (&of_mean - &of_text, problem.r_squared(predictions)?);
        Some(Self {
            target,
            r_squared,
            errors: (
                (of_text.sum() / items).sqrt(),
                (of_mean.sum() / items).sqrt(),
            ),
            beats_mean: r_squared > 0.0
                && gains.sum() > LEAST_GAIN * gains.std(1.0) * (gains.len() as f64).sqrt(),
            reach: quantile(
                errors.abs().to_vec(),
                (COVERAGE * (1.0 + 1.0 / items)).min(1.0),
            )?,
            drafts,
        })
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

    /// Their ids, and a row of `width` features for each.
    fn drafts(&self, task: &Task, width: usize) -> Result<(Vec<ItemId>, Array2<f64>)> {
        if let Some((input, of_bank)) = self.draft_scores.as_ref().zip(self.scores.as_ref()) {
            let scores = task.load(input)?;
            scores.require_words(Self::NAME).blame(task, input)?;
            if scores.words() != task.load(of_bank)?.words() {
                return Err(task.blame(input, "its words are not those of `scores`; score the drafts with the same `words` and `vocab`"));
            }
            return Ok((scores.items().to_vec(), scores.values().t().to_owned()));
        }
        let Some(input) = &self.draft_vectors else {
            return Ok((Vec::new(), Array2::zeros((0, width))));
        };
        let vectors = task.load(input)?;
        if vectors.dimension() != width {
            let problem = format!(
                "the drafts' vectors have {} dimensions and the bank's {width}; embed both with the same model",
                vectors.dimension()
            );
            return Err(task.blame(input, problem));
        }
        Ok((
            vectors.labels().iter().map(ItemId::new).collect(),
            vectors.values().to_owned(),
        ))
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
