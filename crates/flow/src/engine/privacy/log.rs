//! Takes what is private out of a run's log, before it leaves the cache.

use super::{PRIVATE, Privacy, Screen};
use crate::engine::Catalog;
use crate::engine::graph::last_part_of_url;
use crate::store::{
    History, LoggedEnd, LoggedPath, Origin, Record, RecordId, Store, StoreError, UNAVAILABLE_FILE,
};
use std::collections::{BTreeMap, HashSet};
use std::path::Path;

/// What goes with a redacted log.
#[derive(Default)]
pub struct RedactedLog {
    /// The masked records, which the log now names in place of the true ones.
    pub masked: BTreeMap<RecordId, Record>,
    /// The open files, by their paths below a results folder and their tasks' ids.
    pub open: HashSet<(usize, String)>,
}

/// Leaves alone the overrides and the pipelines' files, which only the pipeline language can tell apart.
pub fn redact_log(
    history: &mut History,
    store: &Store,
    catalog: &Catalog,
) -> Result<RedactedLog, StoreError> {
    history.shards.clear();
    for source in history.sources.values_mut() {
        source.record = None;
        let path = Path::new(&source.name);
        if source.name.contains("://") {
            source.name = last_part_of_url(&source.name).into();
        } else if let Some(name) = path.file_name().filter(|_| path.is_absolute()) {
            source.name = name.to_string_lossy().into();
        }
    }
    let (mut screen, mut redacted) = (Screen::default(), RedactedLog::default());
    for task in history.tasks.values_mut() {
        let record = task.record().and_then(|id| store.record(id));
        let op = (record.as_ref()).and_then(|record| catalog.find_op(&record.ingredients.op));
        let op = op.map(AsRef::as_ref);
        let reads = task.inputs.values().flatten().filter_map(|it| match it {
            Origin::Task(id) => Some(*id),
            Origin::Source(_) => None,
        });
        let may_set = |axis: &str| !task.open_axes.iter().any(|open| open == axis);
        let screened = screen.add(
            (task.id, reads),
            op,
            (&task.labels, may_set),
            record.as_ref(),
        );

        let folder = screened.labels.task_folder(&task.stage);
        let files = record.iter().flat_map(Record::outputs);
        let open = (files.map(|(file, _)| file.as_str()))
            .filter(|file| screened.privacy(op, file) == Privacy::Open)
            .chain([UNAVAILABLE_FILE]);
        (redacted.open).extend(open.map(|file| (task.id, format!("{folder}/{file}"))));
        task.labels = screened.labels;
        match (screened.masked, &mut task.end) {
            (Some(masked), LoggedEnd::Done { record, recipe, .. }) => {
                *recipe = masked.ingredients.recipe()?;
                *record = redacted.add(masked)?;
            }
            (_, LoggedEnd::Skipped) => {}
            // A failure's message may quote the data, and a damaged record's key is not known to be open.
            (_, end) if record.is_none() => *end = LoggedEnd::Failed(PRIVATE.into()),
            _ => {}
        }
    }
    Ok(redacted)
}

impl RedactedLog {
    /// Tasks that differ only in private values share a key, with a generation for each outcome.
    fn add(&mut self, record: Record) -> Result<RecordId, StoreError> {
        let mut id = RecordId {
            key: record.ingredients.key()?,
            generation: 0,
        };
        while (self.masked.get(&id)).is_some_and(|other| other.outcome != record.outcome) {
            id.generation += 1;
        }
        self.masked.entry(id).or_insert(record);
        Ok(id)
    }
}

/// A pipeline's name spells out its overrides' values, or hashes them.
pub fn hide_overrides(history: &mut History) {
    for pipeline in &mut history.start.pipelines {
        let stem = Path::new(&pipeline.file.0).file_stem().unwrap_or_default();
        let stem = stem.to_string_lossy();
        if pipeline.name == stem || !pipeline.name.contains('+') {
            continue;
        }
        let plain = format!("{stem}+overrides");
        let tasks = history.tasks.values_mut();
        let names = tasks.flat_map(|task| [&mut task.pipeline, &mut task.title]);
        for name in names.chain([&mut pipeline.prefix]) {
            *name = name.replace(&pipeline.name, &plain);
        }
        pipeline.out = LoggedPath(format!("results/{plain}"));
        pipeline.name = plain;
    }
}
