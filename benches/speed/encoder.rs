//! To be filled.

use crate::measure::Outcome;
use crate::tables::{Growths, Races};

pub fn race(_: &mut Races) -> Outcome<()> {
    Ok(())
}

pub fn grow(_: &mut Growths) -> Outcome<()> {
    Ok(())
}
