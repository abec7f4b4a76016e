//! Eight numbers that go through every operation together, in the CPU's vector registers.
//!
//! Everything that touches [`Lanes`] is `inline(always)` and avoids closures: only code inlined into
//! the function that pulp dispatches is compiled for the wider instructions.

use crate::linalg;
use pulp::Simd;
use std::ops::{Add, Div, Mul, Sub};

pub const LANES: usize = 8;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Lanes<S> {
    pub values: [f64; LANES],
    simd: S,
}

/// Evaluates an expression on each vector register of its operands, and gives the results as [`Lanes`].
macro_rules! lanewise {
    (|$simd:ident, $first:ident = $lanes:ident $(, $other:ident)*| $body:expr) => {{
        let mut result = $lanes;
        let $simd = result.simd;
        for at in 0..Lanes::<S>::VECTORS {
            let $first = $lanes.vectors()[at];
            $(let $other = $other.vectors()[at];)*
            S::as_mut_simd_f64s(&mut result.values).0[at] = $body;
        }
        result
    }};
}

impl<S: Simd> Lanes<S> {
    pub const VECTORS: usize = LANES / S::F64_LANES;

    #[inline(always)]
    pub fn splat(simd: S, value: f64) -> Self {
        let lanes = Self {
            values: [0.0; LANES],
            simd,
        };
        lanewise!(|simd, _zero = lanes| simd.splat_f64s(value))
    }

    /// `self + left · right`
    #[inline(always)]
    pub fn plus_product(self, left: Self, right: impl Operand<S>) -> Self {
        let right = right.spread(self.simd);
        lanewise!(|simd, sum = self, left, right| simd.mul_add_e_f64s(left, right, sum))
    }

    /// `self − left · right`
    #[inline(always)]
    pub fn minus_product(self, left: Self, right: impl Operand<S>) -> Self {
        let right = right.spread(self.simd);
        lanewise!(|simd, sum = self, left, right| simd.negate_mul_add_e_f64s(left, right, sum))
    }

    #[inline(always)]
    pub fn min(self, other: impl Operand<S>) -> Self {
        let other = other.spread(self.simd);
        lanewise!(|simd, own = self, other| simd.min_f64s(own, other))
    }

    #[inline(always)]
    pub fn max(self, other: impl Operand<S>) -> Self {
        let other = other.spread(self.simd);
        lanewise!(|simd, own = self, other| simd.max_f64s(own, other))
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        lanewise!(|simd, own = self| simd.abs_f64s(own))
    }

    /// For values within ±709.
    #[inline(always)]
    pub fn exp(self) -> Self {
        lanewise!(|simd, own = self| linalg::exp_in_range(simd, own))
    }

    #[inline(always)]
    pub fn sum(self) -> f64 {
        let mut sum = self.vectors()[0];
        for at in 1..Self::VECTORS {
            sum = self.simd.add_f64s(sum, self.vectors()[at]);
        }
        self.simd.reduce_sum_f64s(sum)
    }

    #[inline(always)]
    pub fn largest(self) -> f64 {
        let mut largest = self.vectors()[0];
        for at in 1..Self::VECTORS {
            largest = self.simd.max_f64s(largest, self.vectors()[at]);
        }
        self.simd.reduce_max_f64s(largest)
    }

    #[inline(always)]
    fn vectors(&self) -> &[S::f64s] {
        S::as_simd_f64s(&self.values).0
    }
}

/// The right side of an operation: lanes, or one number for all of them.
pub trait Operand<S>: Copy {
    fn spread(self, simd: S) -> Lanes<S>;
}

impl<S: Simd> Operand<S> for Lanes<S> {
    #[inline(always)]
    fn spread(self, _: S) -> Self {
        self
    }
}

impl<S: Simd> Operand<S> for f64 {
    #[inline(always)]
    fn spread(self, simd: S) -> Lanes<S> {
        Lanes::splat(simd, self)
    }
}

macro_rules! operator {
    ($name:ident, $method:ident, $vector_method:ident) => {
        impl<S: Simd, Other: Operand<S>> $name<Other> for Lanes<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Other) -> Self {
                let other = other.spread(self.simd);
                lanewise!(|simd, own = self, other| simd.$vector_method(own, other))
            }
        }
    };
}

operator!(Add, add, add_f64s);
operator!(Sub, sub, sub_f64s);
operator!(Mul, mul, mul_f64s);
operator!(Div, div, div_f64s);
