//! Turns a task's references into contents, and those into the ingredients of its key.

use super::models::ModelPlace;
use super::sources::Sources;
use super::{Binding, Graph, Halt, InputKind, Labels, Source, TaskId};
use crate::store::{Content, Hashing, Ingredient, Ingredients, Outcome, Record, Store};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// One member of an input: what enters the key, and where to read it.
pub struct Resolved {
    pub content: Content,
    pub place: Place,
    /// What to call it in a failure. It never reaches a result.
    pub origin: String,
}

pub enum Place {
    Cache,
    Disk(PathBuf),
    Model(ModelPlace),
}

pub type Members = Vec<(Labels, Arc<Resolved>)>;
pub type Inputs = BTreeMap<String, Members>;

impl Resolved {
    /// Streams the bytes to `read`, and withholds its result unless they are those in the key.
    pub fn stream<R>(
        &self,
        store: &Store,
        read: impl FnOnce(&mut dyn BufRead, &str) -> Result<R, Halt>,
    ) -> Result<R, Halt> {
        let Content::File { blake3, extension } = &self.content else {
            return Err(self.blame(Halt::failed("this is not a file")));
        };
        let read = |reader: &mut dyn BufRead| read(reader, extension);
        let result = match &self.place {
            Place::Disk(path) => {
                match File::open(path).and_then(|file| Hashing::read_all(file, read)) {
                    Ok((result, found)) if found == *blake3 => result,
                    Ok(_) => Err(Halt::failed("the file changed during the run; run again")),
                    Err(error) => Err(error.into()),
                }
            }
            _ => store
                .get_stream(*blake3, read)
                .unwrap_or_else(|error| Err(error.into())),
        };
        result.map_err(|halt| self.blame(halt))
    }

    pub fn blame(&self, halt: Halt) -> Halt {
        match halt {
            Halt::Failed(message) => Halt::Failed(format!("{}: {message}", self.origin)),
            unavailable => unavailable,
        }
    }
}

pub fn extension_of(name: impl AsRef<Path>) -> String {
    name.as_ref()
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}

/// An input's members, or `None` while one of them is not known.
pub fn members<'a>(
    graph: &Graph,
    sources: &Sources,
    binding: &Binding,
    record_of: impl Fn(TaskId) -> Option<&'a Record>,
) -> Result<Option<Members>, String> {
    let resolve = |source: &Source| match source {
        Source::External(external) => sources.get(external, binding.format),
        Source::Output { task, file } => {
            let Some(record) = record_of(*task) else {
                return Ok(None);
            };
            let origin = graph.describe(source);
            let content = match &record.outcome {
                Outcome::Unavailable(reason) => Content::Unavailable(reason.clone()),
                Outcome::Outputs(outputs) => {
                    let object = outputs.get(*file).ok_or_else(|| {
                        format!("{origin} is not written with that stage's parameters; see `itemflow ops`")
                    })?;
                    Content::File {
                        blake3: object.blake3,
                        extension: extension_of(file),
                    }
                }
            };
            Ok(Some(Arc::new(Resolved {
                content,
                place: Place::Cache,
                origin,
            })))
        }
    };
    let members = binding
        .members
        .iter()
        .map(|(labels, source)| Ok(resolve(source)?.map(|member| (labels.clone(), member))));
    members.collect()
}

pub fn ingredients(
    graph: &Graph,
    task: TaskId,
    inputs: &Inputs,
) -> serde_json::Result<Ingredients> {
    let (node, op) = (&graph[task], &graph.stage_of(task).op);
    let mut values = node.action.parameters()?;
    values.sort_all_objects();
    let mut parameters: BTreeMap<String, serde_json::Value> = serde_json::from_value(values)?;
    // Leaving out what is unset lets an op gain an optional parameter and keep its keys.
    parameters.retain(|name, value| !value.is_null() && !node.inputs.contains_key(name));
    let ingredient = |(labels, member): &(Labels, Arc<Resolved>)| Ingredient {
        labels: labels.clone(),
        content: member.content.clone(),
    };
    Ok(Ingredients {
        op: op.name.into(),
        revision: op.revision,
        parameters,
        built_in: node
            .action
            .built_in()
            .into_iter()
            .map(|(name, digest)| (name.into(), digest))
            .collect(),
        inputs: (inputs.iter())
            .map(|(name, members)| (name.clone(), members.iter().map(ingredient).collect()))
            .collect(),
        shard: None,
    })
}

/// Why a task cannot run: the reason of its first unavailable input that is not gathered.
pub fn blocking_reason<'a>(graph: &Graph, task: TaskId, inputs: &'a Inputs) -> Option<&'a str> {
    let bindings = graph[task].inputs.iter();
    bindings
        .filter(|(_, binding)| !matches!(binding.kind, InputKind::Gathered { .. }))
        .flat_map(|(name, _)| inputs.get(name).into_iter().flatten())
        .find_map(|(_, member)| match &member.content {
            Content::Unavailable(reason) => Some(reason.as_str()),
            _ => None,
        })
}
