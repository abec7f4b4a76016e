//! The command line: one file per command.

mod closing;
mod init;
mod ops;
mod output;
mod plan;
mod progress;
mod run;
mod study;

use crate::pipeline::PipelineError;
use crate::store::StoreError;
use clap::{ArgAction, Parser, Subcommand};
use std::path::PathBuf;
use std::process::ExitCode;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// Runs embedding-based psychometric studies declared in TOML, and computes nothing twice.
#[derive(Parser)]
#[command(
    name = "itemflow",
    version,
    after_help = "\
Examples:
  itemflow init demo
  itemflow run demo/study.toml
  itemflow plan demo/study.toml --set vocab.min_df=5

Exit status: 0 done, 1 a task failed, 2 refused before any task ran, 130 interrupted."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The cache [default: the nearest cache/ at or above the pipeline file, or a new one beside it]
    #[arg(long, global = true, value_name = "DIR", env = "ITEMFLOW_CACHE")]
    cache: Option<PathBuf>,
    /// Log what each task does; twice for more
    #[arg(short, long, global = true, action = ArgAction::Count)]
    verbose: u8,
}

#[derive(Subcommand)]
enum Command {
    /// Run what is missing, and publish the results
    Run(study::StudyArgs),
    /// Check the pipelines and their inputs, and say what would run and why
    Plan(study::StudyArgs),
    /// Write the demo study, with its data, to start from
    Init(init::InitArgs),
    /// Describe the ops: their parameters, defaults and outputs
    Ops(ops::OpsArgs),
}

#[derive(Clone, Copy)]
enum Status {
    Done = 0,
    Failed = 1,
    Refused = 2,
    Interrupted = 130,
}

/// An error that stops a command before any task has run.
#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error(transparent)]
    Pipeline(#[from] PipelineError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("cannot start the worker threads: {0}; try a smaller --jobs")]
    Threads(#[from] rayon::ThreadPoolBuildError),
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    start_logging(cli.verbose);
    let ended = match &cli.command {
        Command::Run(args) => run::run(args, cli.cache.as_deref()),
        Command::Plan(args) => plan::plan(args, cli.cache.as_deref()),
        Command::Init(args) => init::init(args),
        Command::Ops(args) => ops::ops(args),
    };
    let status = ended.unwrap_or_else(|refusal| {
        match refusal {
            Refusal::Pipeline(error) => output::diagnostic(&error),
            other => output::tell(format!("error: {other}")),
        }
        Status::Refused
    });
    ExitCode::from(status as u8)
}

/// Warnings and downloads always show.
fn start_logging(verbose: u8) {
    let level = [Level::WARN, Level::INFO, Level::DEBUG][usize::from(verbose.min(2))];
    let targets = Targets::new()
        .with_target("itemflow", level)
        .with_target("itemflow::hub", level.max(Level::INFO));
    let layer = tracing_subscriber::fmt::layer()
        .without_time()
        .with_target(false)
        .with_writer(|| output::Log);
    tracing_subscriber::registry()
        .with(layer)
        .with(targets)
        .init();
}
