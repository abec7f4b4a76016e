//! Why a result is unavailable: a sentence for people, and for later stages a cause that is a type.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::fmt;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Reason {
    Plain(String),
    Caused { text: String, cause: Box<Value> },
}

impl Reason {
    pub fn as_str(&self) -> &str {
        let (Self::Plain(text) | Self::Caused { text, .. }) = self;
        text
    }

    /// The cause, if it is a `C`.
    pub fn cause<C: DeserializeOwned>(&self) -> Option<C> {
        match self {
            Self::Plain(_) => None,
            Self::Caused { cause, .. } => C::deserialize(&**cause).ok(),
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
