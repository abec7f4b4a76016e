//! Adds a parcel to a cache, replacing nothing that is there.

use super::{Parcel, Supply, TransferError};
use crate::engine::sources::models::stored_lock;
use crate::store::{
    Hashing, History, LoggedEnd, LoggedTask, Mark, Object, RecordId, RunId, Store, StoreError,
    is_below,
};
use hub::{ModelLock, ModelName};
use std::collections::BTreeMap;
use std::io::Write;

#[derive(Default)]
pub struct Installed {
    /// Of the objects that the cache lacked.
    pub new_bytes: u64,
    /// Results for which the cache has another of its own, which stands.
    pub differing: usize,
    /// The runs that are now pinned, so that `gc` keeps what came.
    pub pinned: Vec<RunId>,
    /// Each model whose lock has moved, with the name of the old one.
    pub moved_locks: Vec<(String, String)>,
}

/// No record is written until every object has come and matched its hash.
pub fn install(
    parcel: Parcel,
    from: &mut impl Supply,
    to: &Store,
    move_locks: bool,
) -> Result<Installed, TransferError> {
    let Parcel {
        locks,
        objects,
        records,
        runs,
    } = parcel;
    let unsound = |problem: String| TransferError::Unsound {
        path: from.place(),
        problem,
    };
    for (id, record) in &records {
        let is_own = record.ingredients.key().is_ok_and(|key| key == id.key);
        if !is_own || !record.outputs().all(|(file, _)| is_below(file)) {
            return Err(unsound(format!(
                "the record {id} is not one that itemflow would write"
            )));
        }
    }
    let histories = runs.into_iter().map(|(id, entries)| {
        let history = History::of(id.clone(), entries).filter(has_safe_names);
        history.ok_or_else(|| unsound(format!("the log {id} is not one that itemflow would write")))
    });
    let histories: Vec<History> = histories.collect::<Result<_, _>>()?;
    let (mut installed, mut new_locks) = (Installed::default(), Vec::new());
    for (name, lock) in locks {
        let model = name.parse::<ModelName>().ok();
        let model = model.filter(|model| model.repository() == lock.repository);
        let model =
            model.ok_or_else(|| unsound(format!("the lock on {name} is of another model")))?;
        match stored_lock(to, &model) {
            // The same lock, which may now tell the model's overrides.
            Some(own)
                if own.overrides.is_none()
                    && by_commit(&own) == by_commit(&lock)
                    && own.agrees_with(&lock) => {}
            Some(own) if own.agrees_with(&lock) => continue,
            Some(own) if !move_locks => return Err(conflict(to, name, own, lock)),
            Some(own) => {
                installed.moved_locks.push((name.clone(), by_commit(&own)));
                new_locks.push((by_commit(&own), own));
            }
            None => {}
        }
        new_locks.push((name, lock));
    }

    installed.new_bytes = copy_objects(&objects, from, to)?;
    let mut ids = BTreeMap::new();
    let (shards, merges): (Vec<_>, Vec<_>) =
        records.into_iter().partition(|it| it.1.shards.is_empty());
    for (id, mut record) in shards.into_iter().chain(merges) {
        record.shards.iter_mut().for_each(|id| renumber(id, &ids));
        let here = to.take_in_record(id.key, &record)?;
        let stands = |here: RecordId| to.find(id.key).is_none_or(|first| first.id >= here);
        installed.differing += usize::from(here.generation > 0 && !stands(here));
        ids.insert(id, here);
    }
    for history in histories {
        installed.pinned.push(history.id.clone());
        add_log(history, &ids, to)?;
    }
    for (name, lock) in new_locks {
        to.set_model_lock(
            &name,
            &serde_json::to_vec_pretty(&lock).map_err(StoreError::from)?,
        )?;
    }
    // Until they were pinned, a `gc` could have taken some.
    copy_objects(&objects, from, to)?;
    to.sync()?;
    Ok(installed)
}

/// Names from a log become parts of paths, in the cache and in an export.
fn has_safe_names(history: &History) -> bool {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "-.".contains(it);
    let mut pipelines = history.start.pipelines.iter();
    history.id.as_str().chars().all(is_plain)
        && pipelines.all(|it| !it.name.contains(['/', '\\']) && it.name != "..")
        && (history.tasks.values()).all(|task| is_below(&task.labels.task_folder(&task.stage)))
}

fn by_commit(lock: &ModelLock) -> String {
    format!("{}@{}", lock.repository, lock.commit)
}

fn conflict(to: &Store, name: String, own: ModelLock, incoming: ModelLock) -> TransferError {
    TransferError::Lock {
        cache: to.root().to_owned(),
        name,
        kept_as: by_commit(&own),
        theirs: own.commit,
        ours: incoming.commit,
    }
}

/// Gives the bytes copied.
fn copy_objects(
    objects: &[Object],
    from: &mut impl Supply,
    to: &Store,
) -> Result<u64, TransferError> {
    let mut bytes = 0;
    for &object in objects.iter().filter(|object| !to.has(**object)) {
        let write = |file: &mut dyn Write| {
            let mut file = Hashing::new(file);
            from.copy(object, &mut file)?;
            if (file.digest(), file.size()) == (object.blake3, object.size) {
                return Ok(());
            }
            Err(TransferError::Unsound {
                path: from.place(),
                problem: format!("the object {} does not have that hash", object.blake3),
            })
        };
        bytes += to.put_stream(write)?.size;
    }
    Ok(bytes)
}

/// A key's records are numbered as each cache came by them.
fn renumber(id: &mut RecordId, ids: &BTreeMap<RecordId, RecordId>) {
    *id = *ids.get(id).unwrap_or(id);
}

/// A run that was made in this cache keeps its own log. Parts that come at different times add up.
fn add_log(
    mut history: History,
    ids: &BTreeMap<RecordId, RecordId>,
    to: &Store,
) -> Result<(), StoreError> {
    history.detach();
    history.shards.iter_mut().for_each(|id| renumber(id, ids));
    for task in history.tasks.values_mut() {
        if let LoggedEnd::Done { record, .. } = &mut task.end {
            renumber(record, ids);
        }
    }
    to.set_mark(&history.id, Mark::Pinned, true)?;
    if let Some(earlier) = to.history(&history.id) {
        if !to.is_marked(&history.id, Mark::Copied) {
            return Ok(());
        }
        history.sources.extend(earlier.sources);
        // A task may have come once masked and once whole.
        let outputs_here = |task: &LoggedTask| {
            let found = task.record().and_then(|id| to.find(id.key));
            found.map(|stored| stored.record.outputs().count())
        };
        for (id, task) in earlier.tasks {
            let new = history.tasks.get(&id);
            if new.is_none_or(|new| outputs_here(new) <= outputs_here(&task)) {
                history.tasks.insert(id, task);
            }
        }
        history.shards.extend(earlier.shards);
        for (pipeline, tasks) in earlier.published {
            let published = history.published.entry(pipeline).or_default();
            published.extend(tasks);
            published.sort();
            published.dedup();
        }
    }
    to.set_mark(&history.id, Mark::Copied, true)?;
    to.put_log(&history)
}
