//! The outside programs that a task runs: finding them, and fingerprinting them for its key.

use super::{Finder, Program, Reach, Words, file_name, is_code};
use crate::engine::{AnyError, Binding, External, Graph, Source, TaskId, TaskNode, process};
use crate::store::real_path;
use indexmap::IndexSet;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The variables that a program gets from the user's environment without declaring them.
const INHERITED: [&str; 15] = [
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "LANG",
    "TMPDIR",
    "TEMP",
    "TMP",
    "USERPROFILE",
    // Where Python and R keep a user's packages on Windows.
    "APPDATA",
    "LOCALAPPDATA",
    "COMSPEC",
    "SYSTEMROOT",
    "PATHEXT",
    "CUDA_VISIBLE_DEVICES",
];
/// Set to the task's own cores, since the engine has other tasks on the rest.
const THREAD_COUNTS: [&str; 3] = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"];

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Tools {
    pub program: String,
    pub arguments: Vec<String>,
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
    words: Words,
    /// The user's files among its inputs that may be scripts.
    scripts: Vec<PathBuf>,
}

#[derive(Clone, Default)]
pub struct FoundTools {
    pub program: Option<Program>,
    pub fingerprints: BTreeMap<String, String>,
}

impl Tools {
    pub(crate) fn command(program: &Path, env: &BTreeMap<String, String>, cores: usize) -> Command {
        let mut command = Command::new(program);
        let inherited = INHERITED
            .into_iter()
            .filter_map(|name| Some((name, std::env::var_os(name)?)));
        command
            .env_clear()
            .envs(inherited)
            .envs(THREAD_COUNTS.map(|name| (name, cores.to_string())))
            // Otherwise the order of a Python set differs each time.
            .env("PYTHONHASHSEED", "0")
            .envs(env);
        command.stdin(Stdio::null());
        command
    }

    pub(crate) fn program_as_input(&self) -> &str {
        self.program.trim_start_matches("./")
    }

    /// The value that the program gets for an inherited variable.
    pub(crate) fn variable(&self, name: &str) -> Option<OsString> {
        let declared = self.env.get(name).map(Into::into);
        declared.or_else(|| std::env::var_os(name))
    }

    pub(crate) fn locate(&self, name: impl AsRef<OsStr>, folder: &Path) -> Result<PathBuf, String> {
        which::which_in(&name, self.variable("PATH"), folder).map_err(|_| {
            let name = name.as_ref().display();
            format!("cannot find a program `{name}`; install it, put it on PATH, or give its path")
        })
    }
}

impl Search {
    /// The distinct searches of these tasks, and each task's place among them.
    pub fn of_all(
        graph: &Graph,
        tasks: &BTreeSet<TaskId>,
    ) -> (HashMap<TaskId, usize>, IndexSet<Self>) {
        let (mut places, mut distinct) = (HashMap::new(), IndexSet::<Self>::new());
        let mut previous: Option<(TaskId, usize)> = None;
        for &task in tasks {
            let known = previous
                .filter(|&(other, at)| distinct[at].also_serves(&graph[other], &graph[task]));
            previous =
                known.or_else(|| Some((task, distinct.insert_full(Self::of(graph, task)?).0)));
            places.extend(previous.map(|(_, at)| (task, at)));
        }
        (places, distinct)
    }

    /// A quick test that the search of `own` is that of `other` too: they differ only in data files.
    fn also_serves(&self, own: &TaskNode, other: &TaskNode) -> bool {
        let is_data = |binding: &Binding| match binding.members.first() {
            Some((_, Source::External(External::File(path)))) => !is_code(&path.to_string_lossy()),
            _ => false,
        };
        self.scripts.is_empty()
            && own.is_configured_as(other)
            && own.inputs.keys().eq(other.inputs.keys())
            && own
                .inputs
                .values()
                .chain(other.inputs.values())
                .all(is_data)
    }

    pub fn of(graph: &Graph, task: TaskId) -> Option<Self> {
        let mut tools = graph[task].action.tools()?;
        let mut run = std::mem::take(&mut tools.arguments);
        run.insert(0, tools.program.clone());
        let mut words = Words::of_command(&run, &tools.env);
        let (mut is_input, mut scripts, mut bare) = (false, Vec::new(), Vec::new());
        for (name, binding) in &graph[task].inputs {
            let name = name.split_once('/').map_or("", |it| it.1);
            is_input |= tools.program.contains('/') && name == tools.program_as_input();
            let is_run = (words.commands.iter()).any(|it| it.trim_start_matches("./") == name);
            match binding.members.first() {
                Some((_, Source::External(External::File(path)))) => {
                    if is_run || is_code(name) || is_code(&path.to_string_lossy()) {
                        scripts.push(path.clone());
                    } else if !file_name(name).contains('.') {
                        bare.push(path);
                    }
                }
                // A script that is made or fetched cannot be read yet, so its name must tell what runs it.
                _ if is_run => {
                    let interpreters: &[&str] = match name.rsplit_once('.').map(|it| it.1) {
                        Some("py") => &["python3"],
                        Some("R" | "r") => &["Rscript"],
                        _ => &["python3", "Rscript"],
                    };
                    words
                        .commands
                        .extend(interpreters.iter().map(|&it| it.into()));
                }
                _ => {}
            }
        }
        // One script may start another that has no extension.
        if !scripts.is_empty() {
            scripts.extend(bare.into_iter().filter(|it| has_shebang(it)).cloned());
        }
        Some(Self {
            tools,
            folders: graph[task].tool_folders.to_vec(),
            is_input,
            words,
            scripts,
        })
    }

    pub fn reach(&self, finder: &Finder) -> Result<(Program, BTreeMap<String, String>), String> {
        let mut reach = Reach::new(finder, &self.tools, self.folder(0));
        if !self.is_input {
            reach.start_at(self.tools.locate(&self.tools.program, &self.folder(0))?)?;
        }
        reach.follow_command(&self.words)?;
        self.scripts
            .iter()
            .try_for_each(|it| reach.follow_input(it))?;
        reach.finish()
    }

    pub fn find(&self, finder: &Finder) -> Result<FoundTools, String> {
        let (program, mut fingerprints) = self.reach(finder)?;
        for arguments in &self.tools.versions {
            let shown = arguments.join(" ");
            let printed = self
                .printed_by(arguments)
                .map_err(|error| format!("the `versions` command `{shown}`: {error}"))?;
            fingerprints.insert(format!("what `{shown}` prints"), printed);
        }
        Ok(FoundTools {
            program: Some(program),
            fingerprints,
        })
    }

    /// The folder of one of [`Tools::parameters`].
    fn folder(&self, parameter: usize) -> PathBuf {
        real_path(
            self.folders
                .get(parameter)
                .map_or(Path::new(""), PathBuf::as_path),
        )
    }

    fn printed_by(&self, arguments: &[String]) -> Result<String, AnyError> {
        let (name, arguments) = arguments.split_first().ok_or("it is empty")?;
        let program = self.tools.locate(name, &self.folder(1))?;
        let mut command = Tools::command(&program, &self.tools.env, 1);
        match process::printed_by(command.args(arguments).current_dir(self.folder(1)))? {
            (status, printed) if status.success() => Ok(printed),
            (status, printed) => Err(format!("it ended with {status}: {printed}").into()),
        }
    }
}

fn has_shebang(path: &Path) -> bool {
    let mut start = [0; 2];
    File::open(path).is_ok_and(|mut it| it.read_exact(&mut start).is_ok() && start == *b"#!")
}
