//! Follows what is private from task to task, and masks it in their labels and records.

use super::{PRIVATE, Privacy};
use crate::engine::{Graph, OpSpec, TaskId};
use crate::store::{Content, Digest, Labels, Outcome, Reason, Record};
use indexmap::IndexSet;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

/// Takes each task after those that it reads.
#[derive(Default)]
pub struct Screen {
    tasks: HashMap<usize, Inherited>,
    /// Each output so far. Any other content is a user's file.
    outputs: HashMap<Digest, Privacy>,
    /// Outputs whose hashes would confirm a guess at a private value.
    guessable: HashSet<Digest>,
    /// The labels of each private axis, which go by their numbers here.
    aliases: HashMap<String, IndexSet<String>>,
}

/// What a task hands down to those that read it.
#[derive(Default)]
struct Inherited {
    /// The axes whose labels are values of a private parameter.
    private_axes: BTreeSet<String>,
    /// Whether such labels were gathered, here or upstream, so that any output or reason may quote them.
    quotes_labels: bool,
}

/// A task as others may see it.
pub struct Screened {
    pub labels: Labels,
    /// The least privacy of its outputs, given what it read.
    pub floor: Privacy,
    /// Its record with what is private masked, if anything is. That gives it another key.
    pub masked: Option<Record>,
}

impl Screened {
    pub fn privacy(&self, op: Option<&OpSpec>, file: &str) -> Privacy {
        let declared = op.map(|op| op.privacy(file)).unwrap_or_default();
        self.floor.max(declared)
    }
}

impl Screen {
    pub fn add_task(&mut self, graph: &Graph, task: TaskId, record: Option<&Record>) -> Screened {
        let node = &graph[task];
        self.add(
            (task.index(), graph.reads(task).map(TaskId::index)),
            Some(&graph.stage_of(task).op),
            (&node.labels, |axis| node.is_private_axis(axis)),
            record,
        )
    }

    /// `may_set` says whether an axis may set a private parameter. An unknown op has nothing open.
    pub(super) fn add(
        &mut self,
        (id, reads): (usize, impl Iterator<Item = usize>),
        op: Option<&OpSpec>,
        (labels, may_set): (&Labels, impl Fn(&str) -> bool),
        record: Option<&Record>,
    ) -> Screened {
        let ingredients = record.map(|record| &record.ingredients);
        let members = || {
            ingredients
                .iter()
                .flat_map(|it| it.inputs.values().flatten())
        };
        let read = || members().flat_map(|member| digests(&member.content));
        let parameters = ingredients.and_then(|it| masked_parameters(op, &it.parameters));
        let has_secret = parameters.is_some() || ingredients.is_none_or(|it| !it.tools.is_empty());

        let mut upstream = Inherited::default();
        for task in reads.filter_map(|read| self.tasks.get(&read)) {
            (upstream.private_axes).extend(task.private_axes.iter().cloned());
            upstream.quotes_labels |= task.quotes_labels;
        }
        let is_inherited = |axis: &str| upstream.private_axes.contains(axis);
        let axes = labels.iter().map(|(axis, _)| axis);
        let own = Inherited {
            private_axes: (axes.filter(|axis| is_inherited(axis) || has_secret && may_set(axis)))
                .map(String::from)
                .collect(),
            quotes_labels: upstream.quotes_labels
                || members().any(|it| it.labels.iter().any(|(axis, _)| is_inherited(axis))),
        };
        let passes_on = op.is_none_or(|op| op.passes_on);
        let passed_on = (read().filter(|_| passes_on))
            .map(|digest| self.outputs.get(digest).copied().unwrap_or_default())
            .chain(own.quotes_labels.then_some(Privacy::Private));
        let mut screened = Screened {
            floor: passed_on.max().unwrap_or(Privacy::Open),
            labels: self.aliased(labels, &own.private_axes),
            masked: None,
        };

        let is_guessable = has_secret
            || own.quotes_labels
            || passes_on && read().any(|digest| self.guessable.contains(digest));
        // An outline's hash covers every task's true key.
        let reads_outline = op.is_some_and(|op| op.reads_outline);
        if let Some(record) = record.filter(|_| is_guessable || reads_outline) {
            let mut masked = record.clone();
            masked.shards.clear();
            masked.ingredients.tools.clear();
            if let Some(parameters) = parameters {
                masked.ingredients.parameters = parameters;
            }
            for member in masked.ingredients.inputs.values_mut().flatten() {
                member.labels = self.aliased(&member.labels, &upstream.private_axes);
                let is_guessable = digests(&member.content).any(|it| self.guessable.contains(it));
                if is_guessable || reads_outline || own.quotes_labels {
                    member.content = Content::Folder(BTreeMap::new());
                }
            }
            match &mut masked.outcome {
                Outcome::Unavailable(reason) if own.quotes_labels => {
                    *reason = Reason::Plain(PRIVATE.into())
                }
                Outcome::Outputs(outputs) if is_guessable => outputs.retain(|file, object| {
                    let is_open = screened.privacy(op, file) == Privacy::Open;
                    self.guessable.extend((!is_open).then_some(object.blake3));
                    is_open
                }),
                _ => {}
            }
            screened.masked = Some(masked);
        }
        for (file, object) in record.iter().flat_map(|record| record.outputs()) {
            let privacy = screened.privacy(op, file);
            let least = self.outputs.entry(object.blake3).or_insert(privacy);
            *least = privacy.min(*least);
        }
        self.tasks.insert(id, own);
        screened
    }

    fn aliased(&mut self, labels: &Labels, private_axes: &BTreeSet<String>) -> Labels {
        let aliased = labels.iter().map(|(axis, label)| {
            if !private_axes.contains(axis) {
                return (axis, label.to_owned());
            }
            let known = self.aliases.entry(axis.into()).or_default();
            let (position, _) = known.insert_full(label.into());
            (axis, format!("private-{}", position + 1))
        });
        aliased.collect()
    }
}

fn digests(content: &Content) -> impl Iterator<Item = &Digest> {
    let (file, folder) = match content {
        Content::File { blake3, .. } => (Some(blake3), None),
        Content::Folder(files) => (None, Some(files.values())),
        Content::Model(_) | Content::Unavailable(_) => (None, None),
    };
    file.into_iter().chain(folder.into_iter().flatten())
}

/// `None` if nothing is private. An empty list or table has nothing to hide.
fn masked_parameters(
    op: Option<&OpSpec>,
    parameters: &BTreeMap<String, Value>,
) -> Option<BTreeMap<String, Value>> {
    let mask = |name: &str, value: &Value| match value {
        _ if op.is_some_and(|op| op.open_parameters.contains(&name)) => None,
        Value::Array(members) if members.is_empty() => None,
        Value::Object(entries) if entries.is_empty() => None,
        Value::Object(entries) if op.is_some_and(|op| op.open_names.contains(&name)) => {
            Some(entries.keys().map(|name| (name, PRIVATE)).collect())
        }
        _ => Some(Value::from(PRIVATE)),
    };
    let masks =
        (parameters.iter()).filter_map(|(name, value)| Some((name.clone(), mask(name, value)?)));
    let masks = Vec::from_iter(masks);
    (!masks.is_empty()).then(|| parameters.clone().into_iter().chain(masks).collect())
}
