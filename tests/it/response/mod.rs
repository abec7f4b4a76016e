//! The response models: against R, against their definitions, and through the binary.

mod agreement;
mod case;
mod definitions;
mod degenerate;
mod inputs;
mod reference;
mod study;
