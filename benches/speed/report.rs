//! To be filled.

use crate::measure::Outcome;
use crate::tables::Growths;

pub fn grow(_: &mut Growths) -> Outcome<()> {
    Ok(())
}
