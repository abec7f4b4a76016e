//! The `parallel_analysis` op: counts the factors whose eigenvalues exceed random data's.

use crate::ops::prelude::*;
use crate::ops::shared::bank_inputs::check_count;
use crate::ops::shared::correlations::{Correlations, every_correlation};
use crate::ops::shared::preflight::{check_responses, check_scores};
use crate::ops::shared::sample::{load_unweighted, size};
use ndarray::Array2;
use numerics::factor::parallel::{ParallelAnalysis, Settings};
use report::drawing::plot::{Axis, Plot, Series, Vertical};
use std::sync::Arc;

const MOST_DRAWN: usize = 20;
const MAX_REPLICATIONS: usize = 10_000;

/// Counts the factors and the components whose eigenvalues are larger than random data's, as psych's `fa.parallel` does.
///
/// Give `scores` or `responses`. The random data are normal, of the same size, and missing in the same cells.
/// Correlations are by default Pearson's, over the rows that have both items or, if those are a selected group, by the full likelihood.
/// For polychoric ones, the random data are the ratings, shuffled. Unavailable if some pair has none.
#[serde_inline_default]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Parallel {
    /// A `scores` stage, a `responses` stage with a `scale`, or a file with the column `word` or `person`, then a column per item.
    scores: Option<Input<Scores>>,
    /// Answers of 0 and 1. Ratings go under `scores`.
    responses: Option<Input<Responses>>,
    /// The kind of correlation.
    #[serde(default)]
    correlations: Correlations,
    /// The number of random data sets.
    #[serde_inline_default(100)]
    replications: usize,
    /// An eigenvalue is retained if it and all before it are above this quantile of the random ones.
    #[serde_inline_default(0.95)]
    quantile: f64,
    /// Seeds the random data.
    #[serde_inline_default(SEED)]
    seed: u64,
}

impl Op for Parallel {
    const NAME: &'static str = "parallel_analysis";
    const REVISION: u32 = 2;
    const METHOD: Option<Method> = Method::new(
        "Parallel analysis used {replications} random data sets and their {quantile} quantile.",
        &[cite::HORN],
    );
    const OUTPUTS: &'static [Output] = &[
        Output::open_table(
            "summary.csv",
            "One row: the numbers of factors and of components that are retained.",
        ),
        Output::open_table(
            "eigenvalues.csv",
            "Per factor and per component: the observed eigenvalue, the random data's mean and quantile, and whether it is retained.",
        ),
        Output::FINDINGS,
        Output::KEPT.open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] =
        &["correlations", "replications", "quantile", "seed"];
    const FIGURES: &'static [FigureSpec] =
        &[MAP.figure("parallel", "Parallel analysis", |stage| {
            stage.draw_each(scree)
        })];

    fn check(&self) -> Result<(), Invalid> {
        Invalid::either(("scores", &self.scores), ("responses", &self.responses))?;
        check_count(self.replications, "replications", 2, MAX_REPLICATIONS)?;
        Invalid::unless_share(self.quantile, "quantile")
    }

    fn cost(&self) -> f64 {
        2e-3 * self.replications as f64
    }

    fn preflight(&self, task: &PreflightTask) -> Result<()> {
        check_responses(task, self.responses.as_ref())?;
        (self.scores.as_ref()).map_or(Ok(()), |it| check_scores(task, it))
    }

    fn run(&self, task: &Task) -> Result<()> {
        let scores = self.load(task)?;
        let standardized = scores
            .standardized()
            .map_err(|error| self.blame(task, error))?;
        if scores.items().len() < 3 {
            return Err(self.blame(task, "parallel analysis needs at least 3 items"));
        }
        let ordinal = self.correlations.ordinal(standardized, scores.items())?;
        let correlations = every_correlation(standardized, ordinal.as_ref(), scores.items())?;
        let job = format!(
            "parallel analysis of {} items with {} replications",
            scores.items().len(),
            self.replications
        );
        let _memory = base::memory::reserve(
            job,
            ParallelAnalysis::peak_bytes(standardized, self.replications),
        )?;
        let settings = Settings {
            replications: self.replications,
            quantile: self.quantile,
            seed: self.seed,
        };
        let found = ParallelAnalysis::new(
            standardized,
            ordinal.as_ref(),
            correlations.view(),
            &settings,
        )
        .map_err(TaskError::unavailable)?;

        let columns = [
            "kind",
            "number",
            "observed",
            "null_mean",
            "null_quantile",
            "retained",
        ];
        let mut eigenvalues = Table::new(columns);
        for (kind, scree) in [("factor", &found.factors), ("component", &found.components)] {
            let retained = scree.retained();
            for (at, &observed) in scree.observed.iter().enumerate() {
                let (mean, quantile) = (scree.null_mean[at], scree.null_quantile[at]);
                eigenvalues.push(row![kind, at + 1, observed, mean, quantile, at < retained]);
            }
        }
        let (factors, components) = (found.factors.retained(), found.components.retained());
        let (unit, rows) = (scores.unit(), standardized.rows());
        let summary = Table::single(record![
            "factors" = factors,
            "components" = components,
            "items" = scores.items().len(),
            "rows" = rows,
            "rows_are" = unit.plural(),
            "missing_cells" = standardized.missing_cells(),
            "replications" = self.replications,
            "quantile" = self.quantile
        ]);
        task.save("summary.csv", &summary)?;
        task.save("eigenvalues.csv", &eigenvalues)?;
        let pairs = (found.factors.observed.iter().copied())
            .zip(found.factors.null_quantile.iter().copied());
        let eigenvalues = pairs.take(MOST_DRAWN).collect();
        task.keep(&Retained {
            unit,
            rows,
            factors,
            components,
            eigenvalues,
        })
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        results.each(|&Retained { unit, rows, factors, components, .. }| {
            let mut text = format!(
                "Parallel analysis of {rows} {} puts the number of factors at {factors}, and of components at {components}.",
                unit.plural()
            );
            if unit != Unit::Person {
                text += " These rows are not independent observations, so these counts are descriptive.";
            }
            vec![Finding::result(text).shown_in("eigenvalues.csv")]
        })
    }
}

impl Parallel {
    fn load(&self, task: &Task) -> Result<Arc<Scores>> {
        match (&self.scores, &self.responses) {
            (Some(scores), _) => task.load(scores),
            (None, Some(responses)) => {
                let responses = load_unweighted(task, responses)?;
                let shape = (responses.persons.len(), responses.items.len());
                // The answers as numbers and standardized; with gaps, each core also draws and pairs its own.
                let has_gaps = responses.scores().any(|it| it.is_none());
                let copies = 3 + 4 * usize::from(has_gaps) * rayon::current_num_threads();
                let job = format!("a parallel analysis of {}", size(shape.0, shape.1));
                base::memory::reserve(job, (8 * copies * shape.0 * shape.1) as u64)?;
                let cells = responses
                    .scores()
                    .map(|cell| cell.map_or(f64::NAN, f64::from));
                let values = Array2::from_shape_vec(shape, cells.collect())?;
                let (persons, items) = (responses.persons.clone(), responses.items.clone());
                Ok(Arc::new(Scores::of_persons(persons, items, values)?))
            }
            (None, None) => Err(TaskError::failed("there are neither scores nor responses")),
        }
    }

    fn blame(&self, task: &Task, problem: impl std::fmt::Display) -> TaskError {
        match (&self.scores, &self.responses) {
            (Some(scores), _) => task.blame(scores, problem),
            (None, Some(responses)) => task.blame(responses, problem),
            (None, None) => TaskError::failed(problem),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Retained {
    unit: Unit,
    rows: usize,
    factors: usize,
    components: usize,
    /// The first factors' own, and the random data's quantile.
    eigenvalues: Vec<(f64, f64)>,
}

fn scree(task: TaskView) -> Result<Option<Figure>> {
    let kept: Retained = task.kept()?;
    let line = |name, of: fn(&(f64, f64)) -> f64| {
        Series::line(name, (1..).zip(kept.eigenvalues.iter().map(of).map(Some)))
    };
    let plot = Plot {
        x: Axis::new("factor", &[]),
        y: Vertical::Numbers(Axis::new("eigenvalue", &[0.0])),
        series: vec![line("observed", |it| it.0), line("random data", |it| it.1)],
        threshold: None,
    };
    let caption = format!(
        "Factors are retained until the lines cross: here {}.",
        kept.factors
    );
    task.figure(&caption, plot.draw(), "eigenvalues.csv")
}
