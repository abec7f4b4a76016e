//! A fitted response model in one row, by which models are compared.

use super::json_bytes;
use flow::engine::{AnyError, Format};
use numerics::response::gdina::Form;
use serde::{Deserialize, Serialize};
use tables::table::{Cell, Table};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelSummary {
    /// Equal for models that were fitted to the same responses.
    pub responses: String,
    pub persons: usize,
    /// Under sampling weights, Kish's effective sample size.
    #[serde(default)]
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
    #[serde(default)]
    pub unanswered_items: Vec<String>,
    /// Absent for the 2PL.
    pub gdina: Option<GdinaSummary>,
}

/// What only G-DINA and its reduced forms have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GdinaSummary {
    #[serde(default)]
    pub form: Form,
    pub distribution: String,
    pub attributes: usize,
    pub boundary_cells: usize,
    pub nonmonotone_items: usize,
    pub decreases: usize,
    pub item_rms: f64,
    pub pair_rms: Option<f64>,
    /// Whether who answered an item depends on ability, so that the residuals are against those persons' posteriors.
    #[serde(default)]
    pub routed: bool,
    pub pairs: usize,
    pub pairs_left_out: usize,
    pub information_size: usize,
    pub information_rank: Option<usize>,
    pub starts: usize,
    /// How often each start was restarted, and how many of the starts ended at the best maximum.
    #[serde(default)]
    pub restarts: usize,
    #[serde(default)]
    pub times_reached: usize,
    /// The best start's log-likelihood less the worst's.
    pub start_spread: f64,
    pub items_without_attribute: Vec<String>,
}

impl ModelSummary {
    pub fn name(&self) -> String {
        self.gdina
            .as_ref()
            .map_or("2PL".into(), |gdina| gdina.form.name())
    }

    /// Whether the fit may be ranked. Boundary estimates disqualify nothing.
    pub fn is_eligible(&self) -> bool {
        self.converged && self.has_standard_errors
    }

    /// The columns that lead every table of models.
    pub fn headline(&self) -> Vec<(&'static str, Cell)> {
        let gdina = self.gdina.as_ref();
        vec![
            ("model", self.name().into()),
            (
                "distribution",
                gdina.map(|gdina| &gdina.distribution).into(),
            ),
            ("attributes", gdina.map(|gdina| gdina.attributes).into()),
            ("persons", self.persons.into()),
            ("n_parameters", self.parameters.into()),
            ("logL", self.log_likelihood.into()),
            ("AIC", self.aic.into()),
            ("BIC", self.bic.into()),
            ("converged", self.converged.into()),
            ("eligible", self.is_eligible().into()),
            ("boundary_items", self.boundary_items.into()),
            (
                "boundary_cells",
                gdina.map(|gdina| gdina.boundary_cells).into(),
            ),
        ]
    }

    pub fn to_table(&self) -> Table {
        let mut cells = self.headline();
        cells.extend([
            ("items", self.items.into()),
            ("iterations", self.iterations.into()),
            ("has_standard_errors", self.has_standard_errors.into()),
            ("constant_items", self.constant_items.join("; ").into()),
            ("unanswered_items", self.unanswered_items.join("; ").into()),
        ]);
        cells.extend(
            self.effective_persons
                .map(|size| ("effective_persons", size.into())),
        );
        if let Some(gdina) = &self.gdina {
            cells.extend([
                (
                    "items_without_attribute",
                    gdina.items_without_attribute.join("; ").into(),
                ),
                ("nonmonotone_items", gdina.nonmonotone_items.into()),
                ("decreases", gdina.decreases.into()),
                ("item_rms", gdina.item_rms.into()),
                ("pair_rms", gdina.pair_rms.into()),
                ("routed", gdina.routed.into()),
                ("pairs", gdina.pairs.into()),
                ("pairs_left_out", gdina.pairs_left_out.into()),
                ("information_size", gdina.information_size.into()),
                ("information_rank", gdina.information_rank.into()),
                ("starts", gdina.starts.into()),
                ("start_spread", gdina.start_spread.into()),
                ("restarts", gdina.restarts.into()),
                ("times_reached", gdina.times_reached.into()),
                ("maximum_confirmed", (gdina.times_reached > 1).into()),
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
