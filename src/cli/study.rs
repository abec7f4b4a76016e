//! The flags that say which pipelines are meant, and how to work on them.

use super::executor::ExecutorArgs;
use super::prelude::*;
use base::device::Device;
use flow::pipeline::{self, Request};
use flow::store::Invocation;

#[derive(Clone, Default, clap::Args)]
pub struct Overrides {
    /// Override a var (VAR=V) or a parameter (STAGE.PARAM=V); may be repeated
    #[arg(long = "set", value_name = "NAME=VALUE")]
    pub sets: Vec<String>,
    /// For programs: overrides as one JSON object of names and values
    #[arg(long, value_name = "JSON", value_parser = pipeline::overrides_from_json, hide_short_help = true)]
    // The full path keeps clap from taking this for a flag that is repeated.
    pub set_json: Option<std::vec::Vec<String>>,
    /// A variant that stands in for the file that it extends
    #[arg(long, value_name = "FILE")]
    pub base: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Jobs {
    /// Threads to work with [default: one per core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    jobs: Option<u16>,
}

#[derive(clap::Args)]
pub struct StudyArgs {
    /// Pipeline files. Several make one graph, so what they share is done once
    #[arg(required = true, value_name = "PIPELINE")]
    pipelines: Vec<PathBuf>,
    /// Only this stage and what it needs; may be repeated
    #[arg(long, value_name = "STAGE", value_delimiter = ',')]
    only: Vec<String>,
    #[command(flatten)]
    overrides: Overrides,
    #[command(flatten)]
    pub jobs: Jobs,
    /// Where to publish [default: results/<pipeline name>/ beside the pipeline file]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print the counts as one JSON object
    #[arg(long)]
    pub json: bool,
    /// Ask the hub again which commit each model's name stands for
    #[arg(long)]
    pub refresh_models: bool,
    #[command(flatten)]
    pub executor: ExecutorArgs,
    /// Where encoders run: cpu, cuda, cuda:N or metal. Results cached on one serve on all
    #[arg(long, default_value_t, value_parser = |text: &str| text.parse().and_then(Device::built))]
    pub device: Device,
}

impl Overrides {
    /// As typed after `--set`.
    fn all_sets(&self) -> Vec<String> {
        self.sets
            .iter()
            .chain(self.set_json.iter().flatten())
            .cloned()
            .collect()
    }

    pub fn graph(&self, pipelines: &[PathBuf]) -> Result<Graph, Refusal> {
        build(&self.request(pipelines))
    }

    pub fn graph_of_only(&self, pipelines: &[PathBuf], only: &[String]) -> Result<Graph, Refusal> {
        build(&Request {
            only: only.to_vec(),
            ..self.request(pipelines)
        })
    }

    fn request(&self, pipelines: &[PathBuf]) -> Request {
        Request {
            pipelines: pipelines.to_vec(),
            sets: self.all_sets(),
            base: self.base.clone(),
            ..Request::default()
        }
    }
}

impl Jobs {
    pub fn pool(&self) -> Result<rayon::ThreadPool, Refusal> {
        self.pool_of_at_most(usize::MAX)
    }

    /// The limit holds only for the default.
    fn pool_of_at_most(&self, limit: usize) -> Result<rayon::ThreadPool, Refusal> {
        let cores = || {
            std::thread::available_parallelism()
                .map_or(1, usize::from)
                .min(limit)
        };
        Ok(rayon::ThreadPoolBuilder::new()
            .num_threads(self.jobs.map_or_else(cores, usize::from))
            .build()?)
    }
}

impl StudyArgs {
    pub fn graph(&self) -> Result<Graph, Refusal> {
        build(&Request {
            only: self.only.clone(),
            out: self.out.clone(),
            keeps_values: self.executor.is_slurm(),
            ..self.overrides.request(&self.pipelines)
        })
    }

    pub fn pool(&self) -> Result<rayon::ThreadPool, Refusal> {
        /// A cluster's login node is shared.
        const LOGIN_THREADS: usize = 4;
        match self.executor.is_slurm() {
            true => self.jobs.pool_of_at_most(LOGIN_THREADS),
            false => self.jobs.pool(),
        }
    }

    pub fn first(&self) -> &Path {
        first(&self.pipelines)
    }

    pub fn invocation(&self, store: &Store) -> Invocation {
        let text = |path: &PathBuf| path.to_string_lossy().into_owned();
        Invocation {
            folder: store.logged_path(Path::new(".")),
            pipelines: self.pipelines.iter().map(text).collect(),
            sets: self.overrides.all_sets(),
            base: self.overrides.base.as_ref().map(text),
        }
    }
}

pub fn first(pipelines: &[PathBuf]) -> &Path {
    pipelines.first().map_or(Path::new("."), PathBuf::as_path)
}

fn build(request: &Request) -> Result<Graph, Refusal> {
    Ok(pipeline::build(request, &crate::ops::catalog())?)
}
