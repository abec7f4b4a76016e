//! The `census` op.

use super::labelled::stack;
use crate::data::persistence::Persistence;
use flow::engine::{FINDINGS_FILE, Gathered, Halt, Member, Op, Output, Task};
use numerics::factor::persistence::Layer;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tables::table::Table;

/// Lists every specification's count readings, and its K_p and layer under each profile.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Census {
    /// The `persistence` results, such as `"@persistence[*]"`.
    counts: Gathered<Persistence>,
}

impl Op for Census {
    const NAME: &'static str = "census";
    const REVISION: u32 = 1;
    const OUTPUTS: &'static [Output] = &[
        Output::of::<Table>("summary.csv", "A row per specification.").open(),
        Output::FINDINGS,
    ];

    fn run(&self, task: &Task) -> Result<(), Halt> {
        let gathered = task.gather(&self.counts)?;
        task.write(FINDINGS_FILE, findings(&gathered).as_bytes())?;
        let rows = gathered.into_iter().map(|Member { labels, value }| Member {
            labels,
            value: value.map(|result| result.summary_table()),
        });
        task.save("summary.csv", &stack(rows.collect()).table)
    }
}

fn findings(gathered: &[Member<Persistence>]) -> String {
    let tally = |holds: fn(&Persistence) -> bool| {
        gathered
            .iter()
            .filter(|member| member.value.as_ref().is_ok_and(holds))
            .count()
    };
    let persistent = tally(|result| result.profiles.iter().any(|reading| reading.k.is_some()));
    let failing = tally(|result| {
        result
            .profiles
            .iter()
            .all(|reading| reading.layer == Layer::L3)
    });
    let mut text = format!(
        "A factor count persists in {persistent} of {} specifications: in {} with count support (L1), and in {} with every profile giving the same count.",
        gathered.len(),
        tally(|result| result
            .profiles
            .iter()
            .any(|reading| reading.layer == Layer::L1)),
        tally(Persistence::profiles_agree),
    );
    let unresolved = gathered.len().saturating_sub(persistent + failing);
    if unresolved > 0 {
        text += &format!(" The search is unresolved or unavailable in {unresolved}.");
    }
    text + "\n"
}
