//! One replicate of a survey's weights, as the op that combines the replicates reads it.

use crate::values::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replicate {
    /// From 1 to `count`.
    pub number: usize,
    pub count: usize,
    /// What the replicates' sum of squared deviations is multiplied by, to give a variance.
    pub factor: f64,
}

impl Format for Replicate {
    const NAME: &'static str = "replicate";
    const EXTENSION: &'static str = "json";

    fn read(bytes: &[u8], _: &str) -> Result<Self, AnyError> {
        read_result(bytes, "a `replicate_weights`")
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(json_bytes(self)?)
    }
}
