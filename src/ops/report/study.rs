//! The outline as the report walks it: stages in the order of the story, and their tables at hand.

use super::Report;
use crate::data::summarise::Stacked;
use crate::ops::labelled::stack;
use flow::engine::{
    FINDINGS_FILE, Format, Halt, Member, Outline, OutlineStage, OutlineTask, Privacy, Read, Task,
};
use petgraph::graph::DiGraph;
use report::document::StageNumber;
use report::names::{Name, Names};
use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::ops::Deref;
use tables::table::Table;

pub struct Study<'a> {
    pub task: &'a Task<'a>,
    pub outline: &'a Outline,
    pub settings: &'a Report,
    /// Positions in the outline, in the order of the story.
    order: Vec<usize>,
    numbers: Vec<StageNumber>,
    /// Whether any stage reads the one at this position.
    is_read: Vec<bool>,
    names: RefCell<Names>,
}

#[derive(Clone, Copy)]
pub struct Stage<'a> {
    pub study: &'a Study<'a>,
    at: usize,
}

/// One task of a stage.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub stage: Stage<'a>,
    at: usize,
}

impl<'a> Study<'a> {
    pub fn new(task: &'a Task<'a>, settings: &'a Report) -> Result<Self, Halt> {
        let outline = task.outline()?;
        let is_known = |name: &&String| outline.stages.iter().any(|stage| stage.name == **name);
        if let Some(name) = settings.reveal.iter().find(|name| !is_known(name)) {
            return Err(Halt::failed(format!(
                "`reveal` names `{name}`, which is not a stage that the report covers"
            )));
        }
        let reads = Vec::from_iter(outline.stages.iter().map(stages_read));
        let mut is_read = vec![false; reads.len()];
        reads
            .iter()
            .flatten()
            .for_each(|&read| is_read[read] = true);
        let order = story_order(&reads, &is_read);
        let mut numbers = vec![StageNumber(0); order.len()];
        order
            .iter()
            .enumerate()
            .for_each(|(number, &at)| numbers[at] = StageNumber(number));
        Ok(Self {
            task,
            outline,
            settings,
            order,
            numbers,
            is_read,
            names: Names::for_files().into(),
        })
    }

    pub fn stages(&'a self) -> impl Iterator<Item = Stage<'a>> + Clone {
        self.order.iter().map(|&at| Stage { study: self, at })
    }

    /// The stages of these ops whose results this pipeline publishes.
    pub fn published(&'a self, ops: &'a [&str]) -> impl Iterator<Item = Stage<'a>> + Clone {
        self.stages()
            .filter(|stage| stage.published && ops.contains(&stage.op.name))
    }

    pub fn step(&'a self, read: Read) -> Option<Step<'a>> {
        let Read::Task(stage, at) = read else {
            return None;
        };
        Some(Step {
            stage: Stage {
                study: self,
                at: stage,
            },
            at,
        })
    }

    /// A name for a table or a figure that no other has.
    pub fn name(&self, text: &str) -> Name {
        self.names.borrow_mut().take(text)
    }

    /// Every task and source that these tasks read, directly or not.
    pub fn behind(&'a self, steps: impl Iterator<Item = Step<'a>>) -> HashSet<Read> {
        let (mut waiting, mut found) = (Vec::from_iter(steps), HashSet::new());
        while let Some(step) = waiting.pop() {
            let new = step
                .reads
                .values()
                .flatten()
                .filter(|read| found.insert(**read));
            waiting.extend(new.filter_map(|&read| self.step(read)));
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
fn story_order(reads: &[BTreeSet<usize>], is_read: &[bool]) -> Vec<usize> {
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

impl<'a> Stage<'a> {
    pub fn number(self) -> StageNumber {
        self.study.numbers[self.at]
    }

    pub fn is_result(self) -> bool {
        !self.study.is_read[self.at] || self.has_findings()
    }

    pub fn has_findings(self) -> bool {
        self.tasks
            .iter()
            .any(|task| task.output(FINDINGS_FILE).is_some())
    }

    pub fn steps(self) -> impl Iterator<Item = Step<'a>> + Clone {
        (0..self.tasks.len()).map(move |at| Step { stage: self, at })
    }

    pub fn available(self) -> impl Iterator<Item = Step<'a>> + Clone {
        self.steps().filter(|step| step.unavailable().is_none())
    }

    /// Why a file may not be shown.
    pub fn withheld(self, file: &str) -> Option<&'static str> {
        let privacy = self.tasks.iter().map(|task| self.privacy(task, file));
        match privacy.max()? {
            Privacy::Open => None,
            _ if self.op.privacy(file) == Privacy::Personal => Some("has a row for each person"),
            _ if self.is_revealed() => None,
            Privacy::ItemText if self.study.settings.item_text => None,
            Privacy::ItemText => Some("holds the items' text"),
            Privacy::Private | Privacy::Personal => {
                Some("is private; the report's `reveal` can name this stage")
            }
        }
    }

    fn is_revealed(self) -> bool {
        self.study.settings.reveal.contains(&self.name)
    }

    /// One output of every task, under the tasks' labels. `None` if it is withheld, or not a table.
    pub fn stacked(self, file: &str) -> Result<Option<Stacked>, Halt> {
        if self.withheld(file).is_some() {
            return Ok(None);
        }
        let mut members = Vec::new();
        for task in &self.tasks {
            let value = match (task.unavailable(), task.output(file)) {
                (Some(reason), _) => Err(reason.to_owned()),
                (None, None) => continue,
                (None, Some(cited)) => match Table::read(&self.study.task.bytes(&cited)?) {
                    Ok(table) => Ok(table),
                    Err(_) => return Ok(None),
                },
            };
            members.push(Member {
                labels: match self.is_revealed() {
                    true => task.unmasked_labels.clone(),
                    false => task.labels.clone(),
                },
                value,
            });
        }
        Ok(Some(stack(members)).filter(|stacked| stacked.any_available))
    }
}

impl<'a> Step<'a> {
    pub fn name(self) -> String {
        self.labels.task_name(&self.stage.name)
    }

    pub fn is(self, read: Read) -> bool {
        read == Read::Task(self.stage.at, self.at)
    }

    /// `None` if the file is absent or withheld.
    pub fn open<T: Format>(self, file: &str) -> Result<Option<T>, Halt> {
        self.output(file)
            .filter(|_| self.stage.withheld(file).is_none())
            .map(|cited| self.stage.study.task.open(&cited))
            .transpose()
    }

    /// The tasks that it reads through this input.
    pub fn read_as(self, input: &str) -> impl Iterator<Item = Step<'a>> + use<'a> {
        let reads = self.stage.study.outline.stages[self.stage.at].tasks[self.at]
            .reads
            .get(input);
        reads
            .into_iter()
            .flatten()
            .filter_map(move |&read| self.stage.study.step(read))
    }

    pub fn number_parameter(self, name: &str) -> Option<f64> {
        self.ingredients().parameters.get(name)?.as_f64()
    }
}

impl Deref for Stage<'_> {
    type Target = OutlineStage;

    fn deref(&self) -> &OutlineStage {
        &self.study.outline.stages[self.at]
    }
}

impl Deref for Step<'_> {
    type Target = OutlineTask;

    fn deref(&self) -> &OutlineTask {
        &self.stage.tasks[self.at]
    }
}
