//! What a pipeline may say about reading a table: which sheet, and what its columns stand for.

use crate::encoding::Encoding;
use base::wording::first_few;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReadOptions {
    /// The sheet, if the file is a workbook.
    pub sheet: Option<String>,
    /// The encoding of a text file that is not UTF-8 and has no byte-order mark.
    pub encoding: Option<Encoding>,
    /// For each name that the format uses, the file's name for that column.
    pub columns: BTreeMap<String, String>,
    /// Columns to pass over.
    pub ignore: BTreeSet<String>,
}

impl ReadOptions {
    /// Gives the columns their new names. One that is ignored, or whose name another takes, loses its own.
    pub(super) fn rename(&self, header: &mut [String]) -> Result<(), String> {
        let original = header.to_vec();
        for name in header.iter_mut() {
            let mut hidden = self.ignore.iter().chain(self.columns.keys());
            if hidden.any(|other| other.trim().to_lowercase() == name.to_lowercase()) {
                name.clear();
            }
        }
        let mut taken = BTreeSet::new();
        for (ours, theirs) in &self.columns {
            let column = position(&original, theirs)?.ok_or_else(|| {
                format!(
                    "`columns` names `{theirs}`, but the header has {}; write it as \
                     `{{ {ours} = \"the name in the file\" }}`",
                    first_few(&original)
                )
            })?;
            if !taken.insert(column) {
                return Err(format!("`columns` names `{theirs}` twice; keep one"));
            }
            header[column].clone_from(ours);
        }
        Ok(())
    }
}

/// The column of this name, in any letter case.
pub(super) fn position(header: &[String], name: &str) -> Result<Option<usize>, String> {
    let wanted = name.trim().to_lowercase();
    let mut matches = (0..header.len()).filter(|&at| header[at].to_lowercase() == wanted);
    match (matches.next(), matches.next()) {
        (Some(_), Some(_)) => Err(format!("two columns are named `{name}`; rename one")),
        (column, _) => Ok(column),
    }
}
