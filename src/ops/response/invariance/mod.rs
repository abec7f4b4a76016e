//! The `invariance` op, which fits a response model to groups of persons and tests whether its items work alike in them.

mod present;
mod tables;

use self::tables::Compared;
use crate::ops::prelude::*;
use crate::ops::shared::response_fit::{load_with_origin, task_error};
use crate::ops::shared::sample::Sample;
use crate::values::response_model::ResponseModel;
use indexmap::IndexMap;
use numerics::response::footprint;
use numerics::response::identification::FEW;
use numerics::response::invariance::{NoComparison, compare};
use present::Kept;

const MAX_GROUPS: usize = 100;

/// Fits a response model with a distribution for each group of persons, tests whether the items work alike in the groups, and finds those that do not (DIF).
///
/// A group may lack some items. Unavailable if a group has fewer than 30 persons or shares no item with the rest.
#[serde_inline_default]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Invariance {
    /// A `gdina` or `irt` stage of all the persons, which gives the model and its starting values.
    fit: Input<ResponseModel>,
    /// A `responses` stage with a `group_column`. Persons in no group are left out.
    responses: Input<Responses>,
    /// The item bank, if the fit was given it to pass over dropped items.
    items: Option<Input<ItemBank>>,
    /// The group that the others are compared with, and whose θ has mean 0 and variance 1. By default the largest.
    reference: Option<String>,
    /// Frees the flagged items and tests all again, so that their difference does not spread to the rest.
    #[serde_inline_default(true)]
    purify: bool,
}

impl Op for Invariance {
    const NAME: &'static str = "invariance";
    const REVISION: u32 = 1;
    const COST: f64 = 1.0;
    const OUTPUTS: &'static [Output] = &[
        Output::open_table(
            "summary.csv",
            "The tests that the groups have the same items' parameters, and the same distribution.",
        ),
        Output::open_table(
            "dif.csv",
            "Per item: its test of differential functioning, the corrected p-value and the largest effect.",
        ),
        Output::of::<Table>(
            "groups.csv",
            "Per group: its persons, and the mean and standard deviation of θ or each attribute's prevalence.",
        ),
        Output::of::<Table>(
            "effects.csv",
            "Per item and group: how far its expected score is from the reference group's.",
        ),
        Output::of::<Table>(
            "parameters.csv",
            "The items' parameters, for all groups or for each.",
        ),
        Output::FINDINGS,
        Output::KEPT.open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["purify"];
    const FIGURES: &'static [FigureSpec] = present::FIGURES;

    fn preflight(&self, task: &PreflightTask) -> Result<()> {
        let known = task.load(&self.responses)?;
        let groups = known.as_deref().map(|it| self.groups(it).map(drop));
        groups
            .transpose()
            .map(drop)
            .map_err(|problem| task.blame(&self.responses, problem))
    }

    fn run(&self, task: &Task) -> Result<()> {
        let (model, origin) = load_with_origin(task, &self.fit)?;
        let bank = task.load_optional(&self.items)?;
        let sample = Sample::load_for(&model, task, &self.responses, bank.as_deref())?;
        let members = self
            .groups(&sample.responses)
            .blame(task, &self.responses)?;
        let small = members
            .values()
            .filter(|persons| persons.len() < FEW)
            .count();
        if small > 0 {
            return Err(TaskError::unavailable(format!(
                "{small} of the {} groups have fewer than {FEW} persons; merge them with others, or leave their cells of `group_column` empty",
                members.len()
            )));
        }
        let pooled = (model.pooled((sample.items(), "the responses"), &sample.patterns))
            .blame(task, &self.fit)?;
        let _memory = base::memory::reserve(
            format!("comparing {} groups of {}", members.len(), sample.size()),
            footprint::invariance(&sample.patterns, &pooled, members.len()),
        )?;
        let of_group = |persons: &Vec<usize>| {
            sample
                .patterns
                .of_persons(persons, sample.responses.weights())
        };
        let groups = (members
            .values()
            .map(of_group)
            .collect::<Result<Vec<_>, _>>())
        .map_err(task_error)?;
        let found = compare(pooled, &groups, self.purify).map_err(|cause| {
            TaskError::unavailable(match cause {
                NoComparison::Unlinked => {
                    "a group shares no item with the rest, so nothing puts them on one scale"
                }
                NoComparison::NotConverged => "the multiple-group model did not converge",
            })
        })?;

        let compared = Compared {
            model: &model,
            sample: &sample,
            names: members.keys().copied().collect(),
            groups: &groups,
            found: &found,
        };
        let kept = Kept::new(origin.model, &compared);
        task.save("summary.csv", &compared.summary(&kept.model))?;
        task.save("dif.csv", &compared.dif())?;
        task.save("groups.csv", &compared.groups())?;
        task.save("effects.csv", &compared.effects())?;
        task.save("parameters.csv", &compared.parameters()?)?;
        task.keep(&kept)
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        results.each(Kept::findings)
    }
}

impl Invariance {
    /// Each group's persons: the reference's first, and then by name.
    fn groups<'a>(
        &self,
        responses: &'a Responses,
    ) -> Result<IndexMap<&'a str, Vec<usize>>, String> {
        let mut groups = IndexMap::<&str, Vec<usize>>::new();
        for (person, group) in responses.groups().unwrap_or_default().iter().enumerate() {
            if let Some(group) = group {
                groups.entry(group).or_default().push(person);
            }
        }
        if !(2..=MAX_GROUPS).contains(&groups.len()) {
            return Err(format!(
                "these responses have {}, and from 2 to {MAX_GROUPS} are needed; name their column in the `group_column` of a `responses` stage",
                counted(groups.len(), "group")
            ));
        }
        groups.sort_keys();
        let reference = match &self.reference {
            Some(name) => groups.get_index_of(name.as_str()),
            None => (0..groups.len())
                .rev()
                .max_by_key(|&group| groups[group].len()),
        };
        let names = || first_few(&Vec::from_iter(groups.keys()));
        let reference = reference.ok_or_else(|| {
            format!(
                "no one is in the `reference` group; the groups are {}",
                names()
            )
        })?;
        groups.move_index(reference, 0);
        Ok(groups)
    }
}
