//! What an op says of itself in a report's methods paragraph.

use super::{Read, StageView};
use base::wording::{joined, span};
use indexmap::IndexSet;
use report::methods::Reference;
use serde_json::Value;

/// A sentence in which `{name}` stands for the values of a parameter, for the sources of an input, or as `{tasks}` for their number.
#[derive(Clone, Copy)]
pub struct Method {
    pub sentence: &'static str,
    pub references: &'static [Reference],
}

impl Method {
    pub const fn new(sentence: &'static str, references: &'static [Reference]) -> Option<Self> {
        Some(Self {
            sentence,
            references,
        })
    }

    /// For all the stages of one op. `None` if they leave one of its parameters unset.
    pub fn filled(self, stages: &[StageView]) -> Option<String> {
        let mut parts = self.sentence.split('{');
        let start = parts.next()?.to_owned();
        parts.try_fold(start, |text, part| {
            let (name, rest) = part.split_once('}')?;
            Some(text + &values(name, stages)? + rest)
        })
    }
}

fn values(name: &str, stages: &[StageView]) -> Option<String> {
    let tasks = || stages.iter().flat_map(|stage| stage.available());
    if name == "tasks" {
        return span([tasks().count() as f64], 0);
    }
    let mut values = IndexSet::new();
    for task in tasks() {
        values.extend(
            task.ingredients()
                .parameters
                .get(name)
                .map(|value| match value {
                    Value::String(text) => text.clone(),
                    other => other.to_string(),
                }),
        );
        values.extend(
            task.reads
                .get(name)
                .into_iter()
                .flatten()
                .filter_map(|read| {
                    let &Read::Source(at) = read else { return None };
                    let source = &task.stage.study.outline.sources[at];
                    let revision = source
                        .revision
                        .as_ref()
                        .map(|it| format!(" (revision {it:.8})"));
                    Some(source.name.clone() + &revision.unwrap_or_default())
                }),
        );
    }
    (!values.is_empty()).then(|| joined(&Vec::from_iter(values)))
}
