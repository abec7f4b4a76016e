//! The `design` op.

use crate::data::anchors::Anchors;
use crate::data::design::Design;
use crate::data::fit::Fit;
use crate::data::items::ItemBank;
use crate::data::table::Table;
use crate::engine::{Halt, Input, Invalid, Op, Output, Task};
use crate::factor::design::{MAX_FACTORS, backbone};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Makes a design, which says of each loading whether it is present, fixed at zero or free.
///
/// Give one of `framework`, `factors` and `factors_of`.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct MakeDesign {
    /// The item bank.
    items: Input<ItemBank>,
    /// A column of the bank. Each of its categories, in alphabetical order, becomes a factor.
    framework: Option<String>,
    /// A CSV file with the columns `framework`, `category`, `rank` and `item`. A factor is present at
    /// its anchors and free elsewhere. Without this file it is present at every item of its category.
    anchors: Option<Input<Anchors>>,
    /// Takes each category's first so many anchors, or all that it has. All by default.
    depth: Option<usize>,
    /// Fixes an anchor at zero on the framework's other factors.
    #[serde(default)]
    anchor_zeros: bool,
    /// Makes this many factors, each present at every item.
    factors: Option<usize>,
    /// As `factors`, with as many as this fit has, its general factor included.
    factors_of: Option<Input<Fit>>,
}

pub const DESIGN: Output = Output::of::<Design>(
    "design.json",
    "The design, its backbone and where its markers came from.",
);
pub const DESIGN_TABLE: Output = Output::of::<Table>(
    "design.csv",
    "A row per item and a column per factor: 1 present, 0 fixed at zero, -1 free.",
);

pub fn save_design(task: &Task, design: &Design) -> Result<(), Halt> {
    task.save(DESIGN.file, design)?;
    task.save(DESIGN_TABLE.file, &design.to_table())
}

impl Op for MakeDesign {
    const NAME: &'static str = "design";
    const REVISION: u32 = 1;
    const OUTPUTS: &'static [Output] = &[DESIGN, DESIGN_TABLE];

    fn check(&self) -> Result<(), Invalid> {
        let has_framework = self.framework.is_some();
        let given = [
            has_framework,
            self.factors.is_some(),
            self.factors_of.is_some(),
        ];
        Invalid::unless(
            given.iter().filter(|&&given| given).count() == 1,
            "framework",
            "give exactly one of `framework`, `factors` and `factors_of`",
        )?;
        Invalid::unless(
            has_framework || self.anchors.is_none(),
            "anchors",
            "needs `framework`",
        )?;
        Invalid::unless(
            has_framework || !self.anchor_zeros,
            "anchor_zeros",
            "needs `framework`",
        )?;
        Invalid::unless(
            self.anchors.is_some() || self.depth.is_none(),
            "depth",
            "needs `anchors`",
        )?;
        Invalid::unless(self.depth != Some(0), "depth", "must be at least 1")?;
        check_factor_count(self.factors, "factors")
    }

    fn run(&self, task: &Task) -> Result<(), Halt> {
        let bank = task.load(&self.items)?;
        let design = match (&self.framework, task.load_optional(&self.factors_of)?) {
            (Some(framework), _) => self.of_framework(task, &bank, framework)?,
            (None, Some(fit)) => Design {
                k_by_hand: fit.design.k_by_hand,
                ..Design::all_present(bank.ids(), fit.factors().len())?
            },
            (None, None) => Design::all_present(bank.ids(), self.factors.unwrap_or_default())?,
        };
        save_design(task, &design)
    }
}

impl MakeDesign {
    fn of_framework(&self, task: &Task, bank: &ItemBank, name: &str) -> Result<Design, Halt> {
        let framework = bank
            .framework(name)
            .map_err(|error| task.blame(&self.items, error))?;
        let members = |category| {
            (0..bank.items.len())
                .filter(|&item| framework.category_of[item] == Some(category))
                .collect()
        };
        let mut present: Vec<Vec<usize>> = match &self.anchors {
            Some(anchors) => task
                .load(anchors)?
                .positions(bank, name, &framework.categories)
                .map_err(|error| task.blame(anchors, error))?,
            None => (0..framework.categories.len()).map(members).collect(),
        };
        present
            .iter_mut()
            .for_each(|anchors| anchors.truncate(self.depth.unwrap_or(usize::MAX)));
        Ok(Design::new(
            bank.ids(),
            framework.categories,
            backbone(bank.items.len(), &present, self.anchor_zeros),
        )?)
    }
}

pub fn check_factor_count(count: Option<usize>, parameter: &str) -> Result<(), Invalid> {
    let within = count.is_none_or(|count| (1..=MAX_FACTORS).contains(&count));
    Invalid::unless(
        within,
        parameter,
        format!("must be from 1 to the limit of {MAX_FACTORS} factors"),
    )
}
