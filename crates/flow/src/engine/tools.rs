//! The outside programs that a task runs: finding them, and fingerprinting them for its key.

use super::file_hashes::FileHashes;
use super::process::{self, Ending};
use super::{AnyError, Graph, TaskId};
use crate::store::{Digest, FileStamp, real_path};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

/// The variables that a program gets from the user's environment without declaring them.
const INHERITED: [&str; 12] = [
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "LANG",
    "TMPDIR",
    "TEMP",
    "TMP",
    "USERPROFILE",
    "SYSTEMROOT",
    "PATHEXT",
    "CUDA_VISIBLE_DEVICES",
];
/// Set to the task's own cores, since the engine has other tasks on the rest.
const THREAD_COUNTS: [&str; 3] = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"];
const VERSION_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Tools {
    pub program: String,
    /// Argument lists whose output enters the key.
    pub versions: Vec<Vec<String>>,
    pub env: BTreeMap<String, String>,
    /// The parameters that hold the program and the `versions`: their paths start where those were written.
    pub parameters: [&'static str; 2],
}

/// Tasks that ask the same of the same folder share one answer.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Search {
    tools: Tools,
    folders: Vec<PathBuf>,
    /// The program is one of the task's own inputs, and in its key as such.
    is_input: bool,
}

/// A program as it was when it was hashed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Program {
    pub path: PathBuf,
    digest: Digest,
    /// It means nothing on another machine.
    #[serde(skip)]
    stamp: Option<FileStamp>,
}

impl Program {
    pub fn check_unchanged(&self) -> Result<(), String> {
        let same = self.stamp.is_some() && stamp_of(&self.path) == self.stamp
            || Digest::of_file(&self.path).ok() == Some(self.digest);
        if same {
            Ok(())
        } else {
            Err(format!(
                "{}: the file changed during the run; run again",
                self.path.display()
            ))
        }
    }
}

fn stamp_of(path: &Path) -> Option<FileStamp> {
    FileStamp::of(&path.metadata().ok()?)
}

#[derive(Clone, Default)]
pub struct FoundTools {
    pub program: Option<Program>,
    pub fingerprints: BTreeMap<String, String>,
}

impl Tools {
    pub(super) fn command(&self, program: &Path, cores: usize) -> Command {
        let mut command = Command::new(program);
        let inherited = INHERITED
            .into_iter()
            .filter_map(|name| Some((name, std::env::var_os(name)?)));
        command
            .env_clear()
            .envs(inherited)
            .envs(THREAD_COUNTS.map(|name| (name, cores.to_string())))
            .envs(&self.env);
        command.stdin(Stdio::null());
        command
    }

    pub(super) fn program_as_input(&self) -> &str {
        self.program.trim_start_matches("./")
    }
}

impl Search {
    pub fn of(graph: &Graph, task: TaskId) -> Option<Self> {
        let tools = graph[task].action.tools()?;
        let mut names = graph[task]
            .inputs
            .keys()
            .filter_map(|name| Some(name.split_once('/')?.1));
        let is_input =
            tools.program.contains('/') && names.any(|name| name == tools.program_as_input());
        Some(Self {
            tools,
            folders: graph[task].tool_folders.clone(),
            is_input,
        })
    }

    pub fn find(&self, hashes: &FileHashes) -> Result<FoundTools, String> {
        let (mut found, name) = (FoundTools::default(), &self.tools.program);
        if !self.is_input {
            let path = self.locate(name, self.folder(0))?;
            let stamp = stamp_of(&path);
            let digest = hashes
                .blake3(&path)
                .map_err(|error| format!("{}: {error}", path.display()))?;
            found
                .fingerprints
                .insert(format!("the program `{name}`"), digest.to_string());
            found.program = Some(Program {
                path,
                digest,
                stamp,
            });
        }
        for arguments in &self.tools.versions {
            let shown = arguments.join(" ");
            let printed = self
                .printed_by(arguments)
                .map_err(|error| format!("the `versions` command `{shown}`: {error}"))?;
            found
                .fingerprints
                .insert(format!("what `{shown}` prints"), printed);
        }
        Ok(found)
    }

    /// The folder of one of [`Tools::parameters`].
    fn folder(&self, parameter: usize) -> PathBuf {
        real_path(
            self.folders
                .get(parameter)
                .map_or(Path::new(""), PathBuf::as_path),
        )
    }

    fn locate(&self, name: &str, folder: PathBuf) -> Result<PathBuf, String> {
        let path = self
            .tools
            .env
            .get("PATH")
            .map(Into::into)
            .or_else(|| std::env::var_os("PATH"));
        let found = which::which_in(name, path, folder);
        found.map_err(|_| {
            format!("cannot find a program `{name}`; install it, put it on PATH, or give its path")
        })
    }

    /// Both of its streams, since R and older Pythons print their versions on standard error.
    fn printed_by(&self, arguments: &[String]) -> Result<String, AnyError> {
        let (name, arguments) = arguments.split_first().ok_or("it is empty")?;
        let (mut command, mut streams) = (
            self.tools.command(&self.locate(name, self.folder(1))?, 1),
            process::nameless_file()?,
        );
        command
            .args(arguments)
            .current_dir(self.folder(1))
            .stdout(streams.try_clone()?)
            .stderr(streams.try_clone()?);
        let ending = process::run(&mut command, Some(VERSION_TIMEOUT))?;
        let mut bytes = Vec::new();
        streams
            .rewind()
            .and_then(|()| streams.read_to_end(&mut bytes))?;
        let printed = String::from_utf8_lossy(&bytes).trim().to_owned();
        match ending {
            Ending::Exited(status) if status.success() => Ok(printed),
            Ending::Exited(status) => Err(format!("it ended with {status}: {printed}").into()),
            Ending::TimedOut => Err(format!("it took over {} s", VERSION_TIMEOUT.as_secs()).into()),
        }
    }
}
