//! Makes the values of `data` readable and writable by the engine.

use crate::values::items::ItemBank;
use crate::values::json_bytes;
use crate::values::q::QMatrix;
use flow::engine::{AnyError, Catalog, Format};
use serde_json::Value;
use tables::sheet::{Reading, Sheet};
use tables::table::Table;

pub fn register(catalog: Catalog) -> Catalog {
    catalog
        .format::<ItemBank>()
        .format::<Table>()
        .format::<QMatrix>()
}

/// What was written beside a table's path.
pub fn reading(settings: &Value) -> Result<Reading, AnyError> {
    Ok(serde_path_to_error::deserialize(settings)?)
}

pub fn sheet<'a>(bytes: &'a [u8], settings: &Value) -> Result<Sheet<'a>, AnyError> {
    Ok(Sheet::open_as(bytes, &reading(settings)?)?)
}

impl Format for ItemBank {
    const NAME: &'static str = "items";
    const EXTENSION: &'static str = "json";
    const REVISION: u32 = 2;

    fn read(bytes: &[u8], extension: &str) -> Result<Self, AnyError> {
        Ok(match extension {
            "json" => serde_json::from_slice::<Self>(bytes)?.checked()?,
            _ => Self::from_csv(bytes)?,
        })
    }

    fn read_with(bytes: &[u8], _: &str, settings: &Value) -> Result<Self, AnyError> {
        Ok(Self::from_sheet(sheet(bytes, settings)?)?)
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(json_bytes(self)?)
    }
}

impl Format for QMatrix {
    const NAME: &'static str = "q";
    const EXTENSION: &'static str = "csv";
    const REVISION: u32 = 2;

    fn read(bytes: &[u8], _: &str) -> Result<Self, AnyError> {
        Ok(Self::from_csv(bytes)?)
    }

    fn read_with(bytes: &[u8], _: &str, settings: &Value) -> Result<Self, AnyError> {
        Ok(Self::from_sheet(sheet(bytes, settings)?)?)
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(self.to_table().to_csv()?)
    }
}
