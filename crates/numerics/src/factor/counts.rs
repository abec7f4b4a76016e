//! Count evidence: the number of factors beyond which one more gains little.

use serde::{Deserialize, Serialize};

/// A gain is little when it is under this share of the largest, unless the user says otherwise.
pub const GAIN_THRESHOLD: f64 = 0.2;

/// The number of factors that each criterion gives. Together they are the count set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub elbo: Option<usize>,
    pub bic: Option<usize>,
}

impl Counts {
    /// g_CP: the least distance from `k` to the count set.
    pub fn distance(self, k: usize) -> Option<usize> {
        self.elbo
            .into_iter()
            .chain(self.bic)
            .map(|reading| reading.abs_diff(k))
            .min()
    }
}

/// The gain of each step along a criterion for which higher is better, as a share of the largest
/// positive gain. A step has none if either end is missing, and no step has one if nothing is gained.
pub fn relative_gains(criterion: &[Option<f64>]) -> Vec<Option<f64>> {
    let gains: Vec<Option<f64>> = criterion
        .windows(2)
        .map(|step| Some(step[1]? - step[0]?))
        .collect();
    let largest = gains
        .iter()
        .flatten()
        .copied()
        .reduce(f64::max)
        .filter(|&largest| largest > 0.0);
    gains
        .into_iter()
        .map(|gain| Some(gain? / largest?))
        .collect()
}

/// The first step under `threshold` after the last of the largest gains. A missing gain on the way
/// might have been that step, so then there is none.
pub fn first_small_step(relative_gains: &[Option<f64>], threshold: f64) -> Option<usize> {
    let peak = relative_gains.iter().rposition(|&gain| gain == Some(1.0))?;
    let mut later = relative_gains.iter().enumerate().skip(peak + 1);
    let (step, gain) = later.find(|(_, gain)| gain.is_none_or(|gain| gain < threshold))?;
    gain.map(|_| step)
}
