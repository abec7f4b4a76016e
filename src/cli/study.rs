//! What `run` and `plan` share: their flags, and the graph, cache and threads that these name.

use super::Refusal;
use crate::engine::Graph;
use crate::pipeline::{self, Request};
use crate::store::find_cache;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct StudyArgs {
    /// Pipeline files. Several make one graph, so what they share is done once
    #[arg(required = true, value_name = "PIPELINE")]
    pipelines: Vec<PathBuf>,
    /// Only this stage and what it needs; may be repeated
    #[arg(long, value_name = "STAGE", value_delimiter = ',')]
    only: Vec<String>,
    /// Override a var (VAR=V) or a parameter (STAGE.PARAM=V); may be repeated
    #[arg(long = "set", value_name = "NAME=VALUE")]
    sets: Vec<String>,
    /// A variant that stands in for the file that it extends
    #[arg(long, value_name = "FILE")]
    base: Option<PathBuf>,
    /// Threads to work with [default: one per core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    jobs: Option<u16>,
    /// Where to publish [default: results/<pipeline name>/ beside the pipeline file]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print the counts as one JSON object
    #[arg(long)]
    pub json: bool,
    /// Ask the hub again which commit each model's name stands for
    #[arg(long)]
    pub refresh_models: bool,
}

impl StudyArgs {
    pub fn graph(&self) -> Result<Graph, Refusal> {
        let request = Request {
            pipelines: self.pipelines.clone(),
            sets: self.sets.clone(),
            base: self.base.clone(),
            only: self.only.clone(),
            out: self.out.clone(),
        };
        Ok(pipeline::build(&request, &crate::ops::catalog())?)
    }

    pub fn cache(&self, chosen: Option<&Path>) -> PathBuf {
        let file = self
            .pipelines
            .first()
            .and_then(|file| file.canonicalize().ok())
            .unwrap_or_default();
        chosen.map_or_else(
            || find_cache(file.parent().unwrap_or(&file)),
            Path::to_owned,
        )
    }

    pub fn pool(&self) -> Result<rayon::ThreadPool, Refusal> {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        Ok(rayon::ThreadPoolBuilder::new()
            .num_threads(self.jobs.map_or_else(cores, usize::from))
            .build()?)
    }
}
