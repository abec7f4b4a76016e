//! The `q_screen` op: checks whether maps can serve as Q matrices.

use crate::ops::shared::gathered_fits::usable;
use crate::ops::shared::labelled::stack;
use crate::values::caveats::K_BY_HAND;
use crate::values::fit::Fit;
use crate::values::items::ItemBank;
use flow::engine::{Gathered, Input, Invalid, Member, Op, Output, Task, TaskError};
use numerics::factor::composition::{CONTEXT_SHARE, Screen, leading_set};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tables::DataError;
use tables::table::Table;

/// Screens maps for use as Q matrices: has every item an attribute, and every attribute an item of its own?
///
/// It asks again without the factors of shared context. A map passes if all four answers are yes.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct ScreenQ {
    /// The maps, such as `"@step2[structure=bifactor, *]"`.
    fits: Gathered<Fit>,
    /// The item bank.
    items: Input<ItemBank>,
    /// The bank's column of shared stems. By default `stem`, if there is one.
    stem_column: Option<String>,
    /// A factor is one of shared context if one stem holds more than this share of its squared loadings.
    #[serde(default = "context_share")]
    context_share: f64,
}

fn context_share() -> f64 {
    CONTEXT_SHARE
}

impl Op for ScreenQ {
    const NAME: &'static str = "q_screen";
    const REVISION: u32 = 1;
    const OUTPUTS: &'static [Output] = &[Output::of::<Table>(
        "summary.csv",
        "A row per map: its items with no attribute and its attributes with no item of their own, in full and reduced.",
    ).open()];
    const OPEN_PARAMETERS: &'static [&'static str] = &["stem_column", "context_share"];

    fn check(&self) -> Result<(), Invalid> {
        Invalid::unless(
            (0.0..=1.0).contains(&self.context_share),
            "context_share",
            "must be a share from 0 to 1",
        )
    }

    fn run(&self, task: &Task) -> Result<(), TaskError> {
        let (bank, mut rows) = (task.load(&self.items)?, Vec::new());
        for member in task.gather(&self.fits)? {
            let value = match usable(&member) {
                Ok(fit) => Ok(
                    (self.screen(fit, &bank)).map_err(|error| task.blame(&self.items, error))?
                ),
                Err(reason) => Err(reason),
            };
            let labels = member.labels;
            rows.push(Member { labels, value });
        }
        task.save("summary.csv", &stack(rows).table)
    }
}

impl ScreenQ {
    fn screen(&self, fit: &Fit, bank: &ItemBank) -> Result<Table, DataError> {
        let (stems, factors, selected) = (
            fit.shared_stems(bank, self.stem_column.as_deref())?,
            fit.factors(),
            fit.selected(),
        );
        let groups = fit.general_columns()..factors.len();
        let (context, others): (Vec<usize>, Vec<usize>) = groups.clone().partition(|&factor| {
            leading_set(&stems.rows, fit.solution.loadings.column(factor))
                .is_some_and(|(_, share)| share > self.context_share)
        });
        let names = |columns: &[usize]| {
            let names: Vec<&str> = columns.iter().map(|&at| factors[at].as_str()).collect();
            names.join("; ")
        };
        let full = Screen::new(selected.view(), groups.collect());
        let reduced = Screen::new(selected.view(), others);
        let mut cells = Vec::new();
        for (prefix, screen) in [("full", &full), ("reduced", &reduced)] {
            let ids = screen.zero_rows.iter().map(|&at| fit.items()[at].as_str());
            let own = [
                ("groups", screen.columns.len().into()),
                ("zero_rows", screen.zero_rows.len().into()),
                ("zero_row_items", ids.collect::<Vec<_>>().join(" ").into()),
                ("identity", screen.has_identity().into()),
                ("without_own_item", names(&screen.without_own_item).into()),
            ];
            cells.extend(own.map(|(name, cell)| (format!("{prefix}_{name}"), cell)));
        }
        cells.extend([
            ("context_factors".into(), names(&context).into()),
            (
                "joint_pass".into(),
                (full.passes() && reduced.passes()).into(),
            ),
            (K_BY_HAND.column.into(), fit.design.k_by_hand.into()),
        ]);
        Ok(Table::single(cells))
    }
}
