//! Turns an SPSS file into comma-separated text, and keeps what its dictionary says of the values.

use super::variable::Variable;
use crate::DataError;
use crate::limits::{MIB, Text, unwritten};
use ambers::SpssMetadata;
use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef};
use std::fmt::{Display, Write};
use std::io::Cursor;

/// Below the size at which the library starts threads.
const ROWS_AT_A_TIME: usize = 2048;

fn variable(name: &str, dictionary: &SpssMetadata) -> Variable {
    let labels = dictionary.value_labels(name).into_iter().flatten();
    let missing = dictionary.variable_missing_values.get(name);
    Variable {
        is_weight: dictionary.weight_variable.as_deref() == Some(name),
        label: dictionary.label(name).unwrap_or_default().into(),
        missing: missing.cloned().unwrap_or_default(),
        value_labels: labels
            .map(|(value, label)| (value.to_string().trim().into(), label.trim().into()))
            .collect(),
    }
}

/// A .sav or a .zsav file.
pub fn is_spss(start: &[u8]) -> bool {
    start.starts_with(b"$FL2") || start.starts_with(b"$FL3")
}

pub fn to_csv(bytes: &[u8]) -> Result<(Vec<u8>, Vec<Variable>), DataError> {
    check_blocks(bytes)?;
    let mut scanner =
        ambers::scan_sav_from_reader(Cursor::new(bytes), ROWS_AT_A_TIME).map_err(damaged)?;
    let dictionary = scanner.metadata().clone();
    let (mut writer, mut cell) = (csv::Writer::from_writer(Text::default()), String::new());
    (writer.write_record(&dictionary.variable_names)).map_err(damaged)?;
    while let Some(batch) = scanner.next_batch().map_err(damaged)? {
        for case in 0..batch.num_rows() {
            for column in batch.columns() {
                cell.clear();
                write_cell(&mut cell, column, case).map_err(damaged)?;
                writer.write_field(&cell).map_err(unwritten)?;
            }
            writer.write_record(None::<&[u8]>).map_err(unwritten)?;
        }
    }
    let cases = scanner.rows_read();
    if let Some(stated) = dictionary.number_rows.filter(|&rows| rows > cases as i64) {
        return Err(damaged(format!("it ends after {cases} of {stated} cases")));
    }
    let names = dictionary.variable_names.iter();
    let variables = names.map(|name| variable(name, &dictionary)).collect();
    Ok((writer.into_inner().map_err(unwritten)?.0, variables))
}

/// The library would allocate whatever size a .zsav file states for a block. SPSS writes blocks of 4 MiB.
fn check_blocks(bytes: &[u8]) -> Result<(), DataError> {
    const END_OF_DICTIONARY: &[u8] = b"\xe7\x03\0\0\0\0\0\0";
    /// The trailer starts with as many bytes as each block's entry in it has.
    const ENTRY: usize = 24;
    let number = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    let largest_block = || {
        let is_zlib = number(72)? == 2;
        let end = is_zlib.then(|| bytes.windows(8).position(|it| it == END_OF_DICTIONARY))??;
        let trailer = number(end + 16)?;
        let blocks = 1..=number(trailer + 20)?;
        blocks
            .map_while(|block| number(trailer + block * ENTRY + 16))
            .max()
    };
    match largest_block() {
        Some(size) if size > 64 * MIB => {
            Err(damaged(format!("it states a block of {} MiB", size / MIB)))
        }
        _ => Ok(()),
    }
}

fn write_cell(cell: &mut String, column: &ArrayRef, case: usize) -> std::fmt::Result {
    if column.is_null(case) {
        Ok(())
    } else if let Some(numbers) = column.as_primitive_opt::<Float64Type>() {
        match numbers.value(case) {
            whole if f64::from(whole as i32) == whole => write!(cell, "{}", whole as i32),
            number => write!(cell, "{number}"),
        }
    } else if let Some(texts) = column.as_string_view_opt() {
        cell.write_str(texts.value(case))
    } else {
        cell.write_str("(a date or time)")
    }
}

fn damaged(cause: impl Display) -> DataError {
    DataError::Unreadable(format!(
        "the SPSS file cannot be read: {cause}; download or save it again"
    ))
}
