//! `itemflow plan`.

use super::output::{say, say_json, tell};
use super::study::StudyArgs;
use super::{Refusal, Status};
use crate::engine::{self, Forecast};
use crate::store::Store;
use std::path::Path;

const MOST_REASONS: usize = 4;

pub fn plan(args: &StudyArgs, cache: Option<&Path>) -> Result<Status, Refusal> {
    let (graph, store) = (args.graph()?, Store::open(&args.cache(cache))?);
    let plan = args.pool()?.install(|| engine::plan(&graph, &store))?;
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
            let mut reasons: Vec<&str> = stage
                .reasons
                .iter()
                .take(MOST_REASONS)
                .map(String::as_str)
                .collect();
            reasons.extend((stage.reasons.len() > MOST_REASONS).then_some("…"));
            let reasons = if reasons.is_empty() {
                String::new()
            } else {
                format!(": {}", reasons.join("; "))
            };
            say(format!("{title:width$}  {}{reasons}", counts(stage)));
        }
        say(format!("\nIn all: {}.", counts(&plan.total)));
    }
    plan.faults
        .iter()
        .for_each(|fault| tell(format!("error: {fault}")));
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
