//! The `item_analysis` op: each scale's reliability, and what each item adds to it.

use super::rated_scales::{Ratings, Scales, check_bank};
use crate::ops::prelude::*;
use crate::values::items::KEYING;
use ndarray::{Array1, ArrayView1, Axis};
use numerics::factor::polychoric::MAX_RATINGS;
use numerics::scales::keying::{mean_correlation, rescaled};
use numerics::scales::reliability::{
    PairSums, alpha, alpha_interval, omega, omega_interval, one_factor, standardized_alpha,
    without_each,
};
use report::drawing::dots::dots;
use report::drawing::plot::Axis as PlotAxis;

/// Gives each scale's α and ω with 95% intervals, and each item's item-rest correlation, α without it, and category frequencies.
///
/// Missing ratings are left out pair by pair, and an item whose ratings do not vary is left out of its scale, as in R's psych.
#[serde_inline_default]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct ItemAnalysis {
    /// A `responses` stage with a `scale`, which may be [0, 1].
    ratings: Input<Scores>,
    /// The item bank, with `keying` if any item is reversed.
    items: Input<ItemBank>,
    /// The bank's column of scales. By default all the items are one.
    framework: Option<String>,
    /// Whether the ratings are reverse-scored already. By default their correlations tell.
    keyed: Option<bool>,
    /// An item is weak if its correlation with the rest of its scale is below this.
    #[serde_inline_default(0.3)]
    min_item_rest: f64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Analysis {
    /// Each scale's α and ω.
    scales: Vec<(String, Option<f64>, Option<f64>)>,
    item_rest: Vec<(ItemId, f64)>,
    min_item_rest: f64,
    constant: Vec<ItemId>,
    was_turned_here: bool,
    has_keying: bool,
}

impl Op for ItemAnalysis {
    const NAME: &'static str = "item_analysis";
    const REVISION: u32 = 1;
    const COST: f64 = 0.05;
    const OUTPUTS: &'static [Output] = &[
        Output::open_table(
            "scales.csv",
            "Per scale: α with Feldt's interval, standardised α, ω total with a jackknife interval, and the mean correlation.",
        ),
        Output::open_table(
            "items.csv",
            "Per item: the mean and SD as given, and as keyed its item-rest correlation, its loading and α without it.",
        ),
        Output::open_table(
            "categories.csv",
            "Per item and rating as given: its count and share. Empty if the scores are no ratings.",
        ),
        Output::FINDINGS,
        Output::KEPT.open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["framework", "keyed", "min_item_rest"];
    const FIGURES: &'static [FigureSpec] = &[SCALES.figure(
        "item-rest",
        "Items against the rest of their scale",
        |stage| stage.draw_each(figure),
    )];

    fn check(&self) -> Result<(), Invalid> {
        Invalid::unless_share(self.min_item_rest, "min_item_rest")
    }

    fn preflight(&self, task: &PreflightTask) -> Result<()> {
        check_bank(
            task,
            &self.items,
            self.framework.as_deref(),
            &[Some((&self.ratings, "the ratings"))],
        )
    }

    fn run(&self, task: &Task) -> Result<()> {
        let bank = task.load(&self.items)?;
        let scales = Scales::of(&bank, self.framework.as_deref()).blame(task, &self.items)?;
        let ratings = Ratings::new(
            task,
            (&self.ratings, &*task.load(&self.ratings)?),
            &bank,
            &scales,
            self.keyed,
        )?;
        let answers = Vec::from_iter(ratings.given.columns().into_iter().map(answered));
        let mut analysis = Analysis {
            min_item_rest: self.min_item_rest,
            was_turned_here: !ratings.came_keyed && ratings.reversed.contains(&true),
            has_keying: bank.label_columns().contains(&KEYING),
            ..Analysis::default()
        };
        let mut of_scales = Table::default();
        let mut of_items = Table::new([
            "item",
            "trait",
            "answers",
            "mean",
            "sd",
            "item_rest",
            "loading",
            "alpha_without",
            "weak",
        ]);
        for (name, members) in scales.iter() {
            let (varying, constant): (Vec<usize>, Vec<usize>) = members
                .iter()
                .partition(|&&item| answers[item].iter().any(|&it| it != answers[item][0]));
            let keyed = ratings.keyed(&varying);
            let keyed = keyed.select(
                Axis(0),
                &Vec::from_iter(
                    (0..keyed.nrows())
                        .filter(|&person| keyed.row(person).iter().any(|it| !it.is_nan())),
                ),
            );
            let sums = PairSums::new(keyed.view());
            let (covariances, correlations) = (sums.covariances(), sums.correlations());
            let (alpha, omega) = (alpha(covariances.view()), omega(correlations.view()));
            let (of_alpha, of_omega) = (
                alpha.map(|it| alpha_interval(it, keyed.nrows(), varying.len())),
                omega_interval(keyed.view()),
            );
            let standardized = rescaled(covariances.view(), &covariances.diag().sqrt().recip());
            let mean = Some(mean_correlation(standardized.view())).filter(|it| it.is_finite());
            of_scales.add(record![
                "trait" = name,
                "items" = varying.len(),
                "persons" = keyed.nrows(),
                "alpha" = alpha,
                "alpha_lower" = of_alpha.map(|it| it[0]),
                "alpha_upper" = of_alpha.map(|it| it[1]),
                "standardized_alpha" = mean.and_then(|it| standardized_alpha(varying.len(), it)),
                "omega" = omega,
                "omega_lower" = of_omega.map(|it| it[0]),
                "omega_upper" = of_omega.map(|it| it[1]),
                "mean_r" = mean
            ]);
            analysis.scales.push((name.clone(), alpha, omega));

            let describe = |item: usize| {
                row![
                    &bank.items[item].id,
                    name,
                    answers[item].len(),
                    answers[item].mean(),
                    (answers[item].len() > 1).then(|| answers[item].std(1.0))
                ]
            };
            let loadings = one_factor(correlations.view());
            for (at, (item_rest, alpha_without)) in
                without_each(covariances.view()).into_iter().enumerate()
            {
                let is_weak = item_rest.map(|it| it < self.min_item_rest);
                of_items.push(
                    [
                        describe(varying[at]),
                        row![
                            item_rest,
                            loadings.as_ref().map(|it| it[at]),
                            alpha_without,
                            is_weak
                        ],
                    ]
                    .concat(),
                );
                analysis
                    .item_rest
                    .extend(item_rest.map(|it| (bank.items[varying[at]].id.clone(), it)));
            }
            for item in constant {
                of_items.push(
                    [
                        describe(item),
                        row![Cell::Empty, Cell::Empty, Cell::Empty, true],
                    ]
                    .concat(),
                );
                analysis.constant.push(bank.items[item].id.clone());
            }
        }
        task.save("scales.csv", &of_scales)?;
        task.save("items.csv", &of_items)?;
        task.save("categories.csv", &categories(&bank, &answers))?;
        task.keep(&analysis)
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        results.each(Analysis::findings)
    }
}

fn answered(ratings: ArrayView1<f64>) -> Array1<f64> {
    ratings.iter().copied().filter(|it| !it.is_nan()).collect()
}

/// Every rating that any item got is listed for each. Continuous scores are not, as they would be persons' own.
fn categories(bank: &ItemBank, answers: &[Array1<f64>]) -> Table {
    let (mut table, mut points) = (Table::new(["item", "rating", "count", "share"]), Vec::new());
    for rating in answers.iter().flatten() {
        points.extend(Some(*rating).filter(|it| !points.contains(it)));
        if points.len() > MAX_RATINGS {
            return table;
        }
    }
    points.sort_by(f64::total_cmp);
    for (item, answers) in bank.items.iter().zip(answers).filter(|it| !it.1.is_empty()) {
        for &point in &points {
            let count = answers.iter().filter(|&&it| it == point).count();
            table.push(row![
                &item.id,
                point,
                count,
                count as f64 / answers.len() as f64
            ]);
        }
    }
    table
}

impl Analysis {
    fn findings(&self) -> Vec<Finding> {
        let of_scale = |(name, alpha, omega): &(String, Option<f64>, Option<f64>)| {
            Some(format!(
                "{:.2}{} for {name}",
                (*alpha)?,
                String::from_iter(omega.map(|it| format!(" (ω {it:.2})")))
            ))
        };
        let reliabilities = Vec::from_iter(self.scales.iter().filter_map(of_scale));
        let lacking = Vec::from_iter(
            self.scales
                .iter()
                .filter(|it| it.1.is_none())
                .map(|it| &it.0),
        );
        let mut ranked = self.item_rest.clone();
        ranked.sort_by(|a, b| a.1.total_cmp(&b.1));
        let within = |range: std::ops::Range<f64>| {
            Vec::from_iter(
                ranked
                    .iter()
                    .filter(|it| range.contains(&it.1))
                    .map(|(item, r)| format!("{item} ({r:.2})")),
            )
        };
        let (against, weak) = (within(f64::MIN..0.0), within(0.0..self.min_item_rest));
        let remedy = if self.has_keying {
            "Check their `keying`"
        } else {
            "If they are reversed, give the bank a column `keying`, with -1 for them"
        };
        let all_sound = !ranked.is_empty() && against.is_empty() && weak.is_empty();
        let least = self.min_item_rest;
        let about_items = |finding: Finding| finding.answering(WHICH_ITEMS).shown_in("items.csv");
        let findings = [
            (!reliabilities.is_empty()).then(|| Finding::result(format!("α is {}.", joined(&reliabilities))).shown_in("scales.csv")),
            (!lacking.is_empty()).then(|| Finding::caution(format!("There is no α for {}: it needs two items that vary, and three persons for each pair.", joined(&lacking))).shown_in("scales.csv")),
            (!against.is_empty()).then(|| about_items(Finding::caution(format!("These items correlate negatively with the rest of their scale: {}. {remedy}.", joined(&against))))),
            (!weak.is_empty()).then(|| about_items(Finding::result(format!("Weak items, which correlate under {least} with the rest of their scale: {}.", joined(&weak))))),
            all_sound.then(|| Finding::result(format!("Every item correlates at {least} or more with the rest of its scale.")).shown_in("items.csv")),
            (!self.constant.is_empty()).then(|| about_items(Finding::caution(format!("Left out of their scales, since their ratings do not vary: {}.", joined(&self.constant))))),
            self.was_turned_here.then(|| Finding::result("The ratings were taken as raw, and the reversed items turned round by the bank's `keying`.")),
        ];
        findings.into_iter().flatten().collect()
    }
}

fn figure(task: TaskView) -> Result<Option<Figure>> {
    let analysis: Analysis = task.kept()?;
    let rows = analysis
        .item_rest
        .into_iter()
        .map(|(item, r)| (item.to_string(), [Some(r)]));
    let drawing = dots(
        ["item-rest correlation"],
        rows,
        PlotAxis::new("item-rest correlation", &[0.0, 1.0]),
        Some((analysis.min_item_rest, "weak below".into())),
    );
    task.figure(
        "Each item's correlation with the sum of the other items of its scale.",
        drawing,
        "items.csv",
    )
}
