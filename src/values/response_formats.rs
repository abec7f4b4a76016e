//! Makes responses and fitted response models readable and writable by the engine.

use crate::values::formats::reading;
use crate::values::json_bytes;
use crate::values::likelihoods::Likelihoods;
use crate::values::model_summary::ModelSummary;
use crate::values::response_model::ResponseModel;
use crate::values::responses::{Coding, MIN_ANSWERS, Responses};
use flow::engine::{AnyError, Catalog, Format};
use serde_json::Value;
use std::io::{BufRead, Write};

const NOT_A_MODEL: &str = "this is not a fitted response model; refer to a `gdina` or `irt` stage, or to the file of it that `itemflow ops` lists in this format";

pub fn register(catalog: Catalog) -> Catalog {
    catalog
        .format::<Responses>()
        .format::<ModelSummary>()
        .format::<ResponseModel>()
        .format::<Likelihoods>()
}

impl Format for Responses {
    const NAME: &'static str = "responses";
    const EXTENSION: &'static str = "csv";
    const REVISION: u32 = 3;

    fn read(bytes: &[u8], _: &str) -> Result<Self, AnyError> {
        Ok(Self::from_csv(bytes, &Coding::default())?.0)
    }

    fn read_with(bytes: &[u8], _: &str, settings: &Value) -> Result<Self, AnyError> {
        let coding = Coding {
            reading: reading(settings)?,
            ..Coding::default()
        };
        Ok(Self::from_csv(bytes, &coding)?
            .0
            .with_at_least(MIN_ANSWERS)?)
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(self.to_csv()?)
    }

    /// A user's file gets the defaults of the `responses` op.
    fn import(from: &mut dyn BufRead, _: &str, to: &mut dyn Write) -> Result<(), AnyError> {
        let (everyone, _) = Self::from_csv(from, &Coding::default())?;
        Ok(everyone.with_at_least(MIN_ANSWERS)?.write(to, None)?)
    }
}

impl Format for ModelSummary {
    const NAME: &'static str = "response model";
    const EXTENSION: &'static str = "json";
    const REVISION: u32 = 2;

    fn read(bytes: &[u8], _: &str) -> Result<Self, AnyError> {
        serde_json::from_slice(bytes).map_err(|_| NOT_A_MODEL.into())
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(json_bytes(self)?)
    }
}

impl Format for ResponseModel {
    const NAME: &'static str = "response estimates";
    const EXTENSION: &'static str = "json";

    fn read(bytes: &[u8], _: &str) -> Result<Self, AnyError> {
        serde_json::from_slice(bytes).map_err(|_| NOT_A_MODEL.into())
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(json_bytes(self)?)
    }
}

impl Format for Likelihoods {
    const NAME: &'static str = "likelihoods";
    const EXTENSION: &'static str = "csv";
    const REVISION: u32 = 2;

    fn read(bytes: &[u8], _: &str) -> Result<Self, AnyError> {
        Ok(Self::from_csv(bytes)?)
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(self.to_csv()?)
    }
}
