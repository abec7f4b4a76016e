//! Everything that a result depends on. The same record is hashed for the key and shown to users.

use super::{Digest, Key, Labels};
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
    /// For a user's script: its program's hash, and what each of its `versions` commands prints.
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
    Unavailable(String),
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

    /// What differs from an earlier task, inputs aside, in users' terms.
    pub fn changes_since(&self, earlier: &Self) -> Vec<String> {
        if self.op != earlier.op {
            return vec![format!("op {} → {}", earlier.op, self.op)];
        }
        let shown = |value: Option<&Value>| match value {
            Some(Value::String(text)) if !text.contains(char::is_whitespace) => text.clone(),
            value => value.map_or("unset".into(), Value::to_string),
        };
        let names: BTreeSet<_> = self
            .parameters
            .keys()
            .chain(earlier.parameters.keys())
            .collect();
        let mut changes: Vec<String> = names
            .into_iter()
            .map(|name| {
                (
                    name,
                    earlier.parameters.get(name),
                    self.parameters.get(name),
                )
            })
            .filter(|(_, before, now)| before != now)
            .map(|(name, before, now)| format!("{name} {} → {}", shown(before), shown(now)))
            .collect();
        let tools = self
            .tools
            .iter()
            .filter(|(name, now)| earlier.tools.get(*name).is_some_and(|it| it != *now));
        changes.extend(tools.map(|(name, _)| format!("{name} changed")));
        if self.revision != earlier.revision || self.built_in != earlier.built_in {
            changes.push(format!(
                "this version of itemflow computes `{}` differently",
                self.op
            ));
        }
        changes
    }
}
