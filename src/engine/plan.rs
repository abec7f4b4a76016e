//! Says what a run would do, and why, without doing any of it.

use super::resolve::{self, Inputs};
use super::sources::{Mode, Sources};
use super::{Graph, Source, TaskId};
use crate::store::{Index, Ingredients, Key, Record, Store, StoreError};
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use std::collections::{HashMap, HashSet};

#[derive(Debug, Default, Serialize)]
pub struct Forecast {
    pub will_run: usize,
    /// Tasks that run only if their inputs come out other than before.
    pub may_run: usize,
    pub cached: usize,
    #[serde(skip_serializing_if = "IndexSet::is_empty")]
    pub reasons: IndexSet<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Plan {
    #[serde(flatten)]
    pub total: Forecast,
    pub stages: IndexMap<String, Forecast>,
    /// What is wrong with the files that the tasks would read.
    #[serde(skip_serializing_if = "IndexSet::is_empty")]
    pub faults: IndexSet<String>,
}

pub fn plan(graph: &Graph, store: &Store) -> Result<Plan, StoreError> {
    let mut index = store.index()?;
    index.catch_up(store)?;
    let sources = Sources::resolve(graph, store, &mut index, Mode::Plan);
    let mut plan = Plan::default();
    let mut records: HashMap<TaskId, Record> = HashMap::new();
    let mut to_run: HashSet<Key> = HashSet::new();
    for task in graph.needed() {
        let mut inputs = Inputs::new();
        for (name, binding) in &graph[task].inputs {
            match resolve::members(graph, &sources, binding, |read| records.get(&read)) {
                Ok(members) => inputs.extend(members.map(|members| (name.clone(), members))),
                Err(fault) => drop(plan.faults.insert(fault)),
            }
        }
        let ingredients = resolve::ingredients(graph, task, &inputs)?;
        let key = (inputs.len() == graph[task].inputs.len())
            .then(|| ingredients.key())
            .transpose()?;
        let stage = plan
            .stages
            .entry(graph.stage_of(task).title.clone())
            .or_default();
        if let Some(stored) = key.and_then(|key| store.find(key)) {
            records.insert(task, stored.record);
            stage.cached += 1;
        } else if key.is_some_and(|key| !to_run.insert(key)) {
            stage.cached += 1;
        } else {
            let certain = key.is_some() || !index.has_recipe(ingredients.recipe()?)?;
            *(if certain {
                &mut stage.will_run
            } else {
                &mut stage.may_run
            }) += 1;
            stage
                .reasons
                .extend(reasons(graph, store, &index, task, &ingredients)?);
        }
    }
    for stage in plan.stages.values() {
        plan.total.will_run += stage.will_run;
        plan.total.may_run += stage.may_run;
        plan.total.cached += stage.cached;
    }
    Ok(plan)
}

/// How the task differs from the last one of its name. `now` lacks the inputs that are not yet known.
fn reasons(
    graph: &Graph,
    store: &Store,
    index: &Index,
    task: TaskId,
    now: &Ingredients,
) -> Result<Vec<String>, StoreError> {
    let (node, stage) = (&graph[task], graph.stage_of(task));
    let latest = index.latest_record(&stage.pipeline, &stage.name, &node.labels)?;
    let Some(before) = latest
        .and_then(|id| store.record(id))
        .map(|record| record.ingredients)
    else {
        return Ok(vec!["not run before".into()]);
    };
    let mut reasons = now.changes_since(&before);
    let gone = before
        .inputs
        .keys()
        .filter(|name| !node.inputs.contains_key(*name));
    reasons.extend(gone.map(|name| format!("`{name}` is no longer set")));
    for (name, binding) in &node.inputs {
        let named = |at: usize| match &binding.members[at].1 {
            Source::Output { task, .. } => format!("@{}", graph.stage_of(*task).title),
            Source::External(external) => external.to_string(),
        };
        match (now.inputs.get(name), before.inputs.get(name)) {
            (None, _) => {
                let waited: IndexSet<String> = (0..binding.members.len()).map(named).collect();
                reasons.extend(waited.iter().map(|source| format!("if {source} changes")));
            }
            (Some(now), Some(before)) if now.len() == before.len() => {
                let changed = (0..now.len()).filter(|&at| now[at] != before[at]);
                reasons.extend(changed.map(|at| format!("{} changed", named(at))));
            }
            _ => reasons.push(format!("`{name}` has other members")),
        }
    }
    if reasons.is_empty() {
        reasons.push("its result is no longer in the cache".into());
    }
    Ok(reasons)
}
