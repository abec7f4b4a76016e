//! Checks the cache's objects, records and logs, and the published files, against their hashes.

use crate::store::{Digest, History, Index, LoggedPath, Manifest, Mark, Store, StoreError};

use rayon::prelude::*;
use serde::Serialize;
use std::collections::BTreeSet;

#[derive(Default, Serialize)]
pub struct Verified {
    pub objects: usize,
    pub published_files: usize,
    pub recomputed: usize,
    pub problems: BTreeSet<String>,
}

/// Damaged objects are set aside, so that the next run computes them again.
pub fn verify(store: &Store) -> Result<Verified, StoreError> {
    let (objects, index) = (store.all_objects(), store.rebuilt_index()?);
    let mut verified = Verified {
        objects: objects.len(),
        ..Default::default()
    };
    let faults =
        objects
            .par_iter()
            .filter_map(|(digest, _)| match store.get_stream(*digest, |_| ()) {
                Ok(()) | Err(StoreError::Missing(_)) => None,
                Err(StoreError::Damaged(_)) => Some(format!(
                    "the object {digest} was damaged, and has been set aside"
                )),
                Err(error) => Some(error.to_string()),
            });
    verified.problems.par_extend(faults);

    check_bookkeeping(store, &mut verified);

    let mut folders = BTreeSet::new();
    for (history, is_kept) in store.runs_with_keeping() {
        // Its folders are another machine's, and some of its results may have stayed there.
        if store.is_marked(&history.id, Mark::Copied) {
            continue;
        }
        let known = folders.len();
        folders.extend(
            history
                .start
                .pipelines
                .iter()
                .map(|pipeline| pipeline.out.clone()),
        );
        if folders.len() > known && is_kept {
            check_results(store, &history, &mut verified);
        }
    }
    // A working folder may since have been published to from another cache; a crate's never is.
    let lineage = store.is_lineage_only().then_some(&index);
    for folder in &folders {
        check_folder(store, folder, lineage, &mut verified)?;
    }
    if store.is_lineage_only() {
        check_folder(store, &LoggedPath::default(), None, &mut verified)?;
    }
    Ok(verified)
}

fn check_bookkeeping(store: &Store, verified: &mut Verified) {
    let logs = store.damaged_logs().into_iter().chain(store.unaccounted());
    let records = store.damaged_records().into_iter().map(|path| {
        format!("the record {} is damaged; a run that needs it computes it again, and otherwise it may be deleted", path.display())
    });
    let is_lock = |bytes: Vec<u8>| serde_json::from_slice::<hub::ModelLock>(&bytes).is_ok();
    let locks = store
        .all_model_locks()
        .filter(|path| !std::fs::read(path).is_ok_and(is_lock));
    let locks = locks.map(|path| {
        format!(
            "the model's lock {} is damaged; restore it, or run with --refresh-models",
            path.display()
        )
    });
    (verified.problems).extend(logs.map(|it| it.to_string()).chain(records).chain(locks));
}

/// Names the tasks of a run that have lost their record or an output, and the tables that this affects.
fn check_results(store: &Store, history: &History, verified: &mut Verified) {
    let folder_of = |id: usize| {
        let mut pipelines = history
            .published
            .iter()
            .filter(|(_, tasks)| tasks.binary_search(&id).is_ok());
        pipelines
            .find_map(|(&position, _)| history.start.pipelines.get(position))
            .map(|it| &it.out.0)
    };
    for (task, id) in history
        .tasks
        .values()
        .filter_map(|task| Some((task, task.record()?)))
    {
        let Some(record) = store.record(id) else {
            verified.problems.insert(format!(
                "the record of {} is damaged or missing",
                task.name()
            ));
            continue;
        };
        for (file, _) in record
            .outputs()
            .filter(|(_, object)| !store.is_lineage_only() && !store.has(**object))
        {
            let subject = match folder_of(task.id).filter(|_| !task.internal.contains(file)) {
                Some(out) => format!("{out}/{}/{file}", task.labels.task_folder(&task.stage)),
                None => file.clone(),
            };
            verified.problems.insert(format!(
                "the cache has lost {subject}; the next run computes {} again",
                task.name()
            ));
        }
    }
}

/// With an index, each file must also be one that a logged run published.
fn check_folder(
    store: &Store,
    folder: &LoggedPath,
    index: Option<&Index>,
    verified: &mut Verified,
) -> Result<(), StoreError> {
    let root = store.locate(folder);
    let manifest = Manifest::read(&root);
    let shown = |path: &str| {
        std::path::Path::new(&folder.0)
            .join(path)
            .display()
            .to_string()
    };
    if store.is_lineage_only() && !Manifest::path(&root).exists() {
        verified
            .problems
            .insert(format!("{} is missing", Manifest::path(&root).display()));
    }
    if Manifest::is_damaged(&root) {
        verified.problems.insert(format!(
            "{} is damaged, so the files in that folder cannot be checked; move the folder away and run again",
            Manifest::path(&root).display()
        ));
    }
    let unfinished = manifest
        .pending
        .iter()
        .filter(|(path, digest)| manifest.files.get(*path) != Some(digest));
    for (path, _) in unfinished.filter(|(path, _)| manifest.files.contains_key(*path)) {
        verified.problems.insert(format!(
            "{} is out of date, since a run was stopped while it published; run again",
            shown(path)
        ));
    }
    verified.published_files += manifest.files.len();
    verified
        .problems
        .par_extend(manifest.files.par_iter().filter_map(|(path, digest)| {
            match Digest::of_file(&root.join(path)) {
                Ok(found) if found == *digest => None,
                Ok(_) => Some(format!(
                    "{} has been edited since it was published",
                    shown(path)
                )),
                Err(_) => Some(format!("{} is missing or cannot be read", shown(path))),
            }
        }));
    let Some(index) = index else { return Ok(()) };
    for (path, digest) in &manifest.files {
        if !index
            .publications(*digest)?
            .iter()
            .any(|it| it.path == *path)
        {
            verified
                .problems
                .insert(format!("{} is not what the run published", shown(path)));
        }
    }
    Ok(())
}
