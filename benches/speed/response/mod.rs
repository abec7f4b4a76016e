//! The response models: beside GDINA, cdmTools, mirt and TAM, and at ten times their usual size.

mod analyses;
mod peers;
mod scale;
mod structures;

pub use scale::grow;

use crate::measure::{Outcome, Usage, itemflow, measure};
use crate::tables::Races;
use std::fs;
use std::path::Path;

pub fn race(races: &mut Races) -> Outcome<()> {
    peers::race(races)?;
    analyses::race(races)?;
    structures::race(races)
}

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
