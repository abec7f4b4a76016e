//! The `vectors` op: reads and labels vectors that NumPy saved.

use crate::ops::prelude::*;
use crate::values::npy;
use flow::engine::RawFile;

/// Reads vectors that NumPy saved, and labels their rows. Vectors in a table or in safetensors need no stage.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct ReadVectors {
    /// An .npy file with a matrix of float32 or float64, a row per word or item.
    file: RawFile,
    /// The rows' labels, in order: a .txt file with one on each line, or a table with the column `word` or `id`.
    labels: RawFile,
}

impl Op for ReadVectors {
    const NAME: &'static str = "vectors";
    const REVISION: u32 = 2;
    const COST: f64 = 0.05;
    const RUNS_IN_PREFLIGHT: bool = true;
    const OUTPUTS: &'static [Output] = &[
        Output::of::<Vectors>("vectors.safetensors", "The labelled vectors.").open(),
        Output::open_table("summary.csv", "The number of vectors, and their dimension."),
    ];

    fn run(&self, task: &Task) -> Result<()> {
        let labels = task.stream(&self.labels, |from, extension| {
            Ok(npy::read_labels(from, extension)?)
        })?;
        let vectors = task.stream(&self.file, |from, _| Ok(npy::read_vectors(from, labels)?))?;
        let summary = Table::single(record![
            "vectors" = vectors.labels().len(),
            "dimension" = vectors.dimension()
        ]);
        task.save("summary.csv", &summary)?;
        task.save("vectors.safetensors", &vectors)
    }
}
