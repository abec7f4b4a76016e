//! How often each cell of a map is selected again in other fits, for the map's figure.

use super::prelude::*;

#[derive(Clone, Serialize, Deserialize)]
pub struct CellSupport {
    /// The fits that were counted.
    pub fits: usize,
    /// For each of the map's items and columns: how many of them select it. A general column has 0.
    #[serde(with = "super::rows")]
    pub selected: ndarray::Array2<usize>,
}

impl CellSupport {
    /// A cell recurs if this share of the fits select it.
    pub const RECURS_FROM: f64 = 0.8;

    pub fn share(&self, cell: (usize, usize)) -> Option<f64> {
        let selected = self.selected.get(cell).filter(|_| self.fits > 0)?;
        Some(*selected as f64 / self.fits as f64)
    }
}

impl Format for CellSupport {
    const NAME: &'static str = "cell support";
    const EXTENSION: &'static str = "json";

    fn read(bytes: &[u8], _: &str) -> Result<Self, AnyError> {
        Ok(serde_json::from_slice(bytes)?)
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(json_bytes(self)?)
    }
}
