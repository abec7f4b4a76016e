//! Sampling weights, whose scale carries no meaning.

/// No weight counts as less than this share of the largest, so that none rounds to zero.
const LEAST_SHARE: f64 = 1e-100;

/// Positive weights, scaled to sum to their number.
pub fn scaled(weights: &[f64]) -> Vec<f64> {
    // Brought within 1 first, so that their sum is representable and equal weights become exactly 1.
    let largest = weights.iter().copied().fold(0.0, f64::max);
    let shares = weights.iter().map(|it| (it / largest).max(LEAST_SHARE));
    // Sorted, so that the sum does not depend on the order of the persons.
    let mut sorted: Vec<f64> = shares.clone().collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let scale = weights.len() as f64 / sorted.iter().sum::<f64>();
    shares.map(|share| share * scale).collect()
}
