//! Horn's parallel analysis: which eigenvalues are larger than those of independent normal columns?

use super::least_squares::{ExtractionError, extract};
use super::polychoric::Ordinal;
use super::standardize::Standardized;
use crate::linalg::{product, symmetric_eigenvalues};
use crate::statistics::correlation::pairwise;
use crate::statistics::moments::quantile;
use crate::statistics::random::stream;
use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use rand::Rng;
use rand_chacha::ChaCha8Rng;
use rand_distr::{ChiSquared, StandardNormal};
use rayon::prelude::*;

/// The tolerance of the one-factor extractions. It moves an eigenvalue far less than the random draws do.
const TOLERANCE: f64 = 1e-5;
const MAX_ITERATIONS: usize = 20_000;
/// Replications run side by side only as far as they fit in this many bytes.
const WORKING_BYTES: usize = 1 << 30;

/// Eigenvalues in descending order.
struct Spectra {
    /// Of the correlations.
    components: Array1<f64>,
    /// Of the correlations with a one-factor solution's communalities on the diagonal.
    factors: Array1<f64>,
}

/// One kind of eigenvalue in descending order, beside what chance gives at each place.
pub struct Scree {
    pub observed: Array1<f64>,
    pub null_mean: Array1<f64>,
    pub null_quantile: Array1<f64>,
}

pub struct ParallelAnalysis {
    pub components: Scree,
    pub factors: Scree,
}

pub struct Settings {
    pub replications: usize,
    pub quantile: f64,
    pub seed: u64,
}

/// The bytes of one replication, and how many run at once.
fn working_space(scores: &Standardized) -> (usize, usize) {
    let drawn = usize::from(scores.missing_cells() > 0) * scores.values.len();
    let each = 8 * (10 * scores.items().pow(2) + 2 * drawn) + scores.values.len();
    (
        each,
        (WORKING_BYTES / each).clamp(1, rayon::current_num_threads()),
    )
}

impl ParallelAnalysis {
    /// About the most memory that it takes, beyond the scores.
    pub fn peak_bytes(scores: &Standardized, replications: usize) -> u64 {
        let (each, at_once) = working_space(scores);
        (each * at_once + 24 * replications * scores.items()) as u64
    }

    /// The random data have the scores' size and their missing cells. `correlations` are the scores', for every pair.
    /// Those of the random data are pairwise, which for independent columns is as precise as the full likelihood.
    /// With `ordinal`, they are the ratings themselves, shuffled, and their correlations are polychoric.
    pub fn new(
        scores: &Standardized,
        ordinal: Option<&Ordinal>,
        correlations: ArrayView2<f64>,
        settings: &Settings,
    ) -> Result<Self, ExtractionError> {
        let observed = Spectra::of(correlations)?;
        let pattern = (scores.missing_cells() > 0).then_some(&scores.values);
        let replicate = |index| {
            let mut random = stream("itemflow parallel analysis", settings.seed, index);
            let correlations = match (ordinal, pattern) {
                (Some(ordinal), _) => Some(ordinal.shuffled(&mut random).correlations()),
                (None, Some(pattern)) => Some(null_with_gaps(pattern, &mut random)),
                (None, None) => null_correlations(scores.rows(), scores.items(), &mut random),
            };
            Spectra::of(correlations.ok_or(ExtractionError::Breakdown)?.view())
        };
        let share = settings.replications.div_ceil(working_space(scores).1);
        let null = (0..settings.replications)
            .into_par_iter()
            .with_min_len(share)
            .map(replicate);
        let null: Vec<Spectra> = Vec::from_par_iter(null)
            .into_iter()
            .collect::<Result<_, _>>()?;
        let scree = |kind: fn(&Spectra) -> &Array1<f64>| {
            let shape = (null.len(), scores.items());
            let draws = Array2::from_shape_fn(shape, |(draw, place)| kind(&null[draw])[place]);
            Scree {
                observed: kind(&observed).clone(),
                null_mean: draws.sum_axis(Axis(0)) / null.len() as f64,
                null_quantile: draws.map_axis(Axis(0), |at_place| {
                    quantile(at_place.to_vec(), settings.quantile).unwrap_or(f64::NAN)
                }),
            }
        };
        Ok(Self {
            components: scree(|spectra| &spectra.components),
            factors: scree(|spectra| &spectra.factors),
        })
    }
}

impl Scree {
    /// How many eigenvalues pass their quantiles before the first that does not.
    pub fn retained(&self) -> usize {
        let places = self.observed.iter().zip(&self.null_quantile);
        places.take_while(|(own, null)| own > null).count()
    }
}

impl Spectra {
    fn of(correlations: ArrayView2<f64>) -> Result<Self, ExtractionError> {
        let components = symmetric_eigenvalues(correlations).ok_or(ExtractionError::Breakdown)?;
        Ok(Self {
            components: components.slice_move(s![..;-1]),
            factors: extract(correlations, 1, TOLERANCE, MAX_ITERATIONS)?.eigenvalues,
        })
    }
}

/// The correlations of independent normal columns, drawn without their rows. By Bartlett's decomposition
/// their centred cross-products are LLᵀ, with L standard normal below its diagonal and L_jj² ~ χ²(N − j).
fn null_correlations(rows: usize, items: usize, random: &mut ChaCha8Rng) -> Option<Array2<f64>> {
    let mut lower = Array2::<f64>::zeros((items, items));
    for (item, mut row) in lower.rows_mut().into_iter().enumerate() {
        (row.slice_mut(s![..item])).map_inplace(|cell| *cell = random.sample(StandardNormal));
        let degrees_of_freedom = rows.checked_sub(item + 1)? as f64;
        row[item] = (random.sample(ChiSquared::new(degrees_of_freedom).ok()?)).sqrt();
        row /= row.dot(&row).sqrt();
    }
    Some(product(lower.view(), lower.t()))
}

/// The pairwise correlations of independent normal columns that are missing where `pattern` is.
fn null_with_gaps(pattern: &Array2<f64>, random: &mut ChaCha8Rng) -> Array2<f64> {
    let draw = |cell: f64| match cell.is_nan() {
        true => cell,
        false => random.sample(StandardNormal),
    };
    pairwise(pattern.mapv(draw).view())
}
