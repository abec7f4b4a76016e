//! Finds the tasks of one stage: its own axes, those of the vars, and those that it inherits.

use super::MAX_TASKS;
use super::axes::{self, Context, EACH, Expander, Label, Point};
use super::draft::{Draft, Slot};
use super::error::Result;
use super::inputs;
use super::join::{Selection, labels_of};
use super::template::evaluate;
use super::tree::{Node, Source, Span, Table, Value};
use crate::engine::{Catalog, InputKind, OpSpec, Resources};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::rc::Rc;
use std::sync::Arc;

/// The settings of a stage that are not its op's.
pub const RESERVED: [&str; 6] = ["op", EACH, "exclude", "publish", "resources", "description"];

/// Resolves a reference, given as its node and its text, for an input of this kind.
pub type Select<'a> = &'a mut dyn FnMut(&Node, &str, &InputKind) -> Result<Rc<Selection>>;

/// A stage as the merged pipeline declares it.
pub struct Declared<'a> {
    pub name: &'a str,
    pub op: Arc<OpSpec>,
    pub node: &'a Node,
    pub vars: &'a Table,
    settings: &'a Table,
}

impl<'a> Declared<'a> {
    pub fn new(name: &'a str, node: &'a Node, vars: &'a Table, catalog: &Catalog) -> Result<Self> {
        let settings = node.table("a stage")?;
        let named = settings.get("op").ok_or_else(|| {
            node.key
                .error(format!("the stage `{name}` has no `op`"))
                .help("`itemflow ops` lists them")
        })?;
        let named = evaluate(named, vars, &Context::default())?;
        let op = named.string("`op`")?;
        let op = catalog.find_op(op).ok_or_else(|| {
            named
                .at
                .error(format!("there is no op `{op}`"))
                .suggest(op, catalog.ops().map(|op| op.name))
        })?;
        Ok(Self {
            name,
            op: Arc::clone(op),
            node,
            vars,
            settings,
        })
    }

    pub fn description(&self) -> Option<String> {
        self.settings.get("description")?.scalar_text()
    }

    pub fn publishes(&self) -> Result<bool> {
        match self
            .settings
            .get("publish")
            .map(|it| self.without_axes(it))
            .transpose()?
        {
            None => Ok(true),
            Some(Node {
                value: Value::Boolean(flag),
                ..
            }) => Ok(flag),
            Some(other) => Err(other.at.error("`publish` must be true or false")),
        }
    }

    pub fn resources(&self) -> Result<Resources> {
        let Some(node) = self.settings.get("resources") else {
            return Ok(Resources::default());
        };
        let node = self.without_axes(node)?;
        let table = node.table("`resources`")?;
        serde_path_to_error::deserialize(node.to_json()?).map_err(|error| {
            let name = error.path().to_string();
            let at = table.get(&name).map_or(&node.at, |entry| &entry.at);
            at.error(format!("`resources.{name}`: {}", error.inner()))
                .help("write, say, { cores = 4, memory = \"16GB\", time = \"2h\", gpus = 1 }")
        })
    }

    /// One draft per task. `used` holds the names that the pipeline's stages mention, and `unchanged` is
    /// its own file if no override applies.
    pub fn drafts(
        &self,
        used: &BTreeSet<String>,
        unchanged: Option<&Source>,
        select: Select,
    ) -> Result<Vec<Draft>> {
        let mut drafts = Vec::new();
        for context in self.contexts()? {
            let slots = self.slots(&context, select)?;
            drafts.extend(Draft::joined(
                context,
                slots,
                MAX_TASKS.saturating_sub(drafts.len()),
            )?);
        }
        if !drafts.is_empty() {
            self.check_axes_matter(self.settings, used, &drafts)?;
            self.exclude(&mut drafts, unchanged)?;
        }
        if drafts.is_empty() {
            let error = self
                .node
                .key
                .error(format!("the stage `{}` has no tasks", self.name));
            return Err(error
                .help("its axes and references share no labels, or `exclude` removes them all"));
        }
        let mut seen = HashSet::new();
        if let Some(twice) = drafts
            .iter()
            .map(|it| labels_of(&it.context.labels))
            .find(|it| !seen.insert(it.clone()))
        {
            let error = self.node.key.error(format!(
                "two tasks would both be {}",
                twice.task_name(self.name)
            ));
            return Err(error.help("keep the axis that tells them apart, or gather them with `*`"));
        }
        Ok(drafts)
    }

    /// What a label sets comes before the stage's plain values.
    pub fn parameters<'c>(
        &'c self,
        context: &'c Context,
    ) -> impl Iterator<Item = (&'c str, &'c Node)> {
        let is_plain = |name: &String| {
            !RESERVED.contains(&name.as_str()) && !context.parameters.contains_key(name)
        };
        let plain = self.settings.iter().filter(move |(name, _)| is_plain(name));
        let labelled = context
            .parameters
            .iter()
            .map(|(name, node)| (name, &**node));
        plain
            .chain(labelled)
            .map(|(name, node)| (name.as_str(), node))
    }

    /// The text and place of each reference that the stage makes under any of its labels.
    pub fn references(&self) -> Result<Vec<(String, Span)>> {
        let mut references = Vec::new();
        for context in self.contexts()? {
            for (name, node) in self.parameters(&context) {
                let Some(kind) = self.op.parameter(name).and_then(|it| it.input.as_ref()) else {
                    continue;
                };
                for leaf in inputs::leaves(node, kind, self.vars, &context)? {
                    if let Value::Reference(text) = &leaf.node.value {
                        references.push((text.to_string(), leaf.node.at.clone()));
                    }
                }
            }
        }
        Ok(references)
    }

    /// One context for each combination of the labels of the vars' axes and the stage's own.
    fn contexts(&self) -> Result<Vec<Context>> {
        let (vars, op) = (self.vars, Some(&*self.op));
        let (_, var_axes) = axes::uses(self.node, vars)?;
        let own_axes: Vec<_> = axes::of(self.settings)?.collect();
        let of_vars = Expander { vars, op: None }.expand(vec![Context::default()], &var_axes)?;
        Expander { vars, op }.expand(of_vars, &own_axes)
    }

    fn without_axes(&self, node: &Node) -> Result<Node> {
        evaluate(node, self.vars, &Context::default())
    }

    /// Checks the parameters' names, and takes the inputs apart.
    fn slots(&self, context: &Context, select: Select) -> Result<Vec<Slot>> {
        let (op, mut slots) = (&self.op, Vec::new());
        for (name, node) in self.parameters(context) {
            let parameter = op.parameter(name).ok_or_else(|| {
                let known = op
                    .parameters
                    .iter()
                    .map(|it| it.name.as_str())
                    .chain(RESERVED);
                node.key
                    .error(format!("the op `{}` has no parameter `{name}`", op.name))
                    .suggest(name, known)
            })?;
            let Some(kind) = &parameter.input else {
                continue;
            };
            let is_written = |word: &String| {
                evaluate(node, self.vars, context).is_ok_and(|it| it.as_str() == Some(word))
            };
            if parameter.keywords.iter().any(is_written) {
                continue;
            }
            for leaf in inputs::leaves(node, kind, self.vars, context)? {
                let selection = match &leaf.node.value {
                    Value::Reference(text) => Some(select(&leaf.node, text, kind)?),
                    _ => None,
                };
                slots.push(Slot {
                    parameter: name.into(),
                    kind: kind.clone(),
                    leaf,
                    selection,
                });
            }
        }
        let is_set = |name: &str| self.parameters(context).any(|(set, _)| set == name);
        if let Some(missing) = op
            .parameters
            .iter()
            .find(|it| it.required && !is_set(&it.name))
        {
            let task = labels_of(&context.labels).task_name(self.name);
            return Err(self
                .node
                .key
                .error(format!("{task} needs the parameter `{}`", missing.name))
                .help(&missing.about));
        }
        Ok(slots)
    }

    /// An axis must set something, be used as `${NAME}`, or narrow one that the stage inherits.
    fn check_axes_matter(
        &self,
        settings: &Table,
        used: &BTreeSet<String>,
        drafts: &[Draft],
    ) -> Result<()> {
        for (axis, labels) in axes::of(settings)? {
            let labels = &self.without_axes(labels).unwrap_or_else(|_| labels.clone());
            axes::label_tables(labels)
                .try_for_each(|inner| self.check_axes_matter(inner, used, drafts))?;
            let sets = match labels.as_table() {
                Some(_) => axes::label_tables(labels).any(|table| !table.is_empty()),
                None => self.op.parameter(axis).is_some(),
            };
            if !(sets || used.contains(axis) || drafts.iter().any(|draft| draft.inherits(axis))) {
                return Err(axes::idle_axis(axis, labels)
                    .suggest(axis, self.op.parameters.iter().map(|it| &it.name)));
            }
        }
        Ok(())
    }

    /// A label that is not there is a slip, unless a variant or an override may have narrowed its axis.
    fn exclude(&self, drafts: &mut Vec<Draft>, unchanged: Option<&Source>) -> Result<()> {
        let Some(rules) = self.settings.get("exclude") else {
            return Ok(());
        };
        let mut known: BTreeMap<&String, BTreeMap<&String, &Label>> = BTreeMap::new();
        for (axis, label) in drafts.iter().flat_map(|draft| &draft.context.labels) {
            known.entry(axis).or_default().insert(&label.text, label);
        }
        let mut excluded: Vec<Vec<(String, BTreeSet<String>)>> = Vec::new();
        for rule in self.without_axes(rules)?.members() {
            let conditions = rule
                .table("each member of `exclude`")?
                .iter()
                .map(|(axis, node)| {
                    let labels = known.get(axis).ok_or_else(|| {
                        node.key
                            .error(format!("the stage `{}` has no axis `{axis}`", self.name))
                            .suggest(axis, known.keys())
                    })?;
                    let written: Vec<String> = axes::values_of(node)
                        .iter()
                        .filter_map(Node::scalar_text)
                        .collect();
                    let named = labels
                        .values()
                        .filter(|label| written.iter().any(|text| label.is(text)));
                    let named: BTreeSet<String> = named.map(|label| label.text.clone()).collect();
                    if named.is_empty()
                        && unchanged.is_some_and(|source| std::ptr::eq(source, &*node.key.source))
                    {
                        let written = written.join(", ");
                        return Err(node
                            .at
                            .error(format!("the axis `{axis}` has no label `{written}`"))
                            .suggest(&written, labels.keys()));
                    }
                    Ok((axis.clone(), named))
                });
            excluded.push(conditions.collect::<Result<_>>()?);
        }
        let meets = |point: &Point, (axis, labels): &(String, BTreeSet<String>)| {
            point.get(axis).is_some_and(|it| labels.contains(&it.text))
        };
        drafts.retain(|draft| {
            !excluded
                .iter()
                .any(|rule| rule.iter().all(|it| meets(&draft.context.labels, it)))
        });
        Ok(())
    }
}
