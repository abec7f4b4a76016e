//! From text to scores.
