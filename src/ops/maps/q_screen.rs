//! The `q_screen` op: checks whether maps can serve as Q matrices.

use crate::ops::prelude::*;
use crate::ops::shared::gathered_fits::usable;
use numerics::factor::composition::{CONTEXT_SHARE, Screen, leading_set};

/// Screens maps for use as Q matrices: has every item an attribute, and every attribute an item of its own?
///
/// It asks again without the factors of shared context. A map passes if all four answers are yes.
#[serde_inline_default]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct ScreenQ {
    /// The maps, such as `"@step2[structure=bifactor, *]"`.
    fits: Gathered<Fit>,
    /// The item bank.
    items: Input<ItemBank>,
    /// The bank's column of shared stems. By default `stem`, if there is one.
    stem_column: Option<String>,
    /// A factor is one of shared context if one stem holds more than this share of its squared loadings.
    #[serde_inline_default(CONTEXT_SHARE)]
    context_share: f64,
}

impl Op for ScreenQ {
    const NAME: &'static str = "q_screen";
    const REVISION: u32 = 2;
    const OUTPUTS: &'static [Output] = &[
        Output::open_table(
            "summary.csv",
            "A row per map: its items with no attribute and its attributes with no item of their own, in full and reduced.",
        ),
        Output::KEPT.open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["stem_column", "context_share"];

    fn check(&self) -> Result<(), Invalid> {
        Invalid::unless_share(self.context_share, "context_share")
    }

    fn run(&self, task: &Task) -> Result<()> {
        let (bank, mut rows, mut passes) = (task.load(&self.items)?, Vec::new(), Vec::new());
        for member in task.gather(&self.fits)? {
            let value = match usable(&member) {
                Ok(fit) => Ok(self.screen(fit, &bank).blame(task, &self.items)?),
                Err(reason) => Err(reason),
            };
            passes.extend(value.iter().map(|it| it.1));
            rows.push(Member {
                labels: member.labels,
                value: value.map(|it| it.0),
            });
        }
        task.keep(&passes)?;
        task.save("summary.csv", &stack(rows).table)
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        results.each(|passes: &Vec<bool>| {
let failed = passes.iter().filter(|&&it| !it).count();
let sentence = format!(
"{failed} of {} would make a poor Q matrix: some item has no attribute, or some attribute no item of its own.",
counted(passes.len(), "map")
);
Vec::from_iter((failed > 0).then(|| Finding::caution(sentence).shown_in("summary.csv")))
})
    }
}

impl ScreenQ {
    /// Its row, and whether it passes.
    fn screen(&self, fit: &Fit, bank: &ItemBank) -> Result<(Table, bool), DataError> {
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
            let own = record![
                "groups" = screen.columns.len(),
                "zero_rows" = screen.zero_rows.len(),
                "zero_row_items" = ids.collect::<Vec<_>>().join(" "),
                "identity" = screen.has_identity(),
                "without_own_item" = names(&screen.without_own_item)
            ];
            cells.extend(
                own.into_iter()
                    .map(|(name, cell)| (format!("{prefix}_{name}"), cell)),
            );
        }
        cells.extend([
            ("context_factors".into(), names(&context).into()),
            (
                "joint_pass".into(),
                (full.passes() && reduced.passes()).into(),
            ),
            (K_BY_HAND.column.into(), fit.design.k_by_hand.into()),
        ]);
        Ok((Table::single(cells), full.passes() && reduced.passes()))
    }
}
