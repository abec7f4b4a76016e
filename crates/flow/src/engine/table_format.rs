//! Lets a plain table pass between stages.

use super::{AnyError, Format};
use serde_json::Value;
use tables::table::Table;

impl Format for Table {
    const NAME: &'static str = "table";
    const EXTENSION: &'static str = "csv";
    const REVISION: u32 = 2;

    fn read(bytes: &[u8], extension: &str) -> Result<Self, AnyError> {
        if matches!(extension, "json" | "jsonl" | "safetensors") {
            return Err("this is not a table; name a CSV file".into());
        }
        Ok(Self::read(bytes)?)
    }

    fn read_with(bytes: &[u8], _: &str, settings: &Value) -> Result<Self, AnyError> {
        Ok(Self::read_as(
            bytes,
            &serde_path_to_error::deserialize(settings)?,
        )?)
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(self.to_csv()?)
    }
}
