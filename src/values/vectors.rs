//! Labelled vectors of words or items, as safetensors or CSV.

use crate::values::prelude::*;
use bytemuck::{Pod, pod_collect_to_vec};
use half::{bf16, f16};
use indexmap::IndexSet;
use ndarray::{Array2, ArrayView2};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use std::collections::BTreeSet;
use tables::limits::parsing;

pub(super) const LABEL_COLUMNS: [&str; 4] = ["word", "id", "item", "label"];
const TENSOR: &str = "vectors";
/// The metadata's only key, which holds a JSON array. A second key would come in random order.
const LABELS: &str = "labels";

/// At least one vector, of at least one dimension, all finite, under distinct labels.
pub struct Vectors {
    labels: IndexSet<String>,
    values: Array2<f64>,
}

impl Vectors {
    /// `values` holds the rows one after another.
    pub fn new(names: Vec<String>, values: Vec<f64>) -> Result<Self, DataError> {
        if names.is_empty() || values.is_empty() {
            return Err(whole("there are no vectors"));
        }
        let shape = (names.len(), values.len() / names.len());
        let values = Array2::from_shape_vec(shape, values).map_err(whole)?;
        let mut labels = IndexSet::new();
        for (label, row) in names.into_iter().zip(values.rows()) {
            if label.trim().is_empty() {
                return Err(whole(format!("vector {} has no label", labels.len() + 1)));
            }
            if labels.contains(&label) {
                return Err(whole(repeated(&label)));
            }
            if row.iter().any(|x| !x.is_finite()) {
                return Err(whole(format!(
                    "the vector of `{label}` has a value that is not finite"
                )));
            }
            labels.insert(label);
        }
        Ok(Self { labels, values })
    }

    /// From an encoder's rows.
    pub fn from_rows(
        rows: impl IntoIterator<Item = (String, Vec<f32>)>,
    ) -> Result<Self, DataError> {
        let (mut labels, mut values) = (Vec::new(), Vec::new());
        for (label, row) in rows {
            labels.push(label);
            values.extend(row.into_iter().map(f64::from));
        }
        Self::new(labels, values)
    }

    pub fn labels(&self) -> &IndexSet<String> {
        &self.labels
    }

    /// One row per label.
    pub fn values(&self) -> ArrayView2<'_, f64> {
        self.values.view()
    }

    pub fn dimension(&self) -> usize {
        self.values.ncols()
    }

    /// The vectors of `wanted`, in the order that they have here.
    pub fn only(&self, wanted: &BTreeSet<String>) -> Result<Self, DataError> {
        let absent: Vec<_> = wanted
            .iter()
            .filter(|label| !self.labels.contains(*label))
            .collect();
        if !absent.is_empty() {
            return Err(whole(format!(
                "there is no vector for {}. Either the model's tokenizer drops all the characters \
                 of such a word: then add it to `vocab`'s `stop_words`, or choose a model that reads \
                 its script. Or the vectors and the word list are not from the same corpus",
                first_few(&absent)
            )));
        }
        let rows = self.labels.iter().zip(self.values.rows());
        let (labels, rows): (Vec<_>, Vec<_>) =
            rows.filter(|(label, _)| wanted.contains(*label)).unzip();
        Self::new(
            labels.into_iter().cloned().collect(),
            rows.into_iter().flatten().copied().collect(),
        )
    }

    /// The vectors scaled to length 1.
    pub fn directions(&self) -> Result<Array2<f64>, DataError> {
        let mut directions = self.values.clone();
        for (label, mut row) in self.labels.iter().zip(directions.rows_mut()) {
            let largest = row.fold(0.0, |largest, x| x.abs().max(largest));
            if largest == 0.0 {
                return Err(whole(format!(
                    "the vector of `{label}` is zero, and so has no cosine; correct or remove it"
                )));
            }
            // First, so that the squares neither overflow nor vanish.
            row /= largest;
            row /= row.dot(&row).sqrt();
        }
        Ok(directions)
    }

    pub fn from_sheet(mut sheet: Sheet) -> Result<Self, DataError> {
        let label = sheet.label_column(&LABEL_COLUMNS)?;
        let columns = sheet.other_columns(&[label]);
        let (mut labels, mut values) = (IndexSet::new(), Vec::new());
        while let Some(row) = sheet.next_row()? {
            let label = row.required(label)?;
            if !labels.insert(label.to_owned()) {
                return Err(row.error(repeated(label)));
            }
            for &(column, _) in &columns {
                values.push(row.number(column)?);
            }
        }
        Self::new(labels.into_iter().collect(), values)
    }

    pub fn to_table(&self, label_column: &str) -> Table {
        let dimensions = (1..=self.dimension()).map(|number| format!("v{number}"));
        let mut table = Table::new([label_column.to_owned()].into_iter().chain(dimensions));
        for (label, row) in self.labels.iter().zip(self.values.rows()) {
            let numbers = row.iter().copied().map(Cell::from);
            table.push([label.into()].into_iter().chain(numbers).collect());
        }
        table
    }

    pub fn from_safetensors(bytes: &[u8]) -> Result<Self, DataError> {
        let expected = |cause: &dyn std::fmt::Display| {
            whole(format!(
                "{cause}; the file must hold a matrix named `{TENSOR}`, with a JSON array of its \
                 rows' labels under `{LABELS}` in its metadata"
            ))
        };
        let (_, header) =
            parsing(|| SafeTensors::read_metadata(bytes).map_err(|error| expected(&error)))?;
        let labels = header.metadata().as_ref().and_then(|all| all.get(LABELS));
        let labels = labels.ok_or_else(|| expected(&"there are no labels"))?;
        let labels: Vec<String> = serde_json::from_str(labels).map_err(|error| expected(&error))?;
        let matrix = SafeTensors::deserialize(bytes).and_then(|file| file.tensor(TENSOR));
        let matrix = matrix.map_err(|error| expected(&error))?;
        let values = to_f64(&matrix).ok_or_else(|| {
            expected(&format!(
                "unsupported safetensor dtype {:?}",
                matrix.dtype()
            ))
        })?;
        let shape = matrix.shape();
        let &[rows, _] = shape else {
            let rank = shape.len();
            return Err(expected(&format!(
                "unexpected rank, expected: 2, got: {rank} ({shape:?})"
            )));
        };
        if rows != labels.len() {
            return Err(expected(&format!(
                "there are {} labels for {rows} rows",
                labels.len()
            )));
        }
        Self::new(labels, values)
    }

    /// In f32 if that loses nothing, as with an encoder's vectors, and else in f64.
    pub fn to_safetensors(&self) -> Result<Vec<u8>, DataError> {
        let values = self.values.iter().copied();
        let (dtype, bytes) = if values.clone().all(|x| f64::from(x as f32) == x) {
            (
                Dtype::F32,
                pod_collect_to_vec(&Vec::from_iter(values.map(|x| x as f32))),
            )
        } else {
            (Dtype::F64, pod_collect_to_vec(&Vec::from_iter(values)))
        };
        let matrix = TensorView::new(dtype, self.values.shape().to_vec(), &bytes).map_err(whole)?;
        let metadata = [(LABELS.to_owned(), serde_json::to_string(&self.labels)?)];
        safetensors::serialize([(TENSOR, matrix)], Some(metadata.into())).map_err(whole)
    }
}

/// A tensor's numbers, or `None` if their type is not supported.
fn to_f64(tensor: &TensorView) -> Option<Vec<f64>> {
    fn each<T: Pod>(bytes: &[u8], widen: impl Fn(T) -> f64) -> Vec<f64> {
        pod_collect_to_vec(bytes).into_iter().map(widen).collect()
    }
    let bytes = tensor.data();
    Some(match tensor.dtype() {
        Dtype::F64 => pod_collect_to_vec(bytes),
        Dtype::F32 => each::<f32>(bytes, f64::from),
        Dtype::F16 => each(bytes, |bits| f16::from_bits(bits).to_f64()),
        Dtype::BF16 => each(bytes, |bits| bf16::from_bits(bits).to_f64()),
        // Its bits fit in an f16, whose exponent's bias is larger by 8.
        Dtype::F8_E4M3 => each(bytes, |bits: u8| match u16::from(bits) {
            0x7f | 0xff => f64::NAN,
            bits => f16::from_bits(((bits & 0x80) << 8) | ((bits & 0x7f) << 7)).to_f64() * 256.0,
        }),
        Dtype::U8 => each::<u8>(bytes, f64::from),
        Dtype::U16 => each::<u16>(bytes, f64::from),
        Dtype::U32 => each::<u32>(bytes, f64::from),
        Dtype::I16 => each::<i16>(bytes, f64::from),
        Dtype::I32 => each::<i32>(bytes, f64::from),
        Dtype::I64 => each(bytes, |x: i64| x as f64),
        _ => return None,
    })
}

fn repeated(label: &str) -> String {
    format!("`{label}` has two vectors; keep one")
}

fn whole(problem: impl ToString) -> DataError {
    DataError::Whole(problem.to_string())
}

impl Format for Vectors {
    const NAME: &'static str = "vectors";
    const IS_MATRIX: bool = true;
    const EXTENSION: &'static str = "safetensors";
    const REVISION: u32 = 2;
    const FROM_SHEET: Option<FromSheet<Self>> = Some(Self::from_sheet);

    fn read(bytes: &[u8], extension: &str) -> Result<Self, AnyError> {
        Ok(match extension {
            "safetensors" => Self::from_safetensors(bytes)?,
            "npy" => {
                Err("an .npy file has no labels; read it with a `vectors` stage, which takes them")?
            }
            _ => Self::from_sheet(Sheet::open(bytes)?)?,
        })
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(self.to_safetensors()?)
    }
}
