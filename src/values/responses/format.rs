//! Lets responses pass between stages, and reads a user's file of them.

use super::{Coding, MIN_ANSWERS, Responses, SCALE_COLUMN};
use crate::values::prelude::*;
use crate::values::scale::Scale;
use std::io::{BufRead, Write};
use tables::sheet::ReadOptions;

impl Format for Responses {
    const NAME: &'static str = "responses";
    const EXTENSION: &'static str = "csv";
    const REVISION: u32 = 4;
    const IS_TABLE: bool = true;

    fn read(bytes: &[u8], _: &str) -> Result<Self, AnyError> {
        let coding = Coding {
            scale: own_scale(bytes),
            ..Coding::default()
        };
        Ok(Self::from_csv(bytes, &coding)?)
    }

    fn read_with(bytes: &[u8], _: &str, options: &ReadOptions) -> Result<Self, AnyError> {
        let coding = Coding {
            reading: options.clone(),
            ..Coding::default()
        };
        Ok(Self::from_csv(bytes, &coding)?.with_at_least(MIN_ANSWERS)?)
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(self.to_csv()?)
    }

    /// A user's file gets the defaults of the `responses` op.
    fn import(from: &mut dyn BufRead, _: &str, to: &mut dyn Write) -> Result<(), AnyError> {
        let everyone = Self::from_csv(from, &Coding::default())?;
        Ok(everyone.with_at_least(MIN_ANSWERS)?.write_canonical(to)?)
    }
}

/// The scale that the canonical form states, unless it is binary.
fn own_scale(bytes: &[u8]) -> Option<Scale> {
    let mut sheet = Sheet::open_as(bytes, &ReadOptions::default()).ok()?;
    let column = sheet.column(&[SCALE_COLUMN]).ok()??;
    let row = sheet.next_row().ok()??;
    let (lowest, highest) = row.text(column).split_once(" to ")?;
    Some(Scale(lowest.parse().ok()?, highest.parse().ok()?))
}
