//! The checked graph of tasks that the engine runs.

use super::{Action, FormatSpec, Labels, Listings, OpSpec, Resources};
use crate::store::Digest;
use base::small_map::SmallMap;
use hub::ModelName;
use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, Reversed};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Index;
use std::path::PathBuf;
use std::sync::Arc;

/// A task is added after those that it reads, so ids are in topological order.
pub type TaskId = NodeIndex;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StageId(usize);

#[derive(Default)]
pub struct Graph {
    tasks: DiGraph<TaskNode, ()>,
    stages: Vec<Stage>,
    has_outline: bool,
    pub pipelines: Vec<Pipeline>,
    /// What was seen of the folders that hold its inputs.
    pub listings: Listings,
    /// The text of each pipeline file that was read.
    pub files: BTreeMap<PathBuf, Arc<str>>,
}

/// One of the pipelines asked for.
pub struct Pipeline {
    /// The file's stem, and a short form of any overrides.
    pub name: String,
    pub file: PathBuf,
    pub out: PathBuf,
    /// The tasks that it needs, of its own stages and of other files'.
    pub tasks: BTreeSet<TaskId>,
    pub own_stages: BTreeSet<StageId>,
    /// Whether `--only` left some of it out.
    pub partial: bool,
}

pub struct Stage {
    pub name: String,
    /// The pipeline that defines it.
    pub pipeline: String,
    /// Its name in this run: `name`, or `pipeline:name` where that could be unclear.
    pub title: String,
    pub op: Arc<OpSpec>,
    pub description: Option<String>,
    pub pipeline_description: Option<String>,
    pub resources: Resources,
    pub publish: bool,
    pub tasks: Vec<TaskId>,
}

pub struct TaskNode {
    pub stage: StageId,
    pub labels: Labels,
    /// The axes whose labels its private parameters are made from.
    pub private_axes: Box<[String]>,
    /// Neighbours with equal parameters share one.
    pub action: Arc<dyn Action>,
    /// What the action was configured with, kept only where another process may have to do the same.
    pub values: Option<Box<serde_json::Map<String, serde_json::Value>>>,
    pub inputs: SmallMap<String, Binding>,
    /// Where each of [`super::Tools::parameters`] was written.
    pub tool_folders: Arc<[PathBuf]>,
}

pub struct Binding {
    /// Whether the op sees unavailable members, instead of being unavailable with them.
    pub gathers: bool,
    /// The format that a user's file is read into, for inputs that have one.
    pub format: Option<FormatSpec>,
    pub members: Vec<(Labels, Source)>,
}

#[derive(Clone)]
pub enum Source {
    /// One output of a task, or without a `file` all of them.
    Output {
        task: TaskId,
        file: Option<Arc<str>>,
    },
    External(External),
}

/// Something that no task makes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum External {
    File(PathBuf),
    Url {
        url: String,
        blake3: Digest,
    },
    ModelFolder(PathBuf),
    HubModel(ModelName),
    /// A file or a download, with settings for its format's reader.
    WithSettings(Box<External>, Box<serde_json::Value>),
}

impl Pipeline {
    /// Whether a task's files belong in this pipeline's folder.
    pub fn publishes(&self, graph: &Graph, task: TaskId) -> bool {
        graph.stage_of(task).publish && self.own_stages.contains(&graph[task].stage)
    }
}

impl TaskNode {
    /// A quick test, which neighbours pass that differ only in their inputs.
    pub fn is_configured_as(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.action, &other.action) && self.tool_folders == other.tool_folders
    }

    pub fn is_private_axis(&self, axis: &str) -> bool {
        self.private_axes.iter().any(|it| it == axis)
    }
}

impl Binding {
    /// All the outputs of each of these tasks.
    pub fn gathering(tasks: &BTreeSet<TaskId>) -> Self {
        let whole = |&task| (Labels::default(), Source::Output { task, file: None });
        Self {
            gathers: true,
            format: None,
            members: tasks.iter().map(whole).collect(),
        }
    }
}

impl Graph {
    pub fn add_stage(&mut self, stage: Stage) -> StageId {
        self.has_outline |= stage.op.reads_outline;
        self.stages.push(stage);
        StageId(self.stages.len() - 1)
    }

    pub fn add_task(&mut self, node: TaskNode) -> TaskId {
        let sources = node.inputs.values().flat_map(|binding| &binding.members);
        let reads: BTreeSet<TaskId> = sources
            .filter_map(|(_, source)| match source {
                Source::Output { task, .. } => Some(*task),
                Source::External(_) => None,
            })
            .collect();
        let stage = node.stage;
        let id = self.tasks.add_node(node);
        self.stages[stage.0].tasks.push(id);
        for read in reads {
            self.tasks.add_edge(read, id, ());
        }
        id
    }

    /// Whether any stage reads its pipeline's outline.
    pub fn has_outline(&self) -> bool {
        self.has_outline
    }

    pub fn task_count(&self) -> usize {
        self.tasks.node_count()
    }

    pub fn all_tasks(&self) -> impl Iterator<Item = TaskId> {
        self.tasks.node_indices()
    }

    /// These tasks and all that they need.
    pub fn with_ancestors(&self, tasks: Vec<TaskId>) -> BTreeSet<TaskId> {
        let reversed = Reversed(&self.tasks);
        let mut search = Dfs::empty(reversed);
        search.stack = tasks;
        std::iter::from_fn(|| search.next(reversed)).collect()
    }

    /// Every task that some pipeline needs, in topological order.
    pub fn needed(&self) -> BTreeSet<TaskId> {
        self.pipelines
            .iter()
            .flat_map(|pipeline| &pipeline.tasks)
            .copied()
            .collect()
    }

    pub fn reads(&self, task: TaskId) -> impl Iterator<Item = TaskId> {
        self.tasks.neighbors_directed(task, Direction::Incoming)
    }

    pub fn readers(&self, task: TaskId) -> impl Iterator<Item = TaskId> {
        self.tasks.neighbors_directed(task, Direction::Outgoing)
    }

    pub fn stage_of(&self, task: TaskId) -> &Stage {
        &self[self[task].stage]
    }

    pub fn task_name(&self, task: TaskId) -> String {
        self[task].labels.task_name(&self.stage_of(task).title)
    }

    /// Where a task's files are published, below its pipeline's folder.
    pub fn task_folder(&self, task: TaskId) -> String {
        self[task].labels.task_folder(&self.stage_of(task).name)
    }

    /// The names of the files that a task may write.
    pub fn output_names(&self, task: TaskId) -> impl Iterator<Item = &str> {
        let named = self[task].action.named_outputs().iter().map(String::as_str);
        named.chain(
            self.stage_of(task)
                .op
                .outputs
                .iter()
                .map(|output| output.file),
        )
    }

    /// What to call an input in a message.
    pub fn describe(&self, source: &Source) -> String {
        match source {
            Source::Output {
                task,
                file: Some(file),
            } => format!("@{}/{file}", self.task_name(*task)),
            Source::Output { task, file: None } => format!("@{}", self.task_name(*task)),
            Source::External(external) => external.to_string(),
        }
    }
}

impl Index<TaskId> for Graph {
    type Output = TaskNode;

    fn index(&self, task: TaskId) -> &TaskNode {
        &self.tasks[task]
    }
}

impl Index<StageId> for Graph {
    type Output = Stage;

    fn index(&self, stage: StageId) -> &Stage {
        &self.stages[stage.0]
    }
}

impl External {
    /// Without the folder, or the host and query of an address, which are not for a reader's eyes.
    pub fn short_name(&self) -> String {
        match self {
            Self::File(path) | Self::ModelFolder(path) => path
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
            Self::Url { url, .. } => last_part_of_url(url).into(),
            Self::HubModel(name) => name.to_string(),
            Self::WithSettings(file, _) => file.short_name(),
        }
    }
}

pub(super) fn last_part_of_url(url: &str) -> &str {
    let path = url.split(['?', '#']).next().unwrap_or_default();
    path.rsplit(['/', '@']).next().unwrap_or_default()
}

impl fmt::Display for External {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) | Self::ModelFolder(path) => path.display().fmt(f),
            Self::Url { url, .. } => url.fmt(f),
            Self::HubModel(name) => name.fmt(f),
            Self::WithSettings(file, _) => file.fmt(f),
        }
    }
}
