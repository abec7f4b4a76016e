//! The response models: beside GDINA, cdmTools, mirt and TAM, and at ten times their usual size.

mod peers;
mod scale;

pub use peers::race;
pub use scale::grow;

use crate::measure::{Outcome, Usage, itemflow, measure};
use std::fs;
use std::path::Path;

/// Runs stages on one thread and an empty cache, and publishes them in `out`, which must be new.
fn run_cold(folder: &Path, stages: &str, out: &str) -> Outcome<Usage> {
    fs::write(folder.join("p.toml"), stages)?;
    let usage = measure(&mut itemflow(
        folder,
        &["run", "p.toml", "--out", out, "--jobs", "1"],
    ))?;
    fs::remove_dir_all(folder.join("cache"))?;
    Ok(usage)
}
