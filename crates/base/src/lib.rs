//! What any crate may need: the device, the memory limit, a small map, and numbers and lists in sentences.

pub mod device;
pub mod memory;
pub mod small_map;
pub mod wording;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
