//! `itemflow init`: writes the demo study that is built into the binary.

use super::output::say;
use super::{Refusal, Status};
use crate::pipeline::PipelineError;
use crate::store::IoContext;
use std::fs;
use std::path::PathBuf;

macro_rules! demo_files {
    ($($path:literal),* $(,)?) => {
        &[$(($path, include_str!(concat!("../../pipelines/demo/", $path)))),*]
    };
}

/// Named one by one, so that the results of a demo run in the checkout are never built in.
const DEMO: &[(&str, &str)] = demo_files![
    "study.toml",
    "refit.toml",
    "cutoff-35.toml",
    "cutoff-50.toml",
    "dot.toml",
    "spike-paths.toml",
    "halves.toml",
    "subsamples.toml",
    "drop-items.toml",
    "encoders.toml",
    "sensitivity.toml",
    "robustness.toml",
    "checks.toml",
    "held-out.toml",
    "ratings.toml",
    "no-corpus.toml",
    "other-methods.toml",
    "item-models.toml",
    "samples.toml",
    "hull-recovery.toml",
    "data/README.md",
    "data/rating-items.csv",
    "data/ratings.csv",
    "data/anchors.csv",
    "data/cdm/autumn.csv",
    "data/cdm/draft-q.csv",
    "data/cdm/spring.csv",
    "data/cdm/true-q.csv",
    "data/cdm/winter.csv",
    "data/items.csv",
    "data/problems.jsonl",
    "data/stories.txt",
];

#[derive(clap::Args)]
pub struct InitArgs {
    /// The folder to write to
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
}

pub fn init(args: &InitArgs) -> Result<Status, Refusal> {
    let files: Vec<(PathBuf, &str)> = DEMO
        .iter()
        .map(|(path, text)| (args.folder.join(path), *text))
        .collect();
    let is_other = |(path, text): &&(PathBuf, &str)| {
        path.symlink_metadata().is_ok() && fs::read(path).ok().as_deref() != Some(text.as_bytes())
    };
    if let Some((path, _)) = files.iter().find(is_other) {
        let error = PipelineError::new(format!(
            "{} already exists, so nothing was written",
            path.display()
        ));
        return Err(error.help("name a new folder: `itemflow init DIR`").into());
    }
    for (path, text) in &files {
        let folder = path.parent().unwrap_or(&args.folder);
        fs::create_dir_all(folder)
            .and_then(|()| fs::write(path, text))
            .doing("write", path)?;
    }
    say(format!(
        "Wrote the demo study. Run it with:\n  itemflow run {}",
        args.folder.join("study.toml").display()
    ));
    Ok(Status::Done)
}
