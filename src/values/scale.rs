//! A rating scale: the whole numbers from its lowest point to its highest.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::ops::RangeInclusive;

/// The lowest and the highest point of a rating scale.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(expecting = "the lowest and the highest rating, such as [1, 5]")]
pub struct Scale(pub i16, pub i16);

impl Scale {
    pub const BINARY: Self = Self(0, 1);

    pub fn points(self) -> RangeInclusive<i16> {
        self.0..=self.1
    }

    pub fn without_end(self, end: i16) -> Self {
        Self(
            self.0 + i16::from(end == self.0),
            self.1 - i16::from(end == self.1),
        )
    }

    pub fn is_binary(self) -> bool {
        self == Self::BINARY
    }
}

impl fmt::Display for Scale {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} to {}", self.0, self.1)
    }
}
