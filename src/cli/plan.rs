//! `itemflow plan`: says what a run would do, and why.

use super::output::{duration, listed};
use super::prelude::*;
use super::study::StudyArgs;
use flow::engine::{self, Forecast};

const MOST_REASONS: usize = 4;

pub fn plan(args: &StudyArgs, cache: &CacheArgs) -> Result<Status, Refusal> {
    let (graph, store) = (args.graph()?, cache.open(args.first())?);
    args.executor.site()?;
    let pool = args.jobs.pool()?;
    let plan = pool.install(|| engine::plan(&graph, &store))?;
    if args.json {
        say_json(&plan);
    } else {
        let width = plan
            .stages
            .keys()
            .map(|title| title.chars().count())
            .max()
            .unwrap_or_default();
        for (title, stage) in &plan.stages {
            let reasons = Vec::from_iter(stage.reasons.iter().map(ToString::to_string));
            let reasons = if reasons.is_empty() {
                String::new()
            } else {
                format!(": {}", listed(&reasons, MOST_REASONS))
            };
            say(format!("{title:width$}  {}{reasons}", counts(stage)));
        }
        say(format!("\nIn all: {}.", counts(&plan.total)));
        let Forecast {
            will_run,
            may_run,
            seconds,
            untimed,
            ..
        } = plan.total;
        if will_run + may_run > untimed {
            let besides = if untimed > 0 {
                format!(", besides {} never timed", counted(untimed, "task"))
            } else {
                String::new()
            };
            let threads = pool.current_num_threads();
            let time = duration(seconds / threads as f64);
            say(format!(
                "By earlier runs that takes up to about {time} on {}{besides}.",
                counted(threads, "thread")
            ));
        }
    }
    plan.faults.iter().for_each(fail);
    Ok(if plan.faults.is_empty() {
        Status::Done
    } else {
        Status::Refused
    })
}

fn counts(forecast: &Forecast) -> String {
    let counts = [
        (forecast.cached, "cached"),
        (forecast.will_run, "will run"),
        (forecast.may_run, "may run"),
    ];
    let parts: Vec<String> = counts
        .iter()
        .filter(|it| it.0 > 0)
        .map(|(count, name)| format!("{count} {name}"))
        .collect();
    if parts.is_empty() {
        "no tasks".into()
    } else {
        parts.join(", ")
    }
}
