//! The result of any of the factor analyses, for the ops that take either kind.

use super::exploratory::Exploratory;
use super::fit::Fit;
use super::fit_matching::NamedMap;
use crate::values::prelude::*;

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
    const REVISION: u32 = Fit::REVISION;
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
