//! The `factor` op: fits a partially confirmatory factor model by variational Bayes.

use crate::ops::factor::design::check_factor_count;
use crate::ops::prelude::*;
use crate::ops::shared::convergence::convergence;
use crate::ops::shared::map_figure::{fitted, map_spec};
use crate::ops::shared::preflight::{check_same_items, check_scores};
use crate::ops::shared::relabelled;
use crate::ops::shared::unidentified::unavailable;
use crate::values::design::{Design, wide_table, with_added_names};
use crate::values::factor_names::Categories;
use crate::values::fit::Outcome;
use base::memory::reserve;
use numerics::factor::design::Structure;
use numerics::factor::estimator::{EstimateError, Settings, estimate, peak_bytes};
use numerics::factor::identification::{check_design, check_selection};
use numerics::factor::map::PIP_THRESHOLD;
use numerics::factor::rank::{rank_bytes, rank_count};
use numerics::factor::standardize::Standardized;
use numerics::factor::statistics::FitStatistics;
use numerics::factor::varimax::varimax;

/// Fits a partially confirmatory factor model to scores or ratings by variational Bayes, as vbpm's `vbfa` does.
///
/// Missing ratings are integrated out, as in full-information maximum likelihood, which takes them as missing at random.
/// A fit that does not converge is still written, and says so. A model that the data cannot identify is unavailable, as is a numerical breakdown.
#[serde_inline_default]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Factor {
    /// A `scores` stage, a `responses` stage with a `scale`, or a file with the column `word` or `person`, then a column per item.
    scores: Input<Scores>,
    /// A CSV file with the column `item`, then a column per factor: 1 present, 0 fixed at zero, -1 free.
    design: Input<Design>,
    /// The item bank, if the design or the scores still list items that it dropped.
    items: Option<Input<ItemBank>>,
    /// Pads the design with free columns up to this many. A general factor is not counted.
    k: Option<usize>,
    /// In place of `k`: pads the design with this many free columns.
    added: Option<usize>,
    /// Whether the factors correlate. `bifactor` puts a general factor before orthogonal ones.
    #[serde(default)]
    structure: Structure,
    /// In place of `structure`: takes that of this fit, as when a map is fitted again to other scores.
    structure_of: Option<Input<Fit>>,
    /// Also counts the parameters by the rank of the model's Jacobian, and gives AIC and BIC by that count.
    #[serde(default)]
    rank: bool,
    /// A stage ends when no weighted residual changes by this much or, with missing ratings, no parameter by a tenth of it.
    #[serde_inline_default(Settings::default().tolerance)]
    tolerance: f64,
    /// The most iterations of each stage.
    #[serde_inline_default(Settings::default().max_iterations)]
    max_iterations: usize,
    /// If the fit does not converge, tries once more with this many iterations a stage.
    retry_iterations: Option<usize>,
    /// The spike variance of each stage.
    #[serde_inline_default(Settings::default().spike_path)]
    spike_path: Vec<f64>,
    /// A free loading is selected when its posterior inclusion probability is at least this.
    #[serde_inline_default(PIP_THRESHOLD)]
    pip_threshold: f64,
    /// Also writes the loadings rotated. Needs `structure = "orthogonal"`.
    rotation: Option<Rotation>,
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Rotation {
    Varimax,
}

impl Op for Factor {
    const NAME: &'static str = "factor";
    const REVISION: u32 = 2;
    const METHOD: Option<Method> = Method::new(
        "Partially confirmatory factor models (structure: {structure}) were fitted by variational Bayes, with spike variances {spike_path} and a tolerance of {tolerance}, and a free loading was selected from a PIP of {pip_threshold}.",
        &[cite::JIN],
    );
    const OUTPUTS: &'static [Output] = &[
        Output::of::<Fit>("result.json", "The whole fit.").open(),
        Output::open_table(
            "summary.csv",
            "One row: convergence, ELBO, counts of parameters and fit statistics.",
        ),
        Output::open_table(
            "loadings.csv",
            "Each item's loading and PIP on each factor.",
        ),
        Output::open_table("phi.csv", "The factors' correlations."),
        Output::open_table(
            "rotated.csv",
            "With `rotation`: the rotated loadings, a column per factor.",
        ),
        Output::KEPT.open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &[
        "k",
        "added",
        "structure",
        "rank",
        "tolerance",
        "max_iterations",
        "retry_iterations",
        "spike_path",
        "pip_threshold",
        "rotation",
    ];
    const FIGURES: &'static [FigureSpec] = &[map_spec("Items on factors", maps)];

    fn check(&self) -> Result<(), Invalid> {
        self.settings()
            .check()
            .map_err(|invalid| Invalid::new(invalid.name, invalid.problem))?;
        check_factor_count(self.k, "k")?;
        check_factor_count(self.added.filter(|&it| it > 0), "added")?;
        Invalid::unless(
            self.k.is_none() || self.added.is_none(),
            "added",
            "cannot go with `k`",
        )?;
        check_factor_count(self.k.map(|k| k + self.structure.general_columns()), "k")?;
        Invalid::unless(
            self.retry_iterations
                .is_none_or(|retry| retry > self.max_iterations),
            "retry_iterations",
            "must be more than `max_iterations`",
        )?;
        Invalid::unless_share(self.pip_threshold, "pip_threshold")?;
        Invalid::unless(
            self.rotation.is_none()
                || self.structure == Structure::Orthogonal && self.structure_of.is_none(),
            "rotation",
            "needs `structure = \"orthogonal\"`",
        )
    }

    fn cost(&self) -> f64 {
        3e-4 * self.k.map_or(8.0, |k| k as f64).powi(2)
    }

    fn preflight(&self, task: &PreflightTask) -> Result<()> {
        check_scores(task, &self.scores)?;
        check_same_items(
            task,
            (&self.scores, "the scores"),
            (&self.design, "the design"),
            |_| true,
        )
    }

    fn items_from(&self) -> Option<&dyn Handle> {
        Some(&self.scores)
    }

    fn aligned(results: &Results) -> Result<Vec<(&'static str, Table)>> {
        let fit = relabelled::fit(results)?;
        Ok(vec![
            ("loadings.csv", fit.cells_table()),
            ("phi.csv", fit.phi_table()),
        ])
    }

    fn run(&self, task: &Task) -> Result<()> {
        let (mut scores, mut design) = (task.load(&self.scores)?, task.load(&self.design)?);
        if let Some(bank) = task.load_optional(&self.items)? {
            if scores.items().iter().any(|item| bank.is_dropped(item)) {
                let kept = scores.only(&bank.kept(scores.items()));
                scores = kept.blame(task, &self.scores)?.into();
            }
            design = design.with_rows(&bank.kept(&design.items)).into();
        }
        let design = (design.ordered_as(scores.items(), "the scores"))
            .and_then(|ordered| ordered.padded(self.k.unwrap_or(design.k() + self.added.unwrap_or(0))))
            .map_err(|error| match scores.unit() {
                Unit::Person if scores.items().len() < design.items.len() => task.blame(&self.design, format!("{error}. To leave out an item that no one rated, give `items` a bank that has it in `drop`")),
                _ => task.blame(&self.design, error),
            })?;
        let fit = self.fit(
            scores.standardized().blame(task, &self.scores)?,
            scores.unit(),
            design,
            task.load_optional(&self.structure_of)?
                .map_or(self.structure, |it| it.outcome.structure),
        )?;
        if let Some(Rotation::Varimax) = self.rotation {
            let rotated = varimax(fit.solution.loadings.view())
                .ok_or_else(|| TaskError::unavailable("the varimax rotation broke down"))?;
            task.save(
                "rotated.csv",
                &wide_table(
                    fit.items(),
                    &with_added_names(&[], rotated.ncols()),
                    rotated.view(),
                ),
            )?;
        }
        task.save("summary.csv", &Table::single(fit.summary()))?;
        task.save("loadings.csv", &fit.cells_table())?;
        task.save("phi.csv", &fit.phi_table())?;
        task.keep(&fit.outcome.converged)?;
        task.save("result.json", &fit)
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        let fits = results.kept::<bool>()?;
        let converged = Vec::from_iter(fits.iter().map(|(_, converged)| *converged));
        let only =
            (fits.len() == 1 && results.is_final).then(|| results.load::<Fit>("result.json"));
        let bic = only
            .transpose()?
            .and_then(|it| Some(it.first()?.1.outcome.statistics.bic));
        Ok(Vec::from_iter(convergence(
            results,
            "factor model",
            &converged,
            bic,
        )))
    }
}

impl Factor {
    fn settings(&self) -> Settings {
        Settings {
            spike_path: self.spike_path.clone(),
            tolerance: self.tolerance,
            max_iterations: self.max_iterations,
        }
    }

    fn fit(
        &self,
        scores: &Standardized,
        unit: Unit,
        design: Design,
        structure: Structure,
    ) -> Result<Fit> {
        let pip_threshold = self.pip_threshold;
        let constraints = structure.constraints(design.cells.view());
        let unidentified = |cause| unavailable(cause, &design, structure, unit);
        check_design(scores, constraints.view(), structure).map_err(unidentified)?;
        let (items, factors) = constraints.dim();
        let size = format!("{items} items and {factors} factors");
        let _memory = reserve(format!("a fit of {size}"), peak_bytes(scores, factors))?;
        let attempt = |max_iterations| {
            estimate(
                scores,
                design.cells.view(),
                structure,
                &Settings {
                    max_iterations,
                    ..self.settings()
                },
            )
            .map_err(|error| match error {
                EstimateError::Breakdown => TaskError::unavailable(error),
                _ => TaskError::failed(error),
            })
        };
        let first = attempt(self.max_iterations)?;
        let second = self
            .retry_iterations
            .filter(|_| !first.converged)
            .map(attempt)
            .transpose()?;
        let retried = second.is_some();
        let found = second.unwrap_or(first);
        let selected = found.solution.selected(pip_threshold);
        check_selection(scores, constraints.view(), selected.view(), structure)
            .map_err(unidentified)?;
        let statistics = FitStatistics::new(scores, &found, structure, pip_threshold)
            .map_err(TaskError::unavailable)?;
        let rank = self.rank.then(|| {
            let bytes = rank_bytes(&found.solution, structure, pip_threshold);
            let _memory = reserve(format!("the rank count of {size}"), bytes)?;
            rank_count(&found.solution, structure, pip_threshold).map_err(TaskError::unavailable)
        });
        let parameters_rank = rank.transpose()?;
        let spike_path = self.spike_path.clone();
        let outcome = Outcome {
            structure,
            spike_path,
            pip_threshold,
            iterations: found.iterations,
            converged: found.converged,
            retried,
            elbo: found.elbo,
            statistics,
            parameters_rank,
            missing_ratings: (unit == Unit::Person).then(|| scores.missing_cells()),
        };
        let groups = found
            .solution
            .loadings
            .slice(ndarray::s![.., structure.general_columns()..]);
        let categories = Categories {
            names: &design.factors[..design.categories.len()],
            members: &design.categories,
        };
        let names = match design.categories.is_empty() {
            true => design.factors.clone(),
            false => {
                categories.names_for(&categories.leaders(&design.items, groups, Some(unit))?)
            }
        };
        Ok(Fit {
            unit,
            outcome,
            design,
            names,
            solution: found.solution,
        })
    }
}

/// A sweep is left to its tables.
fn maps(stage: StageView) -> Result<Vec<Figure>> {
    StageView::draw_first(
        stage.available().filter(|_| stage.has_few_tasks()),
        |task| {
            let fit: Fit = task.load("result.json")?;
            let emphasis = if fit.unit != Unit::Person {
                Emphasis::Secondary
            } else {
                Emphasis::Plain
            };
            Ok(Some(Figure {
                emphasis,
                ..fitted(task, &fit, Some(task))?
            }))
        },
    )
}
