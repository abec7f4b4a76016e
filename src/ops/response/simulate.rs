//! The `simulate` op, which draws responses from a known G-DINA model.

use crate::ops::prelude::*;
use crate::ops::shared::attribute_names::{listed, names};
use crate::ops::shared::sample::size;
use numerics::response::simulate::{Plan, Rule, Simulated, simulate};
use numerics::response::{AttributeSet, Requirements, footprint};
use tables::table::write_csv;

const MAX_PERSONS: usize = 10_000_000;
const MAX_CELLS: usize = 1_000_000_000;

/// Draws responses from a G-DINA model, with correlated attributes and a booklet design.
///
/// Each item and attribute draws its parameters uniformly from the `[low, high]` ranges.
#[serde_inline_default]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Simulate {
    /// The true Q matrix.
    q: Input<QMatrix>,
    /// The number of persons.
    persons: usize,
    /// Seeds every draw. Other ops draw unrelated numbers from the same seed.
    #[serde_inline_default(SEED)]
    seed: u64,
    /// The range of the chance of success with none of an item's attributes.
    #[serde_inline_default([0.05, 0.25])]
    guess: [f64; 2],
    /// The range of the chance of failure with all of them.
    #[serde_inline_default([0.05, 0.25])]
    slip: [f64; 2],
    /// How the chance of success climbs between the two.
    #[serde(default)]
    rule: Rule,
    /// The range of the attributes' slopes on a standard normal trait. `[0, 0]` makes them independent.
    #[serde_inline_default([1.0, 2.0])]
    slope: [f64; 2],
    /// The range of their intercepts: an attribute is mastered with probability logistic(slope · θ + intercept).
    #[serde_inline_default([-0.5, 0.5])]
    intercept: [f64; 2],
    /// The number of blocks of items, and of booklets. Each block gets a mix of the attributes.
    #[serde_inline_default(1)]
    blocks: usize,
    /// The consecutive blocks in each booklet, in rotation. All of them by default.
    blocks_per_booklet: Option<usize>,
}

impl Simulate {
    fn plan(&self) -> Plan {
        let range = |[low, high]: [f64; 2]| low..=high;
        Plan {
            persons: self.persons,
            seed: self.seed,
            rule: self.rule,
            guess: range(self.guess),
            slip: range(self.slip),
            slope: range(self.slope),
            intercept: range(self.intercept),
            blocks: self.blocks,
            blocks_per_booklet: self.blocks_per_booklet.unwrap_or(self.blocks),
        }
    }
}

impl Op for Simulate {
    const NAME: &'static str = "simulate";
    const REVISION: u32 = 2;
    const METHOD: Option<Method> = Method::new(
        "The responses of {persons} persons were simulated from a G-DINA model (seed: {seed}).",
        &[],
    );
    const OUTPUTS: &'static [Output] = &[
        Output::of::<Responses>("responses.csv", "The responses.").personal(),
        Output::open_table(
            "summary.csv",
            "The counts of persons, items, attributes and answers.",
        ),
        Output::open_table(
            "probabilities.csv",
            "Per item and group: its block and the true success probability.",
        ),
        Output::open_table(
            "attributes.csv",
            "Per attribute: the true slope and intercept.",
        ),
        Output::of::<Table>("persons.csv", "Per person: the true θ and class.").personal(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &[
        "persons",
        "seed",
        "guess",
        "slip",
        "rule",
        "slope",
        "intercept",
        "blocks",
        "blocks_per_booklet",
    ];

    fn check(&self) -> Result<(), Invalid> {
        Invalid::unless(
            (1..=MAX_PERSONS).contains(&self.persons),
            "persons",
            format!("must be from 1 to the limit of {MAX_PERSONS}"),
        )?;
        for (name, [low, high]) in [
            ("guess", self.guess),
            ("slip", self.slip),
            ("slope", self.slope),
            ("intercept", self.intercept),
        ] {
            Invalid::unless(
                low <= high && (high - low).is_finite(),
                name,
                "must be `[low, high]`, the lower number first",
            )?;
        }
        for (name, [low, high]) in [("guess", self.guess), ("slip", self.slip)] {
            Invalid::unless(low >= 0.0 && high <= 1.0, name, "must lie between 0 and 1")?;
        }
        Invalid::unless(
            self.guess[1] + self.slip[1] <= 1.0,
            "slip",
            "the highest guess and slip must not sum to more than 1",
        )?;
        Invalid::if_zero(self.blocks, "blocks")?;
        Invalid::unless(
            (1..=self.blocks).contains(&self.plan().blocks_per_booklet),
            "blocks_per_booklet",
            "must be from 1 to `blocks`",
        )
    }

    fn cost(&self) -> f64 {
        2e-6 * self.persons as f64
    }

    fn items_from(&self) -> Option<&dyn Handle> {
        Some(&self.q)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let q = task.load(&self.q)?;
        let (items, attributes) = (q.items().len(), q.attributes().len());
        if self.blocks > items {
            return Err(TaskError::failed(format!(
                "{items} items cannot fill {} blocks; lower `blocks`",
                self.blocks
            )));
        }
        if self.persons.saturating_mul(items) > MAX_CELLS {
            return Err(TaskError::failed(format!(
                "{} persons by {items} items are more than the limit of {MAX_CELLS} cells",
                self.persons
            )));
        }
        let requirements = Requirements::new(attributes, q.rows()).blame(task, &self.q)?;
        let groups: usize = requirements.rows().iter().map(|row| 1 << row.len()).sum();
        let job = format!(
            "simulating {}, with {} success probabilities,",
            size(self.persons, items),
            grouped(groups)
        );
        let _memory =
            base::memory::reserve(job, footprint::simulation(&requirements, self.persons))?;
        let simulated = simulate(&requirements, &self.plan());
        save_truth(task, &q, &requirements, &simulated)?;
        let summary = Table::single(record![
            "persons" = self.persons,
            "items" = items,
            "attributes" = attributes,
            "answers" = simulated.cells.iter().flatten().count()
        ]);
        task.save("summary.csv", &summary)?;
        let persons = (1..=self.persons)
            .map(|person| person.to_string())
            .collect();
        task.save(
            "responses.csv",
            &Responses::new(q.items().to_vec(), persons, simulated.cells),
        )
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        let caution =
            "This study has simulated responses. A table's lineage shows whether it rests on them.";
        Ok(Vec::from_iter(
            results.tasks.first().map(|_| Finding::caution(caution)),
        ))
    }
}

fn save_truth(
    task: &Task,
    q: &QMatrix,
    requirements: &Requirements,
    truth: &Simulated,
) -> Result<()> {
    let mut probabilities = Table::new(["item", "block", "group", "mastered", "probability"]);
    for (item, id) in q.items().iter().enumerate() {
        let required = names(requirements.rows()[item], q.attributes());
        for group in AttributeSet::all(required.len()) {
            probabilities.push(row![
                id,
                truth.block_of_item[item] + 1,
                group.digits(required.len()),
                listed(group, &required),
                truth.success[item][group.index()]
            ]);
        }
    }
    task.save("probabilities.csv", &probabilities)?;

    let mut attributes = Table::new(["attribute", "slope", "intercept"]);
    for (attribute, name) in q.attributes().iter().enumerate() {
        attributes.push(row![
            name,
            truth.slopes[attribute],
            truth.intercepts[attribute]
        ]);
    }
    task.save("attributes.csv", &attributes)?;

    let persons = (1usize..).zip(&truth.persons);
    let rows = persons.map(|(person, &(ability, class))| {
        row![person, ability, class.digits(requirements.attributes())]
    });
    task.write_stream("persons.csv", |to| {
        Ok(write_csv(&["person", "theta", "class"], rows, to)?)
    })
}
