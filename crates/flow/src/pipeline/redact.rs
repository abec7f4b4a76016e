//! Takes the private values out of pipeline files and overrides, for an export.
//!
//! It goes by what is written, not by what ran: a stage that no target needs, or a value that a variant replaces, is as private.

use super::axes::EACH;
use super::error::Result;
use super::overrides::Override;
use super::reference::{Reference, Selector};
use super::stage::RESERVED;
use super::template::{is_reference, mentions};
use super::tree::{self, Node, Source, Table, Value};
use crate::engine::{Catalog, OpSpec, PRIVATE};
use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

const NOTE: &str = "# Comments and private values are left out of this copy.\n";

pub struct Redacted {
    pub texts: Vec<String>,
    pub sets: Vec<String>,
}

/// `texts` are all the files of one run, and `sets` its overrides. What has nothing to hide stays as written.
pub fn redact(texts: &[String], sets: &[String], catalog: &Catalog) -> Result<Redacted> {
    let files =
        (texts.iter()).map(|text| tree::parse(&Source::new(String::new(), text, PathBuf::new())));
    let overrides = sets.iter().map(|set| Ok(Override::parse(set)?.layer));
    let layers: Vec<Table> = files.chain(overrides).collect::<Result<_>>()?;

    let mut ops: HashMap<&String, Vec<Option<&OpSpec>>> = HashMap::new();
    let stages = layers.iter().filter_map(|it| it.get("stage")?.as_table());
    for (name, stage) in stages.flatten() {
        let op = stage.as_table().and_then(|settings| settings.get("op"));
        let op = op.map(|op| Some(catalog.find_op(op.as_str()?)?.as_ref()));
        ops.entry(name).or_default().extend(op);
    }
    // Each pass may find more vars and axes that private values use.
    let mut names = Names::default();
    let masked = loop {
        let (before, mut masked) = (names.clone(), layers.clone());
        (masked.iter_mut()).for_each(|layer| names.layer(layer, &ops));
        if names == before {
            break masked;
        }
    };

    let json = |layer: &Table| {
        let entries = layer
            .iter()
            .map(|(name, node)| Ok((name.clone(), node.to_json()?)));
        entries.collect::<Result<serde_json::Map<_, _>>>()
    };
    let mut changes = Vec::new();
    for (masked, layer) in masked.iter().zip(&layers) {
        let masked = json(masked)?;
        changes.push((masked != json(layer)?, masked));
    }
    let (of_files, of_sets) = changes.split_at(texts.len());
    let texts = texts.iter().zip(of_files).map(|(text, (changed, masked))| {
        match *changed || text.contains('#') {
            true => format!("{NOTE}{}", toml::to_string(masked).unwrap_or_default()),
            false => text.clone(),
        }
    });
    let sets = sets.iter().zip(of_sets).map(|(set, (changed, _))| {
        match set.split_once('=').filter(|_| *changed) {
            Some((name, _)) => format!("{name}={PRIVATE}"),
            None => set.clone(),
        }
    });
    Ok(Redacted {
        texts: texts.collect(),
        sets: sets.collect(),
    })
}

/// The vars and axes that private values use, and those that open ones do.
#[derive(Clone, Default, PartialEq)]
struct Names {
    private: BTreeSet<String>,
    open: BTreeSet<String>,
}

/// The ops that the stages of one name have in any file, or `None` for the vars.
type Owner<'a> = Option<&'a [Option<&'a OpSpec>]>;

fn all_ops(ops: &[Option<&OpSpec>], holds: impl Fn(&OpSpec) -> bool) -> bool {
    !ops.is_empty() && ops.iter().all(|op| op.is_some_and(&holds))
}

fn entries(node: &mut Node) -> impl Iterator<Item = (&String, &mut Node)> {
    let table = match &mut node.value {
        Value::Table(table) => Some(table),
        _ => None,
    };
    table.into_iter().flatten()
}

/// Adds the names that a value uses.
fn note(node: &Node, names: &mut BTreeSet<String>) {
    let mut mentioned = BTreeSet::new();
    mentions(node, &mut mentioned);
    names.extend(mentioned.into_iter().map(String::from));
}

impl Names {
    fn layer(&mut self, layer: &mut Table, ops: &HashMap<&String, Vec<Option<&OpSpec>>>) {
        if let Some(vars) = layer.get_mut("vars") {
            self.settings(vars, None);
        }
        for (name, stage) in layer.get_mut("stage").into_iter().flat_map(entries) {
            self.settings(stage, Some(ops.get(name).map_or(&[], Vec::as_slice)));
        }
    }

    /// A stage, the vars, or what one label sets.
    fn settings(&mut self, settings: &mut Node, owner: Owner) {
        for (name, node) in entries(settings) {
            let name = name.as_str();
            match owner {
                _ if name == EACH => {
                    entries(node).for_each(|(axis, labels)| self.axis(axis, labels, owner))
                }
                None if self.private.contains(name) => self.mask(node),
                None if self.open.contains(name) => self.keep(node),
                None => node.value = Value::Template(PRIVATE.into()),
                Some(_) if name == "exclude" => self.rules(node),
                Some(_) if RESERVED.contains(&name) => self.keep(node),
                Some(ops) if all_ops(ops, |op| op.is_open(name)) => self.keep(node),
                Some(ops)
                    if node.as_table().is_some()
                        && all_ops(ops, |op| op.open_names.contains(&name)) =>
                {
                    entries(node).for_each(|(_, value)| self.mask(value))
                }
                Some(_) => self.mask(node),
            }
        }
    }

    fn axis(&mut self, axis: &str, labels: &mut Node, owner: Owner) {
        let is_table = labels.as_table().is_some();
        let is_harmless = |op: &OpSpec| op.parameter(axis).is_none() || op.is_open(axis);
        if !is_table && owner.is_some_and(|ops| !all_ops(ops, is_harmless)) {
            self.private.insert(axis.into());
        }
        if self.private.contains(axis) {
            self.mask(labels);
        } else if is_table {
            entries(labels).for_each(|(_, settings)| self.settings(settings, owner));
        } else {
            self.keep(labels);
        }
    }

    /// The rules of `exclude` name labels.
    fn rules(&mut self, node: &mut Node) {
        match &mut node.value {
            Value::List(rules) => rules.iter_mut().for_each(|rule| self.rules(rule)),
            _ => entries(node).for_each(|(axis, labels)| match self.private.contains(axis) {
                true => self.mask(labels),
                false => self.keep(labels),
            }),
        }
    }

    /// Even an open value loses an address, which may hold a password, a file's settings, and a private label that it picks.
    fn keep(&mut self, node: &mut Node) {
        if self.picks_private_label(node) {
            return self.mask(node);
        }
        match &mut node.value {
            Value::List(members) => members.iter_mut().for_each(|member| self.keep(member)),
            Value::Table(table) => {
                let is_file = table.contains_key("url") || table.contains_key("path");
                for (name, value) in table {
                    match is_file && name != "path" && name != "blake3" {
                        true => self.mask(value),
                        false => self.keep(value),
                    }
                }
            }
            _ => note(node, &mut self.open),
        }
    }

    fn picks_private_label(&self, node: &Node) -> bool {
        let text = node.as_str().filter(|text| is_reference(text));
        let reference = text.and_then(|text| Reference::parse(&text[1..], &node.at).ok());
        let mut selectors = reference.iter().flat_map(|it| &it.selectors);
        selectors
            .any(|(axis, it)| matches!(it, Selector::Labels(_)) && self.private.contains(*axis))
    }

    fn mask(&mut self, node: &mut Node) {
        note(node, &mut self.private);
        node.value = Value::Template(PRIVATE.into());
    }
}
