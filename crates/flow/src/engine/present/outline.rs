//! A pipeline's graph, results and lineage as one input, for an op that reports on it.
//!
//! It holds no folder, time or order of writing, so moving a project or tidying its file changes nothing here.

use crate::engine::privacy::Screen;
use crate::engine::sources::Sources;
use crate::engine::{External, Graph, Labels, OpSpec, Privacy, Source, TaskId};
use crate::store::{Content, Digest, Ingredients, Key, Record, StoredRecord};
use indexmap::IndexMap;
use serde::{Serialize, Serializer};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

/// The name of the input that an op with [`crate::engine::Op::READS_OUTLINE`] is given.
pub const OUTLINE_INPUT: &str = "pipeline";

#[derive(Serialize)]
pub struct Outline {
    pub description: Option<String>,
    /// In the order of their names.
    pub stages: Vec<OutlineStage>,
    pub sources: Vec<OutlineSource>,
}

#[derive(Serialize)]
pub struct OutlineStage {
    /// With its pipeline's name in front, if it is another file's.
    pub name: String,
    pub description: Option<String>,
    #[serde(skip)]
    pub op: Arc<OpSpec>,
    /// Whether its files go to this pipeline's results.
    pub published: bool,
    /// In the order of their labels.
    pub tasks: Vec<OutlineTask>,
}

/// Its labels, ingredients, key and reason have what is private masked.
#[derive(Serialize)]
pub struct OutlineTask {
    pub labels: Labels,
    /// For a stage that the user asks to have shown.
    pub unmasked_labels: Labels,
    /// Where each member of each input comes from.
    pub reads: BTreeMap<String, Vec<Read>>,
    /// The least privacy of its outputs, given what it read.
    pub floor: Privacy,
    #[serde(skip)]
    masked: Option<Box<Record>>,
    #[serde(serialize_with = "key_and_outcome")]
    pub(super) stored: Arc<StoredRecord>,
}

/// Positions in [`Outline::stages`] and that stage's tasks, or in [`Outline::sources`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub enum Read {
    Task(usize, usize),
    Source(usize),
}

#[derive(Serialize)]
pub struct OutlineSource {
    /// A hub model's name, or the last part of a path or an address.
    pub name: String,
    pub content: Content,
    pub revision: Option<String>,
}

/// The key stands for the ingredients, and leaves out when and where the task ran.
fn key_and_outcome<S: Serializer>(stored: &Arc<StoredRecord>, to: S) -> Result<S::Ok, S::Error> {
    (stored.id.key, &stored.record.outcome).serialize(to)
}

impl Outline {
    /// `None` while a task that `reader` covers has no record, or a source is not known.
    pub(in crate::engine) fn of<'a>(
        graph: &Graph,
        sources: &Sources,
        reader: TaskId,
        stored_of: impl Fn(TaskId) -> Option<&'a Arc<StoredRecord>>,
    ) -> Option<Self> {
        let own = graph.stage_of(reader);
        let mut by_stage: BTreeMap<_, Vec<TaskId>> = BTreeMap::new();
        let (mut screen, mut screened) = (Screen::default(), HashMap::new());
        for task in BTreeSet::from_iter(graph.reads(reader)) {
            let record = Some(&stored_of(task)?.record);
            screened.insert(task, screen.add_task(graph, task, record));
            by_stage.entry(graph[task].stage).or_default().push(task);
        }
        let mut named = Vec::new();
        for (stage, mut tasks) in by_stage {
            let stage = &graph[stage];
            tasks.sort_by_key(|&task| &graph[task].labels);
            let name = match stage.pipeline == own.pipeline {
                true => stage.name.clone(),
                false => format!("{}:{}", stage.pipeline, stage.name),
            };
            named.push((name, stage, tasks));
        }
        named.sort_by(|a, b| a.0.cmp(&b.0));
        let mut places = HashMap::new();
        for (stage, (_, _, tasks)) in named.iter().enumerate() {
            places.extend(
                tasks
                    .iter()
                    .zip(0..)
                    .map(|(&task, at)| (task, Read::Task(stage, at))),
            );
        }

        let mut cited: IndexMap<&External, OutlineSource> = IndexMap::new();
        let mut stages = Vec::new();
        for (name, stage, ids) in named {
            let mut tasks = Vec::with_capacity(ids.len());
            for task in ids {
                let mut reads = BTreeMap::new();
                for (input, binding) in &graph[task].inputs {
                    let members = binding.members.iter().map(|(_, source)| match source {
                        Source::Output { task, .. } => places.get(task).copied(),
                        Source::External(external) => {
                            let logged = sources.entry(external, binding.format)?;
                            let entry = cited.entry(external);
                            let at = entry.index();
                            entry.or_insert_with(|| OutlineSource {
                                name: external.short_name(),
                                content: logged.content.clone(),
                                revision: logged.revision.clone(),
                            });
                            Some(Read::Source(at))
                        }
                    });
                    reads.insert(input.clone(), members.collect::<Option<_>>()?);
                }
                let screened = screened.remove(&task)?;
                tasks.push(OutlineTask {
                    labels: screened.labels,
                    unmasked_labels: graph[task].labels.clone(),
                    reads,
                    floor: screened.floor,
                    masked: screened.masked.map(Box::new),
                    stored: Arc::clone(stored_of(task)?),
                });
            }
            stages.push(OutlineStage {
                name,
                description: stage.description.clone(),
                op: Arc::clone(&stage.op),
                published: stage.publish && stage.pipeline == own.pipeline,
                tasks,
            });
        }
        Some(Self {
            description: own.pipeline_description.clone(),
            stages,
            sources: cited.into_values().collect(),
        })
    }

    /// What stands for it in a key.
    pub(in crate::engine) fn content(&self) -> serde_json::Result<Content> {
        Ok(Content::File {
            blake3: Digest::of(&serde_json::to_vec(self)?),
            extension: String::new(),
        })
    }
}

impl OutlineStage {
    pub fn privacy(&self, task: &OutlineTask, file: &str) -> Privacy {
        task.floor.max(self.op.privacy(file))
    }
}

impl OutlineTask {
    pub(super) fn shown(&self) -> &Record {
        self.masked.as_deref().unwrap_or(&self.stored.record)
    }

    pub fn key(&self) -> serde_json::Result<Key> {
        let masked = self.masked.as_ref().map(|it| it.ingredients.key());
        masked.unwrap_or(Ok(self.stored.id.key))
    }

    pub fn ingredients(&self) -> &Ingredients {
        &self.shown().ingredients
    }

    pub fn unavailable(&self) -> Option<&str> {
        self.shown().unavailable()
    }

    /// Each output's name and size in bytes.
    pub fn outputs(&self) -> impl Iterator<Item = (&str, u64)> {
        let outputs = self.stored.record.outputs();
        outputs.map(|(file, object)| (file.as_str(), object.size))
    }
}
