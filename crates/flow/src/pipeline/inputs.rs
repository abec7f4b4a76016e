//! What may stand for an input: references, files, patterns, downloads and models.

use super::axes::Context;
use super::error::{PipelineError, Result};
use super::files::suggest_neighbour;
use super::template::{evaluate, is_reference};
use super::tree::{Node, Table, Value};
use super::walk::files_matching;
use crate::engine::{External, InputKind, Labels, Listings, Source, input_folder};
use crate::store::{Digest, is_below, real_path};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// One thing written for an input, with its label or file name if it stood in a table.
pub struct Leaf {
    pub label: Option<String>,
    pub node: Node,
}

pub enum Found {
    Present(Vec<External>),
    /// Not on disk, which is an error only if the task is needed.
    Absent(PipelineError),
}

/// Takes an input's value apart. References are substituted now, since they bring axes; the rest
/// waits, since it may use those axes.
pub fn leaves(node: &Node, kind: &InputKind, vars: &Table, context: &Context) -> Result<Vec<Leaf>> {
    let early = |node: &Node| match (evaluate(node, vars, context), &node.value) {
        (Err(error), Value::Template(text)) if is_reference(text) => Err(error),
        (
            Ok(Node {
                value: Value::Text { .. },
                ..
            })
            | Err(_),
            _,
        ) => Ok(node.clone()),
        (evaluated, _) => evaluated,
    };
    let node = early(node)?;
    let leaf = |label: Option<String>, node: &Node| {
        Ok(Leaf {
            label,
            node: early(node)?,
        })
    };
    let leaves: Vec<Leaf> = match (&node.value, kind) {
        (Value::List(members), InputKind::RawFiles) => {
            members.iter().map(|it| leaf(None, it)).collect()
        }
        (Value::Table(table), InputKind::Gathered { .. }) if !table.contains_key("url") => table
            .iter()
            .map(|(label, it)| leaf(Some(label.clone()), it))
            .collect(),
        (Value::Table(table), InputKind::Named) => {
            let named = |(name, it): (&String, &Node)| match is_below(name) {
                true => leaf(Some(name.clone()), it),
                false => Err(it.key.error(format!(
                    "`{name}` must be a plain relative path, such as `data/y.csv`"
                ))),
            };
            return table.iter().map(named).collect();
        }
        (_, InputKind::Named) => Err(node
            .at
            .error("this is a table of file name → reference or path")),
        (Value::List(_), InputKind::Gathered { .. }) => {
            let error = node.at.error("each of these needs a label");
            Err(error.help("write a table, such as { first = \"@a\", second = \"@b\" }"))
        }
        _ => leaf(None, &node).map(|only| vec![only]),
    }?;
    if leaves.is_empty() {
        return Err(node.at.error("this input is empty"));
    }
    Ok(leaves)
}

/// What a substituted leaf that is not a reference names.
pub fn externals(node: &Node, kind: &InputKind, listings: &mut Listings) -> Result<Found> {
    match (&node.value, kind) {
        (Value::Text { text, base }, InputKind::Model) => model(text, &base.folder, node),
        (_, InputKind::Model) => Err(node
            .at
            .error("a model is a hub name, or a folder that is absolute or starts with a dot")),
        (Value::Text { text, .. }, _)
            if text.starts_with("http://") || text.starts_with("https://") =>
        {
            Err(node
                .at
                .error("a download needs its hash")
                .help("write { url = \"…\", blake3 = \"…\" }"))
        }
        (Value::Text { text, base }, _) => {
            let path = tidy(&base.folder.join(text));
            if listings.is_file(&path) {
                return Ok(Found::Present(vec![External::File(path)]));
            }
            let names_many =
                *kind == InputKind::RawFiles && (text.contains(['*', '?', '[']) || path.is_dir());
            Ok(files(path, names_many, node).map_or_else(Found::Absent, Found::Present))
        }
        (Value::Table(table), _) => with_settings(table, node, kind, listings),
        (Value::Reference(_), _) => Err(node
            .at
            .error("a reference cannot use an axis that its stage only inherits")),
        _ => Err(node
            .at
            .error("this input takes a reference such as \"@stage\", or a file's path")),
    }
}

/// If a script's input is a folder, each file in it with its path there.
pub fn folder_files(node: &Node, kind: &InputKind) -> Result<Option<Vec<(String, External)>>> {
    let (Value::Text { text, base }, InputKind::Named) = (&node.value, kind) else {
        return Ok(None);
    };
    let folder = tidy(&base.folder.join(text));
    if !folder.is_dir() {
        return Ok(None);
    } else if real_path(&base.folder).starts_with(real_path(&folder)) {
        let error = node
            .at
            .error("this folder holds the pipeline, so each run would change it");
        return Err(error.help("name the files or subfolders that the script reads"));
    }
    let file = |name: String| (name.clone(), External::File(folder.join(name)));
    match Vec::from_iter(input_folder(&folder).into_iter().map(file)) {
        files if files.is_empty() => Err(node
            .at
            .error(format!("there is no file in {}", folder.display()))),
        files => Ok(Some(files)),
    }
}

/// A `path` or a download, and whatever else the table says about reading it.
fn with_settings(
    table: &Table,
    node: &Node,
    kind: &InputKind,
    listings: &mut Listings,
) -> Result<Found> {
    let (found, own): (_, &[&str]) = match table.get("path") {
        Some(path) if matches!(path.value, Value::Text { .. }) => {
            (externals(path, kind, listings)?, &["path"])
        }
        Some(path) => return Err(path.at.error("`path` must be a file's path")),
        None => (
            Found::Present(vec![download(table, node)?]),
            &["url", "blake3"],
        ),
    };
    let mut settings = serde_json::Map::new();
    for (name, value) in table
        .iter()
        .filter(|(name, _)| !own.contains(&name.as_str()))
    {
        if kind.format().is_none() {
            let error = value.key.error(format!("`{name}` cannot be set here"));
            return Err(error.help("this op reads the file itself, by the stage's own parameters"));
        }
        settings.insert(name.clone(), value.to_json()?);
    }
    let mut settings = serde_json::Value::Object(settings);
    settings.sort_all_objects();
    Ok(match found {
        Found::Present(files) if table.len() > own.len() => {
            let set = |file| External::WithSettings(Box::new(file), settings.clone().into());
            Found::Present(files.into_iter().map(set).collect())
        }
        found => found,
    })
}

fn files(path: PathBuf, names_many: bool, node: &Node) -> Result<Vec<External>> {
    if names_many {
        let found = files_matching(&path).map_err(|problem| node.at.error(problem))?;
        Ok(found.into_iter().map(External::File).collect())
    } else if path.exists() {
        Err(node.at.error(format!("{} is not a file", path.display())))
    } else {
        Err(suggest_neighbour(
            node.at
                .error(format!("there is no file {}", path.display())),
            &path,
        ))
    }
}

fn model(text: &str, from: &Path, node: &Node) -> Result<Found> {
    if !text.starts_with('.') && !Path::new(text).is_absolute() {
        let name = text.parse().map_err(|error| {
            node.at
                .error(error)
                .help(format!("for a folder, write \"./{text}\""))
        })?;
        return Ok(Found::Present(vec![External::HubModel(name)]));
    }
    let folder = tidy(&from.join(text));
    if folder.is_dir() {
        return Ok(Found::Present(vec![External::ModelFolder(folder)]));
    }
    Ok(Found::Absent(suggest_neighbour(
        node.at
            .error(format!("there is no folder {}", folder.display())),
        &folder,
    )))
}

fn download(table: &Table, node: &Node) -> Result<External> {
    let (Some(url), Some(hash)) = (table.get("url"), table.get("blake3")) else {
        return Err(node
            .at
            .error("a download is written { url = \"…\", blake3 = \"…\" }, and a file with settings { path = \"…\", … }"));
    };
    let blake3 = Digest::try_from(hash.string("`blake3`")?.to_owned()).map_err(|_| {
        hash.at
            .error("a BLAKE3 hash is 64 hexadecimal digits, as `b3sum` prints it")
    })?;
    Ok(External::Url {
        url: url.string("`url`")?.to_owned(),
        blake3,
    })
}

/// The folders and patterns of a list may overlap.
pub fn keep_each_file_once(members: &mut Vec<(Labels, Source)>) {
    let mut seen = HashSet::new();
    members.retain(|(_, source)| match source {
        Source::External(External::File(path)) => {
            seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone()))
        }
        _ => true,
    });
}

/// Drops the `./` parts, for messages.
fn tidy(path: &Path) -> PathBuf {
    path.components().collect()
}
