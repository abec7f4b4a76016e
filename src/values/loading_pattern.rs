//! Which factors each item loads on: the selected cells of a map, or a table of 0 and 1.

use super::any_fit::AnyFit;
use super::exploratory::Exploratory;
use super::fit::Fit;
use super::q::QMatrix;
use crate::values::prelude::*;
use tables::sheet::ReadOptions;

/// The cells, a general factor's included, or why nothing may be built on the map.
pub struct LoadingPattern(pub Result<QMatrix, String>);

impl Format for LoadingPattern {
    const NAME: &'static str = "map or table of 0 and 1";
    const EXTENSION: &'static str = "csv";
    const REVISION: u32 = QMatrix::REVISION;
    const ALSO_READS: &'static [&'static str] = &[Fit::NAME, Exploratory::NAME, QMatrix::NAME];
    const FROM_SHEET: Option<FromSheet<Self>> =
        Some(|sheet| Ok(Self(Ok(QMatrix::from_sheet(sheet)?))));

    fn read_with(bytes: &[u8], extension: &str, options: &ReadOptions) -> Result<Self, AnyError> {
        if extension != AnyFit::EXTENSION {
            return Ok(Self(Ok(QMatrix::read_with(bytes, extension, options)?)));
        }
        let fit = AnyFit::read(bytes, extension)?;
        let cells = fit.usable_map().map(|it| {
            let selected = it.map.selected();
            let rows = selected.rows().into_iter().map(|row| row.to_vec());
            QMatrix::new(it.factors, it.items.iter().cloned().zip(rows))
        });
        Ok(Self(match cells {
            Ok(cells) => Ok(cells?),
            Err(reason) => Err(reason),
        }))
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        self.0.as_ref().map_err(String::clone)?.write()
    }
}
