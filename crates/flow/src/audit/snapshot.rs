//! A pipeline as it stands, or a past run, in the one form that `diff` compares.

use crate::engine::present::{Finished, OUTLINE_INPUT, Results, StageFinding};
use crate::engine::{self, Catalog, Graph, Source};
use crate::store::{
    History, Ingredients, Labels, LoggedEnd, Origin, Record, RecordId, Store, StoreError,
};
use base::small_map::SmallMap;
use indexmap::IndexMap;
use std::collections::{BTreeMap, HashSet};

/// Stages in the order in which they can run, each with its tasks.
#[derive(Default)]
pub struct Snapshot(pub(super) IndexMap<String, BTreeMap<Labels, TaskSnapshot>>);

/// It is small, since there may be a million. The rest is read from the cache where two sides differ.
pub struct TaskSnapshot {
    pub state: State,
    /// What each member of each input is.
    pub reads: SmallMap<String, Box<[Upstream]>>,
    pub internal: Box<[String]>,
}

#[derive(PartialEq)]
pub enum State {
    Done(RecordId),
    /// With the JSON of its ingredients, less the inputs that are not known. A run whose record is gone has none.
    NotRun(Option<Box<str>>),
    Failed,
    Skipped,
}

#[derive(PartialEq, Eq, Hash)]
pub enum Upstream {
    Stage(String),
    External(String),
}

impl TaskSnapshot {
    pub fn record(&self, store: &Store) -> Option<Record> {
        match self.state {
            State::Done(id) => store.record(id),
            _ => None,
        }
    }

    /// `record` is its own, if it has one.
    pub fn ingredients(&self, record: Option<&Record>) -> Option<Ingredients> {
        match &self.state {
            State::NotRun(json) => serde_json::from_str(json.as_ref()?).ok(),
            _ => Some(record?.ingredients.clone()),
        }
    }

    pub fn is_done(&self) -> bool {
        matches!(self.state, State::Done(_))
    }

    pub fn fault(&self) -> Option<&'static str> {
        match self.state {
            State::Failed => Some("failed"),
            State::Skipped => Some("skipped"),
            State::Done(_) | State::NotRun(_) => None,
        }
    }
}

impl Snapshot {
    /// Those of the stages whose results are all there, and were made by this revision of their op.
    pub(super) fn findings(&self, store: &Store, catalog: &Catalog) -> Vec<StageFinding> {
        let reads = self
            .0
            .values()
            .flat_map(|tasks| tasks.values())
            .filter(|task| !task.reads.contains_key(OUTLINE_INPUT));
        let reads =
            HashSet::<&Upstream>::from_iter(reads.flat_map(|task| task.reads.values().flatten()));
        let stages = Vec::from_iter(self.0.iter().filter_map(|(title, tasks)| {
            let made_by = tasks.values().next()?.record(store)?.ingredients;
            let op = catalog
                .find_op(&made_by.op)
                .filter(|op| op.revision == made_by.revision)?;
            let outcomes = tasks.values().map(|task| Some(task.record(store)?.outcome));
            Some((title, op, tasks, outcomes.collect::<Option<Vec<_>>>()?))
        }));
        StageFinding::of(stages.iter().map(|&(title, op, tasks, ref outcomes)| {
            let finished = tasks.keys().zip(outcomes);
            let results = Results {
                store,
                tasks: finished
                    .map(|(labels, outcome)| Finished { labels, outcome })
                    .collect(),
                is_final: !reads.contains(&Upstream::Stage(title.clone())),
            };
            (title.as_str(), &**op, results)
        }))
    }

    pub fn of_pipeline(graph: &Graph, store: &Store) -> Result<Self, StoreError> {
        let mut snapshot = Self::default();
        for surveyed in engine::survey(graph, store, &mut store.index()?) {
            let surveyed = surveyed?;
            let (node, stage) = (&graph[surveyed.task], graph.stage_of(surveyed.task));
            let read = |(_, source): &(Labels, Source)| match source {
                Source::Output { task, .. } => Upstream::Stage(graph.stage_of(*task).title.clone()),
                Source::External(external) => Upstream::External(external.to_string()),
            };
            let entry = TaskSnapshot {
                state: match surveyed.stored {
                    Some(stored) => State::Done(stored.id),
                    None => State::NotRun(Some(
                        serde_json::to_string(&surveyed.ingredients)?[..].into(),
                    )),
                },
                reads: node
                    .inputs
                    .iter()
                    .map(|(name, it)| (name.clone(), it.members.iter().map(read).collect()))
                    .collect(),
                internal: stage
                    .op
                    .outputs
                    .iter()
                    .filter(|it| !it.published)
                    .map(|it| it.file.into())
                    .collect(),
            };
            snapshot
                .0
                .entry(stage.title.clone())
                .or_default()
                .insert(node.labels.clone(), entry);
        }
        Ok(snapshot)
    }

    pub fn of_run(history: &History, store: &Store) -> Self {
        let mut snapshot = Self::default();
        let read = |origin: &Origin| match origin {
            Origin::Task(id) => Upstream::Stage(
                history
                    .tasks
                    .get(id)
                    .map(|it| it.title.clone())
                    .unwrap_or_default(),
            ),
            Origin::Source(id) => Upstream::External(
                history
                    .sources
                    .get(id)
                    .map(|it| it.name.clone())
                    .unwrap_or_default(),
            ),
        };
        for task in history.tasks.values() {
            let entry = TaskSnapshot {
                reads: task
                    .inputs
                    .iter()
                    .map(|(name, it)| (name.clone(), it.iter().map(read).collect()))
                    .collect(),
                internal: task.internal[..].into(),
                state: match task.end {
                    LoggedEnd::Done { record, .. } if store.record(record).is_some() => {
                        State::Done(record)
                    }
                    LoggedEnd::Done { .. } => State::NotRun(None),
                    LoggedEnd::Failed(_) => State::Failed,
                    LoggedEnd::Skipped => State::Skipped,
                },
            };
            snapshot
                .0
                .entry(task.title.clone())
                .or_default()
                .insert(task.labels.clone(), entry);
        }
        snapshot
    }
}
