//! Building scales: where new items belong, how they will correlate, how reliable they are, and which to keep.

pub mod calibration;
pub mod keying;
pub mod placement;
pub mod reliability;
pub mod short_form;
