//! The tables of `invariance`. Only the private ones name the groups.

use crate::ops::prelude::*;
use crate::ops::shared::sample::Sample;
use crate::values::response_model::{Estimates, ResponseModel};
use numerics::response::Patterns;
use numerics::response::gdina::prevalence;
use numerics::response::invariance::{Dif, Effect, Invariance, LEVEL, Test};

pub struct Compared<'a> {
    pub model: &'a ResponseModel,
    pub sample: &'a Sample,
    pub names: Vec<&'a str>,
    pub groups: &'a [Patterns],
    pub found: &'a Invariance,
}

pub fn is_flagged(dif: &Dif) -> bool {
    dif.p_holm < LEVEL
}

pub fn largest_effect(dif: &Dif) -> Option<Effect> {
    (dif.effects.iter().copied()).max_by(|one, other| one.unsigned.total_cmp(&other.unsigned))
}

fn cells(test: Option<Test>) -> Vec<Cell> {
    row![
        test.map(|it| it.statistic),
        test.map(|it| it.freedom),
        test.map(|it| it.p)
    ]
}

impl Compared<'_> {
    pub fn summary(&self, model: &str) -> Table {
        let (found, persons) = (
            self.found,
            self.groups.iter().map(Patterns::persons).sum::<usize>(),
        );
        let mut summary = record![
            "model" = model,
            "groups" = self.groups.len(),
            "persons" = persons,
            "persons_in_no_group" = self.sample.patterns.persons() - persons,
            "logL" = found.log_likelihood,
            "tested_items" = found.dif.iter().flatten().count(),
            "flagged_items" = found
                .dif
                .iter()
                .flatten()
                .filter(|it| is_flagged(it))
                .count(),
        ];
        summary.extend(
            ["items_chi_square", "items_df", "items_p"]
                .into_iter()
                .zip(cells(found.same_items)),
        );
        let names = [
            "distribution_chi_square",
            "distribution_df",
            "distribution_p",
        ];
        summary.extend(names.into_iter().zip(cells(found.same_distribution)));
        Table::single(summary)
    }

    pub fn dif(&self) -> Table {
        let mut table = Table::new([
            "item",
            "groups",
            "chi_square",
            "df",
            "p",
            "p_holm",
            "flagged",
            "anchor",
            "signed_effect",
            "unsigned_effect",
        ]);
        for ((id, dif), is_free) in self
            .sample
            .items()
            .iter()
            .zip(&self.found.dif)
            .zip(&self.found.is_free)
        {
            let mut row = row![id];
            if let Some(dif) = dif {
                let effect = largest_effect(dif);
                row.push((1 + dif.effects.len()).into());
                row.extend(cells(Some(dif.test)));
                row.extend(row![dif.p_holm, is_flagged(dif), !is_free]);
                row.extend(row![
                    effect.map(|it| it.signed),
                    effect.map(|it| it.unsigned)
                ]);
            }
            table.push(row);
        }
        table
    }

    pub fn effects(&self) -> Table {
        let mut table = Table::new([
            "item",
            "group",
            "against",
            "signed_effect",
            "unsigned_effect",
        ]);
        for (id, dif) in self.sample.items().iter().zip(&self.found.dif) {
            for it in dif.iter().flat_map(|dif| &dif.effects) {
                table.push(row![
                    id,
                    self.names[it.group],
                    self.names[it.against],
                    it.signed,
                    it.unsigned
                ]);
            }
        }
        table
    }

    pub fn groups(&self) -> Table {
        let mut table = Table::new(["group", "persons", "quantity", "estimate"]);
        for (group, (name, patterns)) in self.names.iter().zip(self.groups).enumerate() {
            let estimates: Vec<(&str, f64)> = match &self.model.estimates {
                Estimates::Irt(_) | Estimates::Multidimensional { .. } => {
                    let moments = self.found.parameters[group].last().into_iter().flatten();
                    ["mean", "sd"].into_iter().zip(moments.copied()).collect()
                }
                Estimates::Gdina { attributes, .. } => (attributes.iter().enumerate())
                    .map(|(at, name)| {
                        (
                            name.as_str(),
                            prevalence(&self.found.proportions[group], at),
                        )
                    })
                    .collect(),
            };
            for (quantity, estimate) in estimates {
                table.push(row![*name, patterns.persons(), quantity, estimate]);
            }
        }
        table
    }

    /// The group is empty where all share the item.
    pub fn parameters(&self) -> Result<Table> {
        let mut table = Table::new(["item", "group", "parameter", "estimate"]);
        let estimates = self
            .model
            .of_items((self.sample.items(), "the responses"))?;
        for (item, (id, pooled)) in self.sample.items().iter().zip(estimates).enumerate() {
            let is_free = self.found.is_free[item];
            let has_own = |&group: &usize| match is_free {
                true => self.groups[group].is_answered(item),
                false => group == 0 && self.sample.patterns.is_answered(item),
            };
            for group in (0..self.groups.len()).filter(has_own) {
                for (parameter, estimate) in
                    pooled.with(&self.found.parameters[group][item]).named()
                {
                    table.push(row![
                        id,
                        is_free.then_some(self.names[group]),
                        parameter,
                        estimate
                    ]);
                }
            }
        }
        Ok(table)
    }
}
