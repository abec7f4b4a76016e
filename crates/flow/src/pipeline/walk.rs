//! Finds the files below a folder or that match a pattern, each once however many links lead to it.

use glob::{MatchOptions, Pattern};
use std::collections::{HashSet, VecDeque};
use std::fs;
use std::path::{Component, Path, PathBuf};

/// Hidden files, such as the `._name` twins that macOS leaves, are not data.
const VISIBLE: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: false,
    require_literal_leading_dot: true,
};

/// The files that a pattern matches, or all below a folder, sorted. Folders that exist are taken literally, whatever their names hold.
pub fn files_matching(pattern: &Path) -> Result<Vec<PathBuf>, String> {
    let folder = (pattern.ancestors().find(|folder| folder.is_dir())).unwrap_or(Path::new(""));
    let rest = match folder == pattern {
        true => Path::new("**/*"),
        false => pattern.strip_prefix(folder).unwrap_or(pattern),
    };
    let mut found = vec![Entry {
        path: folder.into(),
        by_link: false,
    }];
    for part in rest.components() {
        let text = part.as_os_str().to_string_lossy();
        let name = Pattern::new(&text)
            .map_err(|error| format!("this is not a valid pattern: {}", error.msg))?;
        let mut next = Vec::new();
        for folder in found.into_iter().filter(|it| it.place().is_dir()) {
            match part {
                Component::ParentDir => next.push(Entry {
                    path: folder.path.join(part),
                    ..folder
                }),
                _ if text == "**" => next.extend(folder.with_folders_below()?),
                _ => next.extend(folder.entries(&name)?),
            }
        }
        found = next;
    }
    found.retain(|it| it.path.is_file() && !is_left_by_windows(&it.path));
    if found.iter().any(|it| it.by_link) {
        // A file keeps its own name, and so its place in the order.
        found.sort_by(|a, b| (a.by_link, &a.path).cmp(&(b.by_link, &b.path)));
        let mut seen = HashSet::new();
        found.retain(|it| seen.insert(it.real()));
    }
    let mut files = Vec::from_iter(found.into_iter().map(|it| it.path));
    files.sort();
    files.dedup();
    if files.is_empty() {
        return Err(format!("no file matches {}", folder.join(rest).display()));
    }
    Ok(files)
}

/// Explorer's own files, and the one by which Office marks a document as open.
fn is_left_by_windows(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    ["Thumbs.db", "desktop.ini"].contains(&&*name) || name.starts_with("~$")
}

struct Entry {
    path: PathBuf,
    /// Whether a link lies on the way from where the walk began.
    by_link: bool,
}

impl Entry {
    fn place(&self) -> &Path {
        match self.path.as_os_str().is_empty() {
            true => Path::new("."),
            false => &self.path,
        }
    }

    fn real(&self) -> PathBuf {
        (self.place().canonicalize()).unwrap_or_else(|_| self.path.clone())
    }

    fn entries(&self, name: &Pattern) -> Result<Vec<Self>, String> {
        let unreadable = |error| format!("cannot read {}: {error}", self.place().display());
        let mut entries = Vec::new();
        for entry in fs::read_dir(self.place()).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            if name.matches_with(&entry.file_name().to_string_lossy(), VISIBLE) {
                entries.push(Self {
                    path: self.path.join(entry.file_name()),
                    by_link: self.by_link || entry.file_type().is_ok_and(|it| it.is_symlink()),
                });
            }
        }
        entries.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(entries)
    }

    /// Links are followed last, and never to a folder that holds this one.
    fn with_folders_below(self) -> Result<Vec<Self>, String> {
        let any = Pattern::new("*").unwrap_or_default();
        let top = self.real();
        let mut seen = HashSet::<PathBuf>::from_iter(top.ancestors().skip(1).map(PathBuf::from));
        let (mut waiting, mut folders) = (VecDeque::from([self]), Vec::new());
        while let Some(folder) = waiting.pop_front() {
            if !seen.insert(folder.real()) {
                continue;
            }
            for inner in (folder.entries(&any)?.into_iter()).filter(|it| it.path.is_dir()) {
                match inner.by_link {
                    true => waiting.push_back(inner),
                    false => waiting.push_front(inner),
                }
            }
            folders.push(folder);
        }
        Ok(folders)
    }
}
