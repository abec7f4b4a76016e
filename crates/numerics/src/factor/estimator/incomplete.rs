//! The estimator for ratings with missing cells, which are integrated out.
//!
//! The model, the priors and the start are those of `updates`. But a person's factor scores rest only on
//! the items that they rated, an item's parameters only on its n_j raters, and each item has a mean,
//! since its raters need not be typical.

use super::posterior::Posterior;
use super::state::starting_loadings;
use super::updates::{LARGEST_LOGIT, LARGEST_VARIANCE, LEAST_VARIANCE, RESIDUAL_PRIOR_RATE};
use super::{Estimate, Settings};
use crate::factor::design::Constraint;
use crate::factor::missing::{Patterns, ScoreMoments};
use crate::factor::statistics::{Metric, common_covariance};
use crate::linalg::{dot, inverse_positive_definite};
use ndarray::{Array1, Array2, ArrayView2, Axis, s};

/// A parameter's change moves a weighted residual by up to about this multiple, so the tolerance is as strict as with complete data.
const RESIDUAL_LEVERAGE: f64 = 10.0;

struct State<'a> {
    patterns: &'a Patterns,
    constraints: ArrayView2<'a, Constraint>,
    posterior: Posterior,
    /// μ (J)
    means: Array1<f64>,
    /// Π (K × K)
    factor_precision: Array2<f64>,
    /// ρ, the prior probability of inclusion
    inclusion_rate: f64,
}

/// `None` if the estimator breaks down.
pub fn estimate(
    patterns: &Patterns,
    constraints: ArrayView2<Constraint>,
    oblique: bool,
    settings: &Settings,
) -> Option<Estimate> {
    let mut state = State::start(patterns, constraints);
    let (mut iterations, mut converged) = (Vec::new(), false);
    for &spike in &settings.spike_path {
        let (mut iteration, mut before) = (0, state.parameters());
        converged = false;
        while !converged && iteration < settings.max_iterations {
            iteration += 1;
            state.iterate(spike, oblique)?;
            let now = state.parameters();
            let settled =
                |(a, b): (&f64, &f64)| (a - b).abs() * RESIDUAL_LEVERAGE < settings.tolerance;
            converged = iteration > 1 && now.iter().zip(&before).all(settled);
            before = now;
        }
        iterations.push(iteration);
    }
    let elbo = (state.posterior).elbo(constraints, *settings.spike_path.last()?, oblique)?;
    // The raters' standard deviation is not everyone's, so the loadings are put in units of the model's.
    let mut solution = state.posterior.into_solution(constraints, oblique);
    let common = common_covariance(solution.loadings.view(), solution.phi.view());
    let variances = &common.diag() + &solution.uniqueness;
    let deviations = variances.sqrt();
    solution.loadings /= &deviations.view().insert_axis(Axis(1));
    solution.uniqueness /= &variances;
    Some(Estimate {
        solution,
        iterations,
        converged,
        elbo,
        metric: Some(Metric {
            means: state.means,
            deviations,
        }),
    })
}

impl<'a> State<'a> {
    fn start(patterns: &'a Patterns, constraints: ArrayView2<'a, Constraint>) -> Self {
        let (items, factors) = constraints.dim();
        let loadings = starting_loadings(constraints);
        Self {
            patterns,
            constraints,
            posterior: Posterior {
                observations: patterns.persons,
                raters: patterns.raters(),
                loading_variances: &loadings - loadings.pow2(),
                loadings,
                inclusion: Array2::zeros((items, factors)),
                residual_precisions: Array1::ones(items),
                score_log_determinant: None,
                score_products: Array2::eye(factors) * patterns.persons,
            },
            means: Array1::zeros(items),
            factor_precision: Array2::eye(factors),
            inclusion_rate: 0.5,
        }
    }

    /// What the stopping rule watches: M, μ, 1/τ and E/N.
    fn parameters(&self) -> Vec<f64> {
        let it = &self.posterior;
        (it.loadings.iter().chain(&self.means).copied())
            .chain(it.residual_precisions.iter().map(|it| it.recip()))
            .chain(it.score_products.iter().map(|sum| sum / it.observations))
            .collect()
    }

    fn iterate(&mut self, spike: f64, oblique: bool) -> Option<()> {
        let moments = self.score_moments()?;
        let (centre, scale) = self.standardize_scores(&moments);
        if oblique {
            self.update_factor_precision()?;
        }
        self.update_items(&moments, &centre, &scale, spike)?;
        self.update_inclusion_rate();
        Some(())
    }

    /// The factor scores' moments, with Ω_i = (Σ_j τ_j (m_j m_jᵀ + diag V_j) + Π)⁻¹ over person i's items.
    fn score_moments(&self) -> Option<ScoreMoments> {
        let it = &self.posterior;
        let with_means =
            ndarray::concatenate![Axis(1), it.loadings, self.means.view().insert_axis(Axis(1))];
        ScoreMoments::new(
            self.patterns,
            with_means.view(),
            it.loading_variances.view(),
            it.residual_precisions.view(),
            self.factor_precision.view(),
        )
    }

    /// Gives each factor mean 0 and variance 1 over all the persons: E_kl = (Σ_i E[η_ik η_il] − N η̄_k η̄_l) / (s_k s_l),
    /// where η̄ holds the factors' means and s their standard deviations. Returns η̄ and 1/s.
    fn standardize_scores(&mut self, moments: &ScoreMoments) -> (Vec<f64>, Vec<f64>) {
        let (it, factors) = (&mut self.posterior, self.constraints.ncols());
        let centre = &moments.total.slice(s![factors, ..factors]) / it.observations;
        let scatter = |(k, l)| moments.total[(k, l)] - it.observations * centre[k] * centre[l];
        let scale = Array1::from_shape_fn(factors, |k| (it.observations / scatter((k, k))).sqrt());
        it.score_products = Array2::from_shape_fn((factors, factors), |(k, l)| {
            scatter((k.max(l), k.min(l))) * (scale[k] * scale[l])
        });
        it.score_log_determinant =
            Some(moments.log_determinants / it.observations + 2.0 * scale.ln().sum());
        (centre.to_vec(), scale.to_vec())
    }

    /// Π = (N + K + 2)(E + I)⁻¹
    fn update_factor_precision(&mut self) -> Option<()> {
        let (it, factors) = (&self.posterior, self.constraints.ncols());
        let scatter = &it.score_products + Array2::<f64>::eye(factors);
        self.factor_precision =
            inverse_positive_definite(scatter.view())? * (it.observations + factors as f64 + 2.0);
        Some(())
    }

    /// ρ = (1 + Σ_free π) / (F + 2)
    fn update_inclusion_rate(&mut self) {
        let free = (self.constraints.iter()).filter(|&&it| it == Constraint::Free);
        self.inclusion_rate = (1.0 + self.posterior.inclusion.sum()) / (free.count() as f64 + 2.0);
    }

    /// The updates of τ, π, V and M in `updates`, with n_j for N, and with E_j and C_j, taken about the
    /// mean scores η̄_j of the item's raters, for E and C. Then μ_j = −m_jᵀη̄_j, as their mean rating is 0.
    fn update_items(
        &mut self,
        moments: &ScoreMoments,
        centre: &[f64],
        scale: &[f64],
        spike: f64,
    ) -> Option<()> {
        let (it, factors) = (&mut self.posterior, scale.len());
        let prior_logit = (spike.sqrt() * self.inclusion_rate / (1.0 - self.inclusion_rate)).ln();
        let spike_excess = 1.0 / spike - 1.0;
        let (mut scatter, mut products) = (Vec::new(), Vec::new());
        for (item, sums) in moments.by_item.rows().into_iter().enumerate() {
            let (sums, raters) = (sums.to_slice()?, it.raters[item]);
            let totals = &sums[factors * (factors + 1)..];
            scatter.clear();
            for (k, row) in sums.chunks_exact(factors + 1).take(factors).enumerate() {
                let (mean, terms) = (totals[k] / raters, row.iter().zip(totals).zip(scale));
                scatter
                    .extend(terms.map(|((sum, total), by)| (sum - mean * total) * by * scale[k]));
            }
            products.clear();
            let unscaled = moments.item_score_products.row(item);
            products.extend(unscaled.iter().zip(scale).map(|(sum, by)| sum * by));
            let loadings = it.loadings.row_mut(item).into_slice()?;
            let variances = it.loading_variances.row_mut(item).into_slice()?;

            let precision = residual_precision(raters, loadings, variances, &scatter, &products);
            it.residual_precisions[item] = precision;
            self.means[item] = 0.0;
            for (k, row) in scatter.chunks_exact(factors).enumerate() {
                let prior = match self.constraints[(item, k)] {
                    Constraint::Zero => continue,
                    Constraint::Present => 1.0,
                    Constraint::Free => {
                        let second_moment = loadings[k].powi(2) + variances[k];
                        let inclusion = inclusion(prior_logit, second_moment, spike_excess);
                        it.inclusion[(item, k)] = inclusion;
                        1.0 + (1.0 - inclusion) * spike_excess
                    }
                };
                variances[k] = (row[k] * precision + prior)
                    .recip()
                    .clamp(LEAST_VARIANCE, LARGEST_VARIANCE);
                loadings[k] = 0.0;
                loadings[k] = variances[k] * precision * (products[k] - dot(row, loadings));
                self.means[item] -= loadings[k] * (totals[k] / raters - centre[k]) * scale[k];
            }
        }
        Some(())
    }
}

/// τ_j = (n_j/2 + 1) / (½(n_j − 1 − 2 mᵀC_j + mᵀE_j m + Σ_k E_j,kk V_jk) + .1), for the item's loadings m.
fn residual_precision(
    raters: f64,
    loadings: &[f64],
    variances: &[f64],
    scatter: &[f64],
    products: &[f64],
) -> f64 {
    let mut squares = raters - 1.0 - 2.0 * dot(loadings, products);
    for (k, row) in scatter.chunks_exact(loadings.len()).enumerate() {
        squares += loadings[k] * dot(row, loadings) + row[k] * variances[k];
    }
    (raters / 2.0 + 1.0) / (squares / 2.0 + RESIDUAL_PRIOR_RATE)
}

/// logit π_jk = min(100, ½ ln v + logit ρ + ½(M_jk² + V_jk)(1/v − 1))
fn inclusion(prior_logit: f64, second_moment: f64, spike_excess: f64) -> f64 {
    let logit = prior_logit + 0.5 * second_moment * spike_excess;
    1.0 / (1.0 + (-logit.min(LARGEST_LOGIT)).exp())
}
