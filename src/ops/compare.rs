//! The `compare` op.

use super::gathered_fits::K_BY_HAND;
use crate::data::fit::Fit;
use crate::data::fit_reading::agreement_columns;
use crate::data::table::{Cell, Table};
use crate::engine::{FINDINGS_FILE, Halt, Input, Op, Output, Task};
use crate::factor::alignment::{Alignment, Overlay, Pair};
use crate::factor::stability::{SupportAgreement, tally};
use crate::row;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Compares a fit with a baseline, on the items that they share.
///
/// General factors pair. Each group factor of the narrower fit takes, on its own, the nearest of the other's over
/// both signs. If two take the same one, the groups' comparison is inadmissible and its columns are empty.
/// Unavailable if either fit did not converge.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Compare {
    /// The fit to compare with, such as `"@study:adopted"`.
    baseline: Input<Fit>,
    /// The fit to compare.
    fit: Input<Fit>,
}

impl Op for Compare {
    const NAME: &'static str = "compare";
    const REVISION: u32 = 1;
    const OUTPUTS: &'static [Output] = &[
        Output::of::<Table>(
            "summary.csv",
            "One row: the general factors' centred r and congruence, the groups' least congruence, agreement on the cells that are free in both fits, and the unmatched factors.",
        ),
        Output::of::<Table>(
            "factors.csv",
            "A row per pair of factors, then per factor without a partner.",
        ),
        Output::of::<Table>(
            "cells.csv",
            "A row per shared item and pair of group factors, in both fits, with the baseline's signs. Empty after a collision.",
        ),
        Output::FINDINGS,
    ];

    fn run(&self, task: &Task) -> Result<(), Halt> {
        let (baseline, fit) = (task.load(&self.baseline)?, task.load(&self.fit)?);
        let baseline = (baseline.if_converged())
            .map_err(|reason| Halt::unavailable(format!("the baseline: {reason}")))?;
        let fit = fit.if_converged().map_err(Halt::unavailable)?;
        let alignment = (baseline.align(fit)).map_err(|error| task.blame(&self.fit, error))?;
        let comparison = Comparison {
            baseline,
            fit,
            baseline_cells: baseline.map().cells(),
            overlay: alignment.overlay(baseline.map(), fit.map()),
            alignment,
        };
        task.save("summary.csv", &comparison.summary())?;
        task.save("factors.csv", &comparison.factors_table())?;
        task.save("cells.csv", &comparison.cells_table())?;
        task.write(FINDINGS_FILE, comparison.findings().as_bytes())
    }
}

struct Comparison<'a> {
    baseline: &'a Fit,
    fit: &'a Fit,
    alignment: Alignment,
    baseline_cells: Overlay,
    overlay: Option<Overlay>,
}

impl Comparison<'_> {
    fn pairs(&self) -> impl Iterator<Item = &Pair> {
        self.alignment.general.iter().chain(&self.alignment.groups)
    }

    /// The factors without a partner: the baseline's, and the fit's.
    fn unmatched(&self) -> [Vec<String>; 2] {
        let of = |fit: &Fit, column: fn(&Pair) -> usize| {
            let factors = fit.factors().into_iter().enumerate();
            factors
                .filter(|(at, _)| self.pairs().all(|pair| column(pair) != *at))
                .map(|(_, name)| name)
                .collect()
        };
        [
            of(self.baseline, |pair| pair.baseline),
            of(self.fit, |pair| pair.other),
        ]
    }

    fn support(&self) -> Option<SupportAgreement> {
        let (own, theirs) = (&self.baseline_cells, self.overlay.as_ref()?);
        let tallies = tally(own.dim(), [own, theirs]);
        Some(SupportAgreement::new(own, theirs, tallies.view()))
    }

    fn k_by_hand(&self) -> bool {
        self.baseline.design.k_by_hand || self.fit.design.k_by_hand
    }

    fn summary(&self) -> Table {
        let [baseline_unmatched, unmatched] = self.unmatched().map(|names| names.join("; "));
        let mut cells: Vec<(&str, Cell)> = vec![
            ("words", self.fit.outcome.statistics.words.into()),
            ("shared_items", self.alignment.rows.len().into()),
            ("baseline_k", self.baseline.design.k().into()),
            ("k", self.fit.design.k().into()),
        ];
        cells.extend(agreement_columns(&self.alignment, self.support()));
        cells.extend([
            ("baseline_unmatched", baseline_unmatched.into()),
            ("unmatched", unmatched.into()),
            ("k_by_hand", self.k_by_hand().into()),
        ]);
        Table::single(cells)
    }

    fn factors_table(&self) -> Table {
        let mut table = Table::new([
            "baseline_factor",
            "factor",
            "flipped",
            "phi",
            "r",
            "rmsd",
            "collision",
        ]);
        let (own, theirs) = (self.baseline.factors(), self.fit.factors());
        for pair in self.pairs() {
            let sharing = (self.pairs())
                .filter(|other| other.baseline == pair.baseline || other.other == pair.other);
            table.push(row![
                &own[pair.baseline],
                &theirs[pair.other],
                pair.flipped,
                pair.congruence,
                pair.correlation,
                pair.rmsd,
                sharing.count() > 1
            ]);
        }
        let [own, theirs] = self.unmatched();
        own.iter().for_each(|name| table.push(row![name]));
        theirs.iter().for_each(|name| table.push(row!["", name]));
        table
    }

    fn cells_table(&self) -> Table {
        let mut table = Table::new([
            "item",
            "baseline_factor",
            "baseline_loading",
            "loading",
            "baseline_pip",
            "pip",
            "baseline_selected",
            "selected",
        ]);
        let factors = self.baseline.factors();
        for (at @ (item, factor), cell) in self.overlay.iter().flat_map(|it| it.indexed_iter()) {
            if let Some((own, theirs)) = self.baseline_cells[at].zip(*cell) {
                table.push(row![
                    &self.baseline.items()[item],
                    &factors[factor],
                    own.loading,
                    theirs.loading,
                    own.pip,
                    theirs.pip,
                    own.selected,
                    theirs.selected
                ]);
            }
        }
        table
    }

    fn findings(&self) -> String {
        let mut text = format!(
            "On {} words and {} shared items, ",
            self.fit.outcome.statistics.words,
            self.alignment.rows.len()
        );
        text += &match self.alignment.least_congruence() {
            Some(phi) => format!("the groups' least congruence with the baseline is {phi:.4}"),
            None => {
                "two group factors take the same partner, so the groups' comparison is inadmissible"
                    .into()
            }
        };
        if let Some(r) = self.alignment.general.and_then(|pair| pair.correlation) {
            text += &format!("; the general factors' centred r is {r:.4}");
        }
        text += ".";
        for (names, whose) in self.unmatched().iter().zip(["baseline", "fit"]) {
            if !names.is_empty() {
                text += &format!(" Unmatched in the {whose}: {}.", names.join(", "));
            }
        }
        if self.k_by_hand() {
            text += &format!(" {K_BY_HAND}");
        }
        text + "\n"
    }
}
