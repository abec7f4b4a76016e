//! The command line: one file per command.

mod closing;
mod diff;
mod editors;
mod executor;
mod export;
mod gc;
mod graph;
mod init;
mod interrupt;
mod log;
mod ops;
mod output;
mod own_study;
mod place;
mod plan;
mod prelude;
mod progress;
mod published;
mod results;
mod run;
mod starter;
mod study;
mod table;
mod transfer;
mod verify;
mod why;
mod worker;

use clap::{ArgAction, Parser, Subcommand};
use flow::pipeline::PipelineError;
use flow::store::StoreError;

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
  itemflow why demo/results/study/model_comparison/table.csv

Exit status: 0 done, 1 a task or a check failed, 2 refused before any task ran, 130 interrupted."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    cache: place::CacheArgs,
    /// Log what each task does; twice for more
    #[arg(short, long, global = true, action = ArgAction::Count)]
    verbose: u8,
    /// For programs: write each message on standard error as a line of JSON, with its `kind` and `text`
    #[arg(long, global = true, hide_short_help = true)]
    json_messages: bool,
}

macro_rules! examples {
    ($($line:literal),+) => {
        concat!("Examples:", $("\n  itemflow ", $line),+)
    };
}

#[derive(Subcommand)]
enum Command {
    /// Run what is missing, and publish the results
    #[command(after_help = examples!["run study.toml --open", "run study.toml cutoff-35.toml", "run study.toml --only Y --set vocab.min_df=5", "run study.toml --executor slurm --site site.toml"])]
    Run(run::RunArgs),
    /// Check the pipelines and their inputs, and say what would run and why
    #[command(after_help = examples!["plan study.toml", "plan study.toml --set Y.metric=dot"])]
    Plan(study::StudyArgs),
    /// Show what a run found, and list its tables
    #[command(after_help = examples!["results study.toml"])]
    Results(results::ResultsArgs),
    /// Print one table of all a stage's tasks, with their axes as the first columns
    #[command(after_help = examples!["table study.toml sweep > fits.csv", "table study.toml pcfa loadings --wide"])]
    Table(table::TableArgs),
    /// Show where a result came from, back to the raw inputs
    #[command(after_help = examples!["why results/study/model_comparison/table.csv"])]
    Why(why::WhyArgs),
    /// Show what differs between two pipelines or runs, and how the numbers moved
    #[command(after_help = examples!["diff refit.toml cutoff-35.toml"])]
    Diff(diff::DiffArgs),
    /// List past runs, or one run's tasks and their times
    #[command(after_help = examples!["log", "log study.toml"])]
    Log(log::LogArgs),
    /// Print the stage graph
    #[command(after_help = examples!["graph study.toml", "graph study.toml --format dot > study.dot"])]
    Graph(graph::GraphArgs),
    /// Check the cache and the published files
    #[command(after_help = examples!["verify", "verify --recompute --sample 20"])]
    Verify(verify::VerifyArgs),
    /// Reclaim the space that no pipeline's latest runs need
    #[command(after_help = examples!["gc --dry-run", "gc --older-than 30d"])]
    Gc(gc::GcArgs),
    /// Bundle a run as an RO-Crate
    #[command(after_help = examples!["export study.toml --out bundle"])]
    Export(export::ExportArgs),
    /// Copy what a pipeline needs of this cache to another, or to an archive
    #[command(after_help = examples!["push study.toml --only embed,embed_items --to vectors.zip", "push study.toml --to /shared/lab/cache"])]
    Push(transfer::PushArgs),
    /// Copy what a pipeline needs from another cache, or from an archive
    #[command(after_help = examples!["pull study.toml --from vectors.zip", "pull study.toml --only Y --from /shared/lab/cache"])]
    Pull(transfer::PullArgs),
    /// Write the demo study to start from, or a pipeline for your own files
    #[command(after_help = examples!["init demo", "init mine --items bank.xlsx --corpus texts --responses answers.sav"])]
    Init(Box<init::InitArgs>),
    /// Describe the ops: their parameters, defaults and outputs
    #[command(after_help = examples!["ops --short", "ops factor hull"])]
    Ops(ops::OpsArgs),
    /// Do one element of a job array that `run --executor slurm` has submitted
    #[command(hide = true)]
    Worker(worker::WorkerArgs),
    /// Print a script that makes a shell complete itemflow's commands
    #[command(after_help = examples!["completions bash > ~/.local/share/bash-completion/completions/itemflow", "completions zsh > ~/.zfunc/_itemflow", "completions powershell >> $PROFILE"])]
    Completions(editors::CompletionsArgs),
    /// Print the JSON Schema of pipeline files, for an editor
    #[command(after_help = examples!["schema > itemflow.schema.json"])]
    Schema,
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
    #[error(transparent)]
    Audit(#[from] flow::audit::AuditError),
    #[error(transparent)]
    Slurm(#[from] flow::engine::slurm::SlurmError),
    #[error(transparent)]
    Transfer(#[from] flow::engine::transfer::TransferError),
    #[error("cannot start the worker threads: {0}; try a smaller --jobs")]
    Threads(#[from] rayon::ThreadPoolBuildError),
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    output::JSON_MESSAGES.store(cli.json_messages, std::sync::atomic::Ordering::Relaxed);
    start_logging(cli.verbose);
    let ended = match &cli.command {
        Command::Run(args) => run::run(args, &cli.cache),
        Command::Plan(args) => plan::plan(args, &cli.cache),
        Command::Results(args) => results::results(args, &cli.cache),
        Command::Table(args) => table::table(args, &cli.cache),
        Command::Why(args) => why::why(args, &cli.cache),
        Command::Diff(args) => diff::diff(args, &cli.cache),
        Command::Log(args) => log::log(args, &cli.cache),
        Command::Graph(args) => graph::graph(args),
        Command::Verify(args) => verify::verify(args, &cli.cache),
        Command::Gc(args) => gc::gc(args, &cli.cache),
        Command::Export(args) => export::export(args, &cli.cache),
        Command::Push(args) => transfer::push(args, &cli.cache),
        Command::Pull(args) => transfer::pull(args, &cli.cache),
        Command::Init(args) => init::init(args),
        Command::Ops(args) => ops::ops(args),
        Command::Worker(args) => worker::worker(args, &cli.cache),
        Command::Completions(args) => Ok(editors::completions(args)),
        Command::Schema => Ok(editors::schema()),
    };
    let status = ended.unwrap_or_else(|refusal| {
        match refusal {
            Refusal::Pipeline(error) => output::diagnostic(&error),
            other => output::fail(other),
        }
        Status::Refused
    });
    ExitCode::from(status as u8)
}

/// Warnings, downloads and what goes to a cluster always show.
fn start_logging(verbose: u8) {
    let level = [Level::WARN, Level::INFO, Level::DEBUG][usize::from(verbose.min(2))];
    let targets = Targets::new()
        .with_target("itemflow", level)
        .with_target("itemflow_hub", level.max(Level::INFO))
        .with_target("itemflow_flow::engine::slurm", level.max(Level::INFO));
    let layer = tracing_subscriber::fmt::layer()
        .without_time()
        .with_target(false)
        .with_level(false)
        .with_writer(output::Log);
    tracing_subscriber::registry()
        .with(layer)
        .with(targets)
        .init();
}
