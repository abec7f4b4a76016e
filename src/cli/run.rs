//! `itemflow run`.

use super::output::{BAR, say, say_json, tell};
use super::place::CacheArgs;
use super::progress::Progress;
use super::study::StudyArgs;
use super::{Refusal, Status, closing};
use crate::engine::{self, RunOptions};
use std::time::Instant;

pub fn run(args: &StudyArgs, cache: &CacheArgs) -> Result<Status, Refusal> {
    let started = Instant::now();
    // Every result is committed by a rename, so stopping at any moment loses only the work in flight.
    let handled = ctrlc::set_handler(|| {
        BAR.finish_and_clear();
        tell("Interrupted. What had finished is kept: run the same command to go on.");
        std::process::exit(Status::Interrupted as i32);
    });
    if let Err(error) = handled {
        tracing::debug!("Ctrl-C will stop the run without a message: {error}");
    }
    let (graph, pool) = (args.graph()?, args.jobs.pool()?);
    let store = cache.create(args.first())?;
    tracing::info!("the cache is {}", store.root().display());
    let options = RunOptions {
        pool: &pool,
        refresh_models: args.refresh_models,
        device: args.device,
        invocation: args.invocation(&store),
    };
    let ended = engine::run(
        &graph,
        &store,
        options,
        &mut Progress::new(&graph, pool.current_num_threads()),
    );
    BAR.finish_and_clear();
    let run = ended?;

    let lines = closing::lines(&graph, &store, &run, started.elapsed().as_secs_f64());
    if args.json {
        lines.iter().for_each(tell);
        say_json(&run.summary);
    } else {
        lines.iter().for_each(say);
    }
    closing::complaints(&graph, &run).iter().for_each(tell);
    Ok(if run.summary.total.failed > 0 || run.fault.is_some() {
        Status::Failed
    } else {
        Status::Done
    })
}
