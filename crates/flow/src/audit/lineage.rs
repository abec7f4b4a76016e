//! Where a file came from: found by its content, and followed back to the raw inputs.

use super::{AuditError, timestamp};
use crate::store::{
    Digest, History, Ingredients, IoContext, Labels, LoggedSource, Manifest, Origin, Outcome,
    Publication, RecordId, RunId, Store, real_path,
};
use base::device::Device;
use base::small_map::SmallMap;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

#[derive(Serialize)]
pub struct Lineage {
    pub blake3: Digest,
    /// For a file that has been edited since it was published, the hash that it had then.
    pub edited_from: Option<Digest>,
    /// The file as it was published, below the results folder.
    pub path: String,
    pub pipeline: String,
    pub run: RunId,
    /// Other places where the same bytes have been published.
    pub also_published: Vec<String>,
    /// The id of the task that wrote it.
    pub task: usize,
    pub tasks: BTreeMap<usize, TaskLineage>,
    pub sources: BTreeMap<usize, LoggedSource>,
}

#[derive(Serialize)]
pub struct TaskLineage {
    pub stage: String,
    pub labels: Labels,
    pub record: RecordId,
    #[serde(flatten)]
    pub ingredients: Ingredients,
    /// The task or source behind each member of each input.
    pub origins: SmallMap<String, Vec<Origin>>,
    pub outcome: Outcome,
    pub shards: usize,
    /// Where its model ran, if it has one.
    pub devices: BTreeSet<Device>,
    pub seconds: f64,
    /// The run that computed it, and when that began.
    pub run: RunId,
    pub time: String,
    pub itemflow: String,
}

pub fn why(store: &Store, file: &Path) -> Result<Lineage, AuditError> {
    let (blake3, index) = (
        Digest::of_file(file).doing("read", file)?,
        store.current_index()?,
    );
    let (mut publications, mut edited_from) = (index.publications(blake3)?, None);
    let place = real_path(file);
    let is_here = |it: &Publication| store.locate(&it.out).join(&it.path) == place;
    if !publications.iter().any(is_here)
        && let Some(original) = as_published(&place).filter(|original| *original != blake3)
    {
        (publications, edited_from) = (index.publications(original)?, Some(original));
    }
    let in_folder =
        |it: &Publication| store.locate(&it.out).join(&it.path).parent() == place.parent();
    publications
        .sort_by_cached_key(|it| (!is_here(it), !in_folder(it), !place.ends_with(&it.path)));
    let unknown = || {
        AuditError::Refused(format!(
            "no run in the cache {} published {}: it was made with another cache (name it with --cache), \
             or it is a copy that has been edited or saved again",
            store.root().display(),
            file.display()
        ))
    };
    let (found, others) = publications.split_first().ok_or_else(unknown)?;
    let history = store.history(&found.run).ok_or_else(unknown)?;
    let pipeline = history
        .start
        .pipelines
        .iter()
        .find(|pipeline| pipeline.out == found.out);
    let mut lineage = Lineage {
        blake3,
        edited_from,
        path: found.path.clone(),
        pipeline: pipeline.ok_or_else(unknown)?.name.clone(),
        run: found.run.clone(),
        also_published: others
            .iter()
            .map(|it| format!("{}/{}", it.out.0, it.path))
            .collect(),
        task: found.task,
        tasks: BTreeMap::new(),
        sources: BTreeMap::new(),
    };
    follow(store, &history, &mut lineage).ok_or_else(|| {
        AuditError::Refused(format!(
            "the log of run {} or one of its records is damaged; run the pipeline again",
            found.run
        ))
    })?;
    Ok(lineage)
}

/// The hash that a file in a results folder had when we wrote it.
fn as_published(file: &Path) -> Option<Digest> {
    let folder = file
        .ancestors()
        .find(|folder| Manifest::path(folder).is_file())?;
    let (manifest, path) = (
        Manifest::read(folder),
        file.strip_prefix(folder).ok()?.to_str()?.replace('\\', "/"),
    );
    manifest
        .files
        .get(&path)
        .or(manifest.kept.get(&path))
        .copied()
}

fn follow(store: &Store, history: &History, lineage: &mut Lineage) -> Option<()> {
    let mut waiting = vec![Origin::Task(lineage.task)];
    while let Some(origin) = waiting.pop() {
        match origin {
            Origin::Source(id) => drop(
                lineage
                    .sources
                    .insert(id, history.sources.get(&id)?.clone()),
            ),
            Origin::Task(id) if lineage.tasks.contains_key(&id) => {}
            Origin::Task(id) => {
                let task = history.tasks.get(&id)?;
                let record = store.record(task.record()?)?;
                waiting.extend(task.inputs.values().flatten());
                let told = TaskLineage {
                    stage: task.title.clone(),
                    labels: task.labels.clone(),
                    record: task.record()?,
                    origins: task.inputs.clone(),
                    shards: record.shards.len(),
                    seconds: store.seconds_of(&record),
                    time: timestamp(record.run.started()),
                    ingredients: record.ingredients,
                    outcome: record.outcome,
                    devices: record.devices,
                    run: record.run,
                    itemflow: record.itemflow,
                };
                lineage.tasks.insert(id, told);
            }
        }
    }
    Some(())
}
