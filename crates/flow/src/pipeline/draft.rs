//! One task on its way into the graph: joined to its references, then given its inputs and parameters.

use super::axes::{self, Context, too_many_tasks};
use super::error::{PipelineError, Result};
use super::inputs::{self, Found, Leaf};
use super::join::{Group, Selection, labels_of};
use super::stage::Declared;
use super::template::{evaluate, mentions};
use super::tree::Value;
use crate::engine::{Action, Binding, Catalog, InputKind, Labels, Listings, Parameter, Source};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

/// The axis that the labels of a table of label → reference lie on.
const SOURCE_AXIS: &str = "source";

/// What a task's parameters come to, as [`crate::engine::TaskNode`] holds it.
#[derive(Clone)]
pub struct Configured {
    pub action: Arc<dyn Action>,
    pub values: Option<Box<serde_json::Map<String, serde_json::Value>>>,
    pub tool_folders: Arc<[PathBuf]>,
    /// The values as JSON.
    json: Rc<str>,
    /// Whether no label has a say in it.
    is_constant: bool,
}

pub struct Draft {
    pub context: Context,
    slots: Rc<[Slot]>,
    /// What each slot that holds a reference was joined to, in order.
    groups: Vec<Rc<Group>>,
}

/// One reference or file of one input.
pub struct Slot {
    pub parameter: String,
    pub kind: InputKind,
    pub leaf: Leaf,
    pub selection: Option<Rc<Selection>>,
}

pub struct Bound {
    pub inputs: BTreeMap<String, Binding>,
    /// The error to give if the task is needed, because one of its files is not there.
    pub absent: Option<PipelineError>,
}

impl Draft {
    /// Joins each reference's axes to the context's, by label, giving at most `room` drafts.
    pub fn joined(context: Context, slots: Vec<Slot>, room: usize) -> Result<Vec<Self>> {
        let slots: Rc<[Slot]> = slots.into();
        let mut drafts = vec![Self {
            context,
            slots: Rc::clone(&slots),
            groups: Vec::new(),
        }];
        for (slot, selection) in slots
            .iter()
            .filter_map(|slot| Some((slot, slot.selection.as_ref()?)))
        {
            let mut count = 0;
            drafts.iter().for_each(|it| {
                selection.matching(&it.context.labels, |groups| count += groups.len())
            });
            if count > room {
                return Err(too_many_tasks(&slot.leaf.node.at));
            }
            let mut joined = Vec::with_capacity(count);
            for draft in &drafts {
                selection.matching(&draft.context.labels, |groups| {
                    joined.extend(groups.iter().map(|it| draft.with(it)))
                });
            }
            drafts = joined;
        }
        Ok(drafts)
    }

    fn with(&self, group: &Rc<Group>) -> Self {
        let mut context = self.context.clone();
        for (axis, label) in &group.point {
            if !context.labels.contains_key(axis) {
                context.labels.insert(axis.clone(), Rc::clone(label));
            }
        }
        let groups = self.groups.iter().chain([group]).cloned().collect();
        Self {
            context,
            slots: Rc::clone(&self.slots),
            groups,
        }
    }

    pub fn inherits(&self, axis: &str) -> bool {
        self.groups
            .iter()
            .any(|group| group.point.contains_key(axis))
    }

    pub fn bind(
        &self,
        stage: &Declared,
        catalog: &Catalog,
        listings: &mut Listings,
    ) -> Result<Bound> {
        let (mut groups, mut bound) = (
            self.groups.iter(),
            Bound {
                inputs: BTreeMap::new(),
                absent: None,
            },
        );
        // The inputs that list several files, folders or patterns.
        let mut lists = BTreeSet::new();
        for Slot {
            parameter,
            kind,
            leaf,
            selection,
        } in self.slots.iter()
        {
            let (name, label, gathers) = match (kind, &leaf.label) {
                (InputKind::Named, Some(file)) => {
                    let gathers = selection.as_ref().is_some_and(|it| it.gathers);
                    (
                        format!("{parameter}/{file}{}", if gathers { "/" } else { "" }),
                        None,
                        gathers,
                    )
                }
                _ => (
                    parameter.clone(),
                    leaf.label.as_deref(),
                    matches!(kind, InputKind::Gathered { .. }),
                ),
            };
            let written = selection
                .is_none()
                .then(|| evaluate(&leaf.node, stage.vars, &self.context));
            let written = written.transpose()?;
            let found = written
                .as_ref()
                .map(|node| inputs::externals(node, kind, listings))
                .transpose()?;
            if let (Some(node), Some(Found::Absent(_))) = (&written, &found)
                && let Some(files) = inputs::folder_files(node, kind)?
            {
                // A file that is also named by itself keeps its own source.
                let is_named = |file: &str| {
                    let label = file.split_once('/').map(|it| it.1);
                    self.slots
                        .iter()
                        .any(|slot| slot.leaf.label.as_deref() == label)
                };
                for (file, external) in files {
                    let (file, members) = (
                        format!("{name}/{file}"),
                        vec![(Labels::default(), Source::External(external))],
                    );
                    if !is_named(&file) {
                        bound.inputs.insert(
                            file,
                            Binding {
                                gathers,
                                format: None,
                                members,
                            },
                        );
                    }
                }
                continue;
            }
            if *kind == InputKind::RawFiles && bound.inputs.contains_key(&name) {
                lists.insert(name.clone());
            }
            let own_label = || label.map(|label| (SOURCE_AXIS, label));
            let format = kind.format().and_then(|name| catalog.find_format(name));
            let members = &mut bound
                .inputs
                .entry(name)
                .or_insert(Binding {
                    gathers,
                    format,
                    members: Vec::with_capacity(1),
                })
                .members;
            if let Some((file, group)) = selection
                .as_ref()
                .and_then(|it| Some((&it.file, groups.next()?)))
            {
                for (labels, task) in &group.members {
                    if own_label().is_some() && labels.get(SOURCE_AXIS).is_some() {
                        let error = leaf.node.at.error(format!(
                            "these labels make the axis `{SOURCE_AXIS}`, which is gathered here too"
                        ));
                        return Err(error.help("rename the gathered axis"));
                    }
                    members.push((
                        labels.iter().chain(own_label()).collect(),
                        Source::Output {
                            task: *task,
                            file: file.clone(),
                        },
                    ));
                }
                continue;
            }
            let Some(found) = found else { continue };
            match found {
                Found::Present(found) => {
                    members.extend(
                        found
                            .into_iter()
                            .map(|it| (Labels::from_iter(own_label()), Source::External(it))),
                    );
                }
                Found::Absent(error) => drop(bound.absent.get_or_insert(error)),
            }
        }
        for name in lists {
            bound
                .inputs
                .entry(name)
                .and_modify(|it| inputs::keep_each_file_once(&mut it.members));
        }
        // The order in which labels are written must not reach a key; that of a list of files does.
        let gathered = bound.inputs.values_mut().filter(|it| it.gathers);
        gathered.for_each(|binding| binding.members.sort_by(|a, b| a.0.cmp(&b.0)));
        Ok(bound)
    }

    /// Where a path at the start of this parameter starts from.
    fn folder_of(&self, stage: &Declared, parameter: &str) -> PathBuf {
        let written = stage
            .parameters(&self.context)
            .find(|(name, _)| *name == parameter);
        let value = written.and_then(|(_, node)| evaluate(node, stage.vars, &self.context).ok());
        let firsts = std::iter::successors(value.as_ref(), |node| match &node.value {
            Value::List(members) => members.first(),
            _ => None,
        });
        match firsts.last().map(|node| &node.value) {
            Some(Value::Text { base, .. }) => base.folder.clone(),
            _ => PathBuf::new(),
        }
    }

    /// The axes that set a private parameter, or that one uses, directly or through vars.
    pub fn private_axes(&self, stage: &Declared) -> Result<BTreeSet<String>> {
        let (labels, mut private) = (&self.context.labels, BTreeSet::new());
        let parameters = stage.parameters(&self.context);
        for (name, node) in parameters.filter(|(name, _)| !stage.op.is_open(name)) {
            let is_label =
                (labels.get(name)).is_some_and(|it| node.scalar_text().as_ref() == Some(&it.text));
            let used = axes::uses(node, stage.vars)?.0.into_iter();
            let used = used.chain(is_label.then_some(name));
            private.extend(used.filter(|it| labels.contains_key(*it)).map(String::from));
        }
        Ok(private)
    }

    /// With `keep`, also the values that the action was made from. `previous` is of the stage's last task.
    pub fn configure(
        &self,
        stage: &Declared,
        keep: bool,
        previous: Option<Configured>,
    ) -> Result<Configured> {
        let is_input = |name: &str| self.slots.iter().any(|slot| slot.parameter == name);
        let is_unlabelled = self.context.parameters.is_empty();
        if let Some(previous) = previous
            .as_ref()
            .filter(|it| it.is_constant && is_unlabelled)
        {
            return Ok(previous.clone());
        }
        let mut mentioned = BTreeSet::new();
        let (mut values, mut places) = (serde_json::Map::new(), BTreeMap::new());
        for (name, node) in stage.parameters(&self.context) {
            // Under another label, an input may be a keyword or an empty table.
            let may_be_unset =
                |it: &Parameter| it.input == Some(InputKind::Named) || !it.keywords.is_empty();
            if !is_input(name)
                || node.as_table().is_none() && stage.op.parameter(name).is_some_and(may_be_unset)
            {
                mentions(node, &mut mentioned);
            }
            let (value, at) = if is_input(name) {
                (name.into(), node.at.clone())
            } else if stage
                .op
                .parameter(name)
                .is_some_and(|it| it.input == Some(InputKind::Named))
            {
                // An empty table of files is as good as none.
                continue;
            } else {
                let node = evaluate(node, stage.vars, &self.context)?;
                (node.to_json()?, node.at)
            };
            values.insert(name.into(), value);
            places.insert(name, at);
        }
        let kept = keep.then(|| Box::new(values.clone()));
        let json = serde_json::to_string(&values).map_err(|error| stage.node.key.error(error))?;
        let configured = |action: Arc<dyn Action>| {
            let of_tools = action.tools().into_iter().flat_map(|it| it.parameters);
            Configured {
                tool_folders: of_tools.map(|name| self.folder_of(stage, name)).collect(),
                action,
                values: kept,
                json: json.as_str().into(),
                is_constant: is_unlabelled && mentioned.is_empty(),
            }
        };
        if let Some(previous) = previous.filter(|it| *it.json == json) {
            return Ok(configured(previous.action));
        }
        stage
            .op
            .configure(values)
            .map(configured)
            .map_err(|invalid| {
                let at = places
                    .get(invalid.parameter.as_str())
                    .unwrap_or(&stage.node.key);
                let task = labels_of(&self.context.labels).task_name(stage.name);
                let subject = if invalid.parameter.is_empty() {
                    task
                } else {
                    format!("{task}: `{}`", invalid.parameter)
                };
                let error = at.error(format!("{subject}: {}", invalid.problem));
                let error = error.help(format!(
                    "`itemflow ops {}` describes the parameters",
                    stage.op.name
                ));
                match invalid.unknown_choice() {
                    Some((written, choices)) => error.suggest(written, choices),
                    None => error,
                }
            })
    }
}
