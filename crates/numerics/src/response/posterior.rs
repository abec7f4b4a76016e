//! Patterns' posteriors over the classes, worked in logarithms so that no test is too long.

use std::ops::Range;

use super::Patterns;
use super::patterns::Answer;
use super::tiles::{self, ClassTable, LANES};
use crate::linalg::exp_in_place;

/// A model with more probabilities than this leaves the CPU's cache, so it is read once for several patterns.
const MOST_CACHED: usize = 1 << 15;
const PATTERNS_TOGETHER: usize = 16;

/// The logarithms of a latent class model, and room for some posteriors.
pub struct Posterior {
    log_prior: Vec<f64>,
    /// Tile after tile, each with every answer's row.
    log_probabilities: ClassTable,
    posteriors: ClassTable,
    log_likelihoods: Vec<f64>,
    /// The patterns whose posteriors those are.
    held: Range<usize>,
}

impl Posterior {
    pub fn new(prior: &[f64], probabilities: &ClassTable) -> Self {
        let (width, size) = (probabilities.width(), probabilities.values().len());
        let together = if size > MOST_CACHED {
            PATTERNS_TOGETHER.min(probabilities.rows() / 4).max(1)
        } else {
            1
        };
        let mut posterior = Self {
            log_prior: vec![f64::NEG_INFINITY; width],
            log_probabilities: ClassTable::zeros(size / LANES, LANES),
            posteriors: ClassTable::zeros(together, width),
            log_likelihoods: vec![0.0; together],
            held: 0..0,
        };
        posterior.set_model(prior, probabilities);
        posterior
    }

    pub fn set_model(&mut self, prior: &[f64], probabilities: &ClassTable) {
        for (logarithm, value) in self.log_prior.iter_mut().zip(prior) {
            *logarithm = value.ln();
        }
        let (rows, logarithms) = (
            probabilities.rows(),
            tiles::tiles_mut(self.log_probabilities.values_mut()),
        );
        for row in 0..rows {
            for (tile, values) in tiles::tiles(probabilities.row(row)).iter().enumerate() {
                logarithms[tile * rows + row] = values.map(f64::ln);
            }
        }
        self.held = 0..0;
    }

    /// The posterior given these answers, padded with zeros, and their log-likelihood.
    pub fn given(&mut self, answers: &[Answer]) -> (&[f64], f64) {
        self.held = 0..0;
        self.compute(1, |_| answers);
        (self.posteriors.row(0), self.log_likelihoods[0])
    }

    /// As `given`, for a caller that goes through one sample's patterns in order.
    pub fn of_pattern(&mut self, patterns: &Patterns, pattern: usize) -> (&[f64], f64) {
        if !self.held.contains(&pattern) {
            self.held = pattern..patterns.distinct().min(pattern + self.posteriors.rows());
            self.compute(self.held.len(), |at| patterns.answers(pattern + at));
        }
        let at = pattern - self.held.start;
        (self.posteriors.row(at), self.log_likelihoods[at])
    }

    fn compute<'a>(&mut self, count: usize, answers: impl Fn(usize) -> &'a [Answer]) {
        let logarithms = tiles::tiles(self.log_probabilities.values());
        let rows = logarithms.len() * LANES / self.log_prior.len();
        tiles::vectorised(
            #[inline(always)]
            || {
                for (tile, prior) in tiles::tiles(&self.log_prior).iter().enumerate() {
                    let logarithms = &logarithms[tile * rows..][..rows];
                    for at in 0..count {
                        let mut sum = *prior;
                        for answer in answers(at) {
                            tiles::add(&mut sum, &logarithms[answer.row()]);
                        }
                        tiles::tiles_mut(self.posteriors.row_mut(at))[tile] = sum;
                    }
                }
                for at in 0..count {
                    self.log_likelihoods[at] = normalise(self.posteriors.row_mut(at));
                }
            },
        );
    }
}

/// Turns logarithms into shares, and gives the logarithm of their total.
#[inline(always)]
fn normalise(values: &mut [f64]) -> f64 {
    let mut peaks = [f64::NEG_INFINITY; LANES];
    for tile in tiles::tiles(values) {
        for (peak, &value) in peaks.iter_mut().zip(tile) {
            *peak = peak.max(value);
        }
    }
    let peak = peaks.into_iter().fold(f64::NEG_INFINITY, f64::max);
    values.iter_mut().for_each(|joint| *joint -= peak);
    exp_in_place(values);
    let mut sums = [0.0; LANES];
    for tile in tiles::tiles(values) {
        tiles::add(&mut sums, tile);
    }
    let total: f64 = sums.iter().sum();
    let scale = total.recip();
    values.iter_mut().for_each(|share| *share *= scale);
    peak + total.ln()
}
