//! `itemflow verify`: checks the cache and the published results.

use super::prelude::*;
use super::study::{Jobs, Overrides, first};
use flow::audit;
use flow::engine::{self};
use flow::store::{IoContext, StoreError};

#[derive(clap::Args)]
pub struct VerifyArgs {
    /// A pipeline file or a folder, near which the cache is; with --recompute, the pipelines [default: those of the latest run]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Also run cached tasks again, and compare their results
    #[arg(long)]
    recompute: bool,
    /// Run again only this many, chosen at random
    #[arg(long, value_name = "N", requires = "recompute")]
    sample: Option<usize>,
    #[command(flatten)]
    overrides: Overrides,
    #[command(flatten)]
    jobs: Jobs,
    /// Print the counts and problems as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn verify(args: &VerifyArgs, cache: &CacheArgs) -> Result<Status, Refusal> {
    let (store, pool) = (cache.existing(Some(first(&args.paths)))?, args.jobs.pool()?);
    let mut verified = pool.install(|| audit::verify(&store))?;
    let mut checked = format!(
        "Checked {} and {}",
        counted(verified.objects, "object"),
        counted(verified.published_files, "published file")
    );
    if args.recompute {
        if store.is_lineage_only() {
            return Err(StoreError::LineageOnly(store.root().to_owned()).into());
        }
        let graph = graph_to_recompute(args, &store)?;
        let recomputed = pool.install(|| {
            engine::survey(&graph, &store, &mut store.index()?)
                .collect::<Result<_, _>>()
                .map(|tasks| engine::recompute(&graph, &store, tasks, args.sample))
        })?;
        verified.recomputed = recomputed.checked;
        verified.problems.extend(
            recomputed
                .differences
                .iter()
                .map(|(task, how)| format!("{}: {how}", graph.task_name(*task))),
        );
        checked += &format!(
            ", and computed {} again",
            counted(recomputed.checked, "result")
        );
        if recomputed.not_cached > 0 {
            checked += &format!(
                " ({} of the pipeline as it stands are not in the cache)",
                counted(recomputed.not_cached, "task")
            );
        }
    }
    if args.json {
        say_json(&verified);
    } else {
        verified.problems.iter().for_each(say);
        say(format!(
            "{checked}: {}.",
            counted(verified.problems.len(), "problem")
        ));
    }
    Ok(if verified.problems.is_empty() {
        Status::Done
    } else {
        Status::Failed
    })
}

fn graph_to_recompute(args: &VerifyArgs, store: &Store) -> Result<Graph, Refusal> {
    if args.paths.iter().any(|path| path.is_file()) {
        return args.overrides.graph(&args.paths);
    }
    let asked = audit::chosen_run(store, None)?.start.invocation;
    let folder = store.locate(&asked.folder);
    std::env::set_current_dir(&folder).doing("enter the folder of the latest run,", &folder)?;
    let overrides = Overrides {
        sets: asked.sets,
        set_json: None,
        base: asked.base.map(PathBuf::from),
    };
    overrides.graph(
        &asked
            .pipelines
            .into_iter()
            .map(PathBuf::from)
            .collect::<Vec<_>>(),
    )
}
