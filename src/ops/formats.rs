//! Makes the values of `data` readable and writable by the engine.

use crate::data::items::ItemBank;
use crate::data::json_bytes;
use crate::data::q::QMatrix;
use crate::data::table::Table;
use crate::engine::{AnyError, Catalog, Format};

pub fn register(catalog: Catalog) -> Catalog {
    catalog
        .format::<ItemBank>()
        .format::<Table>()
        .format::<QMatrix>()
}

impl Format for ItemBank {
    const NAME: &'static str = "items";
    const EXTENSION: &'static str = "json";

    fn read(bytes: &[u8], extension: &str) -> Result<Self, AnyError> {
        Ok(match extension {
            "json" => serde_json::from_slice::<Self>(bytes)?.checked()?,
            _ => Self::from_csv(bytes)?,
        })
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(json_bytes(self)?)
    }
}

impl Format for Table {
    const NAME: &'static str = "table";
    const EXTENSION: &'static str = "csv";

    fn read(bytes: &[u8], extension: &str) -> Result<Self, AnyError> {
        if matches!(extension, "json" | "jsonl" | "safetensors") {
            return Err("this is not a table; name a CSV file".into());
        }
        Ok(Self::read(bytes)?)
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(self.to_csv()?)
    }
}

impl Format for QMatrix {
    const NAME: &'static str = "q";
    const EXTENSION: &'static str = "csv";

    fn read(bytes: &[u8], _: &str) -> Result<Self, AnyError> {
        Ok(Self::from_csv(bytes)?)
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(self.to_table().to_csv()?)
    }
}
