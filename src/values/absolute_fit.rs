//! How well a response model reproduces its responses, as a comparison of models reads it.

use super::response_model::Origin;
use crate::values::prelude::*;
use numerics::response::goodness::{M2, NoM2};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AbsoluteFit {
    pub origin: Origin,
    pub m2: Result<M2, NoM2>,
    pub srmsr: Option<f64>,
}

impl AbsoluteFit {
    /// The columns of a table of models, which are empty without a fit.
    pub fn cells(fit: Option<&Self>) -> Vec<(&'static str, Cell)> {
        let m2 = fit.and_then(|fit| fit.m2.ok());
        record![
            "m2" = m2.map(|it| it.statistic),
            "df" = m2.map(|it| it.freedom),
            "p" = m2.map(|it| it.p),
            "rmsea2" = m2.map(|it| it.rmsea),
            "rmsea2_low" = m2.map(|it| it.rmsea_interval[0]),
            "rmsea2_high" = m2.map(|it| it.rmsea_interval[1]),
            "srmsr" = fit.and_then(|fit| fit.srmsr),
        ]
    }
}

impl Format for AbsoluteFit {
    const NAME: &'static str = "absolute fit";
    const EXTENSION: &'static str = "json";

    fn read(bytes: &[u8], _: &str) -> Result<Self, AnyError> {
        read_result(bytes, "a `model_fit`")
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(json_bytes(self)?)
    }
}
