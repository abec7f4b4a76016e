//! Lets a plain table pass between stages.

use crate::engine::{AnyError, Format, FromSheet};
use std::collections::BTreeSet;
use tables::sheet::ReadOptions;
use tables::table::{Cell, Table};

impl Format for Table {
    const NAME: &'static str = "table";
    const EXTENSION: &'static str = "csv";
    const REVISION: u32 = 2;
    const FROM_SHEET: Option<FromSheet<Self>> = Some(Self::from_sheet);

    fn read(bytes: &[u8], extension: &str) -> Result<Self, AnyError> {
        if matches!(extension, "json" | "jsonl" | "safetensors") {
            return Err("this is not a table; name a CSV file".into());
        }
        Ok(Self::read(bytes)?)
    }

    fn read_with(bytes: &[u8], _: &str, options: &ReadOptions) -> Result<Self, AnyError> {
        Ok(Self::read_as(bytes, options)?)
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
