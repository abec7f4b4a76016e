//! The `adopt` op.

use super::design::{DESIGN, DESIGN_TABLE, save_design};
use super::gathered_fits::{K_BY_HAND, none_usable, same_data, usable};
use crate::data::fit::{Fit, ParameterCount};
use crate::data::ids::ItemId;
use flow::engine::{FINDINGS_FILE, Gathered, Halt, Invalid, Labels, Op, Output, Task};
use ndarray::s;
use numerics::factor::markers::{TIE_BAND, adopt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tables::table::{Cell, Table};

/// Adopts the converged fit with the lowest BIC as the semantic map, and orients its factors.
///
/// BIC is by the rank count if every fit has it. A later stage can read the result as a fit or as a design.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Adopt {
    /// The fits to choose from, such as `"@step2[depth=4, rule=*, structure=bifactor]"`.
    fits: Gathered<Fit>,
    /// A fit with disjoint markers is adopted if its BIC is within this of the lowest.
    #[serde(default = "tie_band")]
    tie_band: f64,
}

pub fn tie_band() -> f64 {
    TIE_BAND
}

pub fn check_tie_band(tie_band: f64) -> Result<(), Invalid> {
    Invalid::unless(tie_band >= 0.0, "tie_band", "must not be negative")
}

impl Op for Adopt {
    const NAME: &'static str = "adopt";
    const REVISION: u32 = 1;
    const OUTPUTS: &'static [Output] = &[
        Output::of::<Fit>("result.json", "The adopted fit, with its signs oriented.").open(),
        Output::of::<Table>(
            "summary.csv",
            "One row: which fit was adopted, its selected cells and its fit statistics.",
        )
        .open(),
        Output::of::<Table>(
            "map.csv",
            "A row per item and factor: loading, PIP, and whether it is imposed and selected.",
        )
        .open(),
        Output::of::<Table>("loadings.csv", "The loadings, a column per factor.").open(),
        Output::of::<Table>(
            "pip.csv",
            "The PIPs, a column per factor; empty where a cell is not free.",
        )
        .open(),
        DESIGN,
        DESIGN_TABLE,
        Output::FINDINGS,
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["tie_band"];

    fn check(&self) -> Result<(), Invalid> {
        check_tie_band(self.tie_band)
    }

    fn run(&self, task: &Task) -> Result<(), Halt> {
        let gathered = task.gather(&self.fits)?;
        let candidates: Vec<(&Labels, &Fit)> = gathered
            .iter()
            .filter_map(|member| Some((&member.labels, usable(member).ok()?)))
            .collect();
        for pair in candidates.windows(2) {
            same_data(pair[0], pair[1])?;
        }
        let count = ParameterCount::shared_by(candidates.iter().map(|&(_, fit)| fit));
        let criteria: Vec<_> = candidates
            .iter()
            .map(|(_, fit)| {
                (
                    fit.bic(count),
                    fit.design.marking.map(|marking| marking.rule),
                )
            })
            .collect();
        let (labels, fit) =
            candidates[adopt(&criteria, self.tie_band).ok_or_else(|| none_usable(&gathered))?];
        let fit = fit.oriented();

        let adopted = Adopted::new(labels, &fit, gathered.len() - candidates.len());
        task.save("summary.csv", &adopted.summary())?;
        task.write(FINDINGS_FILE, adopted.findings(count).as_bytes())?;
        task.save(
            "map.csv",
            &fit.cells_table()
                .with_constant("k_by_hand", fit.design.k_by_hand.into()),
        )?;
        task.save("loadings.csv", &fit.wide_loadings_table())?;
        task.save("pip.csv", &fit.wide_pip_table())?;
        save_design(task, &fit.design)?;
        task.save("result.json", &fit)
    }
}

struct Adopted<'a> {
    labels: &'a Labels,
    fit: &'a Fit,
    /// How many selected cells each item has, without the general factor.
    groups_of_item: Vec<usize>,
    unusable_fits: usize,
}

impl<'a> Adopted<'a> {
    fn new(labels: &'a Labels, fit: &'a Fit, unusable_fits: usize) -> Self {
        let selected = fit.selected().mapv(usize::from);
        let groups_of_item = selected
            .slice(s![.., fit.general_columns()..])
            .rows()
            .into_iter()
            .map(|row| row.sum())
            .collect();
        Self {
            labels,
            fit,
            groups_of_item,
            unusable_fits,
        }
    }

    fn summary(&self) -> Table {
        let items = self.fit.items().iter().zip(&self.groups_of_item);
        let without: Vec<&str> = items
            .filter(|&(_, &groups)| groups == 0)
            .map(|(item, _)| item)
            .map(ItemId::as_str)
            .collect();
        let own: [(&str, Cell); 6] = [
            ("adopted", self.labels.to_string().into()),
            (
                "rule",
                self.fit
                    .design
                    .marking
                    .map(|marking| marking.rule.name())
                    .into(),
            ),
            (
                "selected_group_cells",
                self.groups_of_item.iter().sum::<usize>().into(),
            ),
            ("items_without_group", without.join(" ").into()),
            (
                "largest_row",
                self.groups_of_item.iter().max().copied().into(),
            ),
            ("unusable_fits", self.unusable_fits.into()),
        ];
        Table::single(own.into_iter().chain(self.fit.summary()))
    }

    fn findings(&self, count: ParameterCount) -> String {
        let Self { fit, .. } = self;
        let markers = fit
            .design
            .marking
            .map(|marking| format!(" and the {} marker rule", marking.rule.name()));
        let mut text = format!(
            "The adopted map is the {} fit with K = {}{} (BIC {:.1}); it selects {} of {} item-by-group cells.",
            fit.outcome.structure.name(),
            fit.design.k(),
            markers.unwrap_or_default(),
            fit.bic(count),
            self.groups_of_item.iter().sum::<usize>(),
            fit.design.cells.len(),
        );
        if self.unusable_fits > 0 {
            text += &format!(
                " Fits left out as unavailable or unconverged: {}.",
                self.unusable_fits
            );
        }
        if fit.design.k_by_hand {
            text += &format!(" {K_BY_HAND}");
        }
        text + "\n"
    }
}
