//! A fitted factor model as it passes between stages, and its `result.json`.

use super::design::{Design, unused_name};
use super::scores::Unit;
use super::{DataError, rows};
use crate::values::prelude::*;
use ndarray::Array2;
use numerics::factor::design::Structure;
use numerics::factor::map::Solution;
use numerics::factor::statistics::{self, FitStatistics};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "FitFile", try_from = "FitFile")]
pub struct Fit {
    /// What the rows of the fitted scores were.
    pub unit: Unit,
    pub outcome: Outcome,
    /// As fitted, in the scores' order of items, without the general column.
    pub design: Design,
    /// Those that the group factors have earned, which may not be the design's.
    pub names: Vec<String>,
    pub solution: Solution,
}

/// How a model was fitted, and how well.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub structure: Structure,
    pub spike_path: Vec<f64>,
    pub pip_threshold: f64,
    /// For each spike variance of the path.
    pub iterations: Vec<usize>,
    pub converged: bool,
    /// Whether this is a second try, with more iterations allowed.
    pub retried: bool,
    pub elbo: f64,
    #[serde(flatten)]
    pub statistics: FitStatistics,
    pub parameters_rank: Option<usize>,
    /// Only a fit of persons' ratings has this count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing_ratings: Option<usize>,
}

/// Which count of parameters a criterion charges for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterCount {
    Nominal,
    Rank,
}

impl ParameterCount {
    /// The rank count if all the fits have it.
    pub fn shared_by<'a>(fits: impl IntoIterator<Item = &'a Fit>) -> Self {
        if fits
            .into_iter()
            .all(|fit| fit.outcome.parameters_rank.is_some())
        {
            Self::Rank
        } else {
            Self::Nominal
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Nominal => "nominal",
            Self::Rank => "rank",
        }
    }
}

/// The name of every fitted column: G for a general one, then the groups'.
pub fn fitted_factors(groups: &[String], structure: Structure) -> Vec<String> {
    let general = (0..structure.general_columns()).map(|_| unused_name("G".into(), groups));
    general.chain(groups.iter().cloned()).collect()
}

impl Fit {
    pub fn items(&self) -> &[ItemId] {
        &self.design.items
    }

    pub fn factors(&self) -> Vec<String> {
        fitted_factors(&self.names, self.outcome.structure)
    }

    pub fn general_columns(&self) -> usize {
        self.outcome.structure.general_columns()
    }

    pub fn selected(&self) -> Array2<bool> {
        self.solution.selected(self.outcome.pip_threshold)
    }

    pub fn parameters(&self, count: ParameterCount) -> usize {
        let rank = self
            .outcome
            .parameters_rank
            .filter(|_| count == ParameterCount::Rank);
        rank.unwrap_or(self.outcome.statistics.parameters)
    }

    pub fn bic(&self, count: ParameterCount) -> f64 {
        let FitStatistics {
            log_likelihood,
            words,
            ..
        } = self.outcome.statistics;
        statistics::bic(log_likelihood, self.parameters(count), words)
    }

    /// The fit, or why nothing may be built on it.
    pub fn if_converged(&self) -> Result<&Self, String> {
        if self.outcome.converged {
            return Ok(self);
        }
        let limit = self.outcome.iterations.last().copied().unwrap_or_default();
        Err(format!(
            "the factor model did not converge in {limit} iterations"
        ))
    }
}

#[derive(Serialize, Deserialize)]
struct FitFile {
    /// A file without it is of persons if it counts missing ratings.
    unit: Option<Unit>,
    #[serde(flatten)]
    outcome: Outcome,
    /// The rows and columns of the matrices, for readers in other languages.
    items: Vec<ItemId>,
    factors: Vec<String>,
    #[serde(with = "rows")]
    loadings: Array2<f64>,
    #[serde(with = "rows")]
    pip: Array2<Option<f64>>,
    #[serde(with = "rows")]
    phi: Array2<f64>,
    uniqueness: Vec<f64>,
    design: Design,
}

impl From<Fit> for FitFile {
    fn from(fit: Fit) -> Self {
        let (items, factors) = (fit.items().to_vec(), fit.factors());
        Self {
            unit: Some(fit.unit),
            outcome: fit.outcome,
            items,
            factors,
            loadings: fit.solution.loadings,
            pip: fit.solution.pip,
            phi: fit.solution.phi,
            uniqueness: fit.solution.uniqueness.to_vec(),
            design: fit.design,
        }
    }
}

impl TryFrom<FitFile> for Fit {
    type Error = DataError;

    fn try_from(file: FitFile) -> Result<Self, DataError> {
        let (outcome, design) = (file.outcome, file.design.checked()?);
        let constraints = outcome.structure.constraints(design.cells.view());
        let (rows, columns) = constraints.dim();
        let shapes = [
            file.loadings.dim(),
            file.pip.dim(),
            (file.uniqueness.len(), file.phi.ncols()),
            (rows, file.phi.nrows()),
        ];
        if file.items != design.items
            || shapes != [(rows, columns); 4]
            || file.factors.len() != columns
        {
            return Err(DataError::Whole(
                "the fit's items or matrices do not agree with its design; use a `factor` stage's result.json as it was written".into(),
            ));
        }
        let implied = outcome.missing_ratings.map_or(Unit::Word, |_| Unit::Person);
        Ok(Self {
            unit: file.unit.unwrap_or(implied),
            names: file.factors[outcome.structure.general_columns()..].to_vec(),
            outcome,
            design,
            solution: Solution {
                constraints,
                loadings: file.loadings,
                pip: file.pip,
                phi: file.phi,
                uniqueness: file.uniqueness.into(),
            },
        })
    }
}

impl Format for Fit {
    const NAME: &'static str = "factor fit";
    const EXTENSION: &'static str = "json";
    const REVISION: u32 = 2;

    fn caveats(&self) -> Vec<Caveat> {
        self.design.caveats()
    }

    fn read(bytes: &[u8], _: &str) -> Result<Self, AnyError> {
        read_result(bytes, "a `factor`")
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(json_bytes(self)?)
    }
}
