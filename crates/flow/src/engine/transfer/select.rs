//! Picks out what a graph needs of a cache, with the lineage of it and nothing else.

use super::Parcel;
use crate::engine::job::survey::survey_of;
use crate::engine::privacy::Screen;
use crate::engine::sources::{Mode, Sources};
use crate::engine::{Catalog, Graph, Privacy, Source, TaskId, hide_overrides, redact_log};
use crate::store::{
    Content, Digest, History, Object, Origin, RecordId, Store, StoreError, StoredRecord,
};
use indexmap::IndexSet;
use std::collections::{BTreeMap, BTreeSet};

/// How much of a cache may travel.
#[derive(Clone, Copy)]
pub enum Share<'a> {
    /// What these ops declare open.
    Open(&'a Catalog),
    Everything,
}

#[derive(Default)]
pub struct Selection {
    pub parcel: Parcel,
    /// The tasks whose results or shards travel.
    pub tasks: usize,
    /// Whether anything private does.
    pub has_private: bool,
    /// The titles of stages with tasks that the cache lacks.
    pub absent: IndexSet<String>,
    /// The titles of stages with tasks whose results stay behind as private.
    pub withheld: IndexSet<String>,
    /// What is wrong with the files and programs from which the keys are made.
    pub faults: IndexSet<String>,
}

/// `own` is the user's own cache, which may be `store`. Only its index is opened.
pub fn select(
    graph: &Graph,
    store: &Store,
    own: &Store,
    share: Share,
) -> Result<Selection, StoreError> {
    let sources = Sources::resolve(graph, store, &mut own.index()?, Mode::Plan);
    // A record that has lost its objects, or that only `own` has, still tells the keys of the tasks that read it.
    let look_up = |key| {
        let id = RecordId { key, generation: 0 };
        (store.find(key))
            .or_else(|| store.record(id).map(|record| StoredRecord { id, record }))
            .or_else(|| own.find(key))
    };
    let (mut selection, mut screen) = (Selection::default(), Screen::default());
    let (mut objects, mut results) = (BTreeMap::new(), BTreeSet::new());
    let shares_all = matches!(share, Share::Everything);
    for surveyed in survey_of(graph, graph.needed(), &sources, look_up) {
        let surveyed = surveyed?;
        let task = surveyed.task;
        let (stage, stored) = (graph.stage_of(task), surveyed.stored.as_deref());
        selection.faults.extend(surveyed.faults);
        let screened = screen.add_task(graph, task, stored.map(|it| &it.record));
        let Some(StoredRecord { id, record }) = stored.filter(|it| store.record(it.id).is_some())
        else {
            selection.absent.insert(stage.title.clone());
            continue;
        };
        // A result is found by its key, which would confirm a guess at a private parameter.
        let has_open_key = screened.masked.is_none();
        let is_open =
            |(file, _): (&String, _)| screened.privacy(Some(&stage.op), file) == Privacy::Open;
        let is_open = has_open_key && record.outputs().all(is_open);
        results.extend((has_open_key || shares_all).then_some(*id));

        let is_whole = record.outputs().all(|(_, &object)| store.has(object));
        let whole = Some(record).filter(|_| is_whole && (is_open || shares_all));
        // With its shards, a variant that drops or adds a text encodes only what is new.
        let shards = record.shards.iter();
        let shards = shards.filter(|_| shares_all || has_open_key && stage.op.open_shards);
        let shards = Vec::from_iter(shards.flat_map(|&id| store.record(id)));
        let outputs = shards.iter().chain(whole).flat_map(|it| it.outputs());
        let present = Vec::from_iter(outputs.filter(|(_, object)| store.has(**object)));
        if whole.is_some() || !present.is_empty() {
            selection.tasks += 1;
            selection.has_private |= whole.is_some() && !is_open;
            objects.extend(
                present
                    .iter()
                    .map(|(_, object)| (object.blake3, object.size)),
            );
            let downloads = shares_all.then_some(&mut objects);
            add_fetched(
                graph,
                task,
                (store, &sources),
                &mut selection.parcel,
                downloads,
            );
        } else if is_open || shares_all {
            selection.absent.insert(stage.title.clone());
        } else {
            selection.withheld.insert(stage.title.clone());
        }
    }
    let objects = objects.into_iter();
    selection.parcel.objects =
        Vec::from_iter(objects.map(|(blake3, size)| Object { blake3, size }));
    add_lineage(graph, store, results, share, &mut selection.parcel)?;
    Ok(selection)
}

/// What a task's key would otherwise take the network to work out: its models' locks, and its downloads.
/// Those are the user's files, and so private.
fn add_fetched(
    graph: &Graph,
    task: TaskId,
    (store, sources): (&Store, &Sources),
    parcel: &mut Parcel,
    mut downloads: Option<&mut BTreeMap<Digest, u64>>,
) {
    let read = graph[task].inputs.values().flat_map(|binding| {
        (binding.members.iter()).filter_map(|(_, source)| match source {
            Source::External(external) => sources.entry(external, binding.format),
            Source::Output { .. } => None,
        })
    });
    for source in read.filter(|source| source.path.is_none()) {
        if let Content::File { blake3, .. } = source.content {
            if let Some((downloads, size)) = downloads.as_mut().zip(store.size_of(blake3)) {
                downloads.insert(blake3, size);
            }
        } else if let Some(lock) = store.model_lock(&source.name)
            && let Ok(lock) = serde_json::from_slice(&lock)
        {
            parcel.locks.insert(source.name.clone(), lock);
        }
    }
}

/// The latest log that tells of each result, from a run of these pipelines if there is one, and every record behind it.
fn add_lineage(
    graph: &Graph,
    store: &Store,
    results: BTreeSet<RecordId>,
    share: Share,
    parcel: &mut Parcel,
) -> Result<(), StoreError> {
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
        let mut part = part_telling_of(history, &untold);
        if let Share::Open(catalog) = share {
            hide_overrides(&mut part);
            let masked = redact_log(&mut part, store, catalog)?.masked;
            parcel.records.extend(masked);
        }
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
    Ok(())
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
