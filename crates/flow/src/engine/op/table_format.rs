//! Lets a plain table pass between stages.

use crate::engine::{AnyError, Format};
use serde_json::Value;
use std::collections::BTreeSet;
use tables::table::{Cell, Table};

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

    fn name_columns(&self) -> BTreeSet<String> {
        let is_name = |cell: &Cell| matches!(cell, Cell::Text(text) if text.parse::<f64>().is_ok());
        let columns = self.columns().iter().enumerate();
        let names = columns.filter(|&(at, _)| self.rows().iter().any(|row| is_name(&row[at])));
        names.map(|(_, name)| name.clone()).collect()
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(self.to_csv()?)
    }
}
