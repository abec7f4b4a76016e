//! `itemflow init`: writes the demo study that is built into the binary, or a pipeline for the user's own files.

use super::own_study::OwnArgs;
use super::prelude::*;
use super::starter::BANK_FILE;
use flow::store::IoContext;
use std::fs;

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
    "map-irt.toml",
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

const SCHEMA_FILE: &str = "itemflow.schema.json";

#[derive(clap::Args)]
pub struct InitArgs {
    /// The folder to write to
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    #[command(flatten)]
    own: OwnArgs,
}

pub fn init(args: &InitArgs) -> Result<Status, Refusal> {
    let starter = args.own.starter(&args.folder)?;
    let (study, what) = match &starter {
        Some(own) => (
            &[("study.toml", own.pipeline.as_str())][..],
            "a study of your files",
        ),
        None => (DEMO, "the demo study"),
    };
    let texts = study
        .iter()
        .map(|&(path, text)| match path.ends_with(".toml") {
            true => (path, format!("#:schema ./{SCHEMA_FILE}\n{text}")),
            false => (path, text.into()),
        });
    let texts = texts.chain(
        starter
            .as_ref()
            .and_then(|own| Some((BANK_FILE, own.bank.clone()?))),
    );
    let texts = texts.chain([(SCHEMA_FILE, super::editors::schema_text())]);
    let files = Vec::from_iter(texts.map(|(path, text)| (args.folder.join(path), text)));
    let is_other = |(path, text): &&(PathBuf, String)| {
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
    starter.iter().flat_map(|own| &own.notes).for_each(say);
    say(format!(
        "Wrote {what}. Run it with:\n  itemflow run {}",
        args.folder.join("study.toml").display()
    ));
    Ok(Status::Done)
}
