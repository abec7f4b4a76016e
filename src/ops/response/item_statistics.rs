//! The `item_statistics` op, which lists each item's categories, proportion correct and 2PL estimates.

use crate::ops::prelude::*;
use crate::ops::shared::bank_inputs::{BANK, places_in};
use crate::ops::shared::preflight::check_responses;
use crate::ops::shared::response_fit::load_converged;
use crate::ops::shared::sample::Sample;
use crate::values::response_model::ResponseModel;

/// Lists each item's categories beside its proportion correct and its 2PL estimates.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct ItemStatistics {
    /// The item bank, whose order numbers the items.
    items: Input<ItemBank>,
    /// The responses. Any sampling weights count in the proportion correct.
    responses: Input<Responses>,
    /// An `irt` stage.
    irt: Input<ResponseModel>,
    /// The bank's columns of categories to show in `statistics.csv`, such as `["content"]`.
    #[serde(default)]
    frameworks: Vec<String>,
}

const LEADING: [&str; 3] = ["no", "item", "has_options"];
const TRAILING: [&str; 7] = [
    "answers",
    "proportion_correct",
    "a",
    "b",
    "se_a",
    "se_b",
    "boundary",
];

impl Op for ItemStatistics {
    const NAME: &'static str = "item_statistics";
    const REVISION: u32 = 2;
    const OUTPUTS: &'static [Output] = &[
        Output::of::<Table>(
            "items.csv",
            "Per item: the bank's other columns, the number of answers, the proportion correct, a and b.",
        ),
        Output::open_table(
            "statistics.csv",
            "The same, with only those columns of the bank that `frameworks` names.",
        ),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["frameworks"];

    fn preflight(&self, task: &PreflightTask) -> Result<()> {
        check_responses(task, Some(&self.responses))
    }

    fn run(&self, task: &Task) -> Result<()> {
        let (bank, sample) = (
            task.load(&self.items)?,
            Sample::load(task, &self.responses, None)?,
        );
        for name in &self.frameworks {
            bank.framework(name).blame(task, &self.items)?;
        }
        let of_responses = (sample.items(), "the responses");
        let columns = places_in(task, &self.responses, &bank, of_responses)?;
        let model = load_converged(task, &self.irt)?;
        let unanswered = IdIndex::new(&model.unanswered)?;
        let estimates = model.two_pl((&bank.ids(), BANK)).blame(task, &self.irt)?;

        let labels = bank.label_columns();
        let apart = |&label: &&str| {
            let is_taken = LEADING.contains(&label) || TRAILING.contains(&label);
            format!("{label}{}", if is_taken { "_in_bank" } else { "" })
        };
        let mut table = Table::new(
            (LEADING.map(String::from).into_iter())
                .chain(labels.iter().map(apart))
                .chain(TRAILING.map(String::from)),
        );
        for (place, (item, estimates)) in bank.items.iter().zip(estimates).enumerate() {
            let mut cells = row![place + 1, &item.id, item.options.is_some()];
            cells.extend(
                labels
                    .iter()
                    .map(|&label| Cell::from(item.labels.get(label))),
            );
            cells.extend(row![
                sample.patterns.answered(columns[place]),
                sample.patterns.proportion_correct(columns[place]),
            ]);
            if unanswered.position(&item.id).is_none() {
                cells.extend(row![
                    estimates.curve.slope,
                    estimates.curve.difficulty(),
                    estimates.se_a,
                    estimates.se_b,
                    estimates.curve.on_boundary,
                ]);
            }
            table.push(cells);
        }
        let is_named = |label: &str| self.frameworks.iter().any(|it| it.to_lowercase() == label);
        let private = Vec::from_iter(labels.iter().filter(|it| !is_named(it)).map(apart));
        let open = table.without(|column| private.iter().any(|it| it == column));
        task.save("statistics.csv", &open)?;
        task.save("items.csv", &table)
    }
}
