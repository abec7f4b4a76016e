//! Everything that a result depends on. The same record is hashed for the key and shown to users.

use super::{Change, Digest, Key, Labels, Reason};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ingredients {
    pub op: String,
    pub revision: u32,
    /// With defaults filled in, and the keys of nested tables sorted.
    pub parameters: BTreeMap<String, Value>,
    /// Digests of the built-in data that the task reads.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub built_in: BTreeMap<String, String>,
    /// For a user's script: what it can read besides its inputs, and what each of its `versions` commands prints.
    /// A list of packages has a line for each, with a tab after its name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tools: BTreeMap<String, String>,
    pub inputs: BTreeMap<String, Vec<Ingredient>>,
    /// For one shard of a sharded op: the digest of its piece of the work.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Digest>,
}

/// One member of an input. Only gathered members have labels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ingredient {
    #[serde(default, skip_serializing_if = "Labels::is_empty")]
    pub labels: Labels,
    pub content: Content,
    /// The revision of the format that reads it, if it is not in that format's canonical form, as a script's file is not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reader: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    /// The extension counts because it decides how the bytes are read.
    File {
        blake3: Digest,
        extension: String,
    },
    /// All the outputs of a task, by name.
    Folder(BTreeMap<String, Digest>),
    /// The SHA-256 of each of a model's files, which is what a hub can tell without sending them,
    /// and of each setting in its other files that changes the vectors.
    Model(BTreeMap<String, String>),
    Unavailable(Reason),
}

impl Ingredients {
    /// The BLAKE3 hash of the compact JSON form, whose field order is fixed.
    pub fn key(&self) -> serde_json::Result<Key> {
        Ok(Key(Digest::of(&serde_json::to_vec(self)?)))
    }

    /// A digest of everything but the inputs. A task whose recipe the cache has never seen must run.
    pub fn recipe(&self) -> serde_json::Result<Digest> {
        let recipe = (
            &self.op,
            self.revision,
            &self.parameters,
            &self.built_in,
            &self.tools,
        );
        Ok(Digest::of(&serde_json::to_vec(&recipe)?))
    }

    /// What differs from an earlier task, inputs aside.
    pub fn changes_since(&self, earlier: &Self) -> Vec<Change> {
        if self.op != earlier.op {
            return vec![Change::setting("op", earlier.op.clone(), self.op.clone())];
        }
        let shown = |value: Option<&Value>| match value {
            Some(Value::String(text)) if !text.contains(char::is_whitespace) => text.clone(),
            value => value.map_or("unset".into(), Value::to_string),
        };
        let mut changes = Vec::new();
        for name in BTreeSet::from_iter(self.parameters.keys().chain(earlier.parameters.keys())) {
            let (before, now) = (earlier.parameters.get(name), self.parameters.get(name));
            if before != now {
                changes.push(Change::setting(name, shown(before), shown(now)));
            }
        }
        if self.revision == earlier.revision {
            let names = BTreeSet::from_iter(self.tools.keys().chain(earlier.tools.keys()));
            changes.extend(names.into_iter().filter_map(|name| {
                tool_change(name, earlier.tools.get(name), self.tools.get(name))
            }));
        }
        if self.revision != earlier.revision || self.built_in != earlier.built_in {
            changes.push(Change::Revision(self.op.clone()));
        }
        changes
    }
}

/// How one of a script's tools differs, and in which packages.
fn tool_change(name: &str, before: Option<&String>, now: Option<&String>) -> Option<Change> {
    let (before, now) = match (before, now) {
        (Some(before), Some(now)) if before != now => (before, now),
        (None, Some(_)) => return Some(Change::ToolAdded(name.into())),
        (Some(_), None) => return Some(Change::ToolRemoved(name.into())),
        _ => return None,
    };
    let [before, now] = [before, now].map(|it| BTreeSet::from_iter(it.lines()));
    let packages =
        (before.symmetric_difference(&now)).filter_map(|it| Some(it.split_once('\t')?.0));
    Some(Change::Content {
        of: name.into(),
        packages: Vec::from_iter(BTreeSet::from_iter(packages.map(String::from))),
    })
}
