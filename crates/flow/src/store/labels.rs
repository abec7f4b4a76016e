//! A task's label on each of its axes.

use base::small_map::SmallMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use std::cmp::Ordering;
use std::fmt;

/// Axis → label. Labels order as people expect, numbers first and by value, so that a table's
/// rows do not depend on the order in which the pipeline happens to list them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Labels(SmallMap<String, String>);

impl Labels {
    pub fn get(&self, axis: &str) -> Option<&str> {
        self.0.get(axis).map(String::as_str)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0
            .iter()
            .map(|(axis, label)| (axis.as_str(), label.as_str()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Where the task's files are published, below its pipeline's folder.
    pub fn task_folder(&self, stage: &str) -> String {
        if self.is_empty() {
            stage.to_owned()
        } else {
            format!("{stage}/{}", self.folder_name())
        }
    }

    /// `axis=label,…`, safe as the name of a folder.
    pub fn folder_name(&self) -> String {
        let pairs = self
            .iter()
            .map(|(axis, label)| format!("{axis}={}", path_safe(label)));
        shortened(pairs.collect::<Vec<_>>().join(","), 200)
    }

    /// As a person would say them: `content, depth 4`. A bare number or letter takes its axis's name.
    pub fn spoken(&self) -> String {
        let spoken =
            |(axis, label): (&str, &str)| match label.parse::<f64>().is_ok() || label.len() == 1 {
                true => format!("{axis} {label}"),
                false => label.into(),
            };
        Vec::from_iter(self.iter().map(spoken)).join(", ")
    }

    /// `stage[axis=label, …]`, as a reference would pick the task.
    pub fn task_name(&self, stage: &str) -> String {
        if self.is_empty() {
            stage.to_owned()
        } else {
            format!("{stage}[{self}]")
        }
    }
}

/// Percent-encodes whatever could mean something in a path, on any system.
pub fn path_safe(text: &str) -> String {
    const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    let encoded = utf8_percent_encode(text, UNSAFE).to_string();
    // Windows drops a name's final dot.
    match encoded.strip_suffix('.') {
        Some(rest) => format!("{rest}%2E"),
        None => encoded,
    }
}

/// Cuts a name to `limit` characters, ending it with a hash so that different names stay different.
pub fn shortened(name: String, limit: usize) -> String {
    const HASH_DIGITS: usize = 10;
    if name.chars().count() <= limit {
        return name;
    }
    let kept: String = name
        .chars()
        .take(limit.saturating_sub(HASH_DIGITS + 1))
        .collect();
    format!(
        "{kept}~{}",
        super::Digest::of(name.as_bytes()).short(HASH_DIGITS)
    )
}

pub fn natural_order(a: &str, b: &str) -> Ordering {
    let by_value = match (a.parse::<f64>(), b.parse::<f64>()) {
        (Ok(a), Ok(b)) => a.total_cmp(&b),
        (a, b) => a.is_err().cmp(&b.is_err()),
    };
    by_value.then_with(|| a.cmp(b))
}

impl Ord for Labels {
    fn cmp(&self, other: &Self) -> Ordering {
        let pairs = self.iter().zip(other.iter());
        pairs
            .filter(|(a, b)| a != b)
            .map(|(a, b)| a.0.cmp(b.0).then_with(|| natural_order(a.1, b.1)))
            .next()
            .unwrap_or_else(|| self.0.len().cmp(&other.0.len()))
    }
}

impl PartialOrd for Labels {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<A: Into<String>, L: Into<String>> FromIterator<(A, L)> for Labels {
    fn from_iter<I: IntoIterator<Item = (A, L)>>(pairs: I) -> Self {
        Self(
            pairs
                .into_iter()
                .map(|(axis, label)| (axis.into(), label.into()))
                .collect(),
        )
    }
}

impl fmt::Display for Labels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs: Vec<_> = self
            .iter()
            .map(|(axis, label)| format!("{axis}={label}"))
            .collect();
        f.write_str(&pairs.join(", "))
    }
}
