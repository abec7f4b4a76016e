//! Rotated exploratory factors as they pass between stages, and their `result.json`.

use super::design::wide_table;
use super::fit_matching::NamedMap;
use super::fit_tables::phi_table;
use super::q::QMatrix;
use super::scores::Unit;
use super::{DataError, rows};
use crate::values::prelude::*;
use ndarray::{Array2, ArrayView2};
use numerics::factor::alignment::{Map, Selection};
use numerics::factor::design::Constraint;
use numerics::factor::map::Solution;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "ExploratoryFile", try_from = "ExploratoryFile")]
pub struct Exploratory {
    pub rotation: Rotation,
    /// A cell is selected if its absolute loading is above this.
    pub threshold: f64,
    /// What the correlations were taken over, and how many. Cosines of the items' vectors have no rows.
    pub rows: Option<(Unit, usize)>,
    pub items: Vec<ItemId>,
    pub factors: Vec<String>,
    /// Every cell is free, and none has a PIP.
    pub solution: Solution,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Rotation {
    /// The factors may correlate.
    #[default]
    Oblimin,
    /// The factors are orthogonal.
    Varimax,
}

impl Exploratory {
    pub fn named_map(&self) -> NamedMap<'_> {
        NamedMap {
            items: &self.items,
            factors: self.factors.clone(),
            map: Map {
                solution: &self.solution,
                general_columns: 0,
                selection: Selection::LoadingAbove(self.threshold),
            },
            rows: self.rows,
        }
    }

    pub fn selected(&self) -> Array2<bool> {
        self.named_map().map.selected()
    }

    pub fn loadings(&self) -> ArrayView2<'_, f64> {
        self.solution.loadings.view()
    }

    /// A row per item and factor.
    pub fn cells_table(&self) -> Table {
        let mut table = Table::new(["item", "factor", "loading", "selected"]);
        for (cell @ (item, factor), &selected) in self.selected().indexed_iter() {
            let loading = self.solution.loadings[cell];
            table.push(row![
                &self.items[item],
                &self.factors[factor],
                loading,
                selected
            ]);
        }
        table
    }

    pub fn wide_loadings_table(&self) -> Table {
        wide_table(&self.items, &self.factors, self.loadings())
    }

    pub fn phi_table(&self) -> Table {
        phi_table(&self.factors, self.solution.phi.view())
    }

    /// The selected cells.
    pub fn q(&self) -> Result<QMatrix, DataError> {
        let selected = self.selected();
        let rows = selected.rows().into_iter().map(|row| row.to_vec());
        QMatrix::new(self.factors.clone(), self.items.iter().cloned().zip(rows))
    }
}

/// A solution in which nothing is imposed.
pub fn unconstrained(loadings: Array2<f64>, phi: Array2<f64>, uniqueness: Vec<f64>) -> Solution {
    Solution {
        constraints: Array2::from_elem(loadings.dim(), Constraint::Free),
        pip: Array2::from_elem(loadings.dim(), None),
        loadings,
        phi,
        uniqueness: uniqueness.into(),
    }
}

#[derive(Serialize, Deserialize)]
struct ExploratoryFile {
    rotation: Rotation,
    threshold: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    words: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    persons: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dimensions: Option<usize>,
    items: Vec<ItemId>,
    factors: Vec<String>,
    #[serde(with = "rows")]
    loadings: Array2<f64>,
    #[serde(with = "rows")]
    phi: Array2<f64>,
    uniqueness: Vec<f64>,
}

impl From<Exploratory> for ExploratoryFile {
    fn from(fit: Exploratory) -> Self {
        let count = |unit| fit.rows.filter(|rows| rows.0 == unit).map(|rows| rows.1);
        Self {
            rotation: fit.rotation,
            threshold: fit.threshold,
            words: count(Unit::Word),
            persons: count(Unit::Person),
            dimensions: count(Unit::Dimension),
            items: fit.items,
            factors: fit.factors,
            loadings: fit.solution.loadings,
            phi: fit.solution.phi,
            uniqueness: fit.solution.uniqueness.to_vec(),
        }
    }
}

impl TryFrom<ExploratoryFile> for Exploratory {
    type Error = DataError;

    fn try_from(file: ExploratoryFile) -> Result<Self, DataError> {
        IdIndex::new(&file.items)?;
        let (items, factors) = (file.items.len(), file.factors.len());
        let shapes = (file.loadings.dim(), file.phi.dim(), file.uniqueness.len());
        if file.loadings.is_empty() || shapes != ((items, factors), (factors, factors), items) {
            return Err(DataError::Whole(
                "the matrices do not agree with the items and factors; use a stage's result.json as it was written".into(),
            ));
        }
        let counts = [
            (Unit::Word, file.words),
            (Unit::Person, file.persons),
            (Unit::Dimension, file.dimensions),
        ];
        Ok(Self {
            rotation: file.rotation,
            threshold: file.threshold,
            rows: counts
                .into_iter()
                .find_map(|(unit, count)| Some((unit, count?))),
            items: file.items,
            factors: file.factors,
            solution: unconstrained(file.loadings, file.phi, file.uniqueness),
        })
    }
}

impl Format for Exploratory {
    const NAME: &'static str = "exploratory fit";
    const EXTENSION: &'static str = "json";

    fn read(bytes: &[u8], _: &str) -> Result<Self, AnyError> {
        read_result(bytes, "an `efa` or `pseudo_factor`")
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(json_bytes(self)?)
    }
}
