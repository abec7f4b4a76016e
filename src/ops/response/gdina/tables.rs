//! The summary of a G-DINA fit, and its tables of attributes, classes and starts.

use super::FittedModel;
use crate::ops::prelude::*;
use crate::ops::shared::attribute_names::listed;
use crate::values::model_summary::{Family, GdinaSummary, ModelSummary};
use numerics::response::AttributeSet;
use numerics::response::gdina::{Distribution, prevalence};
use std::collections::BTreeMap;

impl FittedModel<'_> {
    pub fn summary(&self, distribution: Distribution) -> ModelSummary {
        let diagnostics = &self.diagnostics;
        let gdina = GdinaSummary {
            form: self.form,
            models: (0..self.q.rows().len()).fold(BTreeMap::new(), |mut counts, item| {
                // With one attribute, all the models are the same.
                if self.q.rows()[item].len() > 1 {
                    *counts.entry(self.fit.model_of(item)).or_default() += 1;
                }
                counts
            }),
            has_hierarchy: !self.fit.hierarchy().is_empty(),
            pattern_accuracy: self.classification.pattern_accuracy_map,
            pattern_consistency: self.classification.pattern_consistency,
            sequential: self.sample.categories.is_some(),
            distribution,
            attributes: self.attributes.len(),
            boundary_cells: diagnostics.boundary_cells(),
            nonmonotone_items: diagnostics.nonmonotone_items(),
            decreases: diagnostics.decreases(),
            item_rms: diagnostics.item_rms,
            pair_rms: diagnostics.pair_rms,
            routed: diagnostics.is_routed,
            pairs: diagnostics.pairs,
            pairs_left_out: diagnostics.pairs_left_out,
            information_size: self.fit.information_size(),
            information_rank: self.errors.as_ref().map(|errors| errors.information_rank),
            starts: self.fit.starts.len(),
            restarts: self.fit.restarts,
            times_reached: self.fit.times_reached(),
            start_spread: self.fit.start_spread(),
            items_without_attribute: self
                .sample
                .items_where(|item| self.q.rows()[item].is_empty()),
        };
        self.sample.summary(
            Family::Gdina(Box::new(gdina)),
            &self.statistics,
            self.errors.is_some(),
            diagnostics.boundary_items(),
        )
    }

    pub fn attributes(&self) -> Table {
        let mut table = Table::default();
        for (attribute, name) in self.attributes.iter().enumerate() {
            table.add(record![
                "attribute" = name,
                "prevalence" = prevalence(self.fit.class_proportions(), attribute),
                "slope" = self.fit.higher_order().map(|(slopes, _)| slopes[attribute]),
                "intercept" = self
                    .fit
                    .higher_order()
                    .map(|(_, intercepts)| intercepts[attribute]),
                "accuracy_map" = self.classification.attribute_accuracy_map[attribute],
                "accuracy_eap" = self.classification.attribute_accuracy_eap[attribute],
                "consistency" = self.classification.attribute_consistency[attribute],
                "se_prevalence" = self
                    .errors
                    .as_ref()
                    .and_then(|it| it.prevalences[attribute])
            ]);
        }
        table
    }

    pub fn classes(&self) -> Table {
        let mut table = Table::new(["class", "mastered", "proportion", "accuracy"]);
        let classes = AttributeSet::all(self.attributes.len()).into_iter();
        for class in classes.filter(|class| self.fit.hierarchy().permits(class.index())) {
            let share = self.fit.class_shares()[class.index()];
            table.push(row![
                class.digits(self.attributes.len()),
                listed(class, self.attributes),
                self.fit.class_proportions()[class.index()],
                (share > 0.0).then(|| (self.classification.hits[class.index()] / share).min(1.0))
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
}
