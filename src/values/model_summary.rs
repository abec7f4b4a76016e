//! A fitted response model in one row, by which models are compared.

use crate::values::prelude::*;
use numerics::response::gdina::{self, Distribution, Form};
use numerics::response::irt::ItemModel;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelSummary {
    /// Equal for models that were fitted to the same responses.
    pub responses: String,
    pub persons: usize,
    /// Under sampling weights, Kish's effective sample size.
    pub effective_persons: Option<f64>,
    pub items: usize,
    pub parameters: usize,
    pub log_likelihood: f64,
    pub aic: f64,
    pub bic: f64,
    pub iterations: usize,
    pub converged: bool,
    pub has_standard_errors: bool,
    pub boundary_items: usize,
    /// The items that everyone or no one answered correctly.
    pub constant_items: Vec<String>,
    /// The items that no one answered, which have no parameters.
    pub unanswered_items: Vec<String>,
    pub family: Family,
}

/// The kind of response model, with what only that kind reports.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    TwoPl,
    Gdina(Box<GdinaSummary>),
    /// An IRT model with other items than the 2PL's: each model that it has.
    Irt(BTreeSet<ItemModel>),
    Multidimensional(FactorsSummary),
}

impl Family {
    pub fn of_irt(models: impl Iterator<Item = ItemModel>) -> Self {
        match BTreeSet::from_iter(models) {
            models if models.iter().eq(&[ItemModel::TwoPl]) => Self::TwoPl,
            models => Self::Irt(models),
        }
    }
}

/// What only G-DINA and its reduced forms have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GdinaSummary {
    pub form: Form,
    /// How many items of several attributes have each model.
    pub models: BTreeMap<gdina::ItemModel, usize>,
    pub has_hierarchy: bool,
    /// The chance that a person's whole pattern of attributes is classified rightly, and alike twice.
    pub pattern_accuracy: f64,
    pub pattern_consistency: f64,
    pub sequential: bool,
    pub distribution: Distribution,
    pub attributes: usize,
    pub boundary_cells: usize,
    pub nonmonotone_items: usize,
    pub decreases: usize,
    pub item_rms: f64,
    pub pair_rms: Option<f64>,
    /// Whether who answered an item depends on ability, so that the residuals are against those persons' posteriors.
    pub routed: bool,
    pub pairs: usize,
    pub pairs_left_out: usize,
    pub information_size: usize,
    pub information_rank: Option<usize>,
    pub starts: usize,
    /// How often each start was restarted, and how many of the starts ended at the best maximum.
    pub restarts: usize,
    pub times_reached: usize,
    /// The best start's log-likelihood less the worst's.
    pub start_spread: f64,
    pub items_without_attribute: Vec<String>,
}

impl GdinaSummary {
    fn name(&self) -> String {
        let model = match Vec::from_iter(self.models.keys())[..] {
            [] => self.form.model.name(),
            [model] => model.name(),
            _ => "mixed CDM",
        };
        let words = [
            self.sequential.then_some("sequential"),
            self.form.monotone.then_some("monotone"),
            Some(model),
            self.has_hierarchy.then_some("with a hierarchy"),
        ];
        Vec::from_iter(words.into_iter().flatten()).join(" ")
    }
}

/// What only an IRT model of several factors has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FactorsSummary {
    pub factors: usize,
    /// If one of them has every item: its share of the common variance.
    pub general_share: Option<f64>,
    pub is_correlated: bool,
    /// How far the log-likelihood may be from the exact integral's.
    pub integration_error: f64,
}

impl FactorsSummary {
    fn name(&self) -> String {
        match (self.general_share.is_some(), self.is_correlated) {
            (true, false) => format!("bifactor IRT (1 + {} factors)", self.factors - 1),
            (true, true) => format!("bifactor IRT (1 + {} correlated factors)", self.factors - 1),
            (false, false) => format!("IRT ({})", base::wording::counted(self.factors, "factor")),
            (false, true) => format!("IRT ({} correlated factors)", self.factors),
        }
    }
}

impl ModelSummary {
    pub fn name(&self) -> String {
        match &self.family {
            Family::TwoPl => "2PL".into(),
            Family::Irt(models) => Vec::from_iter(models.iter().map(|it| it.name())).join(" + "),
            Family::Gdina(gdina) => gdina.name(),
            Family::Multidimensional(it) => it.name(),
        }
    }

    /// `None` unless it is a diagnostic model.
    pub fn gdina(&self) -> Option<&GdinaSummary> {
        match &self.family {
            Family::Gdina(gdina) => Some(gdina),
            _ => None,
        }
    }

    /// Whether the fit may be ranked. Boundary estimates disqualify nothing.
    pub fn is_eligible(&self) -> bool {
        self.converged && self.has_standard_errors
    }

    /// The columns that lead every table of models.
    pub fn headline(&self) -> Vec<(&'static str, Cell)> {
        let gdina = self.gdina();
        record![
            "model" = self.name(),
            "distribution" = gdina.map(|gdina| gdina.distribution.name()),
            "attributes" = gdina.map(|gdina| gdina.attributes),
            "persons" = self.persons,
            "n_parameters" = self.parameters,
            "logL" = self.log_likelihood,
            "AIC" = self.aic,
            "BIC" = self.bic,
            "converged" = self.converged,
            "eligible" = self.is_eligible(),
            "boundary_items" = self.boundary_items,
            "boundary_cells" = gdina.map(|gdina| gdina.boundary_cells)
        ]
    }

    pub fn to_table(&self) -> Table {
        let mut cells = self.headline();
        cells.extend(record![
            "items" = self.items,
            "iterations" = self.iterations,
            "has_standard_errors" = self.has_standard_errors,
            "constant_items" = self.constant_items.join("; "),
            "unanswered_items" = self.unanswered_items.join("; ")
        ]);
        cells.extend(
            self.effective_persons
                .map(|size| ("effective_persons", size.into())),
        );
        if let Some(gdina) = self.gdina() {
            cells.extend(record![
                "items_without_attribute" = gdina.items_without_attribute.join("; "),
                "nonmonotone_items" = gdina.nonmonotone_items,
                "decreases" = gdina.decreases,
                "item_rms" = gdina.item_rms,
                "pair_rms" = gdina.pair_rms,
                "routed" = gdina.routed,
                "pairs" = gdina.pairs,
                "pairs_left_out" = gdina.pairs_left_out,
                "information_size" = gdina.information_size,
                "information_rank" = gdina.information_rank,
                "starts" = gdina.starts,
                "start_spread" = gdina.start_spread,
                "restarts" = gdina.restarts,
                "times_reached" = gdina.times_reached,
                "maximum_confirmed" = gdina.times_reached > 1,
                "pattern_accuracy" = gdina.pattern_accuracy,
                "pattern_consistency" = gdina.pattern_consistency
            ]);
        }
        if let Family::Multidimensional(it) = &self.family {
            cells.extend(record![
                "factors" = it.factors,
                "general_share" = it.general_share,
                "integration_error" = it.integration_error
            ]);
        }
        Table::single(cells)
    }
}

pub(super) const NOT_A_MODEL: &str = "this is not a fitted response model; refer to a `gdina` or `irt` stage, or to the file of it that `itemflow ops` lists in this format";

impl Format for ModelSummary {
    const NAME: &'static str = "response model";
    const EXTENSION: &'static str = "json";
    const REVISION: u32 = 2;

    fn read(bytes: &[u8], _: &str) -> Result<Self, AnyError> {
        serde_json::from_slice(bytes).map_err(|_| NOT_A_MODEL.into())
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(json_bytes(self)?)
    }
}
