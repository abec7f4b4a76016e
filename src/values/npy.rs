//! NumPy's matrices, which come with their rows' labels in a file apart.

use super::corpus::{is_plain_text, read_lines};
use super::vectors::{LABEL_COLUMNS, Vectors};
use ndarray::Array2;
use ndarray_npy::ReadNpyExt;
use ndarray_npy::npy::header::Header;
use std::fmt::Display;
use std::io::BufRead;
use tables::DataError;
use tables::limits::parsing;
use tables::sheet::{ReadOptions, Sheet};

/// In the file's order.
pub fn read_labels(source: &mut dyn BufRead, extension: &str) -> Result<Vec<String>, DataError> {
    let mut labels = Vec::new();
    if is_plain_text(extension) {
        read_lines(source, None, &mut |line| {
            labels.extend(Some(line.trim().to_owned()).filter(|label| !label.is_empty()));
            Ok(())
        })?;
    } else {
        let mut sheet = Sheet::open_for_column(source, &ReadOptions::default(), &LABEL_COLUMNS)?;
        let column = sheet.require(&LABEL_COLUMNS)?;
        while let Some(row) = sheet.next_row()? {
            labels.push(row.required(column)?.to_owned());
        }
    }
    Ok(labels)
}

pub fn read_vectors(source: &mut dyn BufRead, labels: Vec<String>) -> Result<Vectors, DataError> {
    let mut bytes = Vec::new();
    source.read_to_end(&mut bytes)?;
    check_header(&bytes)?;
    parsing(|| read_matrix(&bytes, labels))
}

/// The library allocates whatever length a header states, and its parser recurses at each bracket.
fn check_header(bytes: &[u8]) -> Result<(), DataError> {
    const MOST_BYTES: usize = 4096;
    let length = match *bytes.strip_prefix(b"\x93NUMPY").unwrap_or_default() {
        [1, _, low, high, ..] => u16::from_le_bytes([low, high]).into(),
        [_, _, a, b, c, d, ..] => u32::from_le_bytes([a, b, c, d]) as usize,
        _ => return Ok(()),
    };
    let header = bytes.iter().skip(10).take(length);
    match length > MOST_BYTES || header.filter(|it| b"([{".contains(it)).count() > 6 {
        true => Err(unreadable(format!(
            "its header of {length} bytes describes no plain matrix"
        ))),
        false => Ok(()),
    }
}

fn read_matrix(bytes: &[u8], labels: Vec<String>) -> Result<Vectors, DataError> {
    let mut data = bytes;
    let header = Header::from_reader(&mut data).map_err(unreadable)?;
    let [rows, columns] = header.shape[..] else {
        return Err(unreadable(format!("its shape is {:?}", header.shape)));
    };
    if rows != labels.len() {
        return Err(DataError::Whole(format!(
            "the matrix has {rows} rows of {columns} numbers, and there are {} labels; give a label for each row, in order",
            labels.len()
        )));
    }
    // The library would allocate whatever the header states.
    if rows.saturating_mul(columns) > data.len() {
        return Err(unreadable("it is cut short"));
    }
    let kind = header
        .type_descriptor
        .as_string()
        .map_or("", String::as_str);
    let matrix = match kind.trim_start_matches(['<', '>']) {
        "f4" => Array2::<f32>::read_npy(bytes).map(|matrix| matrix.mapv(f64::from)),
        "f8" => Array2::<f64>::read_npy(bytes),
        _ => {
            return Err(unreadable(format!(
                "its type is {}",
                header.type_descriptor
            )));
        }
    };
    Vectors::new(labels, matrix.map_err(unreadable)?.into_iter().collect())
}

fn unreadable(cause: impl Display) -> DataError {
    DataError::Whole(format!(
        "this is not an .npy matrix of float32 or float64: {cause}; save it as in `np.save(file, x.astype(\"float32\"))`"
    ))
}
