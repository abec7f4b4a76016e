//! One pattern's posterior over the classes, worked in logarithms so that no test is too long.

use super::patterns::Answer;
use super::tiles::{self, ClassTable, LANES};
use crate::linalg::exp_in_place;

/// The logarithms of a latent class model, and room for one posterior.
pub struct Posterior {
    log_prior: Vec<f64>,
    log_probabilities: ClassTable,
    posterior: Vec<f64>,
}

impl Posterior {
    pub fn new(prior: &[f64], probabilities: &ClassTable) -> Self {
        let mut posterior = Self {
            log_prior: vec![f64::NEG_INFINITY; probabilities.width()],
            log_probabilities: ClassTable::zeros(probabilities.rows(), probabilities.width()),
            posterior: vec![0.0; probabilities.width()],
        };
        posterior.set_model(prior, probabilities);
        posterior
    }

    pub fn set_model(&mut self, prior: &[f64], probabilities: &ClassTable) {
        let of_prior = self.log_prior.iter_mut().zip(prior);
        let of_chances = self.log_probabilities.values_mut().iter_mut();
        for (logarithm, value) in of_prior.chain(of_chances.zip(probabilities.values())) {
            *logarithm = value.ln();
        }
    }

    /// The posterior given these answers, padded with zeros, and their log-likelihood.
    pub fn given(&mut self, answers: &[Answer]) -> (&[f64], f64) {
        let log_likelihood = tiles::vectorised(
            #[inline(always)]
            || {
                let mut peaks = [f64::NEG_INFINITY; LANES];
                for (tile, joint) in tiles::tiles_mut(&mut self.posterior).iter_mut().enumerate() {
                    let mut sum = tiles::tiles(&self.log_prior)[tile];
                    for answer in answers {
                        tiles::add(
                            &mut sum,
                            &tiles::tiles(self.log_probabilities.row(answer.row()))[tile],
                        );
                    }
                    peaks = std::array::from_fn(|lane| peaks[lane].max(sum[lane]));
                    *joint = sum;
                }
                let peak = peaks.into_iter().fold(f64::NEG_INFINITY, f64::max);
                self.posterior.iter_mut().for_each(|joint| *joint -= peak);
                exp_in_place(&mut self.posterior);
                let mut sums = [0.0; LANES];
                tiles::tiles(&self.posterior)
                    .iter()
                    .for_each(|tile| tiles::add(&mut sums, tile));
                let total: f64 = sums.iter().sum();
                let scale = total.recip();
                self.posterior.iter_mut().for_each(|share| *share *= scale);
                peak + total.ln()
            },
        );
        (&self.posterior, log_likelihood)
    }
}
