//! One iteration of the estimator, update by update. None of them reads a row of the scores.
//!
//! Items do not depend on each other, so each formula is applied to a band of eight at once.

use super::lanes::Lanes;
use super::matrix::NotPositiveDefinite;
use super::state::State;
use pulp::Simd;

/// The rate of the gamma prior on each residual precision; its shape is 1.
pub const RESIDUAL_PRIOR_RATE: f64 = 0.1;
pub const LARGEST_LOGIT: f64 = 100.0;
pub const LEAST_VARIANCE: f64 = 1e-6;
pub const LARGEST_VARIANCE: f64 = 1e6;

impl<S: Simd> State<S> {
    /// One iteration at the spike variance v.
    #[inline(always)]
    pub fn iterate(&mut self, spike: f64, oblique: bool) -> Result<(), NotPositiveDefinite> {
        self.update_score_covariance()?;
        self.update_score_moments();
        self.rescale_scores();
        if oblique {
            self.update_factor_precision()?;
        }
        self.subtract_later_factors();
        self.update_residual_precisions();
        self.update_inclusion(spike);
        self.update_loading_variances(spike);
        self.update_loadings();
        self.update_inclusion_rate();
        Ok(())
    }

    /// Ω = (Mᵀ diag(τ) M + diag(Vᵀτ) + Π)⁻¹
    #[inline(always)]
    fn update_score_covariance(&mut self) -> Result<(), NotPositiveDefinite> {
        self.weighted_loadings
            .set_scaled_rows(&self.residual_precisions, &self.loadings);
        let precision = &mut self.score_covariance;
        precision.set_symmetric_cross_product(&self.weighted_loadings, &self.loadings);
        for k in 0..self.factors {
            *precision.at_mut(k, k) += self
                .loading_variances
                .column_dot(k, &self.residual_precisions);
        }
        precision.add_scaled(1.0, &self.factor_precision);
        precision.invert(1.0, &self.identity, &mut self.spare)
    }

    /// B = diag(τ) M Ω, C = ZᵀZB, and E = BᵀC + NΩ
    #[inline(always)]
    fn update_score_moments(&mut self) {
        self.score_weights
            .set_product(&self.weighted_loadings, &self.score_covariance);
        self.item_score_products
            .set_product(&self.cross_products, &self.score_weights);
        self.score_products
            .set_symmetric_cross_product(&self.score_weights, &self.item_score_products);
        self.score_products
            .add_scaled(self.observations, &self.score_covariance);
    }

    /// Gives each factor unit variance. With s_k = √(E_kk / N), column k of B and of C is divided by
    /// s_k, and entry (k, l) of E and of Ω by s_k s_l.
    #[inline(always)]
    fn rescale_scores(&mut self) {
        for k in 0..self.factors {
            self.scale[k] = (self.observations / self.score_products.at(k, k)).sqrt();
        }
        self.score_weights.scale_columns(&self.scale);
        self.item_score_products.scale_columns(&self.scale);
        self.score_products.scale_both_sides(&self.scale);
        self.score_covariance.scale_both_sides(&self.scale);
    }

    /// Π = (N + K + 2)(E + I)⁻¹
    #[inline(always)]
    fn update_factor_precision(&mut self) -> Result<(), NotPositiveDefinite> {
        self.factor_precision.copy_from(&self.score_products);
        self.factor_precision.add_scaled(1.0, &self.identity);
        let degrees_of_freedom = self.observations + self.factors as f64 + 2.0;
        self.factor_precision
            .invert(degrees_of_freedom, &self.identity, &mut self.spare)
    }

    /// U_jk = C_jk − Σ_{l>k} E_kl M_jl, which serves both the residual precisions and the loadings.
    #[inline(always)]
    fn subtract_later_factors(&mut self) {
        for band in 0..self.loadings.bands() {
            let (loadings, products) = (
                self.loadings.band(band),
                self.item_score_products.band(band),
            );
            for (k, unexplained) in self.unexplained.band_mut(band).iter_mut().enumerate() {
                let mut rest = products[k];
                for (&loading, weight) in loadings[k + 1..]
                    .iter()
                    .zip(self.score_products.row_from(k, k + 1))
                {
                    rest = rest.minus_product(loading, weight);
                }
                *unexplained = rest;
            }
        }
    }

    /// τ_j = (N/2 + 1) / r_j, where r_j = ½(S_jj − 2 mᵀC_j + mᵀEm + Σ_k E_kk V_jk) + .1 for the item's
    /// loadings m. The bracket equals S_jj + Σ_k (E_kk (M_jk² + V_jk) − 2 M_jk U_jk).
    #[inline(always)]
    fn update_residual_precisions(&mut self) {
        let shape = Lanes::splat(self.simd, self.observations / 2.0 + 1.0);
        for band in 0..self.loadings.bands() {
            let (variances, unexplained) = (
                self.loading_variances.band(band),
                self.unexplained.band(band),
            );
            let mut squares = self.sums_of_squares.cells[band];
            let mut products = Lanes::splat(self.simd, 0.0);
            for (k, &loading) in self.loadings.band(band).iter().enumerate() {
                let second_moment = variances[k].plus_product(loading, loading);
                squares = squares.plus_product(second_moment, self.score_products.at(k, k));
                products = products.plus_product(loading, unexplained[k]);
            }
            self.residual_precisions.cells[band] =
                shape / (squares * 0.5 - products + RESIDUAL_PRIOR_RATE);
        }
    }

    /// logit π_jk = min(100, ½ ln v + logit ρ + ½(M_jk² + V_jk)(1/v − 1)), for the free cells.
    #[inline(always)]
    fn update_inclusion(&mut self, spike: f64) {
        let prior_odds = self.inclusion_rate / (1.0 - self.inclusion_rate);
        let against = Lanes::splat(self.simd, -(spike.sqrt() * prior_odds).ln());
        let slope = 0.5 * (1.0 / spike - 1.0);
        let moments = self
            .loadings
            .cells
            .iter()
            .zip(&self.loading_variances.cells);
        let cells = self.inclusion.cells.iter_mut().zip(&self.free.cells);
        for ((inclusion, &free), (&loading, &variance)) in cells.zip(moments) {
            let second_moment = variance.plus_product(loading, loading);
            let odds_against = against
                .minus_product(second_moment, slope)
                .max(-LARGEST_LOGIT)
                .exp();
            *inclusion = free / (odds_against + 1.0);
        }
    }

    /// V_jk = 1 / (E_kk τ_j + w), within [1e-6, 1e6], and 0 at a fixed zero. The prior precision w is 1
    /// for a present cell, and (1 − π_jk)/v + π_jk = 1 + (1 − π_jk)(1/v − 1) for a free one.
    #[inline(always)]
    fn update_loading_variances(&mut self, spike: f64) {
        let one = Lanes::splat(self.simd, 1.0);
        let spike_excess = 1.0 / spike - 1.0;
        for (band, &residual_precision) in self.residual_precisions.cells.iter().enumerate() {
            let (free, estimated) = (self.free.band(band), self.estimated.band(band));
            let inclusion = self.inclusion.band(band);
            for (k, variance) in self.loading_variances.band_mut(band).iter_mut().enumerate() {
                let prior = one.plus_product(free[k] - inclusion[k], spike_excess);
                let precision =
                    prior.plus_product(residual_precision, self.score_products.at(k, k));
                *variance =
                    (one / precision).max(LEAST_VARIANCE).min(LARGEST_VARIANCE) * estimated[k];
            }
        }
    }

    /// M_jk = V_jk τ_j (C_jk − Σ_{l≠k} E_kl M_jl) = V_jk τ_j (U_jk − Σ_{l<k} E_kl M_jl), for k = 1 … K in
    /// turn, each with the newest M. That order is all that tells the added columns apart at the start.
    #[inline(always)]
    fn update_loadings(&mut self) {
        for k in 0..self.factors {
            for (band, &residual_precision) in self.residual_precisions.cells.iter().enumerate() {
                let loadings = self.loadings.band_mut(band);
                let mut rest = self.unexplained.band(band)[k];
                for (&loading, weight) in
                    loadings[..k].iter().zip(self.score_products.row_from(k, 0))
                {
                    rest = rest.minus_product(loading, weight);
                }
                loadings[k] = self.loading_variances.band(band)[k] * residual_precision * rest;
            }
        }
    }

    /// ρ = (1 + Σ_free π) / (F + 2)
    #[inline(always)]
    fn update_inclusion_rate(&mut self) {
        let mut included = Lanes::splat(self.simd, 0.0);
        for &inclusion in &self.inclusion.cells {
            included = included + inclusion;
        }
        self.inclusion_rate = (1.0 + included.sum()) / (self.free_cells + 2.0);
    }
}
