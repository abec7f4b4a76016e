//! The tables of a G-DINA fit's items. One that no one answered has rows without estimates.

use super::FittedModel;
use crate::ops::prelude::*;
use crate::ops::shared::attribute_names::{listed, names};
use numerics::response::AttributeSet;
use numerics::response::gdina::{Errors, ItemModel};

impl FittedModel<'_> {
    pub fn probabilities(&self) -> Table {
        let mut table = Table::new([
            "item",
            "group",
            "mastered",
            "probability",
            "se",
            "se_itemwise",
            "expected_n",
            "boundary",
        ]);
        for (item, id) in self.sample.items().iter().enumerate() {
            let required = names(self.q.rows()[item], self.attributes);
            let (success, sizes) = (self.success(item), self.fit.group_sizes(item));
            let (groups, possible) = (
                AttributeSet::all(required.len()),
                self.fit.possible_groups(item),
            );
            for group in groups.into_iter().filter(|group| possible[group.index()]) {
                let at = group.index();
                let mut cells = row![
                    id,
                    group.digits(required.len()),
                    listed(group, &required),
                    success.map(|it| it[at])
                ];
                cells.extend(self.error_cells(item, |errors| errors.groups[at]));
                cells.extend(row![
                    sizes[at],
                    success.map(|_| self.diagnostics.items[item].on_boundary[at])
                ]);
                table.push(cells);
            }
        }
        table
    }

    pub fn effects(&self) -> Table {
        let mut table = Table::new(["item", "effect", "estimate", "se", "se_itemwise"]);
        for (item, id) in self.sample.items().iter().enumerate() {
            let of_attributes = match self.fit.model_of(item) {
                ItemModel::Dina => vec!["all attributes".into()],
                ItemModel::Dino => vec!["any attribute".into()],
                _ => names(self.q.rows()[item], self.attributes),
            };
            let effects = ["intercept".to_owned()].into_iter().chain(of_attributes);
            let estimates = self.fit.model_of(item).effects(self.fit.success(item));
            for (at, (effect, estimate)) in effects.zip(estimates).enumerate() {
                let mut cells = row![id, effect, self.success(item).map(|_| estimate)];
                cells.extend(self.error_cells(item, |errors| errors.effects[at]));
                table.push(cells);
            }
        }
        table
    }

    pub fn items(&self) -> Table {
        let mut table = Table::new([
            "item",
            "attributes",
            "answers",
            "constant",
            "boundary_cells",
            "decreases",
            "residual",
            "guess",
            "slip",
            "model",
        ]);
        let patterns = &self.sample.patterns;
        for (item, id) in self.sample.items().iter().enumerate() {
            let mut cells = row![
                id,
                listed(self.q.rows()[item], self.attributes),
                patterns.answered(item)
            ];
            if let Some(success) = self.success(item) {
                let diagnostics = &self.diagnostics.items[item];
                cells.extend(row![
                    patterns.is_constant(item),
                    diagnostics.boundary_cells(),
                    diagnostics.decreases,
                    diagnostics.residual,
                    success[0],
                    1.0 - success[success.len() - 1],
                    self.fit.model_of(item).name(),
                ]);
            }
            table.push(cells);
        }
        table
    }

    fn error_cells(&self, item: usize, pick: impl Fn(&Errors) -> Option<f64>) -> Vec<Cell> {
        let errors = self.errors(item);
        row![
            errors.and_then(|it| pick(&it.joint)),
            errors.and_then(|it| pick(&it.itemwise))
        ]
    }
}
