//! A pipeline's outline as a report walks it, with what is private held back.

use super::{Finished, Notes, Outline, OutlineStage, OutlineTask, Read, Results, StageFinding};
use crate::engine::{Format, Output, Privacy, Task, TaskError, extension_of};
use crate::store::{Content, Store};
use petgraph::graph::DiGraph;
use report::document::{Figure, StageNumber};
use report::drawing::Drawing;
use serde::de::DeserializeOwned;
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::ops::Deref;
use tables::table::Table;

/// A stage with more tasks than this is drawn for its first ones, and its tables have the rest.
const MOST_DRAWN: usize = 4;

/// What the user allows a report to show beyond the open outputs.
pub struct Disclosure<'a> {
    pub item_text: bool,
    /// Stages whose private outputs may be shown.
    pub revealed: &'a BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Withheld {
    #[error("has a row for each person")]
    Personal,
    #[error("holds the items' text")]
    ItemText,
    #[error("is private; the report's `reveal` can name this stage")]
    Private,
}

pub struct Study<'a> {
    store: &'a Store,
    pub outline: &'a Outline,
    pub disclosure: Disclosure<'a>,
    /// Positions in the outline, in reading order.
    order: Vec<usize>,
    numbers: Vec<StageNumber>,
    /// Whether any stage reads the one at this position.
    is_read: Vec<bool>,
}

#[derive(Clone, Copy)]
pub struct StageView<'a> {
    pub study: &'a Study<'a>,
    at: usize,
}

/// One task of a stage.
#[derive(Clone, Copy)]
pub struct TaskView<'a> {
    pub stage: StageView<'a>,
    at: usize,
}

impl<'a> Study<'a> {
    pub fn new(task: &'a Task<'a>, disclosure: Disclosure<'a>) -> Result<Self, TaskError> {
        let outline = task.outline()?;
        let reads = Vec::from_iter(outline.stages.iter().map(stages_read));
        let mut is_read = vec![false; reads.len()];
        reads
            .iter()
            .flatten()
            .for_each(|&read| is_read[read] = true);
        let order = reading_order(&reads, &is_read);
        let mut numbers = vec![StageNumber(0); order.len()];
        order
            .iter()
            .enumerate()
            .for_each(|(number, &at)| numbers[at] = StageNumber(number));
        Ok(Self {
            store: task.store,
            outline,
            disclosure,
            order,
            numbers,
            is_read,
        })
    }

    pub fn stages(&'a self) -> impl Iterator<Item = StageView<'a>> + Clone {
        self.order.iter().map(|&at| StageView { study: self, at })
    }

    /// The same findings as a run prints, but for those of stages that are withheld.
    pub fn findings(&'a self) -> Vec<StageFinding> {
        let stages = self.outline.stages.iter().enumerate();
        let stages = stages.filter(|&(at, stage)| {
            stage.published && StageView { study: self, at }.is_presentable()
        });
        StageFinding::of(stages.map(|(at, stage)| {
            let finished = |task: &'a OutlineTask| Finished {
                labels: &task.labels,
                outcome: &task.shown().outcome,
            };
            let results = Results {
                store: self.store,
                tasks: stage.tasks.iter().map(finished).collect(),
                is_final: !self.is_read[at],
            };
            (stage.name.as_str(), &*stage.op, results)
        }))
    }

    pub fn task(&'a self, read: Read) -> Option<TaskView<'a>> {
        let Read::Task(stage, at) = read else {
            return None;
        };
        Some(TaskView {
            stage: StageView {
                study: self,
                at: stage,
            },
            at,
        })
    }

    /// Every task and source that these tasks read, directly or not.
    pub fn behind(&'a self, tasks: impl Iterator<Item = TaskView<'a>>) -> HashSet<Read> {
        let (mut waiting, mut found) = (Vec::from_iter(tasks), HashSet::new());
        while let Some(task) = waiting.pop() {
            let new = task
                .reads
                .values()
                .flatten()
                .filter(|read| found.insert(**read));
            waiting.extend(new.filter_map(|&read| self.task(read)));
        }
        found
    }
}

fn stages_read(stage: &OutlineStage) -> BTreeSet<usize> {
    let reads = stage
        .tasks
        .iter()
        .flat_map(|task| task.reads.values().flatten());
    reads
        .filter_map(|read| {
            if let Read::Task(stage, _) = read {
                Some(*stage)
            } else {
                None
            }
        })
        .collect()
}

/// Each end of the study, the nearest first, after whatever it needs. The order of the file plays no part.
fn reading_order(reads: &[BTreeSet<usize>], is_read: &[bool]) -> Vec<usize> {
    let edges = reads
        .iter()
        .enumerate()
        .flat_map(|(stage, reads)| reads.iter().map(move |&read| (read, stage)));
    let sorted = petgraph::algo::toposort(&DiGraph::<(), (), usize>::from_edges(edges), None);
    let mut depth = vec![0; reads.len()];
    for stage in sorted
        .unwrap_or_default()
        .into_iter()
        .map(|stage| stage.index())
    {
        depth[stage] = reads[stage]
            .iter()
            .map(|&read| depth[read] + 1)
            .max()
            .unwrap_or(0);
    }
    let mut waiting: Vec<usize> = (0..reads.len()).filter(|&stage| !is_read[stage]).collect();
    waiting.sort_by_key(|&stage| Reverse((depth[stage], stage)));
    let (mut order, mut placed) = (Vec::new(), vec![false; reads.len()]);
    while let Some(&stage) = waiting.last() {
        let needed = reads[stage]
            .iter()
            .filter(|&&read| !placed[read] && depth[read] < depth[stage]);
        match needed.max_by_key(|&&read| (depth[read], Reverse(read))) {
            Some(&read) => waiting.push(read),
            None => {
                placed[stage] = true;
                order.extend(waiting.pop());
            }
        }
    }
    order
}

impl<'a> StageView<'a> {
    pub fn number(self) -> StageNumber {
        self.study.numbers[self.at]
    }

    /// Whether no other stage reads it.
    pub fn is_final(self) -> bool {
        !self.study.is_read[self.at]
    }

    pub fn all_tasks(self) -> impl Iterator<Item = TaskView<'a>> + Clone {
        (0..self.tasks.len()).map(move |at| TaskView { stage: self, at })
    }

    pub fn available(self) -> impl Iterator<Item = TaskView<'a>> + Clone {
        self.all_tasks().filter(|task| task.unavailable().is_none())
    }

    /// Its tasks that a later task takes alone as an input, rather than among others.
    pub fn picked(self) -> HashSet<Read> {
        let tasks = self.study.outline.stages.iter().flat_map(|it| &it.tasks);
        let inputs = tasks.flat_map(|task| task.reads.values());
        let only = |members: &Vec<Read>| match members[..] {
            [read @ Read::Task(stage, _)] if stage == self.at => Some(read),
            _ => None,
        };
        inputs.filter_map(only).collect()
    }

    pub fn has_few_tasks(self) -> bool {
        self.tasks.len() <= MOST_DRAWN
    }

    /// Draws the first available tasks.
    pub fn draw_each(
        self,
        draw: impl Fn(TaskView<'a>) -> Result<Option<Figure>, TaskError>,
    ) -> Result<Vec<Figure>, TaskError> {
        Self::draw_first(self.available(), draw)
    }

    pub fn draw_first(
        tasks: impl Iterator<Item = TaskView<'a>>,
        draw: impl Fn(TaskView<'a>) -> Result<Option<Figure>, TaskError>,
    ) -> Result<Vec<Figure>, TaskError> {
        let named = |task: TaskView<'a>| {
            Ok(draw(task)?.map(|figure| Figure {
                subject: task.name(),
                ..figure
            }))
        };
        tasks
            .take(MOST_DRAWN)
            .map(named)
            .filter_map(Result::transpose)
            .collect()
    }

    /// Why a file may not be shown.
    pub fn withheld(self, file: &str) -> Option<Withheld> {
        let privacy = self.tasks.iter().map(|task| self.privacy(task, file));
        self.withholds(file, privacy.max()?)
    }

    fn withholds(self, file: &str, privacy: Privacy) -> Option<Withheld> {
        match privacy {
            Privacy::Open => None,
            _ if self.op.privacy(file) == Privacy::Personal => Some(Withheld::Personal),
            _ if self.is_revealed() => None,
            Privacy::ItemText if self.study.disclosure.item_text => None,
            Privacy::ItemText => Some(Withheld::ItemText),
            Privacy::Private | Privacy::Personal => Some(Withheld::Private),
        }
    }

    pub fn is_revealed(self) -> bool {
        self.study.disclosure.revealed.contains(&self.name)
    }

    /// Whether its findings may be shown: what it read is open, and so is any result that it keeps.
    fn is_presentable(self) -> bool {
        let kept = self.op.output(Output::KEPT.file);
        self.withheld(kept.map_or(Notes::FILE, |it| it.file))
            .is_none()
    }
}

/// Reading a file that is withheld or was not written gives [`TaskError::Unavailable`], and the report then leaves the figure out.
impl<'a> TaskView<'a> {
    pub fn name(self) -> String {
        self.labels.task_name(&self.stage.name)
    }

    /// What the task kept with [`Task::keep`].
    pub fn kept<T: DeserializeOwned>(self) -> Result<T, TaskError> {
        Ok(postcard::from_bytes(&self.bytes(Output::KEPT.file)?)?)
    }

    pub fn load<T: Format>(self, file: &str) -> Result<T, TaskError> {
        Ok(T::read(&self.bytes(file)?, &extension_of(file))?)
    }

    /// One of its tables, to be shown or offered as it stands.
    pub fn table(self, file: &str) -> Result<Table, TaskError> {
        let bytes = self.bytes(file)?;
        // A script may write a table in any way that a user might.
        Ok(match self.stage.op.output(file) {
            Some(_) => Table::from_own_csv(&bytes)?,
            None => Table::read(&bytes).map_err(TaskError::unavailable)?,
        })
    }

    /// The figure of a drawing, if there is one, whose numbers are in the table `file`.
    pub fn figure(
        self,
        caption: &str,
        drawing: impl Into<Option<Drawing>>,
        file: &str,
    ) -> Result<Option<Figure>, TaskError> {
        let figure = |drawing| Ok(Figure::new(caption, drawing, self.table(file)?));
        drawing.into().map(figure).transpose()
    }

    pub fn notes(self) -> Result<Notes, TaskError> {
        match self.stored.record.output(Notes::FILE) {
            Some(object) => Ok(serde_json::from_slice(
                &self.stage.study.store.get(object.blake3)?,
            )?),
            None => Ok(Notes::default()),
        }
    }

    fn bytes(self, file: &str) -> Result<Vec<u8>, TaskError> {
        if let Some(reason) = self.stage.withholds(file, self.stage.privacy(&self, file)) {
            return Err(TaskError::unavailable(reason));
        }
        let object = self.stored.record.output(file);
        let object = object.ok_or_else(|| TaskError::unavailable(format!("there is no {file}")))?;
        Ok(self.stage.study.store.get(object.blake3)?)
    }

    /// The value that the task read as its first input of this format. It may be private, so show only what is not.
    pub fn input<T: Format>(self) -> Result<Option<T>, TaskError> {
        let inputs = &self.stored.record.ingredients.inputs;
        let mut parameters = self.stage.op.parameters.iter();
        let members =
            parameters.find_map(|it| inputs.get(&it.name).filter(|_| it.takes_one(T::NAME)));
        match members.and_then(|it| it.first()).map(|it| &it.content) {
            Some(Content::File { blake3, extension }) => Ok(Some(T::read(
                &self.stage.study.store.get(*blake3)?,
                extension,
            )?)),
            _ => Ok(None),
        }
    }

    /// The tasks that it reads directly.
    pub fn makers(self) -> impl Iterator<Item = TaskView<'a>> {
        let reads = &self.stage.study.outline.stages[self.stage.at].tasks[self.at].reads;
        (reads.values().flatten()).filter_map(move |&read| self.stage.study.task(read))
    }

    /// The tasks that read it directly.
    pub fn readers(self) -> impl Iterator<Item = TaskView<'a>> {
        let tasks = self.stage.study.stages().flat_map(StageView::all_tasks);
        tasks.filter(move |task| {
            task.reads
                .values()
                .flatten()
                .any(|read| *read == self.position())
        })
    }

    /// Its output of this format, if it has one that may be shown.
    pub fn output<T: Format>(self) -> Option<T> {
        let output = self
            .stage
            .op
            .outputs
            .iter()
            .find(|it| it.format == Some(T::NAME))?;
        self.load(output.file).ok()
    }

    pub fn position(self) -> Read {
        Read::Task(self.stage.at, self.at)
    }
}

impl Deref for StageView<'_> {
    type Target = OutlineStage;

    fn deref(&self) -> &OutlineStage {
        &self.study.outline.stages[self.at]
    }
}

impl Deref for TaskView<'_> {
    type Target = OutlineTask;

    fn deref(&self) -> &OutlineTask {
        &self.stage.tasks[self.at]
    }
}
