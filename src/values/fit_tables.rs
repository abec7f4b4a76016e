//! The tables that show one fitted factor model.

use super::caveats::K_BY_HAND;
use super::design::wide_table;
use super::fit::{Fit, ParameterCount};
use crate::values::prelude::*;
use ndarray::ArrayView2;
use numerics::factor::design::{Constraint, Structure};
use numerics::factor::identification::is_unrestricted;
use numerics::factor::statistics::aic;

/// The stopping rule can be met on a path that is running away.
const RUNAWAY_LOADING: f64 = 3.0;

impl Fit {
    /// The columns of a one-row summary.
    pub fn summary(&self) -> Vec<(&'static str, Cell)> {
        let (outcome, statistics) = (&self.outcome, &self.outcome.statistics);
        let rank = outcome.parameters_rank;
        let runaway = (self.solution.loadings.iter().any(|loading| loading.abs() > RUNAWAY_LOADING)).then_some(
            "a standardised loading is far above 1: the factors have become collinear, as with near-duplicate items; use fewer",
        );
        let rotatable = (outcome.structure != Structure::Orthogonal && is_unrestricted(self.solution.constraints.view())).then_some(
            "every cell is present, so any rotation of these factors fits as well; use `efa`, or `structure = \"orthogonal\"` with a `rotation`",
        );
        let incomplete = outcome.missing_ratings.is_some_and(|count| count > 0);
        let mut summary = record![
            "structure" = outcome.structure.name(),
            "k" = self.design.k(),
            "factors" = self.solution.loadings.ncols(),
            "items" = self.items().len(),
            (self.unit.plural()) = statistics.words,
            "converged" = outcome.converged,
            "iterations" = outcome
                .iterations
                .iter()
                .copied()
                .fold(0, usize::saturating_add),
            "retried" = outcome.retried,
            "elbo" = outcome.elbo,
            "log_likelihood" = statistics.log_likelihood,
            "parameters" = statistics.parameters,
            "aic" = statistics.aic,
            "bic" = statistics.bic,
            "parameters_rank" = rank,
            "aic_rank" = rank.map(|rank| aic(statistics.log_likelihood, rank)),
            "bic_rank" = rank.map(|_| self.bic(ParameterCount::Rank)),
            "chi_square" = statistics.chi_square,
            "df" = statistics.df,
            "rmsea" = statistics.rmsea,
            "srmr" = statistics.srmr,
            "cfi" = statistics.cfi,
            "tli" = statistics.tli,
            (K_BY_HAND.column) = self.design.k_by_hand,
            "note" = runaway.or(statistics.caveat(incomplete)).or(rotatable)
        ];
        if let Some(count) = outcome.missing_ratings {
            let per_pair = statistics.rmsea_per_pair.or(statistics.rmsea);
            summary.extend(record![
                "missing_ratings" = count,
                "rmsea_per_pair" = per_pair
            ]);
        }
        summary
    }

    /// A row per item and factor. An imposed cell, present by design, has no PIP.
    pub fn cells_table(&self) -> Table {
        let mut table = Table::new(["item", "factor", "loading", "pip", "imposed", "selected"]);
        let (solution, factors) = (&self.solution, self.factors());
        for (cell @ (item, factor), &selected) in self.selected().indexed_iter() {
            let imposed = solution.constraints[cell] == Constraint::Present;
            table.push(row![
                &self.items()[item],
                &factors[factor],
                solution.loadings[cell],
                solution.pip[cell],
                imposed,
                selected
            ]);
        }
        table
    }

    pub fn wide_loadings_table(&self) -> Table {
        wide_table(self.items(), &self.factors(), self.solution.loadings.view())
    }

    pub fn wide_pip_table(&self) -> Table {
        wide_table(self.items(), &self.factors(), self.solution.pip.view())
    }

    pub fn phi_table(&self) -> Table {
        phi_table(&self.factors(), self.solution.phi.view())
    }
}

/// A row per ordered pair of factors.
pub(super) fn phi_table(factors: &[String], phi: ArrayView2<f64>) -> Table {
    let mut table = Table::new(["factor", "other", "correlation"]);
    for ((factor, other), &correlation) in phi.indexed_iter() {
        table.push(row![&factors[factor], &factors[other], correlation]);
    }
    table
}
