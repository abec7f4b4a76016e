//! The `table` op.

use crate::ops::prelude::*;
use crate::ops::shared::map_agreement::{self, Comparisons, MapAgreement};
use crate::ops::shared::stacked::{select, summarise};

/// Stacks one CSV output of many tasks, with their axes as columns.
///
/// An unavailable task stays as a row, with its reason in the column `unavailable`.
/// A stack of comparisons of maps also gets a finding and a figure.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Stack {
    /// The tables to stack, such as `"@sweep[*]/summary.csv"`. With a table of label → reference,
    /// the labels make the column `source`.
    from: Gathered<Table>,
    /// The columns to keep beside the axes, in this order. All by default.
    columns: Option<Vec<String>>,
    /// Summarises by these axes or columns: per group the count of rows and of unavailable tasks,
    /// and the mean and standard deviation of each numeric column. `[]` makes one group of all.
    by: Option<Vec<String>>,
}

impl Op for Stack {
    const NAME: &'static str = "table";
    const REVISION: u32 = 2;
    const PASSES_ON: bool = true;
    const OUTPUTS: &'static [Output] = &[
        Output::open_table("table.csv", "The stacked or summarised table."),
        Output::KEPT.open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["columns", "by"];
    const FIGURES: &'static [FigureSpec] = &[map_agreement::figure_spec(|stage| {
        stage.draw_each(|task| Ok(map_agreement::figure(task.kept()?)))
    })];

    fn run(&self, task: &Task) -> Result<()> {
        let members = task.gather(&self.from)?;
        let mut comparisons = Comparisons::new();
        for member in &members {
            let rows = member.value.iter().flat_map(MapAgreement::rows_of);
            comparisons.extend(
                rows.map(|(pair, it)| (pair.unwrap_or_else(|| member.labels.spoken()), it)),
            );
        }
        if comparisons.len() > 1 && self.by.is_none() {
            task.keep(&comparisons)?;
        }
        let mut stacked = stack(members);
        if let Some(columns) = &self.columns {
            let groups = self.by.iter().flatten();
            stacked = select(&stacked, groups.chain(columns))?;
        }
        match &self.by {
            Some(by) => task.save(
                "table.csv",
                &summarise(&stacked, by, self.columns.as_deref().unwrap_or_default())?,
            ),
            None => task.save("table.csv", &stacked.table),
        }
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        results.each(|comparisons: &Comparisons| {
            let all = Vec::from_iter(comparisons.iter().map(|(_, it)| *it));
            Vec::from_iter(map_agreement::finding(&all).map(|it| it.shown_in("table.csv")))
        })
    }
}
