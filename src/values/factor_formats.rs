//! Makes the factor side's values readable and writable by the engine.

use crate::values::anchors::Anchors;
use crate::values::caveats::K_BY_HAND;
use crate::values::design::Design;
use crate::values::exploratory::Exploratory;
use crate::values::fit::Fit;
use crate::values::fit_reading::NamedMap;
use crate::values::formats::sheet;
use crate::values::json_bytes;
use crate::values::persistence::Persistence;
use crate::values::scores::Scores;
use flow::engine::present::Caveat;
use flow::engine::{AnyError, Catalog, Format};
use numerics::factor::persistence::{ProfileResult, check_profiles};
use serde_json::Value;
use std::io::{BufRead, Read, Write};
use tables::sheet::Sheet;

pub fn register(catalog: Catalog) -> Catalog {
    catalog
        .format::<Scores>()
        .format::<Anchors>()
        .format::<Design>()
        .format::<Fit>()
        .format::<Exploratory>()
        .format::<AnyFit>()
        .format::<Persistence>()
}

impl Format for Scores {
    const NAME: &'static str = "scores";
    const IS_MATRIX: bool = true;
    const EXTENSION: &'static str = "csv";
    const REVISION: u32 = 3;

    fn read(bytes: &[u8], _: &str) -> Result<Self, AnyError> {
        Ok(Self::from_csv(bytes)?.checked_as_output()?)
    }

    fn read_with(bytes: &[u8], _: &str, settings: &Value) -> Result<Self, AnyError> {
        Ok(Self::from_sheet(sheet(bytes, settings)?)?.checked()?)
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(self.to_csv()?)
    }

    /// The text is twice the size of the numbers, so a large file is streamed.
    fn import(from: &mut dyn BufRead, _: &str, to: &mut dyn Write) -> Result<(), AnyError> {
        const SMALL_BYTES: usize = 16 << 20;
        let mut start = Vec::new();
        (&mut *from)
            .take(SMALL_BYTES as u64)
            .read_to_end(&mut start)?;
        let scores = match start.len() < SMALL_BYTES {
            true => Self::from_csv(&start)?,
            false => Self::from_sheet(Sheet::open(start.chain(from))?)?,
        };
        Ok(scores.checked()?.write_csv(to)?)
    }
}

impl Format for Anchors {
    const NAME: &'static str = "anchors";
    const EXTENSION: &'static str = "csv";
    const REVISION: u32 = 2;

    fn read(bytes: &[u8], _: &str) -> Result<Self, AnyError> {
        Ok(Self::from_sheet(Sheet::open(bytes)?)?)
    }

    fn read_with(bytes: &[u8], _: &str, settings: &Value) -> Result<Self, AnyError> {
        Ok(Self::from_sheet(sheet(bytes, settings)?)?)
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(self.to_table().to_csv()?)
    }
}

impl Format for Design {
    const NAME: &'static str = "design";
    const EXTENSION: &'static str = "json";
    const REVISION: u32 = 2;

    fn caveats(&self) -> Vec<Caveat> {
        Vec::from_iter(self.k_by_hand.then_some(K_BY_HAND))
    }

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

impl Format for Fit {
    const NAME: &'static str = "factor fit";
    const EXTENSION: &'static str = "json";

    fn caveats(&self) -> Vec<Caveat> {
        self.design.caveats()
    }

    fn read(bytes: &[u8], _: &str) -> Result<Self, AnyError> {
        Ok(serde_json::from_slice(bytes)
            .map_err(|error| format!("this is not a `factor` stage's result.json: {error}"))?)
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(json_bytes(self)?)
    }
}

impl Format for Exploratory {
    const NAME: &'static str = "exploratory fit";
    const EXTENSION: &'static str = "json";

    fn read(bytes: &[u8], _: &str) -> Result<Self, AnyError> {
        Ok(serde_json::from_slice(bytes).map_err(|error| {
            format!("this is not an `efa` or `pseudo_factor` stage's result.json: {error}")
        })?)
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(json_bytes(self)?)
    }
}

/// The result of any of the factor analyses.
pub enum AnyFit {
    Variational(Box<Fit>),
    Exploratory(Box<Exploratory>),
}

impl AnyFit {
    /// The map, or why nothing may be built on it.
    pub fn usable_map(&self) -> Result<NamedMap<'_>, String> {
        match self {
            Self::Variational(fit) => Ok(fit.if_converged()?.named_map()),
            Self::Exploratory(fit) => Ok(fit.named_map()),
        }
    }
}

impl Format for AnyFit {
    const NAME: &'static str = "factor or exploratory fit";
    const EXTENSION: &'static str = "json";
    const ALSO_READS: &'static [&'static str] = &[Fit::NAME, Exploratory::NAME];

    fn caveats(&self) -> Vec<Caveat> {
        match self {
            Self::Variational(fit) => fit.caveats(),
            Self::Exploratory(_) => Vec::new(),
        }
    }

    fn read(bytes: &[u8], extension: &str) -> Result<Self, AnyError> {
        /// Only exploratory factors state a rotation.
        #[derive(serde::Deserialize)]
        struct Kind {
            rotation: Option<serde::de::IgnoredAny>,
        }
        Ok(match serde_json::from_slice(bytes) {
            Ok(Kind { rotation: Some(_) }) => {
                Self::Exploratory(Exploratory::read(bytes, extension)?.into())
            }
            _ => Self::Variational(Fit::read(bytes, extension)?.into()),
        })
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        match self {
            Self::Variational(fit) => fit.write(),
            Self::Exploratory(fit) => fit.write(),
        }
    }
}

impl Format for Persistence {
    const NAME: &'static str = "persistence";
    const EXTENSION: &'static str = "json";

    fn read(bytes: &[u8], _: &str) -> Result<Self, AnyError> {
        let result: Self = serde_json::from_slice(bytes)
            .map_err(|error| format!("this is not a `persistence` stage's result.json: {error}"))?;
        check_profiles(
            &result
                .profiles
                .iter()
                .map(ProfileResult::profile)
                .collect::<Vec<_>>(),
        )?;
        Ok(result)
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(json_bytes(self)?)
    }
}
