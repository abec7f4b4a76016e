//! `--set` and `--base`: what they change, and how they name the results folder.

use super::error::Result;
use super::tree::{self, Node, Source, Span, Table, Value};
use crate::store::{Digest, path_safe, shortened};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

pub struct Override {
    pub target: Target,
    /// The override as a pipeline file would say it.
    pub layer: Table,
    pub at: Span,
    name: String,
    value: String,
}

pub enum Target {
    Var(String),
    Stage(String),
}

impl Override {
    pub fn parse(text: &str) -> Result<Self> {
        let at = Span {
            source: Source::new("--set".into(), text, PathBuf::new()),
            range: 0..text.len(),
        };
        let malformed = || at.error("--set takes VAR=VALUE or STAGE.PARAMETER=VALUE");
        let (name, value) = text.split_once('=').ok_or_else(malformed)?;
        let (name, value) = (name.trim(), value.trim());
        let parts = tree::parse_dotted_key(name, &at)?;
        let parts: Vec<&str> = parts.iter().map(String::as_str).collect();
        let (section, path, target) = match parts[..] {
            [var] | ["each", var, ..] => ("vars", &parts[..], Target::Var(var.into())),
            ["vars", var] | ["vars", "each", var, ..] => {
                ("vars", &parts[1..], Target::Var(var.into()))
            }
            ["stage", stage, _, ..] => ("stage", &parts[1..], Target::Stage(stage.into())),
            [stage, _, ..] => ("stage", &parts[..], Target::Stage(stage.into())),
            [] => return Err(malformed()),
        };
        let wrap =
            |node, part: &&str| Node::new(Value::Table([((*part).to_owned(), node)].into()), &at);
        let nested = path
            .iter()
            .rev()
            .fold(tree::parse_value_or_text(value, &at), wrap);
        let (name, value) = (path.join("."), value.to_owned());
        Ok(Self {
            target,
            layer: [(section.to_owned(), nested)].into(),
            at,
            name,
            value,
        })
    }

    pub fn is_of_var(&self) -> bool {
        matches!(self.target, Target::Var(_))
    }
}

/// A JSON object of names and values, as they would be typed after `--set`. So a program need not write TOML, and
/// its runs are named as a person's are.
pub fn overrides_from_json(json: &str) -> std::result::Result<Vec<String>, String> {
    let object: serde_json::Map<String, serde_json::Value> = serde_json::from_str(json)
        .map_err(|error| format!("this is not a JSON object: {error}"))?;
    let typed = |(name, value): (String, serde_json::Value)| {
        let value = <toml::Value as serde::Deserialize>::deserialize(value)
            .map_err(|_| format!("`{name}` has a missing value, which a pipeline cannot hold"))?;
        let is_plain = |text: &str| {
            text == text.trim()
                && toml::de::DeValue::parse(text).is_err()
                && text.parse::<f64>().is_err()
        };
        Ok(match value.as_str().filter(|text| is_plain(text)) {
            Some(text) => format!("{name}={text}"),
            None => format!("{name}={value}"),
        })
    };
    object.into_iter().map(typed).collect()
}

/// `+vocab.min_df=35+…`, or nothing. The order of the overrides does not matter.
pub fn short_form<'a>(
    overrides: impl Iterator<Item = &'a Override>,
    base: Option<String>,
) -> String {
    let mut values: BTreeSet<(&str, &str)> = BTreeSet::new();
    values.extend(
        overrides
            .map(|it| (it.name.as_str(), it.value.as_str()))
            .collect::<BTreeMap<_, _>>(),
    );
    values.extend(base.as_deref().map(|name| ("base", name)));
    let parts = values
        .into_iter()
        .map(|(name, value)| format!("+{}={}", path_safe(name), short_value(value)));
    shortened(parts.collect(), 100)
}

/// A value that would not read well in a folder's name becomes its last word and a hash.
fn short_value(value: &str) -> String {
    const LONGEST: usize = 24;
    if path_safe(value) == value && value.len() <= LONGEST {
        return value.to_owned();
    }
    let mut words = value.rsplit(|it: char| !(it.is_ascii_alphanumeric() || "-_.".contains(it)));
    let word: String = words
        .find(|word| !word.is_empty())
        .unwrap_or_default()
        .chars()
        .take(LONGEST)
        .collect();
    format!("{word}~{}", Digest::of(value.as_bytes()).short(6))
}
