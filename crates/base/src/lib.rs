//! What any crate may need: the device, the memory limit, and numbers and lists in sentences.

pub mod device;
pub mod memory;
pub mod wording;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
