//! Says what a run would do, why, and about how long it would take.

use super::job::survey::{Survey, survey_of};
use super::preflight::ScratchCache;
use super::publish::protected::Protected;
use super::sources::{Mode, Sources};
use super::{Graph, Source, TaskId};
use crate::store::{Change, Index, Ingredients, Key, Store, StoreError};
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use std::collections::{BTreeSet, HashSet};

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
    let scratch = ScratchCache::new()?;
    let sources = Sources::resolve(graph, store, &mut index, Mode::Preflight(&scratch.store));
    let tasks = survey_of(graph, graph.needed(), &sources, |key| store.find(key));
    let (mut plan, missing) = forecast(graph, store, &index, tasks, &HashSet::new())?;
    let (mut faults, ran) = scratch.preflight(graph, store, &sources, &missing);
    // With those results known, so are the keys of their readers, which may well be cached.
    if !ran.is_empty() {
        let made = |key| scratch.store.find(key);
        let tasks = survey_of(graph, graph.needed(), &sources, |key| {
            store.find(key).or_else(|| made(key))
        });
        (plan, _) = forecast(graph, store, &index, tasks, &ran)?;
    }
    let mut protected = Protected::of(graph);
    let reached = sources.reached(graph, store, &mut index);
    let over_input = (protected.check_run(graph)).and_then(|()| protected.add(graph, &reached));
    faults.extend(over_input.err().map(|it| it.to_string()));
    faults.extend(plan.faults);
    Ok(Plan { faults, ..plan })
}

/// With the tasks that have no record. Those whose keys `ran` in the preflight have one, but not in the cache.
fn forecast(
    graph: &Graph,
    store: &Store,
    index: &Index,
    tasks: impl Survey,
    ran: &HashSet<Key>,
) -> Result<(Plan, BTreeSet<TaskId>), StoreError> {
    let (mut plan, mut to_run, mut missing) = (Plan::default(), HashSet::new(), BTreeSet::new());
    for surveyed in tasks {
        let surveyed = surveyed?;
        let (task, key) = (surveyed.task, surveyed.key());
        let stage = graph.stage_of(task);
        missing.extend(surveyed.stored.is_none().then_some(task));
        let forecast = plan.stages.entry(stage.title.clone()).or_default();
        plan.faults.extend(surveyed.faults);
        let is_cached = surveyed.stored.is_some() && key.is_none_or(|key| !ran.contains(&key));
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
    Ok((plan, missing))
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
