//! Functions of one row, written without branches or library calls so that they vectorise.
//!
//! They are inlined into `pulp`'s dispatch, which compiles them for the CPU that it finds.

/// Compiles the expression for each kind of vector unit, and runs the one for this CPU.
macro_rules! vectorized {
    ($body:expr) => {
        $crate::backend::fused::vector_math::dispatch(
            #[inline(always)]
            || $body,
        )
    };
}
pub(super) use vectorized;

/// The bound makes the closure an `FnOnce`. Any other kind is called through a shim that is not
/// inlined, and so is compiled without vector instructions: fifteen times slower.
#[inline(always)]
pub(super) fn dispatch(kernel: impl FnOnce()) {
    pulp::Arch::new().dispatch(kernel);
}

/// Independent partial results, fixed so that sums do not depend on the CPU's vector width.
const LANES: usize = 8;

/// Folds `term` of each value with `combine`, of which `identity` is the neutral element.
#[inline(always)]
fn reduce(
    values: &[f32],
    identity: f32,
    term: impl Fn(f32) -> f32,
    combine: impl Fn(f32, f32) -> f32,
) -> f32 {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut lanes = [identity; LANES];
    for chunk in chunks {
        for lane in 0..LANES {
            lanes[lane] = combine(lanes[lane], term(chunk[lane]));
        }
    }
    let total = lanes.into_iter().fold(identity, &combine);
    rest.iter().fold(total, |total, &x| combine(total, term(x)))
}

#[inline(always)]
fn mean(values: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    reduce(values, 0.0, term, |a, b| a + b) / values.len() as f32
}

/// Unlike `f32::max`, a single instruction.
#[inline(always)]
fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// eˣ for x ≤ 0, as 2ⁿ·eʳ with |r| ≤ ln 2 / 2.
///
/// It stops falling at e⁻⁶⁰, which no f32 sum can feel, and so yields no slow subnormal numbers.
#[inline(always)]
fn exp(x: f32) -> f32 {
    // Adding 1.5·2²³ rounds to an integer, and leaves that integer in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    const LN_2_HIGH: f32 = 355.0 / 512.0;
    const LN_2_LOW: f32 = (std::f64::consts::LN_2 - LN_2_HIGH as f64) as f32;
    const TAYLOR: [f32; 7] = [1. / 720., 1. / 120., 1. / 24., 1. / 6., 0.5, 1., 1.];
    let x = larger(-60.0, x);
    let rounded = x.mul_add(std::f32::consts::LOG2_E, ROUNDER);
    let n = rounded - ROUNDER;
    let r = n.mul_add(-LN_2_LOW, n.mul_add(-LN_2_HIGH, x));
    let power = f32::from_bits(rounded.to_bits().wrapping_add(127) << 23);
    power * polynomial(TAYLOR, r)
}

/// Coefficients from the highest power down.
#[inline(always)]
fn polynomial<const N: usize>(coefficients: [f32; N], x: f32) -> f32 {
    let mut value = coefficients[0];
    for &coefficient in &coefficients[1..] {
        value = value.mul_add(x, coefficient);
    }
    value
}

/// x·Φ(x), with erf by Abramowitz and Stegun's formula 7.1.26, which is within 1.5·10⁻⁷.
#[inline(always)]
pub(super) fn gelu(x: f32) -> f32 {
    const P: f32 = 0.327_591_1 * std::f32::consts::FRAC_1_SQRT_2;
    const A: [f32; 5] = [
        1.061_405_4,
        -1.453_152_1,
        1.421_413_8,
        -0.284_496_72,
        0.254_829_6,
    ];
    let t = 1.0 / x.abs().mul_add(P, 1.0);
    let tail = 0.5 * t * polynomial(A, t) * exp(-0.5 * x * x);
    (-x.abs()).mul_add(tail, larger(x, 0.0))
}

/// x / (1 + e⁻ˣ).
#[inline(always)]
pub(super) fn silu(x: f32) -> f32 {
    let decay = exp(-x.abs());
    let numerator = if x < 0.0 { x * decay } else { x };
    numerator / (1.0 + decay)
}

#[inline(always)]
pub(super) fn add(sum: &mut [f32], addend: &[f32]) {
    for (x, addend) in sum.iter_mut().zip(addend) {
        *x += addend;
    }
}

#[inline(always)]
pub(super) fn add_scaled(sum: &mut [f32], scale: f32, addend: &[f32]) {
    for (x, addend) in sum.iter_mut().zip(addend) {
        *x = addend.mul_add(scale, *x);
    }
}

#[inline(always)]
pub(super) fn dot(a: &[f32], b: &[f32]) -> f32 {
    // Twice the lanes, since each product waits for the one before it in its lane.
    let (a, rest_of_a) = a.as_chunks::<{ 2 * LANES }>();
    let (b, rest_of_b) = b.as_chunks::<{ 2 * LANES }>();
    let mut lanes = [0.0; 2 * LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..2 * LANES {
            lanes[lane] = a[lane].mul_add(b[lane], lanes[lane]);
        }
    }
    let rest = rest_of_a.iter().zip(rest_of_b);
    rest.fold(reduce(&lanes, 0.0, |x| x, |a, b| a + b), |sum, (a, &b)| {
        a.mul_add(b, sum)
    })
}

#[inline(always)]
pub(super) fn softmax(row: &mut [f32]) {
    let top = reduce(row, f32::NEG_INFINITY, |x| x, larger);
    for x in row.iter_mut() {
        *x = exp(*x - top);
    }
    let scale = 1.0 / reduce(row, 0.0, |x| x, |a, b| a + b);
    for x in row {
        *x *= scale;
    }
}

/// (x − mean) / √(variance + ε) · weight + bias.
#[inline(always)]
pub(super) fn layer_norm(row: &mut [f32], weight: &[f32], bias: &[f32], epsilon: f32) {
    let centre = mean(row, |x| x);
    let scale = 1.0 / (mean(row, |x| (x - centre) * (x - centre)) + epsilon).sqrt();
    for ((x, &weight), &bias) in row.iter_mut().zip(weight).zip(bias) {
        *x = ((*x - centre) * scale).mul_add(weight, bias);
    }
}

/// x / √(mean square + ε) · weight.
#[inline(always)]
pub(super) fn rms_norm(row: &mut [f32], weight: &[f32], epsilon: f32) {
    let scale = 1.0 / (mean(row, |x| x * x) + epsilon).sqrt();
    for (x, &weight) in row.iter_mut().zip(weight) {
        *x = *x * scale * weight;
    }
}

/// Turns each pair (xᵢ, xᵢ₊ₙ/₂) by its angle. `angles` holds the cosines, then the sines.
#[inline(always)]
pub(super) fn rotate(row: &mut [f32], angles: &[f32]) {
    let (first, second) = row.split_at_mut(row.len() / 2);
    let (cosines, sines) = angles.split_at(angles.len() / 2);
    for (((x, y), &cos), &sin) in first.iter_mut().zip(second).zip(cosines).zip(sines) {
        (*x, *y) = (*x * cos - *y * sin, *y * cos + *x * sin);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn worst_error(fast: fn(f32) -> f32, exact: fn(f64) -> f64) -> f64 {
        let errors = (-100_000..=100_000).map(|step| {
            let x = step as f32 / 1000.0;
            (f64::from(fast(x)) - exact(x.into())).abs() / f64::from(x.abs().max(1.0))
        });
        errors.max_by(f64::total_cmp).unwrap()
    }

    #[test]
    fn activations_are_exact_to_the_precision_of_f32() {
        let exact_gelu = |x: f64| 0.5 * x * (1.0 + libm::erf(x / 2f64.sqrt()));
        assert!(worst_error(gelu, exact_gelu) < 3e-7);
        assert!(worst_error(silu, |x| x / (1.0 + (-x).exp())) < 3e-7);
    }

    #[test]
    fn softmax_is_exact_at_every_length_and_for_large_scores() {
        for length in 1..40 {
            let scores: Vec<f32> = (0..length).map(|i| 500.0 + (i * 7 % 23) as f32).collect();
            let total: f64 = scores.iter().map(|&x| f64::from(x).exp()).sum();
            let mut row = scores.clone();
            softmax(&mut row);
            for (got, score) in row.into_iter().zip(scores) {
                assert!((f64::from(got) * total / f64::from(score).exp() - 1.0).abs() < 1e-6);
            }
        }
    }
}
