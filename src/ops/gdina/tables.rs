//! The tidy tables of a G-DINA fit.

use super::Report;
use crate::data::model_summary::{GdinaSummary, ModelSummary};
use crate::data::table::{Cell, Table};
use crate::engine::{Halt, Task};
use crate::ops::attribute_names::{listed, names};
use crate::response::AttributeSet;
use crate::response::gdina::Distribution;
use crate::row;

impl Report<'_> {
    pub fn summary(&self, distribution: Distribution) -> ModelSummary {
        let diagnostics = &self.diagnostics;
        let gdina = GdinaSummary {
            distribution: distribution.name().into(),
            attributes: self.attributes.len(),
            boundary_cells: diagnostics.boundary_cells(),
            nonmonotone_items: diagnostics.nonmonotone_items(),
            decreases: diagnostics.decreases(),
            item_rms: diagnostics.item_rms,
            pair_rms: diagnostics.pair_rms,
            pairs: diagnostics.pairs,
            pairs_left_out: diagnostics.pairs_left_out,
            information_size: self.fit.information_size(),
            information_rank: self.errors.as_ref().map(|errors| errors.information_rank),
            starts: self.fit.starts.len(),
            start_spread: self.fit.start_spread(),
            items_without_attribute: self
                .sample
                .items_where(|item| self.q.rows()[item].is_empty()),
        };
        ModelSummary {
            gdina: Some(gdina),
            ..self.sample.summary(
                &self.outcome,
                self.errors.is_some(),
                diagnostics.boundary_items(),
            )
        }
    }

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
            let sizes = self.fit.group_sizes(item);
            for group in AttributeSet::all(required.len()) {
                let (errors, at) = (self.errors.as_ref(), group.index());
                table.push(row![
                    id,
                    group.digits(required.len()),
                    listed(group, &required),
                    self.fit.success(item)[at],
                    errors.map(|errors| errors.joint[item][at]),
                    errors.map(|errors| errors.itemwise[item][at]),
                    sizes[at],
                    self.diagnostics.items[item].on_boundary[at],
                ]);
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
        ]);
        for (item, (id, diagnostics)) in self
            .sample
            .items()
            .iter()
            .zip(&self.diagnostics.items)
            .enumerate()
        {
            table.push(row![
                id,
                listed(self.q.rows()[item], self.attributes),
                self.sample.patterns.answered(item),
                self.sample.patterns.is_constant(item),
                diagnostics.boundary_cells(),
                diagnostics.decreases,
                diagnostics.residual,
            ]);
        }
        table
    }

    pub fn attributes(&self) -> Table {
        let mut table = Table::new([
            "attribute",
            "prevalence",
            "slope",
            "intercept",
            "accuracy_map",
            "accuracy_eap",
            "consistency",
        ]);
        for (attribute, name) in self.attributes.iter().enumerate() {
            table.push(row![
                name,
                self.fit.prevalence(attribute),
                self.fit.higher_order().map(|(slopes, _)| slopes[attribute]),
                self.fit
                    .higher_order()
                    .map(|(_, intercepts)| intercepts[attribute]),
                self.classification.attribute_accuracy_map[attribute],
                self.classification.attribute_accuracy_eap[attribute],
                self.classification.attribute_consistency[attribute],
            ]);
        }
        table
    }

    pub fn classes(&self) -> Table {
        let mut table = Table::new(["class", "mastered", "proportion"]);
        for class in AttributeSet::all(self.attributes.len()) {
            table.push(row![
                class.digits(self.attributes.len()),
                listed(class, self.attributes),
                self.fit.class_proportions()[class.index()]
            ]);
        }
        table
    }

    pub fn starts(&self) -> Table {
        let mut table = Table::new(["start", "logL", "iterations", "converged", "chosen"]);
        for (number, start) in self.fit.starts.iter().enumerate() {
            table.push(row![
                number + 1,
                start.log_likelihood,
                start.convergence.iterations,
                start.convergence.converged,
                number == self.fit.best_start
            ]);
        }
        table
    }

    pub fn write_mastery(&self, task: &Task, file: &str) -> Result<(), Halt> {
        let columns: Vec<&str> = self
            .attributes
            .iter()
            .map(String::as_str)
            .chain(["map_class"])
            .collect();
        self.sample
            .write_by_person(task, file, &columns, |pattern| {
                let mastery = self.classification.mastery.row(pattern);
                let likeliest =
                    self.classification.likeliest[pattern].digits(self.attributes.len());
                mastery
                    .iter()
                    .copied()
                    .map(Cell::from)
                    .chain([likeliest.into()])
                    .collect()
            })
    }
}
