//! Writes a matrix to JSON as a list of rows, and reads it back. For `#[serde(with = "rows")]`.

use ndarray::Array2;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub fn serialize<T: Clone + Serialize, S: Serializer>(
    matrix: &Array2<T>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(matrix.rows().into_iter().map(|row| row.to_vec()))
}

pub fn deserialize<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Array2<T>, D::Error> {
    let rows = Vec::<Vec<T>>::deserialize(deserializer)?;
    let shape = (rows.len(), rows.first().map_or(0, Vec::len));
    if rows.iter().any(|row| row.len() != shape.1) {
        return Err(D::Error::custom("a matrix's rows differ in length"));
    }
    Array2::from_shape_vec(shape, rows.into_iter().flatten().collect()).map_err(D::Error::custom)
}
