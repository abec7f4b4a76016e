//! The ways in which a task differs from an earlier one, which are the reasons to run it again.

use serde::{Serialize, Serializer};
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Change {
    NeverRun,
    /// Nothing differs, but the result has been collected.
    Evicted,
    /// The op, a parameter or an input is set to something else.
    Setting {
        name: String,
        before: String,
        now: String,
    },
    /// The op of this name has another revision, or other built-in data.
    Revision(String),
    /// A file, a stage's output or a script's tool, with the packages in it that differ.
    Content {
        of: String,
        packages: Vec<String>,
    },
    /// What a stage that has yet to run will give.
    Pending(String),
    /// Only the results differ.
    Unexplained,
    InputRemoved(String),
    InputMembers(String),
    ToolAdded(String),
    ToolRemoved(String),
}

impl Change {
    pub fn setting(name: &str, before: String, now: String) -> Self {
        let name = name.into();
        Self::Setting { name, before, now }
    }

    pub fn content(of: String) -> Self {
        let packages = Vec::new();
        Self::Content { of, packages }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST_NAMED: usize = 5;
        match self {
            Self::NeverRun => write!(f, "not run before"),
            Self::Evicted => write!(f, "its result is no longer in the cache"),
            Self::Setting { name, before, now } => write!(f, "{name} {before} → {now}"),
            Self::Revision(op) => write!(f, "this version of itemflow computes `{op}` differently"),
            Self::Content { of, packages } => {
                let (named, rest) = packages.split_at(packages.len().min(MOST_NAMED));
                match (named.join(", "), rest.len()) {
                    _ if named.is_empty() => write!(f, "{of} changed"),
                    (named, 0) => write!(f, "{of} changed ({named})"),
                    (named, more) => write!(f, "{of} changed ({named} and {more} more)"),
                }
            }
            Self::Unexplained => write!(f, "other results from the same parameters and inputs"),
            Self::Pending(source) => write!(f, "if {source} changes"),
            Self::InputRemoved(name) => write!(f, "`{name}` is no longer set"),
            Self::InputMembers(name) => write!(f, "`{name}` has other members"),
            Self::ToolAdded(name) => write!(f, "{name} now counts"),
            Self::ToolRemoved(name) => write!(f, "{name} no longer counts"),
        }
    }
}

impl Serialize for Change {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
