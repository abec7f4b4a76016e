//! `itemflow export`: writes a run with its provenance, for sharing.

use super::prelude::*;
use flow::audit::{self, ExportOptions};

#[derive(clap::Args)]
pub struct ExportArgs {
    /// A run's id, or a pipeline's file or name for its latest complete run [default: the latest complete run]
    #[arg(value_name = "RUN")]
    name: Option<String>,
    /// The folder to write [default: <pipeline name>-crate]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Include this input file, or those in this folder; may be repeated
    #[arg(long, value_name = "FILE")]
    input: Vec<String>,
    /// Include all the raw input files
    #[arg(long)]
    with_inputs: bool,
    /// Include the private results, and the pipelines and parameters as they were written
    #[arg(long)]
    with_private: bool,
    /// The terms of the crate, such as a licence's address
    #[arg(long, value_name = "TEXT", alias = "license")]
    licence: Option<String>,
}

pub fn export(args: &ExportArgs, cache: &CacheArgs) -> Result<Status, Refusal> {
    let store = cache.existing(args.name.as_deref().map(Path::new))?;
    let run = audit::chosen_run(&store, args.name.as_deref())?;
    let id = run.id.clone();
    let options = ExportOptions {
        with_inputs: args.with_inputs,
        inputs: args.input.clone(),
        with_private: args.with_private,
        licence: args.licence.clone(),
    };
    let exported = audit::export(
        &store,
        &crate::ops::catalog(),
        run,
        args.out.as_deref(),
        &options,
    )?;
    say(format!(
        "Wrote run {id} to {}: {}, and {} more listed only by hash. Its README.md says how to run it again.",
        exported.folder.display(),
        counted(exported.files, "file"),
        exported.withheld
    ));
    if !args.with_private {
        say("Private results and parameters are left out; --with-private includes them.");
    }
    Ok(Status::Done)
}
