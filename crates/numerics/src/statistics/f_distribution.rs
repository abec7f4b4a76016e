//! Quantiles of the F distribution.

const MAX_TERMS: usize = 10_000;

/// The value below which an F variable with these degrees of freedom falls with this chance.
pub fn f_quantile(chance: f64, numerator: f64, denominator: f64) -> f64 {
    let (mut low, mut high) = (0.0, 1.0);
    for _ in 0..60 {
        let middle = (low + high) / 2.0;
        match incomplete_beta(middle, numerator / 2.0, denominator / 2.0) < chance {
            true => low = middle,
            false => high = middle,
        }
    }
    denominator * low / (numerator * (1.0 - low))
}

/// The regularised Iₓ(a, b), by its continued fraction (DLMF 8.17.22) and Lentz's method.
fn incomplete_beta(x: f64, a: f64, b: f64) -> f64 {
    let is_mirrored = x > (a + 1.0) / (a + b + 2.0);
    let (x, a, b) = if is_mirrored {
        (1.0 - x, b, a)
    } else {
        (x, a, b)
    };
    let log_beta = libm::lgamma(a) + libm::lgamma(b) - libm::lgamma(a + b);
    let front = libm::exp(a * libm::log(x) + b * libm::log1p(-x) - log_beta) / a;
    let (mut fraction, mut upper, mut lower) = (1.0, 1.0, 0.0);
    for term in 1..MAX_TERMS {
        let m = (term / 2) as f64;
        let coefficient = match term % 2 {
            0 => m * (b - m) * x / ((a + 2.0 * m - 1.0) * (a + 2.0 * m)),
            _ => -(a + m) * (a + b + m) * x / ((a + 2.0 * m) * (a + 2.0 * m + 1.0)),
        };
        lower = 1.0 / (1.0 + coefficient * lower);
        upper = 1.0 + coefficient / upper;
        fraction *= upper * lower;
        if (upper * lower - 1.0).abs() < 1e-15 {
            break;
        }
    }
    if is_mirrored {
        1.0 - front / fraction
    } else {
        front / fraction
    }
}
