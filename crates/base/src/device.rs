//! Where models run. A device belongs to a run and to the lineage, never to a key.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

/// Written `cpu`, `cuda`, `cuda:N` or `metal`, on the command line and in records alike.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(try_from = "String", into = "String")]
pub enum Device {
    #[default]
    Cpu,
    /// An NVIDIA GPU, by its number among those that the process can see.
    Cuda(u16),
    Metal,
}

#[derive(Debug, thiserror::Error)]
pub enum DeviceError {
    #[error("`{0}` is not a device. Write cpu, cuda, cuda:N or metal")]
    Unknown(String),
    #[error(
        "this itemflow was built without {0}. Install it again with `cargo install --features {0}`, \
         or leave out --device to use the CPU"
    )]
    NotBuilt(&'static str),
}

impl Device {
    /// Refuses a device that this build has no code for. Whether one is plugged in is not asked.
    pub fn built(self) -> Result<Self, DeviceError> {
        match self {
            Self::Cuda(_) if !cfg!(feature = "cuda") => Err(DeviceError::NotBuilt("cuda")),
            Self::Metal if !cfg!(feature = "metal") => Err(DeviceError::NotBuilt("metal")),
            _ => Ok(self),
        }
    }
}

impl FromStr for Device {
    type Err = DeviceError;

    fn from_str(text: &str) -> Result<Self, DeviceError> {
        let number = || text.strip_prefix("cuda:")?.parse().ok();
        match text {
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(0)),
            "metal" => Ok(Self::Metal),
            _ => (number().map(Self::Cuda)).ok_or_else(|| DeviceError::Unknown(text.into())),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => f.write_str("cpu"),
            Self::Cuda(number) => write!(f, "cuda:{number}"),
            Self::Metal => f.write_str("metal"),
        }
    }
}

impl TryFrom<String> for Device {
    type Error = DeviceError;

    fn try_from(text: String) -> Result<Self, DeviceError> {
        text.parse()
    }
}

impl From<Device> for String {
    fn from(device: Device) -> Self {
        device.to_string()
    }
}
