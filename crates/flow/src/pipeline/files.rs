//! Reads pipeline files, and the files that they extend and use.

use super::error::{PipelineError, Result};
use super::tree::{self, Node, Source, Span, Table};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::{fs, io};

const MAX_DEPTH: usize = 32;
const TOP_LEVEL: [&str; 7] = [
    "description",
    "extends",
    "uses",
    "unset",
    "targets",
    "vars",
    "stage",
];

pub struct File {
    /// Its canonical path, by which it is the same file however it was named.
    pub path: PathBuf,
    pub source: Rc<Source>,
    pub table: Table,
    parent: Option<Link>,
    uses: Vec<Link>,
    depth: usize,
}

/// A file under the name that another knows it by, which `--base` does not change.
#[derive(Clone)]
pub struct Link {
    pub name: String,
    pub file: Rc<File>,
}

impl File {
    /// This file, then the one that it extends, and so on.
    pub fn lineage(self: &Rc<Self>) -> impl Iterator<Item = &Rc<Self>> {
        std::iter::successors(Some(self), |file| Some(&file.parent.as_ref()?.file))
    }

    /// What `@NAME:stage` can reach from here, the nearest first.
    pub fn reachable(self: &Rc<Self>) -> impl Iterator<Item = Link> {
        let links = self
            .lineage()
            .flat_map(|file| file.parent.iter().chain(&file.uses))
            .cloned();
        links.chain([Link {
            name: stem(Path::new(&self.source.name)),
            file: Rc::clone(self),
        }])
    }
}

#[derive(Default)]
pub struct Files {
    loaded: HashMap<PathBuf, Rc<File>>,
    /// The files being read, outermost first, with their names.
    open: Vec<(PathBuf, String)>,
    base: Option<Base>,
}

struct Base {
    file: Rc<File>,
    replaces: Rc<File>,
    used: bool,
}

impl Base {
    /// Whether a file that was read for the base's own sake extends what the base replaces.
    fn bypasses(&self, file: &Rc<File>) -> bool {
        let mut lineage = file.lineage().take_while(|it| !Rc::ptr_eq(it, &self.file));
        lineage.any(|it| Rc::ptr_eq(it, &self.replaces))
    }
}

impl Files {
    /// From now on `path` stands in for the file that it extends.
    pub fn set_base(&mut self, path: &Path) -> Result<()> {
        let file = self.load(path, None)?.file;
        let parent = file.parent.as_ref().ok_or_else(|| {
            PipelineError::new(format!(
                "--base {} extends nothing, so it stands in for nothing",
                path.display()
            ))
        })?;
        self.base = Some(Base {
            replaces: Rc::clone(&parent.file),
            file,
            used: false,
        });
        Ok(())
    }

    /// The base's name for a results folder. One that lies elsewhere could share its name with another.
    pub fn base_name(&self) -> Option<String> {
        let Base { file, replaces, .. } = self.base.as_ref()?;
        let elsewhere = file.path.parent() != replaces.path.parent();
        Some(if elsewhere {
            file.path.with_extension("").to_string_lossy().into()
        } else {
            stem(&file.path)
        })
    }

    pub fn check_base_was_used(&self) -> Result<()> {
        match &self.base {
            Some(Base {
                file,
                replaces,
                used: false,
            }) => Err(PipelineError::new(format!(
                "--base {} stands in for {}, which the pipelines do not extend or use",
                file.source.name, replaces.source.name
            ))),
            _ => Ok(()),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Rc<File>> {
        self.loaded.values()
    }

    /// `named_at` is where another file names this one.
    pub fn load(&mut self, path: &Path, named_at: Option<&Span>) -> Result<Link> {
        let unreadable = |cause: io::Error| {
            let error =
                PipelineError::at(named_at, format!("cannot read {}: {cause}", path.display()));
            match cause.kind() {
                io::ErrorKind::InvalidData => error.help("save the file as UTF-8"),
                io::ErrorKind::NotFound => suggest_neighbour(error, path),
                _ => error,
            }
        };
        let (canonical, name) = (path.canonicalize().map_err(unreadable)?, stem(path));
        if let Some(base) = &mut self.base {
            base.used |= base.replaces.path == canonical || base.file.path == canonical;
            if base.replaces.path == canonical {
                return Ok(Link {
                    name,
                    file: Rc::clone(&base.file),
                });
            }
        }
        if let Some(file) = self.loaded.get(&canonical) {
            if let Some(base) = self.base.as_ref().filter(|base| base.bypasses(file)) {
                let message = format!(
                    "--base cannot reach {}, since {} itself uses it",
                    path.display(),
                    base.file.source.name
                );
                return Err(PipelineError::at(named_at, message));
            }
            return Ok(Link {
                name,
                file: Rc::clone(file),
            });
        }
        let shown = path.display().to_string();
        if let Some(start) = self.open.iter().position(|(open, _)| *open == canonical) {
            let cycle: Vec<&str> = self.open[start..]
                .iter()
                .map(|(_, name)| name.as_str())
                .collect();
            let message = format!("these files form a cycle: {} → {shown}", cycle.join(" → "));
            return Err(PipelineError::at(named_at, message));
        }
        let too_deep = || {
            PipelineError::at(
                named_at,
                format!("`extends` and `uses` go deeper than the limit of {MAX_DEPTH} levels"),
            )
        };
        if self.open.len() > MAX_DEPTH {
            return Err(too_deep());
        }
        let text = fs::read_to_string(path).map_err(unreadable)?;
        let folder = path.parent().unwrap_or(Path::new("")).to_owned();
        self.open.push((canonical.clone(), shown.clone()));
        let file = self.read(canonical.clone(), Source::new(shown, &text, folder));
        self.open.pop();
        let file = Rc::new(file?);
        if file.depth > MAX_DEPTH {
            return Err(too_deep());
        }
        self.loaded.insert(canonical, Rc::clone(&file));
        Ok(Link { name, file })
    }

    fn read(&mut self, path: PathBuf, source: Rc<Source>) -> Result<File> {
        let table = tree::parse(&source)?;
        if let Some((name, node)) = table
            .iter()
            .find(|(name, _)| !TOP_LEVEL.contains(&name.as_str()))
        {
            return Err(node
                .key
                .error(format!("a pipeline has no setting `{name}`"))
                .suggest(name, TOP_LEVEL));
        }
        let mut follow = |node: &Node| {
            self.load(
                &source.folder.join(node.string("a file's name")?),
                Some(&node.at),
            )
        };
        let parent = table.get("extends").map(&mut follow).transpose()?;
        let uses: Vec<Link> = table
            .get("uses")
            .map_or(&[][..], Node::members)
            .iter()
            .map(follow)
            .collect::<Result<_>>()?;
        let depth = parent
            .iter()
            .chain(&uses)
            .map(|link| link.file.depth + 1)
            .max()
            .unwrap_or(0);
        Ok(File {
            path,
            source,
            table,
            parent,
            uses,
            depth,
        })
    }
}

fn stem(path: &Path) -> String {
    path.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// For a path that does not exist: suggests a name from the folder that it should be in.
pub fn suggest_neighbour(error: PipelineError, path: &Path) -> PipelineError {
    let folder = path
        .parent()
        .filter(|folder| *folder != Path::new(""))
        .unwrap_or(Path::new("."));
    let Ok(entries) = fs::read_dir(folder) else {
        return error.help(format!("there is no folder {}", folder.display()));
    };
    let mut names: Vec<_> = entries
        .flatten()
        .map(|it| it.file_name().to_string_lossy().into_owned())
        .collect();
    names.sort();
    error.suggest(
        &path.file_name().unwrap_or_default().to_string_lossy(),
        names,
    )
}
