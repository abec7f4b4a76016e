//! Turns a task's references into contents, and those into the ingredients of its key.

use super::{Job, JobKind};
use crate::engine::op::resolved::{Inputs, Members, Place, Resolved, extension_of};
use crate::engine::present::Outline;
use crate::engine::script::Program;
use crate::engine::sources::Sources;
use crate::engine::{Binding, Graph, Labels, Source, TaskId, TaskResult};
use crate::store::{Content, Ingredient, Ingredients, Reason};
use std::sync::Arc;

/// A task's inputs and ingredients, as far as they are known.
pub struct Prepared {
    inputs: Inputs,
    pub ingredients: Ingredients,
    program: Option<Program>,
    /// What is wrong with its files or programs.
    pub faults: Vec<String>,
}

/// `record_of` gives the record of a task that this one reads, if it has one yet.
pub fn prepare<'a>(
    graph: &Graph,
    sources: &Sources,
    task: TaskId,
    record_of: impl Fn(TaskId) -> Option<&'a Arc<TaskResult>>,
) -> serde_json::Result<Prepared> {
    let (mut inputs, mut faults) = (Inputs::new(), Vec::new());
    for (name, binding) in &graph[task].inputs {
        if graph.stage_of(task).op.reads_outline {
            let whole = |task| record_of(task)?.whole.as_ref();
            if let Some(outline) = Outline::of(graph, sources, task, whole) {
                let (content, place) = (outline.content()?, Place::Outline(outline.into()));
                let whole = Arc::new(Resolved {
                    content,
                    place,
                    origin: name.clone(),
                    is_canonical: false,
                });
                inputs.insert(name.clone(), vec![(Labels::default(), whole)]);
            }
            continue;
        }
        match members(graph, sources, binding, &record_of) {
            Ok(members) => inputs.extend(members.map(|members| (name.clone(), members))),
            Err(fault) => faults.push(fault),
        }
    }
    let tools = sources
        .tools(task)
        .map_err(|fault| faults.push(fault))
        .unwrap_or_default();
    let ingredients = Ingredients {
        tools: tools.fingerprints,
        ..ingredients(graph, task, &inputs)?
    };
    Ok(Prepared {
        inputs,
        ingredients,
        program: tools.program,
        faults,
    })
}

impl Prepared {
    /// The first job of the task, if nothing is wrong or unknown.
    pub fn into_job(self, graph: &Graph, task: TaskId) -> Result<Job, String> {
        let Self {
            inputs,
            ingredients,
            program,
            faults,
        } = self;
        if let Some(fault) = faults.into_iter().next() {
            return Err(fault);
        }
        if let Some(name) = graph[task]
            .inputs
            .keys()
            .find(|name| !inputs.contains_key(*name))
        {
            return Err(format!("the input `{name}` is not known yet"));
        }
        let key = ingredients.key().map_err(|error| error.to_string())?;
        let sharded = graph.stage_of(task).op.shard_inputs.is_some();
        let kind = if sharded {
            JobKind::Split
        } else {
            JobKind::Run(Vec::new())
        };
        Ok(Job {
            task,
            key,
            ingredients,
            inputs,
            program,
            kind,
        })
    }
}

/// An input's members, or `None` while one of them is not known.
pub(crate) fn members<'a>(
    graph: &Graph,
    sources: &Sources,
    binding: &Binding,
    record_of: impl Fn(TaskId) -> Option<&'a Arc<TaskResult>>,
) -> Result<Option<Members>, String> {
    let resolve = |source: &Source| match source {
        Source::External(external) => sources.get(external, binding.format),
        Source::Output { task, file } => {
            let Some(TaskResult { outcome, .. }) = record_of(*task).map(Arc::as_ref) else {
                return Ok(None);
            };
            let (origin, op) = (graph.describe(source), &graph.stage_of(*task).op);
            let absence = (file.as_ref())
                .filter(|file| outcome.output(file).is_none())
                .and_then(|file| Some(Reason::Plain(op.output(file)?.if_absent?.into())));
            let content = match (outcome.reason().cloned().or(absence), file) {
                (Some(reason), _) => Content::Unavailable(reason),
                (None, Some(file)) => {
                    let object = outcome.output(file).ok_or_else(|| {
                        format!("{origin} is not written with that stage's parameters; see `itemflow ops {}`", op.name)
                    })?;
                    // A script finds each gathered member's file under its own name, so the name counts.
                    if binding.gathers && binding.format.is_none() {
                        Content::Folder([(file.to_string(), object.blake3)].into())
                    } else {
                        Content::File {
                            blake3: object.blake3,
                            extension: extension_of(&**file),
                        }
                    }
                }
                (None, None) => Content::Folder(
                    (outcome.outputs())
                        .filter(|(file, _)| {
                            op.output(file).is_none_or(|it| it.published && !it.is_log)
                        })
                        .map(|(file, object)| (file.clone(), object.blake3))
                        .collect(),
                ),
            };
            Ok(Some(Arc::new(Resolved {
                content,
                place: Place::Cache,
                origin,
                is_canonical: file
                    .as_ref()
                    .and_then(|file| op.output(file)?.format)
                    .is_some(),
            })))
        }
    };
    let members = binding.members.iter();
    members
        .map(|(labels, source)| Ok(resolve(source)?.map(|member| (labels.clone(), member))))
        .collect()
}

fn ingredients(graph: &Graph, task: TaskId, inputs: &Inputs) -> serde_json::Result<Ingredients> {
    let (node, op) = (&graph[task], &graph.stage_of(task).op);
    let mut values = node.action.parameters()?;
    values.sort_all_objects();
    let values = values.as_object_mut().map(std::mem::take);
    let is_input = |name: &str| {
        node.inputs
            .keys()
            .any(|input| input.split('/').next() == Some(name))
    };
    // Leaving out what is unset lets an op gain an optional parameter and keep its keys.
    let parameters = values.into_iter().flatten();
    let parameters = parameters.filter(|(name, value)| !value.is_null() && !is_input(name));
    let ingredients_of = |name: &String, members: &Members| {
        let reader = |at: usize| reader_revision(graph, node.inputs.get(name)?, at);
        let members = members.iter().enumerate();
        Vec::from_iter(members.map(|(at, (labels, member))| Ingredient {
            labels: labels.clone(),
            content: member.content.clone(),
            reader: reader(at),
        }))
    };
    Ok(Ingredients {
        op: op.name.into(),
        revision: op.revision,
        parameters: parameters.collect(),
        built_in: node
            .action
            .built_in()
            .into_iter()
            .map(|(name, digest)| (name.into(), digest))
            .collect(),
        inputs: (inputs.iter())
            .map(|(name, members)| (name.clone(), ingredients_of(name, members)))
            .collect(),
        ..Ingredients::default()
    })
}

/// A user's file has its reader's revision in the key of its canonical form. An output in no stated format has no such form.
fn reader_revision(graph: &Graph, binding: &Binding, member: usize) -> Option<u32> {
    let (format, (_, source)) = (binding.format?, binding.members.get(member)?);
    let Source::Output { task, file } = source else {
        return None;
    };
    let output = graph.stage_of(*task).op.output(file.as_deref()?);
    let is_canonical = (output.and_then(|it| it.format))
        .is_some_and(|it| it == format.name || format.also_reads.contains(&it));
    (!is_canonical).then_some(format.revision)
}

/// Why a task cannot run: the reason of its first unavailable input that is not gathered.
pub fn blocking_reason<'a>(graph: &Graph, task: TaskId, inputs: &'a Inputs) -> Option<&'a Reason> {
    let single = graph[task]
        .inputs
        .iter()
        .filter(|(_, binding)| !binding.gathers);
    single
        .flat_map(|(name, _)| inputs.get(name).into_iter().flatten())
        .find_map(|(_, member)| match &member.content {
            Content::Unavailable(reason) => Some(reason),
            _ => None,
        })
}
