//! Expands `each` into one context per combination of labels.

use super::MAX_TASKS;
use super::error::{PipelineError, Result};
use super::template::{self, evaluate};
use super::tree::{self, Node, Span, Table, Value};
use crate::engine::OpSpec;
use base::small_map::SmallMap;
use std::collections::{BTreeSet, HashSet};
use std::ops::RangeInclusive;
use std::rc::Rc;

pub const EACH: &str = "each";

pub struct Label {
    pub text: String,
    /// What `${AXIS}` stands for.
    pub value: Node,
}

/// Axis → label.
pub type Point = SmallMap<String, Rc<Label>>;
type Settings = SmallMap<String, Rc<Node>>;

/// One combination of labels, with what they set.
#[derive(Clone, Default)]
pub struct Context {
    pub labels: Point,
    pub vars: Settings,
    pub parameters: Settings,
}

impl Label {
    /// A label that is a number answers to any way of writing it.
    pub fn is(&self, text: &str) -> bool {
        self.text == text
            || matches!(self.value.value, Value::Float(_) | Value::Integer(_))
                && text
                    .parse::<f64>()
                    .is_ok_and(|it| it.to_string() == self.text)
    }
}

/// The axes of a stage, of the vars, or of one label's table.
pub fn of(settings: &Table) -> Result<impl Iterator<Item = (&String, &Node)>> {
    Ok(settings
        .get(EACH)
        .map(|each| each.table("`each`"))
        .transpose()?
        .into_iter()
        .flatten())
}

/// The table of each label, for an axis that is written as a table.
pub fn label_tables(labels: &Node) -> impl Iterator<Item = &Table> {
    labels
        .as_table()
        .into_iter()
        .flatten()
        .filter_map(|(_, label)| label.as_table())
}

/// Whether every task on this axis gets `name` from it.
pub fn always_sets(axis: &str, labels: &Node, name: &str) -> bool {
    match labels.as_table() {
        Some(table) => {
            let nested = |settings| {
                of(settings)
                    .into_iter()
                    .flatten()
                    .any(|(axis, labels)| always_sets(axis, labels, name))
            };
            !table.is_empty() && label_tables(labels).all(|it| it.contains_key(name) || nested(it))
        }
        None => axis == name,
    }
}

/// The names that an axis of the vars defines: its own, and all that its labels set.
pub fn defined_names<'a>(axis: &'a str, labels: &'a Node) -> BTreeSet<&'a str> {
    let mut names = BTreeSet::from([axis]);
    for settings in label_tables(labels) {
        names.extend(
            settings
                .keys()
                .map(String::as_str)
                .filter(|name| *name != EACH),
        );
        names.extend(
            of(settings)
                .into_iter()
                .flatten()
                .flat_map(|(axis, labels)| defined_names(axis, labels)),
        );
    }
    names
}

/// The names that a stage uses, directly or through vars, and the axes of the vars that define any.
pub fn uses<'a>(stage: &'a Node, vars: &'a Table) -> Result<(BTreeSet<&'a str>, Vec<Axis<'a>>)> {
    let mut names = BTreeSet::new();
    template::mentions(stage, &mut names);
    loop {
        let used: Vec<Axis> = of(vars)?
            .filter(|(axis, labels)| !defined_names(axis, labels).is_disjoint(&names))
            .collect();
        let mut more = names.clone();
        let values = names
            .iter()
            .filter_map(|name| vars.get(*name))
            .chain(used.iter().map(|(_, labels)| *labels));
        values.for_each(|value| template::mentions(value, &mut more));
        if more == names {
            return Ok((names, used));
        }
        names = more;
    }
}

pub fn too_many_tasks(at: &Span) -> PipelineError {
    at.error("this makes more tasks than the limit of 1,000,000 a run")
        .help("split the work over several runs")
}

pub fn idle_axis(axis: &str, labels: &Node) -> PipelineError {
    let error = labels.key.error(format!(
        "the axis `{axis}` sets nothing and is used nowhere"
    ));
    error.help(format!("use it in a stage, as \"${{{axis}}}\""))
}

/// An axis's name, and its labels as written.
pub type Axis<'a> = (&'a String, &'a Node);

pub struct Expander<'a> {
    pub vars: &'a Table,
    /// The op whose parameters the labels set. Without one they set vars.
    pub op: Option<&'a OpSpec>,
}

impl Expander<'_> {
    pub fn expand(&self, mut contexts: Vec<Context>, axes: &[Axis]) -> Result<Vec<Context>> {
        self.check_size(&contexts, axes)?;
        for (axis, labels) in axes {
            tree::check_name(axis, &labels.key)?;
            let mut expanded = Vec::new();
            for context in &contexts {
                expanded.extend(self.branches(context, axis, labels)?);
                if expanded.len() > MAX_TASKS {
                    return Err(too_many_tasks(&labels.at));
                }
            }
            contexts = expanded;
        }
        Ok(contexts)
    }

    /// Refuses a grid that is plainly too large before any of it is built.
    fn check_size(&self, contexts: &[Context], axes: &[Axis]) -> Result<()> {
        let Some(first) = contexts.first() else {
            return Ok(());
        };
        let mut size = contexts.len();
        for (_, labels) in axes
            .iter()
            .filter(|(axis, _)| !first.labels.contains_key(*axis))
        {
            size = size.saturating_mul(
                evaluate(labels, self.vars, first).map_or(1, |labels| label_count(&labels)),
            );
            if size > MAX_TASKS {
                return Err(too_many_tasks(&labels.at));
            }
        }
        Ok(())
    }

    fn branches(&self, context: &Context, axis: &str, labels: &Node) -> Result<Vec<Context>> {
        // A table's values are substituted later, when the task's other labels are known.
        let labels = if labels.as_table().is_some() {
            labels
        } else {
            &evaluate(labels, self.vars, context)?
        };
        match (label_count(labels), labels.as_table()) {
            (0, _) => Err(labels.at.error(format!("the axis `{axis}` has no labels"))),
            (count, _) if count > MAX_TASKS => Err(too_many_tasks(&labels.at)),
            (_, Some(table)) => self.table_branches(context, axis, table),
            (_, None) => self.list_branches(context, axis, listed(labels, axis)?),
        }
    }

    fn table_branches(
        &self,
        context: &Context,
        axis: &str,
        labels: &Table,
    ) -> Result<Vec<Context>> {
        let mut branches = Vec::new();
        for (text, node) in labels {
            let settings = node.table(&format!("the label `{text}`"))?;
            let value = Node::new(
                Value::Text {
                    text: text.clone(),
                    base: Rc::clone(&node.key.source),
                },
                &node.key,
            );
            let Some(mut branch) = labelled(
                context,
                axis,
                Label {
                    text: text.clone(),
                    value,
                },
            ) else {
                continue;
            };
            for (name, node) in settings.iter().filter(|(name, _)| *name != EACH) {
                self.set(&mut branch, name, node)?;
            }
            branches.extend(self.expand(vec![branch], &of(settings)?.collect::<Vec<_>>())?);
            if branches.len() > MAX_TASKS {
                return Err(too_many_tasks(&node.key));
            }
        }
        Ok(branches)
    }

    fn list_branches(
        &self,
        context: &Context,
        axis: &str,
        values: Vec<Node>,
    ) -> Result<Vec<Context>> {
        let (mut branches, mut seen) = (Vec::new(), HashSet::new());
        for value in values {
            let text = value.scalar_text().ok_or_else(|| {
                let error = value.at.error("a label must be a single value");
                error.help(format!(
                    "name each one: `each.{axis}.NAME = {{ {axis} = … }}`"
                ))
            })?;
            if !seen.insert(text.clone()) {
                return Err(value
                    .at
                    .error(format!("the axis `{axis}` has the label `{text}` twice")));
            }
            let Some(mut branch) = labelled(
                context,
                axis,
                Label {
                    text,
                    value: value.clone(),
                },
            ) else {
                continue;
            };
            if self.op.is_some_and(|op| op.parameter(axis).is_some()) {
                self.set(&mut branch, axis, &value)?;
            }
            branches.push(branch);
        }
        Ok(branches)
    }

    fn set(&self, context: &mut Context, name: &str, node: &Node) -> Result<()> {
        let settings = if self.op.is_some() {
            &mut context.parameters
        } else {
            &mut context.vars
        };
        match settings.insert(name.to_owned(), Rc::new(node.clone())) {
            Some(_) => Err(node
                .key
                .error(format!("two axes set `{name}`"))
                .help("let only one of them set it")),
            None => Ok(()),
        }
    }
}

/// The context with this label, unless it already has another on the same axis.
fn labelled(context: &Context, axis: &str, label: Label) -> Option<Context> {
    if context
        .labels
        .get(axis)
        .is_some_and(|held| held.text != label.text)
    {
        return None;
    }
    let mut context = context.clone();
    context.labels.insert(axis.to_owned(), Rc::new(label));
    Some(context)
}

fn range(node: &Node) -> Option<RangeInclusive<i64>> {
    let (first, last) = node.as_str()?.split_once(':')?;
    Some(first.trim().parse().ok()?..=last.trim().parse().ok()?)
}

fn label_count(labels: &Node) -> usize {
    match (range(labels), labels.as_table()) {
        (Some(range), _) => range.size_hint().0,
        (_, Some(table)) => table.len(),
        _ => labels.members().len(),
    }
}

/// The values of a list or a range, or else the value alone.
pub fn values_of(node: &Node) -> Vec<Node> {
    match range(node).filter(|_| label_count(node) <= MAX_TASKS) {
        Some(range) => range
            .map(|number| node.with(Value::Integer(number)))
            .collect(),
        None => node.members().to_vec(),
    }
}

fn listed(labels: &Node, axis: &str) -> Result<Vec<Node>> {
    match (&labels.value, range(labels)) {
        (Value::List(_), _) | (_, Some(_)) => Ok(values_of(labels)),
        _ => {
            let error = labels.at.error(format!(
                "the axis `{axis}` must be a list, a range or a table"
            ));
            Err(error.help("for example [2, 4, 6], \"3:14\" or { small = { k = 3 } }"))
        }
    }
}
