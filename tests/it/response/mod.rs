//! The response models: against R, against their definitions, and through the binary.

mod absent;
mod agreement;
mod case;
mod definitions;
mod degenerate;
mod forms;
mod inputs;
mod peers;
mod reference;
mod simulation;
mod study;
mod weights;
