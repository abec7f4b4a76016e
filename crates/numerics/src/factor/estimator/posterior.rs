//! The state that the estimator ended in, and what is read from it: the solution and the evidence lower bound.

use super::state::State;
use super::updates::RESIDUAL_PRIOR_RATE;
use crate::factor::design::Constraint;
use crate::factor::map::Solution;
use crate::linalg;
use libm::lgamma;
use ndarray::{Array1, Array2, ArrayView2, Axis, Zip};
use pulp::Simd;
use std::f64::consts::{LN_2, PI, TAU};

/// Keeps the entropy of an inclusion probability finite.
const LEAST_PROBABILITY: f64 = 1e-12;

/// The fields of [`State`] of the same names, as plain arrays.
pub struct Posterior {
    pub observations: f64,
    /// n_j, the rows that have each item.
    pub raters: Array1<f64>,
    pub loadings: Array2<f64>,
    pub loading_variances: Array2<f64>,
    pub inclusion: Array2<f64>,
    pub residual_precisions: Array1<f64>,
    /// ln|Ω|, or its mean over persons who differ in Ω.
    pub score_log_determinant: Option<f64>,
    pub score_products: Array2<f64>,
}

impl Posterior {
    pub fn of<S: Simd>(state: &State<S>) -> Self {
        let loadings = state.loadings.to_array();
        Self {
            observations: state.observations,
            raters: Array1::from_elem(loadings.nrows(), state.observations),
            loadings,
            loading_variances: state.loading_variances.to_array(),
            inclusion: state.inclusion.to_array(),
            residual_precisions: state.residual_precisions.to_array().remove_axis(Axis(1)),
            score_log_determinant: linalg::log_determinant(
                state.score_covariance.to_array().view(),
            ),
            score_products: state.score_products.to_array(),
        }
    }

    /// M with each column of negative mean flipped; π; Φ, which is E + I scaled to correlations; and 1/τ.
    pub fn into_solution(self, constraints: ArrayView2<Constraint>, oblique: bool) -> Solution {
        let mut phi = Array2::eye(constraints.ncols());
        if oblique {
            let scatter = &self.score_products + &phi;
            phi = Array2::from_shape_fn(scatter.dim(), |(k, l)| {
                scatter[(k, l)] / (scatter[(k, k)] * scatter[(l, l)]).sqrt()
            });
        }
        let mut solution = Solution {
            pip: Zip::from(constraints)
                .and(&self.inclusion)
                .map_collect(|&constraint, &pip| (constraint == Constraint::Free).then_some(pip)),
            constraints: constraints.to_owned(),
            loadings: self.loadings,
            phi,
            uniqueness: self.residual_precisions.recip(),
        };
        for factor in 0..constraints.ncols() {
            if solution.loadings.column(factor).sum() < 0.0 {
                solution.flip(factor);
            }
        }
        solution
    }

    /// The evidence lower bound at the last spike variance, unless it is not a finite number.
    pub fn elbo(
        &self,
        constraints: ArrayView2<Constraint>,
        spike: f64,
        oblique: bool,
    ) -> Option<f64> {
        let elbo = self.residual_term()
            + self.factor_term(oblique)?
            + self.loading_term(constraints, spike);
        elbo.is_finite().then_some(elbo)
    }

    /// Σ_j (−½n_j ln 2π + ln .1 − a_j ln r_j + lnΓ(a_j)), with a_j = n_j/2 + 1 and r_j = a_j / τ_j
    fn residual_term(&self) -> f64 {
        let term = |(raters, precision): (&f64, &f64)| {
            let shape = raters / 2.0 + 1.0;
            let constant = -0.5 * raters * TAU.ln() + RESIDUAL_PRIOR_RATE.ln() + lgamma(shape);
            constant - shape * (shape / precision).ln()
        };
        self.raters
            .iter()
            .zip(&self.residual_precisions)
            .map(term)
            .sum()
    }

    /// ½N ln|Ω| + ½NK + T, where T is −½ tr E for orthogonal factors and
    /// c(2K + 1, I) − c(N + 2K + 1, E + I) for oblique ones.
    fn factor_term(&self, oblique: bool) -> Option<f64> {
        let factors = self.score_products.nrows();
        let k = factors as f64;
        let prior = if oblique {
            let scatter = linalg::log_determinant(
                (&self.score_products + Array2::<f64>::eye(factors)).view(),
            )?;
            wishart_constant(2.0 * k + 1.0, 0.0, factors)
                - wishart_constant(self.observations + 2.0 * k + 1.0, scatter, factors)
        } else {
            -0.5 * self.score_products.diag().sum()
        };
        Some(0.5 * self.observations * (self.score_log_determinant? + k) + prior)
    }

    /// ½ Σ_present (ln V + 1 − M² − V) + ½ Σ_free (ln V + 1 − (1 − π) ln v − (M² + V)((1 − π)/v + π))
    /// \+ ln Beta(1 + Σπ, 1 + F − Σπ) − Σ_free (π ln π + (1 − π) ln(1 − π))
    fn loading_term(&self, constraints: ArrayView2<Constraint>, spike: f64) -> f64 {
        let (mut sum, mut included, mut excluded) = (0.0, 0.0, 0.0);
        for (cell, constraint) in constraints.indexed_iter() {
            let variance = self.loading_variances[cell];
            let second_moment = self.loadings[cell].powi(2) + variance;
            match constraint {
                Constraint::Zero => {}
                Constraint::Present => sum += 0.5 * (variance.ln() + 1.0 - second_moment),
                Constraint::Free => {
                    let slab =
                        self.inclusion[cell].clamp(LEAST_PROBABILITY, 1.0 - LEAST_PROBABILITY);
                    let rest = 1.0 - slab;
                    sum += 0.5
                        * (variance.ln() + 1.0
                            - rest * spike.ln()
                            - second_moment * (rest / spike + slab));
                    sum -= slab * slab.ln() + rest * rest.ln();
                    included += slab;
                    excluded += rest;
                }
            }
        }
        sum + lgamma(1.0 + included) + lgamma(1.0 + excluded) - lgamma(2.0 + included + excluded)
    }
}

/// c(ξ, L) = ½(ξ − K + 1)(ln|L| − K ln 2) − ¼K(K − 1) ln π − Σ_{k=1..K} lnΓ((ξ − K − k)/2 + 1)
fn wishart_constant(shape: f64, log_determinant: f64, factors: usize) -> f64 {
    let k = factors as f64;
    let gammas: f64 = (1..=factors)
        .map(|index| lgamma((shape - k - index as f64) / 2.0 + 1.0))
        .sum();
    0.5 * (shape - k + 1.0) * (log_determinant - k * LN_2) - 0.25 * k * (k - 1.0) * PI.ln() - gammas
}
