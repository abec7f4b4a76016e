//! The `result.json` of a G-DINA fit.

use super::FittedModel;
use crate::ops::prelude::*;
use crate::ops::shared::attribute_names::{Keyed, by_digits, by_name, names};
use crate::ops::shared::response_fit::FitStatistics;
use indexmap::IndexMap;

#[derive(Serialize)]
pub struct FitResult<'a> {
    #[serde(flatten)]
    statistics: FitStatistics,
    items: IndexMap<&'a ItemId, Option<Item>>,
    information_size: usize,
    information_rank: Option<usize>,
    class_proportions: Keyed,
    #[serde(skip_serializing_if = "Option::is_none")]
    higher_order: Option<HigherOrder>,
    classification: Classification,
    diagnostics: Diagnostics,
}

#[derive(Serialize)]
struct Item {
    attributes: Vec<String>,
    probability: Keyed,
    se: Option<Keyed<Option<f64>>>,
    se_itemwise: Option<Keyed<Option<f64>>>,
    expected_n: Keyed,
}

#[derive(Serialize)]
struct HigherOrder {
    slope: Keyed,
    intercept: Keyed,
}

#[derive(Serialize)]
struct Classification {
    pattern_accuracy_map: f64,
    attribute_accuracy_map: Keyed,
    attribute_accuracy_eap: Keyed,
    pattern_consistency: f64,
    attribute_consistency: Keyed,
}

#[derive(Serialize)]
struct Diagnostics {
    boundary_items: usize,
    boundary_cells: usize,
    nonmonotone_items: usize,
    decreases: usize,
    item_rms: f64,
    pairs: usize,
    pair_rms: Option<f64>,
}

impl FittedModel<'_> {
    pub fn result(&self) -> FitResult<'_> {
        let (errors, classification, diagnostics) = (
            self.errors.as_ref(),
            &self.classification,
            &self.diagnostics,
        );
        let item = |item: usize| {
            let errors = self.errors(item);
            Some(Item {
                attributes: names(self.q.rows()[item], self.attributes),
                probability: (by_digits(self.success(item)?)
                    .into_iter()
                    .zip(by_digits(&self.fit.possible_groups(item)).into_values()))
                .filter_map(|(cell, possible)| possible.then_some(cell))
                .collect(),
                se: errors.map(|errors| by_digits(&errors.joint.groups)),
                se_itemwise: errors.map(|errors| by_digits(&errors.itemwise.groups)),
                expected_n: by_digits(&self.fit.group_sizes(item)),
            })
        };
        let named = |values| by_name(values, self.attributes);
        FitResult {
            statistics: self.statistics,
            items: self.sample.items().iter().zip((0..).map(item)).collect(),
            information_size: self.fit.information_size(),
            information_rank: errors.map(|errors| errors.information_rank),
            class_proportions: by_digits(self.fit.class_proportions()),
            higher_order: self
                .fit
                .higher_order()
                .map(|(slopes, intercepts)| HigherOrder {
                    slope: named(slopes),
                    intercept: named(intercepts),
                }),
            classification: Classification {
                pattern_accuracy_map: classification.pattern_accuracy_map,
                attribute_accuracy_map: named(&classification.attribute_accuracy_map),
                attribute_accuracy_eap: named(&classification.attribute_accuracy_eap),
                pattern_consistency: classification.pattern_consistency,
                attribute_consistency: named(&classification.attribute_consistency),
            },
            diagnostics: Diagnostics {
                boundary_items: diagnostics.boundary_items(),
                boundary_cells: diagnostics.boundary_cells(),
                nonmonotone_items: diagnostics.nonmonotone_items(),
                decreases: diagnostics.decreases(),
                item_rms: diagnostics.item_rms,
                pairs: diagnostics.pairs,
                pair_rms: diagnostics.pair_rms,
            },
        }
    }
}
