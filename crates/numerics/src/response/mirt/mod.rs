//! Confirmatory item response models of several factors: P(category k or higher | θ) = σ(a·θ + dₖ), with θ normal.
//!
//! With two categories that is the multidimensional 2PL. A design says which slopes an item has.

mod climb;
mod integral;
mod likelihood;
mod on_nodes;
mod rule;
mod start;
mod tiers;

use ndarray::{Array1, Array2, Axis, s};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::covariance::{Covariance, sandwich};
use super::{Controls, Convergence, Criteria, Patterns, Requirements, ResponseError};
use climb::Climb;
use integral::{Integral, Matrix, lower_root};
use likelihood::Likelihood;
use rule::Precision;
use tiers::Tiers;

pub const MAX_FACTORS: usize = 12;
/// The search inverts a matrix of this size.
pub const MAX_PARAMETERS: usize = 5000;
/// If some slopes run away, all get a normal prior about zero with this standard deviation.
pub const SLOPE_PRIOR_DEVIATION: f64 = 2.0;
/// On random nodes the maximum is not sought more finely than this, which is well within their error.
const LEAST_RANDOM_GAIN: f64 = 2e-3;
/// The most evaluations of the likelihood, whatever the controls allow EM.
const MOST_EVALUATIONS: usize = 1000;
const PATTERNS_AT_ONCE: usize = 128;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Item {
    /// Each with its factor.
    pub slopes: Vec<(usize, f64)>,
    /// dₖ for each category but the lowest, falling.
    pub intercepts: Vec<f64>,
}

impl Item {
    fn parameters(&self) -> usize {
        self.slopes.len() + self.intercepts.len()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Correlations {
    /// The factors that may correlate, rising. The others do not.
    pub among: Vec<usize>,
    /// For each of `pairs`.
    pub values: Vec<f64>,
}

impl Correlations {
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        likelihood::pairs(self.among.len())
            .map(|(row, column)| (self.among[row], self.among[column]))
    }
}

pub struct Model {
    pub items: Vec<Item>,
    pub correlations: Correlations,
    factors: usize,
    /// L, for which LLᵀ holds the correlations.
    root: Matrix,
    tiers: Tiers,
}

/// What a model says of each pattern.
pub struct Scores {
    pub log_likelihoods: Vec<f64>,
    /// A row for each pattern: each factor's posterior mean, and then each one's standard deviation.
    pub moments: Array2<f64>,
}

impl Model {
    /// Refuses estimates that are not of these patterns' items, or do not agree with each other.
    pub fn new(
        items: Vec<Item>,
        correlations: Correlations,
        factors: usize,
        patterns: &Patterns,
    ) -> Result<Self, ResponseError> {
        let fits = |(place, item): (usize, &Item)| {
            item.intercepts.len() + 1 == patterns.categories(place)
                && item.slopes.iter().all(|it| it.0 < factors)
        };
        let is_sound = (1..=MAX_FACTORS).contains(&factors)
            && items.len() == patterns.items()
            && items.iter().enumerate().all(fits)
            && correlations.among.is_sorted_by(|one, other| one < other)
            && correlations.among.iter().all(|&it| it < factors)
            && correlations.pairs().count() == correlations.values.len();
        if !is_sound {
            return Err(ResponseError::Shape);
        }
        let mut matrix = Matrix::default();
        (0..factors).for_each(|factor| matrix[factor][factor] = 1.0);
        for ((row, column), &value) in correlations.pairs().zip(&correlations.values) {
            matrix[row][column] = value;
        }
        Ok(Self {
            root: lower_root(&matrix, factors),
            tiers: Tiers::new(&items, &correlations.among, factors),
            items,
            correlations,
            factors,
        })
    }

    pub fn scores(&self, patterns: &Patterns) -> Scores {
        let (sets, width) = (
            rule::sets(self.tiers.dimensions(), Precision::Finest),
            2 * self.factors,
        );
        let mut log_likelihoods = vec![0.0; patterns.distinct()];
        let mut moments = Array2::zeros((patterns.distinct(), width));
        let of_moments = moments
            .as_slice_mut()
            .unwrap_or_default()
            .par_chunks_mut(PATTERNS_AT_ONCE * width);
        let chunks = log_likelihoods
            .par_chunks_mut(PATTERNS_AT_ONCE)
            .zip(of_moments)
            .enumerate();
        chunks.for_each(|(chunk, (log_likelihoods, moments))| {
            let (mut integral, rows) = (
                Integral::new(self),
                log_likelihoods.iter_mut().zip(moments.chunks_mut(width)),
            );
            for (pattern, (log_likelihood, moments)) in (chunk * PATTERNS_AT_ONCE..).zip(rows) {
                *log_likelihood = integral.integrate(
                    patterns.answers(pattern),
                    &sets[pattern % sets.len()],
                    &mut vec![0.0; self.factors],
                );
                integral.moments(moments);
            }
        });
        Scores {
            log_likelihoods,
            moments,
        }
    }

    /// An item's slopes as the loadings of a linear factor model: over the standard deviation of a·θ plus a normal error of 1.702.
    pub fn loadings(&self, item: usize) -> Vec<f64> {
        let slopes = &self.items[item].slopes;
        let on_z = |column: usize| {
            slopes
                .iter()
                .map(|&(factor, slope)| slope * self.root[factor][column])
                .sum::<f64>()
        };
        let variance = 1.702f64.powi(2) + (0..self.factors).map(|it| on_z(it).powi(2)).sum::<f64>();
        slopes.iter().map(|it| it.1 / variance.sqrt()).collect()
    }

    /// Turns each factor so that its slopes have a positive sum.
    fn oriented(mut self, patterns: &Patterns) -> Result<Self, ResponseError> {
        let mut sums = vec![0.0f64; self.factors];
        (self.items.iter().flat_map(|it| &it.slopes))
            .for_each(|&(factor, slope)| sums[factor] += slope);
        (self.items.iter_mut().flat_map(|it| &mut it.slopes))
            .for_each(|(factor, slope)| *slope *= sums[*factor].signum());
        let pairs = self.correlations.pairs().zip(&self.correlations.values);
        self.correlations.values = pairs
            .map(|((one, other), value)| value * (sums[one] * sums[other]).signum())
            .collect();
        Self::new(self.items, self.correlations, self.factors, patterns)
    }
}

/// From the outer product of the scores; under sampling weights the sandwich's. `None` where the answers do not determine an estimate.
pub struct Errors {
    /// By item: of its slopes, and then of its intercepts.
    pub items: Vec<Vec<Option<f64>>>,
    pub correlations: Vec<Option<f64>>,
}

pub struct Fit {
    pub model: Model,
    pub criteria: Criteria,
    /// Its iterations are evaluations of the likelihood.
    pub convergence: Convergence,
    /// The log-likelihood's distance from a coarser rule's. On random nodes it is the standard error of that distance,
    /// which is about twice the log-likelihood's own, since the coarser rule has a quarter of the nodes.
    pub integration_error: f64,
    /// The items whose slopes ran away. If there are any, the estimates are the posterior's mode under the slopes' prior.
    pub runaways: Vec<usize>,
    pub errors: Option<Errors>,
    pub scores: Scores,
}

/// The number of parameters. A constant item counts as it does under one factor.
pub fn parameters(patterns: &Patterns, design: &Requirements, correlated: &[usize]) -> usize {
    let answered = (0..patterns.items()).filter(|&item| patterns.is_answered(item));
    let of_items = answered.map(|item| design.rows()[item].len() + patterns.categories(item) - 1);
    of_items.sum::<usize>() + likelihood::pairs(correlated.len()).count()
}

/// `design` has the factors of each item, and `correlated` those that may correlate.
pub fn fit(
    patterns: &Patterns,
    design: &Requirements,
    correlated: &[usize],
    controls: &Controls,
) -> Result<Fit, ResponseError> {
    if design.rows().len() != patterns.items() {
        return Err(ResponseError::Shape);
    }
    let factors = design.attributes();
    let values = vec![0.0; likelihood::pairs(correlated.len()).count()];
    let start = Model::new(
        start::items(patterns, design),
        Correlations {
            among: correlated.to_vec(),
            values,
        },
        factors,
        patterns,
    )?;
    let dimensions = start.tiers.dimensions();
    let mut climb = Climb::new(Likelihood::new(patterns, start), patterns.frequencies());
    let (limit, fine) = (
        controls.iteration_limit().min(MOST_EVALUATIONS),
        rule::sets(dimensions, Precision::Fine),
    );
    climb
        .run(
            &rule::sets(dimensions, Precision::Rough),
            0.05,
            limit / 4,
            3,
        )
        .ok_or(ResponseError::Breakdown)?;
    let least_gain =
        (10.0 * controls.tolerance).max(f64::from(fine[0].are_random) * LEAST_RANDOM_GAIN);
    let (last, converged) = climb
        .run(&fine, least_gain, limit, 0)
        .ok_or(ResponseError::Breakdown)?;

    let errors = standard_errors(&climb, patterns, &fine);
    let model = climb.likelihood.model.oriented(patterns)?;
    let scores = model.scores(patterns);
    let mut by_set = Array1::<f64>::zeros(fine.len());
    for (pattern, (value, frequency)) in scores
        .log_likelihoods
        .iter()
        .zip(patterns.frequencies())
        .enumerate()
    {
        by_set[pattern % fine.len()] += frequency * value;
    }
    let (log_likelihood, differences) = (by_set.sum(), by_set - last.by_set);
    if !log_likelihood.is_finite() {
        return Err(ResponseError::Breakdown);
    }
    Ok(Fit {
        criteria: Criteria::new(
            log_likelihood,
            parameters(patterns, design, correlated),
            patterns.persons(),
            patterns.effective_persons(),
        ),
        convergence: Convergence {
            iterations: climb.evaluations,
            converged,
        },
        integration_error: differences.pow2().sum().sqrt(),
        runaways: climb.runaways,
        model,
        errors,
        scores,
    })
}

fn standard_errors(climb: &Climb, patterns: &Patterns, sets: &[rule::Nodes]) -> Option<Errors> {
    let weights = Vec::from_iter(
        [patterns.frequencies()]
            .into_iter()
            .chain(patterns.squared_weights()),
    );
    let likelihood = &climb.likelihood;
    let mut sums = likelihood.outer_products(sets, &weights);
    for sums in &mut sums {
        climb
            .with_prior()
            .for_each(|place| sums[(place, place)] += SLOPE_PRIOR_DEVIATION.powi(-2));
    }
    let covariance =
        Covariance::of(sums.first()?.view())?.sandwich(sums.get(1).map(|it| it.view()));
    let error = |(&variance, drift): (&f64, &f64)| {
        (variance > 0.0 && *drift < 0.01 * variance).then(|| variance.sqrt())
    };
    let drifts = covariance.flat.pow2().sum_axis(Axis(1));
    let mut all = Vec::from_iter(covariance.matrix.diag().iter().zip(&drifts).map(error));
    for (item, places) in likelihood.first.windows(2).enumerate() {
        if patterns.is_constant(item) {
            all[places[0]..places[1]].fill(None);
        }
    }
    let (angles, derivatives) = (
        *likelihood.first.last()?,
        likelihood.correlation_derivatives(),
    );
    let variances = sandwich(
        &derivatives,
        covariance.matrix.slice(s![angles.., angles..]),
    );
    let drifts = derivatives
        .dot(&covariance.flat.slice(s![angles.., ..]))
        .pow2()
        .sum_axis(Axis(1));
    Some(Errors {
        items: likelihood
            .first
            .windows(2)
            .map(|it| all[it[0]..it[1]].to_vec())
            .collect(),
        correlations: variances.diag().iter().zip(&drifts).map(error).collect(),
    })
}
