//! What one run of one pipeline published, read from the cache so that a later run does not change it.

use super::prelude::*;
use flow::audit::{self, AuditError};
use flow::engine::present::{Finished, Notes, OUTLINE_INPUT, Results, StageFinding};
use flow::engine::{Catalog, OpSpec};
use flow::store::{History, LoggedPipeline, LoggedTask, Origin, Record};
use indexmap::{IndexMap, IndexSet};
use std::collections::{BTreeSet, HashSet};
use tables::table::Table;

#[derive(clap::Args)]
pub struct WhichRun {
    /// A pipeline's file or results folder, for its latest complete run; or a run's id
    run: String,
    /// Which pipeline, if a run named by its id had several
    #[arg(long, value_name = "NAME")]
    pipeline: Option<String>,
}

pub struct Published {
    pub store: Store,
    pub history: History,
    pub pipeline: LoggedPipeline,
    pub stages: IndexMap<String, Vec<PublishedTask>>,
    catalog: Catalog,
}

pub struct PublishedTask {
    pub logged: LoggedTask,
    pub record: Record,
}

pub fn refused(message: String) -> Refusal {
    AuditError::Refused(message).into()
}

impl WhichRun {
    pub fn find(&self, cache: &CacheArgs) -> Result<Published, Refusal> {
        let store = cache.existing(Some(Path::new(&self.run)))?;
        let whole = audit::chosen_run(&store, Some(&self.run))?;
        let all = whole.start.pipelines.clone();
        let is_asked =
            |it: &LoggedPipeline| self.pipeline.as_ref().is_none_or(|name| *name == it.name);
        let mut parts = whole
            .by_pipeline()
            .into_iter()
            .zip(&all)
            .filter(|it| is_asked(it.1));
        let (Some((history, pipeline)), None) = (parts.next(), parts.next()) else {
            let names = Vec::from_iter(all.iter().map(|it| it.name.as_str())).join(", ");
            return Err(refused(format!(
                "that run's pipelines are {names}; name one with --pipeline"
            )));
        };
        let mut stages = IndexMap::<_, Vec<_>>::new();
        for (_, logged) in history.published_tasks() {
            let record = logged.record().and_then(|id| store.record(id));
            let record = record.ok_or_else(|| {
                refused(format!(
                    "the record of {} is damaged; run the pipeline again",
                    logged.name()
                ))
            })?;
            let tasks = stages.entry(logged.stage.clone()).or_default();
            tasks.push(PublishedTask {
                logged: logged.clone(),
                record,
            });
        }
        Ok(Published {
            store,
            history,
            pipeline: pipeline.clone(),
            stages,
            catalog: crate::ops::catalog(),
        })
    }
}

impl Published {
    pub fn folder(&self) -> PathBuf {
        self.store.locate(&self.pipeline.out)
    }

    pub fn report(&self) -> Option<PathBuf> {
        self.stages.values().flatten().find_map(|task| {
            let op = self.op(&task.record).filter(|op| op.reads_outline)?;
            let page = op.outputs.first()?.file;
            task.record.output(page)?;
            let folder = task.logged.labels.task_folder(&task.logged.stage);
            Some(
                self.folder()
                    .join(PathBuf::from_iter(folder.split('/')))
                    .join(page),
            )
        })
    }

    /// But for those of an op that has been revised since, and may no longer read what it wrote.
    pub fn findings(&self) -> Vec<StageFinding> {
        let readers = self.history.tasks.values();
        let readers = readers.filter(|task| !task.inputs.contains_key(OUTLINE_INPUT));
        let read = HashSet::<usize>::from_iter(readers.flat_map(tasks_read));
        StageFinding::of(self.stages.iter().filter_map(|(name, tasks)| {
            let record = &tasks.first()?.record;
            let op = (self.op(record)).filter(|op| op.revision == record.ingredients.revision)?;
            let finished = tasks.iter().map(|task| Finished {
                labels: &task.logged.labels,
                outcome: &task.record.outcome,
            });
            let results = Results {
                store: &self.store,
                tasks: finished.collect(),
                is_final: !tasks.iter().any(|task| read.contains(&task.logged.id)),
            };
            Some((name.as_str(), op, results))
        }))
    }

    /// A task's table, with every cell as text. `None` if it wrote none of that name.
    pub fn table(&self, task: &PublishedTask, name: &str) -> Result<Option<Table>, Refusal> {
        let file = format!("{name}.csv");
        let Some(object) = task.record.output(&file) else {
            return Ok(None);
        };
        let bytes = self.store.get(object.blake3)?;
        // A script may write a table in any way that a user might.
        let table = match self.op(&task.record).and_then(|op| op.output(&file)) {
            Some(_) => Table::from_own_csv(&bytes).map_err(|error| error.to_string()),
            None => Table::read(&bytes).map_err(|error| error.to_string()),
        };
        let unreadable = |cause| refused(format!("{}: {file}: {cause}", task.logged.name()));
        table.map(Some).map_err(unreadable)
    }

    /// The columns of a task's table that hold names which would pass for numbers.
    pub fn name_columns(
        &self,
        task: &PublishedTask,
        name: &str,
    ) -> Result<BTreeSet<String>, Refusal> {
        let own = self
            .notes(&task.record)?
            .name_columns
            .remove(&format!("{name}.csv"));
        let mut names = own.unwrap_or_default();
        // A table that is passed on has the columns of those that it was made from.
        let passes_on = |record: &Record| self.op(record).is_some_and(|op| op.passes_on);
        let mut waiting = Vec::from_iter(Some(&task.logged).filter(|_| passes_on(&task.record)));
        let mut seen = HashSet::new();
        while let Some(task) = waiting.pop() {
            let makers = tasks_read(task).filter(|id| seen.insert(*id));
            for maker in makers.filter_map(|id| self.history.tasks.get(&id)) {
                let Some(record) = maker.record().and_then(|id| self.store.record(id)) else {
                    continue;
                };
                names.extend(self.notes(&record)?.name_columns.into_values().flatten());
                waiting.extend(passes_on(&record).then_some(maker));
            }
        }
        Ok(names)
    }

    fn notes(&self, record: &Record) -> Result<Notes, Refusal> {
        let Some(object) = record.output(Notes::FILE) else {
            return Ok(Notes::default());
        };
        let notes = serde_json::from_slice(&self.store.get(object.blake3)?);
        Ok(notes.map_err(flow::store::StoreError::from)?)
    }

    fn op(&self, record: &Record) -> Option<&OpSpec> {
        self.catalog.find_op(&record.ingredients.op).map(|op| &**op)
    }
}

/// The names of a stage's tables: its CSV files, less the extension.
pub fn table_names(tasks: &[PublishedTask]) -> IndexSet<&str> {
    let files = tasks.iter().flat_map(|task| {
        let files = task.record.outputs().map(|(file, _)| file);
        files.filter(|file| !task.logged.internal.contains(file))
    });
    files.filter_map(|file| file.strip_suffix(".csv")).collect()
}

fn tasks_read(task: &LoggedTask) -> impl Iterator<Item = usize> {
    task.inputs
        .values()
        .flatten()
        .filter_map(|origin| match origin {
            Origin::Task(id) => Some(*id),
            Origin::Source(_) => None,
        })
}
