//! The files at or below a path, and one digest of their contents.

use super::words::is_code;
use crate::engine::sources::file_hashes::FileHashes;
use crate::store::{CACHE_MARKER, Digest, FileStamp};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

/// What programs leave in a folder, and no script reads.
const LITTER: [&str; 6] = [
    "__pycache__",
    ".git",
    ".DS_Store",
    ".Rhistory",
    ".ipynb_checkpoints",
    "Thumbs.db",
];
/// What an installer notes in a `.dist-info` folder about where and how it ran.
const INSTALLERS_NOTES: [&str; 4] = ["RECORD", "INSTALLER", "REQUESTED", "direct_url.json"];

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Keep {
    All,
    /// What Python could import: modules, and packages with their data.
    Importable,
}

/// Each file's path below the root, in order. A root that is a file has the empty path.
pub struct Tree {
    root: PathBuf,
    pub files: Vec<(String, Metadata)>,
}

/// The files of a folder that is given as an input, by their paths in it.
pub fn input_folder(folder: &Path) -> Vec<String> {
    let tree = Tree::read(folder, Keep::All, usize::MAX);
    tree.files.into_iter().map(|(name, _)| name).collect()
}

fn join(root: &Path, name: &str) -> PathBuf {
    match name {
        "" => root.into(),
        _ => root.join(name),
    }
}

fn entries(folder: &Path) -> std::io::Result<Vec<String>> {
    let names = fs::read_dir(folder)?.flatten();
    let mut names = Vec::from_iter(names.filter_map(|it| it.file_name().into_string().ok()));
    names.retain(|name| !LITTER.contains(&name.as_str()) && !name.starts_with("._"));
    if folder.extension().is_some_and(|it| it == "dist-info") {
        names.retain(|name| !INSTALLERS_NOTES.contains(&name.as_str()));
    }
    names.sort();
    Ok(names)
}

/// The names in a folder, or none if it cannot be read.
pub fn names_in(folder: &Path) -> Vec<String> {
    entries(folder).unwrap_or_default()
}

impl Tree {
    /// Follows links. It stops once it has more than `limit` files.
    pub fn read(root: &Path, keep: Keep, limit: usize) -> Self {
        let mut tree = Self {
            root: root.into(),
            files: Vec::new(),
        };
        tree.visit(String::new(), keep, limit, &mut Vec::new());
        tree
    }

    /// A folder's own entries, whose times change when a package is installed or removed.
    pub fn top(root: &Path) -> Self {
        let entry = |name: String| root.join(&name).metadata().ok().map(|it| (name, it));
        Self {
            root: root.into(),
            files: names_in(root).into_iter().filter_map(entry).collect(),
        }
    }

    /// `links` are the linked folders that led here, so that a loop ends.
    fn visit(&mut self, name: String, mut keep: Keep, limit: usize, links: &mut Vec<PathBuf>) {
        let path = join(&self.root, &name);
        let Ok(metadata) = path.metadata() else {
            return;
        };
        if metadata.is_file() && (keep == Keep::All || name.is_empty() || is_code(&name)) {
            return self.files.push((name, metadata));
        } else if !metadata.is_dir() {
            return;
        }
        // A folder that cannot be listed stands for its files, and cannot be hashed either.
        let Ok(names) = entries(&path) else {
            return self.files.push((name, metadata));
        };
        let holds = |name: &str| names.iter().any(|it| it == name);
        if holds(CACHE_MARKER)
            || keep == Keep::Importable && !name.is_empty() && holds("pyvenv.cfg")
        {
            return;
        }
        if holds("__init__.py") && !name.is_empty() {
            keep = Keep::All;
        }
        let depth = links.len();
        if path.is_symlink() {
            let target = path.canonicalize().unwrap_or_default();
            let holder = path.parent().and_then(|it| it.canonicalize().ok());
            let is_above = holder.is_some_and(|it| it.starts_with(&target));
            if links.contains(&target) || is_above {
                return;
            }
            links.push(target);
        }
        for entry in &names {
            if self.files.len() > limit {
                break;
            }
            if keep == Keep::All || !entry.starts_with('.') {
                let below = format!("{name}{}{entry}", if name.is_empty() { "" } else { "/" });
                self.visit(below, keep, limit, links);
            }
        }
        links.truncate(depth);
    }

    pub fn stamp(&self) -> Option<FileStamp> {
        FileStamp::of_many(&self.root, &self.files)
    }

    /// A digest for each package or other entry at the top, where `numpy` and `numpy-2.0.dist-info` are one.
    pub fn parts(&self, hashes: Option<&FileHashes>) -> BTreeMap<String, Digest> {
        let mut parts: BTreeMap<&str, Vec<(String, Metadata)>> = BTreeMap::new();
        for file in &self.files {
            let top = file.0.split(['/', '-']).next().unwrap_or_default();
            let part = parts.entry(top.trim_end_matches(".py"));
            part.or_default().push(file.clone());
        }
        let digest = |files: &[(String, Metadata)]| {
            let compute = || self.hash(files);
            match hashes {
                Some(hashes) => hashes.of_many(FileStamp::of_many(&self.root, files), compute),
                None => compute(),
            }
        };
        (parts.into_iter())
            .map(|(name, files)| (name.into(), digest(&files)))
            .collect()
    }

    /// A file that we cannot read, the script cannot read either.
    fn hash(&self, files: &[(String, Metadata)]) -> Digest {
        let digest = |name: &str| Digest::of_file(&join(&self.root, name)).ok();
        match files {
            [(name, _)] if name.is_empty() => digest(name).unwrap_or(Digest::of(&[])),
            _ => digest_of(
                files
                    .iter()
                    .filter_map(|(name, _)| Some((name, digest(name)?))),
            ),
        }
    }
}

/// One digest of named digests. That of a lone file is the file's own.
pub fn digest_of<'a>(parts: impl IntoIterator<Item = (&'a String, Digest)>) -> Digest {
    match &Vec::from_iter(parts)[..] {
        [(name, digest)] if name.is_empty() => *digest,
        parts => {
            let lines = parts
                .iter()
                .map(|(name, digest)| format!("{name}\0{digest}\n"));
            Digest::of(String::from_iter(lines).as_bytes())
        }
    }
}
