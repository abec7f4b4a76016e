//! The factor side: its estimators beside vbpm and psych, and its ops at ten times the words, items and factors.

mod bank;
mod grow;
mod race;

pub use grow::grow;
pub use race::race;
