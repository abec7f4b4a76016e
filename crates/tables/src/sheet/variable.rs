//! What an SPSS or a Stata file says of a column: its label, its values' labels, and the values that are missing.

use ambers::MissingSpec;
use std::collections::HashMap;

pub struct Variable {
    pub is_weight: bool,
    pub label: String,
    pub missing: Vec<MissingSpec>,
    /// By the value as it is written in the text.
    pub value_labels: HashMap<String, String>,
}

impl Variable {
    /// Whether a value is user-missing.
    pub fn is_missing(&self, code: &str) -> bool {
        let number = code.parse::<f64>().ok();
        self.missing.iter().any(|missing| match missing {
            MissingSpec::Value(value) => number == Some(*value),
            MissingSpec::Range { lo, hi } => number.is_some_and(|it| (*lo..=*hi).contains(&it)),
            MissingSpec::StringValue(text) => text.trim() == code,
        })
    }

    pub fn value_label(&self, code: &str) -> Option<&str> {
        self.value_labels.get(code).map(String::as_str)
    }
}
