//! The exponential function on vectors of `f64`, accurate to about one unit in the last place.

use std::f64::consts::{LN_2, LOG2_E};

use pulp::{Simd, WithSimd};

/// What `LN_2` lacks of ln 2.
const LN_2_REST: f64 = 2.3190468138462996e-17;
/// Adding this rounds to an integer n and leaves n + 1023, a biased exponent, in the lowest bits.
const ROUNDER: f64 = (3u64 << 51) as f64 + 1023.0;
/// The Chebyshev interpolant of (eʳ − 1 − r) / r² on |r| ≤ ½ ln 2, lowest degree first.
const COEFFICIENTS: [f64; 10] = [
    0.5000000000000001,
    0.16666666666666669,
    0.04166666666662416,
    0.008333333333330063,
    0.0013888888917199863,
    0.00019841269863042963,
    2.4801521317484083e-05,
    2.7557268476553695e-06,
    2.7620078203806394e-07,
    2.5100377619606372e-08,
];

/// eˣ in every lane. It is 0 below −708.75, so −∞ is welcome, and ∞ above 709.43. NaN stays NaN.
#[inline(always)]
pub fn exp<S: Simd>(simd: S, x: S::f64s) -> S::f64s {
    let (lowest, highest) = (simd.splat_f64s(-709.0), simd.splat_f64s(709.6));
    let x = simd.select_f64s(simd.less_than_f64s(x, lowest), lowest, x);
    let x = simd.select_f64s(simd.greater_than_f64s(x, highest), highest, x);
    exp_in_range(simd, x)
}

/// [`exp`] for lanes known to lie within ±709; others give nonsense.
#[inline(always)]
pub fn exp_in_range<S: Simd>(simd: S, x: S::f64s) -> S::f64s {
    // eˣ = 2ⁿ eʳ, with n the integer nearest to x / ln 2.
    let mut power = simd.mul_add_f64s(x, simd.splat_f64s(LOG2_E), simd.splat_f64s(ROUNDER));
    let n = simd.sub_f64s(power, simd.splat_f64s(ROUNDER));
    let r = simd.mul_add_f64s(n, simd.splat_f64s(-LN_2), x);
    let r = simd.mul_add_f64s(n, simd.splat_f64s(-LN_2_REST), r);
    for bits in bytemuck::cast_slice_mut::<S::f64s, u64>(std::slice::from_mut(&mut power)) {
        *bits <<= 52;
    }

    // Even and odd terms apart, to halve the chain of dependent operations.
    let square = simd.mul_f64s(r, r);
    let mut even = simd.splat_f64s(COEFFICIENTS[8]);
    let mut odd = simd.splat_f64s(COEFFICIENTS[9]);
    for degree in [6, 4, 2, 0] {
        even = simd.mul_add_e_f64s(even, square, simd.splat_f64s(COEFFICIENTS[degree]));
        odd = simd.mul_add_e_f64s(odd, square, simd.splat_f64s(COEFFICIENTS[degree + 1]));
    }
    let excess = simd.mul_add_e_f64s(simd.mul_add_e_f64s(odd, r, even), square, r);
    simd.mul_f64s(simd.add_f64s(excess, simd.splat_f64s(1.0)), power)
}

/// Replaces every value by its [`exp`], with the widest vectors that the CPU has.
pub fn exp_in_place(values: &mut [f64]) {
    struct Exponentiate<'a>(&'a mut [f64]);

    impl WithSimd for Exponentiate<'_> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let (vectors, rest) = S::as_mut_simd_f64s(self.0);
            for vector in vectors {
                *vector = exp(simd, *vector);
            }
            simd.partial_store_f64s(rest, exp(simd, simd.partial_load_f64s(rest)));
        }
    }

    pulp::Arch::new().dispatch(Exponentiate(values));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_within_one_unit_in_the_last_place() {
        let arguments: Vec<f64> = (-50_000..=50_000)
            .map(|step| f64::from(step) * 0.014_159)
            .collect();
        let mut values = arguments.clone();
        exp_in_place(&mut values);
        for (x, value) in arguments.into_iter().zip(values) {
            for value in [value, exp(pulp::Scalar::new(), x)] {
                assert!(
                    value.to_bits().abs_diff(x.exp().to_bits()) <= 1,
                    "exp({x}) = {value}"
                );
            }
        }
    }

    #[test]
    fn handles_the_extremes() {
        let mut values = [
            f64::NEG_INFINITY,
            -800.0,
            0.0,
            800.0,
            f64::INFINITY,
            f64::NAN,
        ];
        exp_in_place(&mut values);
        assert_eq!(values[..5], [0.0, 0.0, 1.0, f64::INFINITY, f64::INFINITY]);
        assert!(values[5].is_nan());
    }
}
