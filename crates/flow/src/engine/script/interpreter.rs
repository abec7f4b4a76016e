//! Asks R or Python where it loads code from, since shims, virtual environments and start-up files all have a say.

use crate::engine::{AnyError, Tools, process};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// How the names begin of the variables that can change what an interpreter loads.
const STEERING: [&str; 10] = [
    "PATH", "HOME", "PYTHON", "PYENV", "R_", "RENV", "CONDA", "LD_", "DYLD_", "XDG_",
];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Language {
    Python,
    R,
}

impl Language {
    /// The language of the interpreter with this name or path.
    pub fn of(program: &str) -> Option<Self> {
        let name = program.rsplit(['/', '\\']).next()?.trim_end_matches(".exe");
        match name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.') {
            "python" | "pypy" => Some(Self::Python),
            "Rscript" => Some(Self::R),
            _ => (name == "R").then_some(Self::R),
        }
    }
}

/// Tasks that start the same program with the same steering variables share one answer.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Interpreter {
    language: Language,
    path: PathBuf,
    env: BTreeMap<String, String>,
}

/// What an interpreter says of itself. Some of the paths may not exist.
#[derive(Clone, Default)]
pub struct Installation {
    /// `None` if it did not answer.
    pub version: Option<String>,
    pub files: Vec<PathBuf>,
    /// Scripts that it runs when it starts.
    pub profiles: Vec<PathBuf>,
    /// Folders of installed packages.
    pub libraries: Vec<PathBuf>,
    /// Other folders that it imports from, which hold more than code.
    pub sources: Vec<PathBuf>,
}

impl Interpreter {
    pub fn new(language: Language, path: &Path, env: &BTreeMap<String, String>) -> Self {
        let mut env = env.clone();
        env.retain(|name, _| {
            name != "PYTHONHASHSEED" && STEERING.iter().any(|it| name.starts_with(it))
        });
        Self {
            language,
            path: path.into(),
            env,
        }
    }

    /// A shim such as pyenv's chooses by the folders above it, so `near` is a folder above the tasks' own.
    pub fn ask(&self, near: &Path) -> Result<Installation, AnyError> {
        let folder = tempfile::tempdir_in(near)
            .or_else(|_| tempfile::tempdir())
            .or_else(|_| tempfile::tempdir_in("/tmp"))?;
        let (arguments, probe): (&[&str], _) = match self.language {
            Language::Python => (&["-B", "probe"], include_str!("probe.py")),
            Language::R if self.path.file_stem().is_some_and(|it| it == "R") => {
                (&["--slave", "--file=probe"], include_str!("probe.R"))
            }
            Language::R => (&["probe"], include_str!("probe.R")),
        };
        std::fs::write(folder.path().join("probe"), probe)?;
        let mut command = Tools::command(&self.path, &self.env, 1);
        // Attaching R's default packages takes most of its start.
        command.env("R_DEFAULT_PACKAGES", "NULL");
        let (_, printed) = process::printed_by(command.args(arguments).current_dir(&folder))?;
        let (mut found, own) = (
            Installation::default(),
            crate::store::real_path(folder.path()),
        );
        for line in printed.lines() {
            let Some((kind, value)) =
                (line.strip_prefix("itemflow\t")).and_then(|it| it.split_once('\t'))
            else {
                continue;
            };
            let list = match kind {
                "file" => &mut found.files,
                "profile" => &mut found.profiles,
                "library" => &mut found.libraries,
                "sources" => &mut found.sources,
                _ => {
                    found.version = Some(value.into());
                    continue;
                }
            };
            // What lies in a task's own folder is in its key as an input.
            let path = PathBuf::from(value);
            if path.is_absolute() && !path.starts_with(&own) {
                list.push(path);
            }
        }
        Ok(found)
    }
}
