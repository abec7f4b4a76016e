//! Tail probabilities of test statistics, and their correction for many tests.

use std::f64::consts::SQRT_2;

use libm::{erfc, lgamma};

/// The chance that a standard normal variable is further from 0 than `z`.
pub fn normal_two_sided(z: f64) -> f64 {
    erfc(z.abs() / SQRT_2)
}

/// The chance that a chi-square variable exceeds `value`.
pub fn chi_square_tail(value: f64, freedom: usize) -> f64 {
    upper_gamma(freedom as f64 / 2.0, value / 2.0)
}

/// The noncentrality under which a chi-square variable exceeds `value` with this chance; 0 if a central one does so more often.
pub fn noncentrality(value: f64, freedom: usize, chance: f64) -> f64 {
    if chi_square_tail(value, freedom) >= chance {
        return 0.0;
    }
    let (mut low, mut high) = (0.0, 2.0 * value + 100.0);
    for _ in 0..50 {
        let middle = f64::midpoint(low, high);
        if noncentral_tail(value, freedom, middle) < chance {
            low = middle;
        } else {
            high = middle;
        }
    }
    f64::midpoint(low, high)
}

/// Holm's p-values, which hold the chance of any false alarm among all the tests.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order = Vec::from_iter(0..p_values.len());
    order.sort_by(|&one, &other| p_values[one].total_cmp(&p_values[other]));
    let (mut adjusted, mut highest) = (vec![0.0; order.len()], 0.0_f64);
    for (rank, &test) in order.iter().enumerate() {
        highest = highest.max(p_values[test] * (order.len() - rank) as f64);
        adjusted[test] = highest.min(1.0);
    }
    adjusted
}

/// A Poisson mixture of central tails, summed over the terms that count.
fn noncentral_tail(value: f64, freedom: usize, noncentrality: f64) -> f64 {
    let (x, mean) = (value / 2.0, noncentrality / 2.0);
    let reach = 8.0 * mean.sqrt() + 20.0;
    let (first, shape) = ((mean - reach).max(0.0) as usize, freedom as f64 / 2.0);
    let (mut tail, mut sum) = (upper_gamma(shape + first as f64, x), 0.0);
    for count in (first..=(mean + reach) as usize).map(|count| count as f64) {
        sum += poisson(count, mean) * tail;
        tail += poisson(shape + count, x);
    }
    sum
}

/// meanᶜᵒᵘⁿᵗ e⁻ᵐᵉᵃⁿ / Γ(count + 1).
fn poisson(count: f64, mean: f64) -> f64 {
    (count * mean.ln() - mean - lgamma(count + 1.0)).exp()
}

/// The regularised upper incomplete gamma function of a whole or half-whole shape, by Q(a + 1) = Q(a) + xᵃ e⁻ˣ / Γ(a + 1).
fn upper_gamma(shape: f64, x: f64) -> f64 {
    if x <= 0.0 {
        return 1.0;
    }
    let half = shape.fract();
    let start = if half > 0.0 { erfc(x.sqrt()) } else { 0.0 };
    // Terms this far below both the shape and x are lost in rounding.
    let first = (shape.min(x) - 10.0 * x.sqrt() - 50.0).max(0.0) as usize;
    let terms = (first..shape as usize).map(|count| poisson(half + count as f64, x));
    (start + terms.sum::<f64>()).min(1.0)
}

/// The value below which the standard normal has this share.
pub fn normal_quantile(share: f64) -> f64 {
    let tail = share.min(1.0 - share).max(1e-19);
    // Newton's method on the logarithm of the tail, which is concave, from a bound that lies beyond the root.
    let mut z = (-2.0 * tail.ln()).sqrt();
    for _ in 0..20 {
        let beyond = 0.5 * normal_two_sided(z);
        let beyond = if z < 0.0 { 1.0 - beyond } else { beyond };
        let density = (-0.5 * z * z).exp() / std::f64::consts::TAU.sqrt();
        let step = (beyond / tail).ln() * beyond / density;
        z += step;
        if step.abs() < 1e-8 {
            break;
        }
    }
    if share < 0.5 { -z } else { z }
}
