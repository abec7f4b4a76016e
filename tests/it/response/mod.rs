//! The response models: against R, against their definitions, and through the binary.

mod absent;
mod absolute_fit;
mod agreement;
mod case;
mod definitions;
mod degenerate;
mod errors;
mod factors;
mod forms;
mod identification;
mod inputs;
mod invariance;
mod item_models;
mod maxima;
#[cfg(target_os = "linux")]
mod memory;
mod ordered;
mod peers;
mod quadrature;
mod recurrence;
mod reference;
mod replicates;
mod routing;
mod sample;
mod simulation;
mod study;
mod weights;
