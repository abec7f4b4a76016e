//! Asks an op for the findings of its finished tasks.

use super::Notes;
use crate::engine::{
    End, Format, Graph, OpSpec, Output, Pipeline, TaskError, TaskId, extension_of,
};
use crate::store::{Digest, Labels, Outcome, Store};
use base::wording::{counted, listed};
use indexmap::{IndexMap, IndexSet};
use report::finding::{Finding, FindingKind};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::{BTreeMap, HashMap};

/// A sentence names at most this many of the tasks that it holds for.
const MOST_NAMED: usize = 3;
/// More findings of one kind than this from one stage would bury the rest.
const MOST_TOLD: usize = 8;

/// A stage's finished tasks, as [`crate::engine::Op::findings`] sees them.
pub struct Results<'a> {
    pub store: &'a Store,
    pub tasks: Vec<Finished<'a>>,
    /// Whether no other stage reads this one, so that even a routine result is worth telling.
    pub is_final: bool,
}

#[derive(Clone, Copy)]
pub struct Finished<'a> {
    pub labels: &'a Labels,
    pub outcome: &'a Outcome,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct StageFinding {
    pub stage: String,
    #[serde(flatten)]
    pub finding: Finding,
    /// If it says why stages have no result: that reason, which then need not be told again.
    #[serde(skip)]
    pub reason: Option<String>,
}

impl<'a> Results<'a> {
    /// What each available task kept with [`crate::engine::Task::keep`].
    pub fn kept<T: DeserializeOwned + Clone>(&self) -> Result<Vec<(&'a Labels, T)>, TaskError> {
        self.decoded(Output::KEPT.file, |bytes| Ok(postcard::from_bytes(bytes)?))
    }

    /// One output of each task that has it.
    pub fn load<T: Format + Clone>(&self, file: &str) -> Result<Vec<(&'a Labels, T)>, TaskError> {
        self.decoded(file, |bytes| Ok(T::read(bytes, &extension_of(file))?))
    }

    /// The findings of what each task kept, under the task's labels.
    pub fn each<T: DeserializeOwned + Clone>(
        &self,
        findings: impl Fn(&T) -> Vec<Finding>,
    ) -> Result<Vec<Finding>, TaskError> {
        let kept = self.kept()?;
        Ok(self.labelled(kept.iter().map(|(labels, it)| (*labels, findings(it)))))
    }

    /// Tells each finding once, and says which tasks it holds for unless that is all of them.
    pub fn labelled(
        &self,
        of_tasks: impl Iterator<Item = (&'a Labels, Vec<Finding>)>,
    ) -> Vec<Finding> {
        let mut holders = IndexMap::<Finding, Vec<&Labels>>::new();
        // A run and a report list the tasks in different orders, and must say the same.
        let mut of_tasks = Vec::from_iter(of_tasks.filter(|it| !it.1.is_empty()));
        of_tasks.sort_by_cached_key(|it| it.0.spoken());
        for (labels, findings) in of_tasks {
            for finding in findings {
                holders.entry(finding).or_default().push(labels);
            }
        }
        let tell = |(mut finding, tasks): (Finding, Vec<&Labels>)| {
            let which = match tasks.len() {
                count if count == self.tasks.len() => return finding,
                ..=MOST_NAMED => listed(
                    &Vec::from_iter(tasks.iter().map(|it| it.spoken())),
                    MOST_NAMED,
                ),
                count => format!("{count} of {}", counted(self.tasks.len(), "task")),
            };
            finding.sentence = format!("For {which}: {}", finding.sentence);
            finding
        };
        holders.into_iter().map(tell).collect()
    }

    /// Equal bytes are read once, which keeps a sweep's findings quick.
    fn decoded<T: Clone>(
        &self,
        file: &str,
        decode: impl Fn(&[u8]) -> Result<T, TaskError>,
    ) -> Result<Vec<(&'a Labels, T)>, TaskError> {
        let (mut seen, mut values) = (HashMap::<Digest, usize>::new(), Vec::<(_, T)>::new());
        for task in &self.tasks {
            let Some(object) = task.outcome.output(file) else {
                continue;
            };
            let first = *seen.entry(object.blake3).or_insert(values.len());
            let value = match values.get(first) {
                Some((_, value)) => value.clone(),
                None => decode(&self.store.get(object.blake3)?)?,
            };
            values.push((task.labels, value));
        }
        Ok(values)
    }
}

/// The op's own findings, and then the caveats on what its tasks read.
pub fn of_stage(op: &OpSpec, results: &Results) -> Result<Vec<Finding>, TaskError> {
    let mut findings = (op.findings)(results)?;
    if !findings.is_empty() {
        let notes = results.decoded::<Notes>(Notes::FILE, |it| Ok(serde_json::from_slice(it)?))?;
        let caveats = notes
            .into_iter()
            .flat_map(|(_, it)| it.caveats.into_values());
        findings.extend(
            caveats
                .collect::<IndexSet<_>>()
                .into_iter()
                .map(Finding::caution),
        );
    }
    Ok(findings)
}

/// The findings of the stages that a pipeline publishes.
pub fn of_pipeline(
    graph: &Graph,
    pipeline: &Pipeline,
    store: &Store,
    ends: &BTreeMap<TaskId, End>,
) -> Vec<StageFinding> {
    let stages = pipeline.own_stages.iter().map(|&stage| &graph[stage]);
    let stages = stages.filter(|stage| stage.publish).map(|stage| {
        let tasks = stage.tasks.iter().filter(|it| pipeline.tasks.contains(it));
        let finished = |task: &TaskId| {
            let (labels, outcome) = (&graph[*task].labels, &ends.get(task)?.stored()?.outcome);
            Some(Finished { labels, outcome })
        };
        let is_reader =
            |task| pipeline.tasks.contains(&task) && !graph.stage_of(task).op.reads_outline;
        let results = Results {
            store,
            tasks: tasks.clone().filter_map(finished).collect(),
            is_final: !tasks.flat_map(|&task| graph.readers(task)).any(is_reader),
        };
        (stage.name.as_str(), &*stage.op, results)
    });
    StageFinding::of(stages)
}

impl StageFinding {
    /// Problems, results and then cautions, each in the order in which the ops are registered. A caution is told once,
    /// and so is a reason for which stages have no result.
    pub fn of<'a>(stages: impl Iterator<Item = (&'a str, &'a OpSpec, Results<'a>)>) -> Vec<Self> {
        let (mut told, mut lacking) = (Vec::new(), IndexMap::<&str, Vec<&str>>::new());
        let mut stages = Vec::from_iter(stages);
        stages.sort_by_key(|&(stage, op, _)| (op.position, stage));
        for (stage, op, results) in stages {
            let findings = of_stage(op, &results).unwrap_or_else(|error| {
                let cause = error.into_message();
                vec![Finding::problem(format!(
                    "Its findings cannot be read: {cause}."
                ))]
            });
            if let Some(reason) = no_result(&results) {
                lacking.entry(reason).or_default().push(stage);
            }
            told.extend(abridged(findings).into_iter().map(|finding| Self {
                stage: stage.into(),
                finding,
                reason: None,
            }));
        }
        told.extend(lacking.into_iter().map(|(reason, stages)| {
            let which = match stages.len() - 1 {
                0 => "This stage has".into(),
                others => format!("This stage and {} have", counted(others, "other")),
            };
            let finding = Finding::problem(format!(
                "{which} no result: {}.",
                reason.trim_end_matches('.')
            ));
            Self {
                stage: stages[0].into(),
                finding,
                reason: Some(reason.into()),
            }
        }));
        told.sort_by_key(|it| it.finding.kind);
        let mut cautions = IndexSet::new();
        told.retain(|Self { finding, .. }| {
            finding.kind != FindingKind::Caution || cautions.insert(finding.sentence.clone())
        });
        told
    }
}

/// The first findings of each kind, and a count of the others.
fn abridged(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by_key(|it| it.kind);
    let mut told = Vec::new();
    for alike in findings.chunk_by(|a, b| a.kind == b.kind) {
        let (first, others) = alike.split_at(alike.len().min(MOST_TOLD));
        told.extend_from_slice(first);
        told.extend(others.first().map(|next| Finding {
            sentence: format!(
                "This stage has {} of this kind; see its tables.",
                counted(others.len(), "more finding")
            ),
            ..next.clone()
        }));
    }
    told
}

/// The first task's reason, if a stage is unavailable in every task.
fn no_result<'a>(results: &Results<'a>) -> Option<&'a str> {
    let reasons = results.tasks.iter().map(|task| match task.outcome {
        Outcome::Unavailable(reason) => Some(reason.as_str()),
        _ => None,
    });
    reasons.collect::<Option<Vec<_>>>()?.first().copied()
}

/// As the terminal shows it.
impl std::fmt::Display for StageFinding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let kind = match self.finding.kind {
            FindingKind::Problem => "Problem: ",
            FindingKind::Result => "",
            FindingKind::Caution => "Caution: ",
        };
        write!(f, "{}/: {kind}{}", self.stage, self.finding.sentence)
    }
}

/// As [`Output::FINDINGS`] holds them: a sentence to a line.
pub fn as_text(findings: &[Finding]) -> String {
    findings
        .iter()
        .map(|it| it.sentence.clone() + "\n")
        .collect()
}
