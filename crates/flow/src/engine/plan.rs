//! Says what a run would do, why, and about how long it would take.

use super::job::survey::survey_of;
use super::preflight::ScratchCache;
use super::publish::protected::Protected;
use super::sources::{Mode, Sources};
use super::{Graph, Source, TaskId};
use crate::store::{Change, Ingredients, Store, StoreError};
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use std::collections::HashSet;

#[derive(Debug, Default, Serialize)]
pub struct Forecast {
    pub will_run: usize,
    /// Tasks that run only if their inputs come out other than before.
    pub may_run: usize,
    pub cached: usize,
    /// One core's time for both kinds, from earlier tasks of the same stage, were no shard cached.
    pub seconds: f64,
    /// Tasks that have no earlier time to go by.
    pub untimed: usize,
    #[serde(skip_serializing_if = "IndexSet::is_empty")]
    pub reasons: IndexSet<Change>,
}

#[derive(Debug, Default, Serialize)]
pub struct Plan {
    #[serde(flatten)]
    pub total: Forecast,
    pub stages: IndexMap<String, Forecast>,
    /// What is wrong with the files and programs that the tasks would use.
    #[serde(skip_serializing_if = "IndexSet::is_empty")]
    pub faults: IndexSet<String>,
}

pub fn plan(graph: &Graph, store: &Store) -> Result<Plan, StoreError> {
    let mut index = store.current_index()?;
    let (mut plan, mut to_run) = (Plan::default(), HashSet::new());
    let scratch = ScratchCache::new()?;
    let sources = Sources::resolve(graph, store, &mut index, Mode::Preflight(&scratch.store));
    let mut tasks = survey_of(graph, graph.needed(), &sources, |key| store.find(key))?;
    let missing = tasks.iter().filter(|(_, it)| it.stored.is_none());
    let ran;
    (plan.faults, ran) = scratch.preflight(
        graph,
        store,
        &sources,
        &missing.map(|(&task, _)| task).collect(),
    );
    // With those results known, so are the keys of their readers, which may well be cached.
    if !ran.is_empty() {
        let look_up = |key| {
            store
                .find(key)
                .or_else(|| Some(ran.get(&key)?.as_ref().clone()))
        };
        tasks = survey_of(graph, graph.needed(), &sources, look_up)?;
    }
    let mut protected = Protected::of(graph);
    let reached = sources.reached(graph, store, &mut index);
    let over_input = (protected.check_run(graph)).and_then(|()| protected.add(graph, &reached));
    let over_input = over_input.err();
    plan.faults.extend(over_input.map(|it| it.to_string()));
    for (task, surveyed) in tasks {
        let (stage, key) = (graph.stage_of(task), surveyed.key());
        let forecast = plan.stages.entry(stage.title.clone()).or_default();
        plan.faults.extend(surveyed.faults);
        let is_cached = surveyed.stored.is_some() && key.is_none_or(|key| !ran.contains_key(&key));
        if is_cached || key.is_some_and(|key| !to_run.insert(key)) {
            forecast.cached += 1;
            continue;
        }
        let certain = key.is_some() || !index.has_recipe(surveyed.ingredients.recipe()?)?;
        *(if certain {
            &mut forecast.will_run
        } else {
            &mut forecast.may_run
        }) += 1;
        let earlier = index.latest_records(&stage.pipeline, &stage.name, &graph[task].labels)?;
        let compared = earlier
            .into_iter()
            .filter_map(|id| store.record(id))
            .map(|before| {
                (
                    reasons(graph, task, &surveyed.ingredients, &before.ingredients),
                    Some(before),
                )
            });
        let (reasons, before) = compared
            .min_by_key(|(reasons, _)| reasons.len())
            .unwrap_or((vec![Change::NeverRun], None));
        forecast.reasons.extend(reasons);
        let alike = if before.is_some() {
            before
        } else {
            index
                .any_record(&stage.name)?
                .and_then(|id| store.record(id))
        };
        match alike.filter(|record| record.ingredients.op == stage.op.name) {
            Some(record) => forecast.seconds += store.seconds_of(&record),
            None => forecast.untimed += 1,
        }
    }
    for stage in plan.stages.values() {
        plan.total.will_run += stage.will_run;
        plan.total.may_run += stage.may_run;
        plan.total.cached += stage.cached;
        plan.total.seconds += stage.seconds;
        plan.total.untimed += stage.untimed;
    }
    Ok(plan)
}

/// How the task differs from the last one of its name. `now` lacks the inputs that are not yet known.
fn reasons(graph: &Graph, task: TaskId, now: &Ingredients, before: &Ingredients) -> Vec<Change> {
    let mut reasons = now.changes_since(before);
    let gone = before
        .inputs
        .keys()
        .filter(|name| !graph[task].inputs.contains_key(*name));
    reasons.extend(gone.map(|name| Change::InputRemoved(name.clone())));
    for (name, binding) in &graph[task].inputs {
        let named = |at: usize| match &binding.members[at].1 {
            _ if graph.stage_of(task).op.reads_outline => "the rest of the pipeline".into(),
            Source::Output { task, .. } => format!("@{}", graph.stage_of(*task).title),
            Source::External(external) => external.to_string(),
        };
        match (now.inputs.get(name), before.inputs.get(name)) {
            (None, _) => {
                let waited: IndexSet<String> = (0..binding.members.len()).map(named).collect();
                reasons.extend(waited.into_iter().map(Change::Pending));
            }
            (Some(now), Some(before)) if now.len() == before.len() => {
                let changed = (0..now.len()).filter(|&at| now[at] != before[at]);
                reasons.extend(changed.map(|at| Change::content(named(at))));
            }
            _ => reasons.push(Change::InputMembers(name.clone())),
        }
    }
    if reasons.is_empty() {
        reasons.push(Change::Evicted);
    }
    reasons
}
