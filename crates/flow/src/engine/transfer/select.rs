//! Picks out what a graph needs of a cache, with the lineage of it and nothing else.

use super::Parcel;
use crate::engine::sources::{Mode, Sources};
use crate::engine::survey::survey_from;
use crate::engine::{Graph, Privacy, Source, TaskId};
use crate::store::{
    Content, Digest, History, Index, Object, Origin, RecordId, Store, StoreError, StoredRecord,
};
use indexmap::IndexSet;
use std::collections::{BTreeMap, BTreeSet};

pub struct Selection {
    pub parcel: Parcel,
    /// The tasks whose results travel.
    pub tasks: usize,
    /// The most private thing among those results.
    pub privacy: Privacy,
    /// The titles of stages with tasks that the cache lacks.
    pub absent: IndexSet<String>,
    /// The titles of stages with tasks whose results stay behind as too private.
    pub withheld: IndexSet<String>,
    /// What is wrong with the files and programs from which the keys are made.
    pub faults: IndexSet<String>,
}

/// No result that is more private than `allowed` travels. `index` only remembers files' hashes, so it may be another cache's.
pub fn select(
    graph: &Graph,
    store: &Store,
    index: &mut Index,
    allowed: Privacy,
) -> Result<Selection, StoreError> {
    let sources = Sources::resolve(graph, store, index, Mode::Plan);
    // A record that has lost its objects still tells the keys of the tasks that read it.
    let look_up = |key| {
        let id = RecordId { key, generation: 0 };
        (store.find(key)).or_else(|| store.record(id).map(|record| StoredRecord { id, record }))
    };
    let (parcel, tasks, privacy, absent, withheld, faults) = Default::default();
    let mut selection = Selection {
        parcel,
        tasks,
        privacy,
        absent,
        withheld,
        faults,
    };
    let (mut objects, mut results) = (BTreeMap::new(), BTreeSet::new());
    for (task, surveyed) in survey_from(graph, &sources, look_up)? {
        let (stage, parcel) = (graph.stage_of(task), &mut selection.parcel);
        selection.faults.extend(surveyed.faults);
        let Some(StoredRecord { id, record }) = surveyed.stored.as_deref() else {
            selection.absent.insert(stage.title.clone());
            continue;
        };
        results.insert(*id);
        let privacy = record.outputs().map(|(file, _)| stage.op.privacy(file));
        let privacy = privacy.fold(graph.passed_on(task), Privacy::max);
        if privacy > allowed {
            selection.withheld.insert(stage.title.clone());
        } else if !record.outputs().all(|(_, &object)| store.has(object)) {
            selection.absent.insert(stage.title.clone());
        } else {
            selection.tasks += 1;
            selection.privacy = selection.privacy.max(privacy);
            // With its shards, a variant that drops or adds a text encodes only what is new.
            let shards = Vec::from_iter(record.shards.iter().flat_map(|&id| store.record(id)));
            let outputs = shards.iter().chain([record]).flat_map(|it| it.outputs());
            let present = outputs.filter(|(_, object)| store.has(**object));
            objects.extend(present.map(|(_, object)| (object.blake3, object.size)));
            add_fetched(graph, task, (store, &sources), parcel, &mut objects);
        }
    }
    let objects = objects.into_iter();
    selection.parcel.objects =
        Vec::from_iter(objects.map(|(blake3, size)| Object { blake3, size }));
    add_lineage(graph, store, results, &mut selection.parcel);
    Ok(selection)
}

/// What a task's key would otherwise take the network to work out: its models' locks, and its downloads.
fn add_fetched(
    graph: &Graph,
    task: TaskId,
    (store, sources): (&Store, &Sources),
    parcel: &mut Parcel,
    objects: &mut BTreeMap<Digest, u64>,
) {
    let read = graph[task].inputs.values().flat_map(|binding| {
        (binding.members.iter()).filter_map(|(_, source)| match source {
            Source::External(external) => sources.entry(external, binding.format),
            Source::Output { .. } => None,
        })
    });
    for source in read.filter(|source| source.path.is_none()) {
        if let Content::File { blake3, .. } = source.content {
            objects.extend(store.size_of(blake3).map(|size| (blake3, size)));
        } else if let Some(lock) = store.model_lock(&source.name)
            && let Ok(lock) = serde_json::from_slice(&lock)
        {
            parcel.locks.insert(source.name.clone(), lock);
        }
    }
}

/// The latest log that tells of each result, from a run of these pipelines if there is one, and every record behind it.
fn add_lineage(graph: &Graph, store: &Store, results: BTreeSet<RecordId>, parcel: &mut Parcel) {
    let is_of_these = |history: &History| {
        let mut names = history.start.pipelines.iter().map(|it| &it.name);
        names.any(|name| graph.pipelines.iter().any(|it| it.name == *name))
    };
    let own = store.histories().filter(is_of_these);
    let mut histories = own.chain(store.histories().filter(|it| !is_of_these(it)));
    let (mut untold, mut waiting) = (results.clone(), Vec::from_iter(results));
    let mut parts = Vec::new();
    while !untold.is_empty()
        && let Some(history) = histories.next()
    {
        let part = part_telling_of(history, &untold);
        for id in part.records() {
            untold.remove(&id);
            waiting.push(id);
        }
        parts.extend((!part.tasks.is_empty()).then_some(part));
    }
    // Jobs that outlived their run are in no log, and `gc` keeps only what some log names.
    if let Some(part) = parts.first_mut() {
        part.shards.extend(untold);
    }
    let logs = parts
        .iter()
        .map(|it| (it.id.clone(), it.entries().collect()));
    parcel.runs.extend(logs);
    while let Some(id) = waiting.pop() {
        if !parcel.records.contains_key(&id)
            && let Some(record) = store.record(id)
        {
            waiting.extend(&record.shards);
            parcel.records.insert(id, record);
        }
    }
}

/// A run's tasks that have these records, and those that they read.
fn part_telling_of(mut history: History, records: &BTreeSet<RecordId>) -> History {
    let mut wanted = BTreeSet::new();
    // A task's id is above those of the tasks that it reads.
    for task in history.tasks.values().rev() {
        let is_read = wanted.contains(&Origin::Task(task.id));
        if is_read || task.record().is_some_and(|id| records.contains(&id)) {
            wanted.insert(Origin::Task(task.id));
            wanted.extend(task.inputs.values().flatten());
        }
    }
    let is_wanted = |id: &usize| wanted.contains(&Origin::Task(*id));
    history.tasks.retain(|id, _| is_wanted(id));
    history
        .published
        .values_mut()
        .for_each(|tasks| tasks.retain(is_wanted));
    history
        .sources
        .retain(|id, _| wanted.contains(&Origin::Source(*id)));
    history.shards.clear();
    history.detach();
    history
}
