//! Lays a variant over what it extends.

use super::axes::{self, EACH};
use super::error::Result;
use super::files::File;
use super::tree::{self, Node, Table, Value};
use std::rc::Rc;

/// A pipeline with all its ancestors and overrides merged in.
#[derive(Default)]
pub struct Document(Table);

impl Document {
    pub fn of(file: &Rc<File>) -> Result<Self> {
        let mut document = Self::default();
        for file in file.lineage().collect::<Vec<_>>().into_iter().rev() {
            for path in file.table.get("unset").map_or(&[][..], Node::members) {
                document.unset(path)?;
            }
            document.overlay(&file.table)?;
        }
        Ok(document)
    }

    pub fn vars(&self) -> Option<&Table> {
        self.0.get("vars")?.as_table()
    }

    pub fn stages(&self) -> impl Iterator<Item = (&String, &Node)> {
        self.0
            .get("stage")
            .and_then(Node::as_table)
            .into_iter()
            .flatten()
    }

    pub fn stage(&self, name: &str) -> Option<&Node> {
        self.0.get("stage")?.as_table()?.get(name)
    }

    pub fn description(&self) -> Option<String> {
        self.0.get("description")?.scalar_text()
    }

    pub fn targets(&self) -> Option<&[Node]> {
        self.0.get("targets").map(Node::members)
    }

    /// Tables merge key by key, and anything else replaces.
    pub fn overlay(&mut self, layer: &Table) -> Result<()> {
        for (name, node) in layer {
            match name.as_str() {
                "vars" => update(&mut self.0, name, node, |vars| {
                    merge_settings(vars, node.table("`vars`")?, true)
                })?,
                "stage" => update(&mut self.0, name, node, |stages| {
                    merge_stages(stages, node.table("`stage`")?)
                })?,
                "targets" | "description" => drop(self.0.insert(name.clone(), node.clone())),
                _ => {}
            }
        }
        Ok(())
    }

    fn unset(&mut self, node: &Node) -> Result<()> {
        let written = node.string("a name to unset")?;
        let mut parts = tree::parse_dotted_key(written, &node.at)?
            .into_iter()
            .peekable();
        let mut table = &mut self.0;
        while let Some(part) = parts.next() {
            let absent = || {
                node.at.error(format!(
                    "cannot unset `{written}`: nothing inherited has `{part}` there"
                ))
            };
            let Some(position) = table.get_index_of(&part) else {
                return Err(absent().suggest(&part, table.keys()));
            };
            if parts.peek().is_none() {
                table.shift_remove_index(position);
                break;
            }
            let Value::Table(inner) = &mut table[position].value else {
                let error = node
                    .at
                    .error(format!("cannot unset `{written}`: `{part}` is not a table"));
                return Err(error.help("give it a new value instead"));
            };
            table = inner;
        }
        Ok(())
    }
}

/// Changes the table of this name, which starts empty, placed at `node`, if it is absent.
fn update(
    table: &mut Table,
    name: &str,
    node: &Node,
    change: impl FnOnce(&mut Table) -> Result<()>,
) -> Result<()> {
    let entry = table
        .entry(name.to_owned())
        .or_insert_with(|| node.with(Value::Table(Table::new())));
    match &mut entry.value {
        Value::Table(inner) => change(inner),
        _ => Err(entry.at.error(format!("`{name}` must be a table"))),
    }
}

fn merge(into: &mut Table, layer: &Table) {
    for (name, node) in layer {
        match (into.get_mut(name).map(|it| &mut it.value), &node.value) {
            (Some(Value::Table(inner)), Value::Table(layer)) => merge(inner, layer),
            _ => drop(into.insert(name.clone(), node.clone())),
        }
    }
}

fn merge_stages(stages: &mut Table, layer: &Table) -> Result<()> {
    layer.iter().try_for_each(|(name, stage)| {
        tree::check_name(name, &stage.key)?;
        update(stages, name, stage, |settings| {
            merge_settings(settings, stage.table("a stage")?, false)
        })
    })
}

/// Merges a stage or the vars, where an axis and a plain value may be about the same thing.
fn merge_settings(into: &mut Table, layer: &Table, are_vars: bool) -> Result<()> {
    let mut layer = layer.clone();
    for (name, _) in axes::of(&layer)?.filter(|(_, labels)| labels.as_table().is_none()) {
        into.shift_remove(name);
    }
    narrow_table_axes(into, &mut layer);
    merge(into, &layer);
    for (name, node) in layer.iter().filter(|(name, _)| *name != EACH) {
        let sweeps = |(axis, labels): &axes::Axis| {
            are_vars && *axis == name || axes::always_sets(axis, labels, name)
        };
        if let Some((axis, labels)) = axes::of(into)?.find(sweeps) {
            let value = node.to_json().map_or("…".into(), |value| value.to_string());
            let remedy = match labels
                .as_table()
                .and_then(|labels| labels.keys().next())
                .filter(|_| axis != name)
            {
                Some(label) => format!(
                    "narrow the axis, as `each.{axis} = [\"{label}\"]`, or set `each.{axis}.{label}.{name}`"
                ),
                None => format!("narrow the axis instead, as `each.{axis} = [{value}]`"),
            };
            let error = node.key.error(format!(
                "`{name}` is swept by the axis `{axis}`, so a plain value would be lost"
            ));
            return Err(error.help(format!("{remedy}; or `unset` the axis")));
        }
    }
    Ok(())
}

/// A list of some of an inherited table's labels keeps those, with what they set.
fn narrow_table_axes(into: &mut Table, layer: &mut Table) {
    let [Some(Value::Table(inherited)), Some(Value::Table(new))] =
        [into, layer].map(|it| it.get_mut(EACH).map(|each| &mut each.value))
    else {
        return;
    };
    new.retain(
        |axis, list| match (inherited.get_mut(axis).map(|it| &mut it.value), &list.value) {
            (Some(Value::Table(labels)), Value::List(members)) => {
                let wanted: Vec<String> = members.iter().filter_map(Node::scalar_text).collect();
                let narrows = wanted.iter().all(|label| labels.contains_key(label));
                labels.retain(|label, _| !narrows || wanted.contains(label));
                !narrows
            }
            _ => true,
        },
    );
}
