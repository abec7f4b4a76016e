//! Which of a stage's outputs a reference means.

use super::error::Result;
use super::reference::Reference;
use super::tree::Span;
use crate::engine::{Catalog, InputKind, OpSpec};
use indexmap::IndexSet;
use std::sync::Arc;

/// The output that a reference names, or else the one that the input can only mean. `None` is all of them.
pub fn output_for(
    catalog: &Catalog,
    op: &OpSpec,
    files: &IndexSet<String>,
    reference: &Reference,
    kind: &InputKind,
    at: &Span,
) -> Result<Option<Arc<str>>> {
    let name = reference.stage;
    let results: Vec<&str> = files
        .iter()
        .map(String::as_str)
        .filter(|file| !op.is_log(file))
        .collect();
    let wanted = kind.format().and_then(|name| catalog.find_format(name));
    let in_format = op.outputs.iter().find(|output| {
        (output.format.zip(wanted))
            .is_some_and(|(name, wanted)| name == wanted.name || wanted.also_reads.contains(&name))
    });
    let file = match (reference.output, in_format, &results[..]) {
        (Some(file), ..) if files.contains(file) => file,
        (Some(file), ..) => {
            return Err(at
                .error(format!("the stage `{name}` has no output `{file}`"))
                .suggest(file, files));
        }
        _ if *kind == InputKind::Named => return Ok(None),
        (None, Some(output), _) => output.file,
        // A script's only output, whose format nothing states.
        (None, None, [only]) if op.output(only).is_none() => only,
        _ => {
            let wanted = kind
                .format()
                .map_or("one file".into(), |format| format!("`{format}`"));
            let error = at.error(format!("this input takes {wanted}, which the stage `{name}` (op `{}`) does not give by default", op.name));
            return Err(error.help(format!(
                "name an output, as `@{name}/FILE`: it has {}",
                results.join(", ")
            )));
        }
    };
    Ok(Some(file.into()))
}
