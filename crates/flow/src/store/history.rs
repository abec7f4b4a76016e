//! A run's log, read back.

use super::{
    Digest, LoggedEnd, LoggedPipeline, LoggedSource, LoggedTask, Object, Origin, Outcome, Record,
    RecordId, RunEnd, RunEntry, RunId, RunStart, Store,
};
use std::collections::{BTreeMap, BTreeSet};

/// Published in place of the outputs of a task that is unavailable.
pub const UNAVAILABLE_FILE: &str = "unavailable.txt";

#[derive(Clone)]
pub struct History {
    pub id: RunId,
    pub start: RunStart,
    pub sources: BTreeMap<usize, LoggedSource>,
    pub tasks: BTreeMap<usize, LoggedTask>,
    pub shards: Vec<RecordId>,
    /// For each pipeline, by position, the tasks that it published.
    pub published: BTreeMap<usize, Vec<usize>>,
    pub end: Option<RunEnd>,
}

/// A file that a task puts in a results folder.
pub struct PublishedFile {
    /// Below the results folder.
    pub path: String,
    pub digest: Digest,
    /// The content, if it is no object.
    pub text: Option<String>,
}

impl Store {
    /// `None` if the run was killed before it logged its start, or that line is damaged.
    pub fn history(&self, id: &RunId) -> Option<History> {
        History::of(id.clone(), self.read_log(id).entries)
    }

    /// Every run that can be read, the newest first.
    pub fn histories(&self) -> impl Iterator<Item = History> {
        self.runs()
            .into_iter()
            .rev()
            .filter_map(|(id, _)| self.history(&id))
    }
}

impl History {
    /// `None` unless the entries begin as a log does.
    pub fn of(id: RunId, entries: Vec<RunEntry>) -> Option<Self> {
        let mut entries = entries.into_iter();
        let Some(RunEntry::Start(start)) = entries.next() else {
            return None;
        };
        let (sources, tasks, shards, published, end) = Default::default();
        let mut history = Self {
            id,
            start,
            sources,
            tasks,
            shards,
            published,
            end,
        };
        for entry in entries {
            match entry {
                RunEntry::Start(_) => {}
                RunEntry::Source(source) => drop(history.sources.insert(source.id, source)),
                // A later pass finds in the cache what an earlier one computed.
                RunEntry::Task(task)
                    if history
                        .tasks
                        .get(&task.id)
                        .is_some_and(|it| task.repeats(it)) => {}
                RunEntry::Task(task) => drop(history.tasks.insert(task.id, task)),
                RunEntry::Shard(shard) => history.shards.push(shard),
                RunEntry::Published { pipeline, tasks } => {
                    drop(history.published.insert(pipeline, tasks))
                }
                RunEntry::End(end) => history.end = Some(end),
            }
        }
        Some(history)
    }

    /// Makes it fit for another cache: a part of a run, which names no file to read and no command to repeat.
    pub fn detach(&mut self) {
        self.start.invocation = Default::default();
        self.start.files.clear();
        for pipeline in &mut self.start.pipelines {
            pipeline.partial = true;
            pipeline.tasks.retain(|id| self.tasks.contains_key(id));
        }
        for source in self.sources.values_mut() {
            (source.path, source.record) = (None, None);
        }
    }

    /// Whether it ended with a result for every task.
    pub fn succeeded(&self) -> bool {
        self.end.as_ref().is_some_and(|end| end.published)
            && self.tasks.values().all(|task| task.record().is_some())
    }

    /// The run as it would have been for each of its pipelines alone.
    pub fn by_pipeline(self) -> Vec<Self> {
        if self.start.pipelines.len() == 1 {
            return vec![self];
        }
        let alone = |(position, pipeline): (usize, &LoggedPipeline)| {
            let mut tasks: BTreeMap<_, _> = pipeline
                .tasks
                .iter()
                .filter_map(|id| Some((*id, self.tasks.get(id)?.clone())))
                .collect();
            for task in tasks
                .values_mut()
                .filter(|task| task.title.strip_prefix(&pipeline.prefix) == Some(&task.stage))
            {
                task.title.clone_from(&task.stage);
            }
            let read: BTreeSet<&Origin> = tasks
                .values()
                .flat_map(|task| task.inputs.values().flatten())
                .collect();
            let mut sources = self.sources.clone();
            sources.retain(|id, _| read.contains(&Origin::Source(*id)));
            let pipelines = vec![LoggedPipeline {
                prefix: String::new(),
                ..pipeline.clone()
            }];
            Self {
                id: self.id.clone(),
                start: RunStart {
                    pipelines,
                    ..self.start.clone()
                },
                sources,
                tasks,
                // Once the run has ended, its tasks' records name the shards that matter.
                shards: if self.succeeded() {
                    Vec::new()
                } else {
                    self.shards.clone()
                },
                published: self
                    .published
                    .get(&position)
                    .map(|tasks| (0, tasks.clone()))
                    .into_iter()
                    .collect(),
                end: self.end.clone(),
            }
        };
        self.start.pipelines.iter().enumerate().map(alone).collect()
    }

    /// The entries of a log that says the same.
    pub fn entries(&self) -> impl Iterator<Item = RunEntry> {
        let published = self
            .published
            .iter()
            .map(|(&pipeline, tasks)| RunEntry::Published {
                pipeline,
                tasks: tasks.clone(),
            });
        std::iter::once(RunEntry::Start(self.start.clone()))
            .chain(self.sources.values().cloned().map(RunEntry::Source))
            .chain(self.shards.iter().copied().map(RunEntry::Shard))
            .chain(self.tasks.values().cloned().map(RunEntry::Task))
            .chain(published)
            .chain(self.end.clone().map(RunEntry::End))
    }

    /// Each task that was published, with the position of its pipeline.
    pub fn published_tasks(&self) -> impl Iterator<Item = (usize, &LoggedTask)> {
        let known = self
            .published
            .iter()
            .filter(|(pipeline, _)| **pipeline < self.start.pipelines.len());
        known.flat_map(move |(&pipeline, ids)| {
            ids.iter()
                .filter_map(move |id| Some((pipeline, self.tasks.get(id)?)))
        })
    }

    /// The records that the log names. Those of tasks name their shards' in turn.
    pub fn records(&self) -> BTreeSet<RecordId> {
        let tasks = self.tasks.values().filter_map(LoggedTask::record);
        let sources = self.sources.values().filter_map(|source| source.record);
        tasks
            .chain(sources)
            .chain(self.shards.iter().copied())
            .collect()
    }
}

impl LoggedTask {
    pub fn name(&self) -> String {
        self.labels.task_name(&self.title)
    }

    pub fn record(&self) -> Option<RecordId> {
        match self.end {
            LoggedEnd::Done { record, .. } => Some(record),
            _ => None,
        }
    }

    /// How long it took, if this run computed it.
    pub fn seconds(&self) -> Option<f64> {
        match self.end {
            LoggedEnd::Done { seconds, .. } => seconds,
            _ => None,
        }
    }

    fn repeats(&self, earlier: &Self) -> bool {
        self.seconds().is_none() && self.record().is_some() && self.record() == earlier.record()
    }

    pub fn published_files(&self, record: &Record) -> Vec<PublishedFile> {
        let is_internal = |name: &String, _: &Object| self.internal.contains(name);
        PublishedFile::of_task(
            &self.labels.task_folder(&self.stage),
            &record.outcome,
            is_internal,
        )
    }
}

impl PublishedFile {
    pub fn of_task(
        folder: &str,
        outcome: &Outcome,
        is_internal: impl Fn(&String, &Object) -> bool,
    ) -> Vec<Self> {
        let file = |name: &String, digest, text| Self {
            path: format!("{folder}/{name}"),
            digest,
            text,
        };
        match outcome {
            Outcome::Unavailable(reason) => {
                let text = format!("{reason}\n");
                vec![file(
                    &UNAVAILABLE_FILE.into(),
                    Digest::of(text.as_bytes()),
                    Some(text),
                )]
            }
            Outcome::Outputs(outputs) => (outputs.iter())
                .filter(|(name, object)| !is_internal(name, object))
                .map(|(name, object)| file(name, object.blake3, None))
                .collect(),
        }
    }
}
