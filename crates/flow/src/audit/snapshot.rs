//! A pipeline as it stands, or a past run, in the one form that `diff` compares.

use crate::engine::present::{Finished, OUTLINE_INPUT, Results, StageFinding};
use crate::engine::{self, Catalog, Graph, Source};
use crate::store::{History, Ingredients, Labels, LoggedEnd, Origin, Record, Store, StoreError};
use indexmap::IndexMap;
use std::collections::{BTreeMap, HashSet};

/// Stages in the order in which they can run, each with its tasks.
#[derive(Default)]
pub struct Snapshot(pub(super) IndexMap<String, BTreeMap<Labels, TaskSnapshot>>);

pub struct TaskSnapshot {
    /// Without the inputs that are not known. A task that failed has none.
    pub ingredients: Option<Ingredients>,
    pub record: Option<Record>,
    /// "failed" or "skipped", for a task of a run.
    pub fault: Option<&'static str>,
    /// What each member of each input is.
    pub reads: BTreeMap<String, Vec<Upstream>>,
    pub internal: Vec<String>,
}

#[derive(PartialEq, Eq, Hash)]
pub enum Upstream {
    Stage(String),
    External(String),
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
        StageFinding::of(self.0.iter().filter_map(|(title, tasks)| {
            let made_by = &tasks.values().next()?.ingredients.as_ref()?;
            let op = catalog
                .find_op(&made_by.op)
                .filter(|op| op.revision == made_by.revision)?;
            let finished = tasks.iter().map(|(labels, task)| {
                let outcome = &task.record.as_ref()?.outcome;
                Some(Finished { labels, outcome })
            });
            let results = Results {
                store,
                tasks: finished.collect::<Option<_>>()?,
                is_final: !reads.contains(&Upstream::Stage(title.clone())),
            };
            Some((title.as_str(), &**op, results))
        }))
    }

    pub fn of_pipeline(graph: &Graph, store: &Store) -> Result<Self, StoreError> {
        let mut snapshot = Self::default();
        for (task, surveyed) in engine::survey(graph, store, &mut store.index()?)? {
            let (node, stage) = (&graph[task], graph.stage_of(task));
            let read = |(_, source): &(Labels, Source)| match source {
                Source::Output { task, .. } => Upstream::Stage(graph.stage_of(*task).title.clone()),
                Source::External(external) => Upstream::External(external.to_string()),
            };
            let entry = TaskSnapshot {
                ingredients: Some(surveyed.ingredients),
                fault: None,
                record: surveyed.stored.map(|stored| stored.record.clone()),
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
            let record = task.record().and_then(|id| store.record(id));
            let entry = TaskSnapshot {
                ingredients: record.as_ref().map(|record| record.ingredients.clone()),
                record,
                reads: task
                    .inputs
                    .iter()
                    .map(|(name, it)| (name.clone(), it.iter().map(read).collect()))
                    .collect(),
                internal: task.internal.clone(),
                fault: match task.end {
                    LoggedEnd::Done { .. } => None,
                    LoggedEnd::Failed(_) => Some("failed"),
                    LoggedEnd::Skipped => Some("skipped"),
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
