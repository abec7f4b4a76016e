//! Follows a command's words to all that it can read outside its folder, and fingerprints each thing.

use super::interpreter::{Installation, Interpreter, Language};
use super::program::{Program, Watched, is_vacant};
use super::tree::{Keep, Tree, digest_of, names_in};
use super::words::{Words, file_name, is_code};
use crate::engine::Tools;
use crate::engine::sources::file_hashes::FileHashes;
use crate::store::{Digest, Manifest, Store, real_path};
use indexmap::IndexSet;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs::File;
use std::hash::Hash;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// The most files in a folder that a command or a script names.
const MOST_FILES: usize = 20_000;
/// The most files in a package beside a script whose own imports are followed.
const MOST_FOLLOWED: usize = 500;
const LONGEST_SCRIPT: u64 = 4 << 20;
/// They choose an environment by rules of their own as they run.
const MANAGERS: [&str; 9] = [
    "conda",
    "mamba",
    "micromamba",
    "uv",
    "poetry",
    "pipenv",
    "pixi",
    "workon",
    "module",
];
/// A script with one of these words may load code that it does not name.
const LISTING: [&str; 10] = [
    "import_module",
    "__import__",
    "iter_modules",
    "runpy",
    "glob",
    "listdir",
    "iterdir",
    "list.files",
    "dir_ls",
    "sourceDirectory",
];
/// What the system keeps here is no user's script or data.
const SYSTEM_FOLDERS: [&str; 6] = ["/dev", "/proc", "/sys", "/bin", "/usr/bin", "/usr/sbin"];

/// Each value is made once, while others who want it wait. So making it must not yield to rayon.
struct Once<K, V>(Mutex<HashMap<K, Arc<OnceLock<V>>>>);

impl<K: Eq + Hash, V: Clone> Once<K, V> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    fn get(&self, key: K, make: impl FnOnce() -> V) -> V {
        let mut slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = Arc::clone(slots.entry(key).or_default());
        drop(slots);
        slot.get_or_init(make).clone()
    }
}

type Hashed = Arc<(Watched, BTreeMap<String, Digest>)>;

/// What all the searches of one run share.
pub struct Finder<'a, 'b> {
    store: &'a Store,
    hashes: &'a FileHashes<'b>,
    interpreters: Once<Interpreter, Result<Installation, String>>,
    trees: Once<(PathBuf, Keep, usize), Option<Hashed>>,
}

impl<'a, 'b> Finder<'a, 'b> {
    pub fn new(store: &'a Store, hashes: &'a FileHashes<'b>) -> Self {
        Self {
            store,
            hashes,
            interpreters: Once::new(),
            trees: Once::new(),
        }
    }

    fn hashed(&self, path: &Path, keep: Keep, limit: usize) -> Option<Hashed> {
        self.trees.get((path.into(), keep, limit), || {
            Watched::new((path, keep), limit, self.hashes).map(Arc::new)
        })
    }
}

/// The search for one command.
pub struct Reach<'a, 'b> {
    finder: &'a Finder<'a, 'b>,
    tools: &'a Tools,
    /// The folder of the pipeline file that wrote the command.
    project: PathBuf,
    /// The words of every script so far, and the folders in which they may name something.
    names: BTreeSet<String>,
    folders: IndexSet<PathBuf>,
    redirected: HashSet<PathBuf>,
    seen: HashSet<PathBuf>,
    interpreters: HashSet<PathBuf>,
    runs_python: bool,
    code: Vec<Digest>,
    program: Program,
    fingerprints: BTreeMap<String, String>,
}

fn name_of(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}

fn is_system(path: &Path) -> bool {
    SYSTEM_FOLDERS.iter().any(|it| path.starts_with(it)) && !path.starts_with("/dev/shm")
}

/// A script's text, or nothing for a compiled program.
fn text_of(path: &Path) -> Option<String> {
    let mut file = BufReader::new(File::open(path).ok()?.take(LONGEST_SCRIPT));
    let mut bytes = Vec::new();
    (!file.fill_buf().ok()?.contains(&0)).then(|| file.read_to_end(&mut bytes).ok())??;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

impl<'a, 'b> Reach<'a, 'b> {
    pub fn new(finder: &'a Finder<'a, 'b>, tools: &'a Tools, project: PathBuf) -> Self {
        Self {
            finder,
            tools,
            project,
            names: BTreeSet::new(),
            folders: IndexSet::new(),
            redirected: HashSet::new(),
            seen: HashSet::new(),
            interpreters: HashSet::new(),
            runs_python: false,
            code: Vec::new(),
            program: Program::default(),
            fingerprints: BTreeMap::new(),
        }
    }

    /// The command's program, where it is not an input.
    pub fn start_at(&mut self, path: PathBuf) -> Result<(), String> {
        let written = self.tools.program.as_str();
        let is_absolute = Path::new(written).is_absolute();
        let name = if is_absolute {
            file_name(written)
        } else {
            written
        };
        File::open(&path).map_err(|error| format!("{}: {error}", path.display()))?;
        self.seen.insert(path.clone());
        self.watch(format!("the program `{name}`"), &path);
        self.program.path = Some(path.clone());
        self.follow_program(&path)
    }

    /// A script that is an input. Its copy runs, so nothing beside the original is in its reach.
    pub fn follow_input(&mut self, path: &Path) -> Result<(), String> {
        let words = text_of(path).map(|it| Words::of_script(&name_of(path), &it, &self.tools.env));
        self.follow(&words.unwrap_or_default())
    }

    pub fn follow_command(&mut self, words: &Words) -> Result<(), String> {
        self.follow(words)?;
        // A variable that names a vast folder, such as `JAVA_HOME`, is a setting. An argument is data.
        let is_setting = |word: &&String| self.tools.env.values().any(|it| it == *word);
        let paths = words.paths.iter().filter(|it| !is_setting(it));
        let is_vast = |path: &PathBuf| {
            self.is_data_folder(path) && self.finder.hashed(path, Keep::All, MOST_FILES).is_none()
        };
        match paths.filter_map(|it| self.absolute(it)).find(is_vast) {
            None => Ok(()),
            Some(folder) => Err(format!(
                "the command names the folder {}, which has more than {MOST_FILES} files; \
                 list those that it reads in `inputs`",
                folder.display()
            )),
        }
    }

    pub fn finish(mut self) -> Result<(Program, BTreeMap<String, String>), String> {
        let mut known = (0, 0);
        while known != (self.names.len(), self.folders.len()) {
            known = (self.names.len(), self.folders.len());
            for folder in self.folders.clone() {
                self.look_in(&folder)?;
            }
        }
        if let Some(locale) = self.tools.variable("LANG") {
            self.note("the locale (LANG)".into(), locale.to_string_lossy().into());
        }
        let code =
            || Digest::of(String::from_iter(self.code.iter().map(Digest::to_string)).as_bytes());
        self.program.python_code = self.runs_python.then(code);
        self.program.reached = self.seen.into_iter().filter(|it| !is_system(it)).collect();
        Ok((self.program, self.fingerprints))
    }

    fn follow(&mut self, words: &Words) -> Result<(), String> {
        self.names.extend(words.names.iter().cloned());
        for word in &words.redirected {
            if let Some(path) = self.absolute(word).filter(|it| !is_system(it)) {
                self.program.redirected.push(path.clone());
                self.redirected.insert(path);
            }
        }
        for word in &words.commands {
            self.check_manager(word)?;
            let is_findable = !word.contains('/') || self.absolute(word).is_some();
            let written = self.absolute(word).unwrap_or_else(|| word.into());
            match self
                .tools
                .locate(&written, &self.project)
                .ok()
                .filter(|_| is_findable)
            {
                Some(path) if self.seen.insert(path.clone()) => self.add_program(&path)?,
                _ => {}
            }
        }
        for word in &words.paths {
            if let Some(path) = self.absolute(word) {
                self.add_named(&path, words.commands.contains(word))?;
            }
        }
        // `Path.home() / "norms.csv"`, or `file.path("~", "norms.csv")`.
        if ["home", "HOME", "~"]
            .iter()
            .any(|it| words.names.contains(*it))
        {
            self.folders.extend(self.absolute("~/"));
        }
        Ok(())
    }

    fn check_manager(&self, word: &str) -> Result<(), String> {
        let (name, mut versions) = (file_name(word), self.tools.versions.iter().flatten());
        if !MANAGERS.contains(&name) || versions.any(|it| it.contains(name)) {
            return Ok(());
        }
        Err(format!(
            "`{name}` chooses an environment as it runs, so a change in its packages would go unseen; \
             give the path of that environment's interpreter in `run`, \
             or add to `versions` a `{name}` command that lists the packages"
        ))
    }

    fn absolute(&self, word: &str) -> Option<PathBuf> {
        match word.strip_prefix("~/") {
            Some(rest) => Some(Path::new(&self.tools.variable("HOME")?).join(rest)),
            None => Path::new(word).is_absolute().then(|| word.into()),
        }
    }

    /// A program that the command starts in turn. The system's own are not watched, which would cost each task.
    fn add_program(&mut self, path: &Path) -> Result<(), String> {
        let (label, watched) = (
            format!("the program `{}`", name_of(path)),
            self.program.watched.len(),
        );
        self.watch(label, path);
        if is_system(path) {
            self.program.watched.truncate(watched);
        }
        self.follow_program(path)
    }

    fn follow_program(&mut self, path: &Path) -> Result<(), String> {
        match Language::of(&name_of(path)).or_else(|| Language::of(&name_of(&real_path(path)))) {
            Some(language) if self.add_interpreter(language, path)? => Ok(()),
            _ if is_system(path) => {
                self.follow(&Words::of_shebang(&text_of(path).unwrap_or_default()))
            }
            _ => self.follow_script(path),
        }
    }

    /// A script that runs where it lies.
    fn follow_script(&mut self, path: &Path) -> Result<(), String> {
        let Some(text) = text_of(path) else {
            return Ok(());
        };
        // Python looks beside the file that a link leads to, and a shell beside the link.
        for folder in [path, &real_path(path)]
            .into_iter()
            .filter_map(Path::parent)
        {
            self.folders.insert(real_path(folder));
            if text.contains("sys.path") || text.contains("\"..\"") || text.contains("'..'") {
                self.folders
                    .extend(real_path(folder).parent().map(PathBuf::from));
            }
        }
        self.follow(&Words::of_script(&name_of(path), &text, &self.tools.env))
    }

    /// Whether it answered. One that cannot start fails its task, if the task does use it.
    fn add_interpreter(&mut self, language: Language, path: &Path) -> Result<bool, String> {
        if !self.interpreters.insert(path.into()) {
            return Ok(true);
        }
        let (interpreter, name) = (
            Interpreter::new(language, path, &self.tools.env),
            name_of(path),
        );
        let near = real_path(&self.finder.store.root().join("tmp"));
        let found = self.finder.interpreters.get(interpreter.clone(), || {
            let ask = interpreter.ask(&near);
            ask.map_err(|error| format!("cannot ask `{name}` for its packages: {error}"))
        })?;
        let Some(version) = found.version else {
            return Ok(false);
        };
        self.runs_python |= language == Language::Python;
        self.note(format!("the version of `{name}`"), version);
        if let Ok(zone) = self.finder.hashes.blake3(Path::new("/etc/localtime")) {
            self.fingerprints
                .insert("the time zone".into(), zone.short(16));
        }
        for file in found
            .files
            .iter()
            .chain(&found.profiles)
            .filter(|it| it.is_file())
        {
            if file != path && self.seen.insert(file.clone()) {
                let digest = self.watch(format!("`{name}`'s file `{}`", name_of(file)), file);
                self.code.extend(digest);
            }
        }
        for profile in &found.profiles {
            self.follow_input(profile)?;
        }
        let libraries = found.libraries.iter().map(|it| (it, Keep::All));
        let (mut wholes, mut lines) = (Vec::new(), String::new());
        for (folder, keep) in found
            .sources
            .iter()
            .map(|it| (it, Keep::Importable))
            .chain(libraries)
        {
            self.seen.insert(folder.clone());
            let Some(hashed) = self.finder.hashed(folder, keep, usize::MAX) else {
                continue;
            };
            self.program.watched.push(hashed.0.clone());
            wholes.extend((!hashed.1.is_empty()).then_some(hashed.0.digest));
            lines.extend(
                hashed
                    .1
                    .iter()
                    .map(|(part, digest)| format!("\n{part}\t{}", digest.short(8))),
            );
        }
        let whole = digest_of(wholes.into_iter().map(|it| (&name, it)));
        self.code.push(whole);
        self.note(
            format!("the packages of `{name}`"),
            format!("{whole}{lines}"),
        );
        Ok(true)
    }

    /// A path that is written out in full.
    fn add_named(&mut self, path: &Path, is_run: bool) -> Result<(), String> {
        if is_system(path) || self.redirected.contains(path) {
            Ok(())
        } else if !path.is_dir() {
            self.add_file(path, is_run)
        } else if self.folders.insert(real_path(path)) && !self.add_environment(path)? {
            // It is not watched: a command that writes there only runs again.
            let hashed = (self.is_data_folder(path) && self.seen.insert(path.into()))
                .then(|| self.finder.hashed(path, Keep::All, MOST_FILES));
            if let Some(hashed) = hashed.flatten() {
                self.note(
                    format!("the folder `{}`", name_of(path)),
                    hashed.0.digest.to_string(),
                );
            }
            Ok(())
        } else {
            Ok(())
        }
    }

    /// Whether the folder is an environment or its `bin`, as in `PATH=/envs/a/bin:$PATH`.
    fn add_environment(&mut self, folder: &Path) -> Result<bool, String> {
        let names = ["python3", "Rscript", "bin/python3", "bin/Rscript"];
        let found = Vec::from_iter(
            names
                .map(|it| folder.join(it))
                .into_iter()
                .filter(|it| it.is_file()),
        );
        found.iter().try_for_each(|it| self.follow_program(it))?;
        Ok(!found.is_empty())
    }

    /// Not one that holds the project, the cache, the home or temporary files: each run changes those.
    fn is_data_folder(&self, path: &Path) -> bool {
        let temporary = self.tools.variable("TMPDIR").map(PathBuf::from);
        let ours = [
            &self.project,
            self.finder.store.root(),
            Path::new("/tmp"),
            Path::new("/var/tmp"),
        ];
        let mut held = (ours.map(PathBuf::from).into_iter())
            .chain(temporary)
            .chain(self.absolute("~/"));
        path.is_dir()
            && !is_system(path)
            && !self.finder.store.is_written_by_commands(path)
            && !held.any(|it| real_path(&it).starts_with(real_path(path)))
    }

    fn add_file(&mut self, path: &Path, is_run: bool) -> Result<(), String> {
        let name = name_of(path);
        let is_script = is_run || is_code(&name);
        if !is_script && self.finder.store.is_written_by_commands(path)
            || !self.seen.insert(path.into())
        {
            return Ok(());
        } else if is_vacant(path) || !path.is_file() {
            let could_be = path
                .parent()
                .is_some_and(|it| it.is_dir() && it.parent().is_some());
            self.program.vacant.extend(could_be.then(|| path.into()));
            return Ok(());
        }
        let variable = self
            .tools
            .env
            .iter()
            .find(|(_, value)| Path::new(value) == path);
        let label = match variable {
            Some((variable, _)) => format!("the file that `{variable}` names"),
            None => format!("the file `{name}`"),
        };
        let digest = self.watch(label, path);
        if name == "activate" {
            return self
                .add_environment(path.parent().unwrap_or(path))
                .map(drop);
        } else if is_script || !name.contains('.') && which::which(path).is_ok() {
            self.code.extend(digest);
            self.follow_program(path)?;
        }
        Ok(())
    }

    /// Adds what the scripts' words name in a folder: modules, packages, sourced files and data.
    fn look_in(&mut self, folder: &Path) -> Result<(), String> {
        let takes_all = LISTING.iter().any(|it| self.names.contains(*it))
            && self
                .absolute("~/")
                .is_none_or(|home| !real_path(&home).starts_with(folder));
        let mut named = names_in(folder);
        named.retain(|name| {
            // Python imports a file by its stem, and R may paste the extension on.
            let (stem, extension) = name.split_once('.').unwrap_or_default();
            let is_module = ["py", "so", "pyd"].iter().any(|it| extension.ends_with(it))
                || self.names.contains(&format!(".{extension}"));
            let is_file = || name.contains('.') || folder.join(name).is_dir();
            is_code(name) && (takes_all || is_module && self.names.contains(stem))
                || self.names.contains(name) && is_file()
        });
        // A leading slash is what `"$here/helper.sh"` and `paste0(here, "/helper.R")` leave.
        let paths = self
            .names
            .iter()
            .filter_map(|it| match it.split_once('/')? {
                (head, rest) if head.is_empty() || head.starts_with('$') => Some(rest),
                _ => Some(it.as_str()),
            });
        let is_relative = |it: &&str| !it.starts_with('/') && it.contains(char::is_alphanumeric);
        named.extend(paths.filter(is_relative).map(String::from));
        let cache = real_path(self.finder.store.root());
        for path in named.iter().map(|it| folder.join(it)) {
            let is_result = || path.ancestors().any(|it| Manifest::path(it).is_file());
            if !path.exists()
                || is_system(&path)
                || self.redirected.contains(&path)
                || path.starts_with(&cache)
            {
                continue;
            } else if path.is_file() {
                self.add_file(&path, false)?;
            } else if path.join("__init__.py").is_file() {
                self.add_package(&path)?;
            } else if !is_result() && !self.add_environment(&path)? {
                self.folders.insert(real_path(&path));
            }
        }
        Ok(())
    }

    fn add_package(&mut self, folder: &Path) -> Result<(), String> {
        if self.seen.insert(folder.into()) {
            let digest = self.watch(format!("the package `{}`", name_of(folder)), folder);
            self.code.extend(digest);
            for (name, _) in Tree::read(folder, Keep::All, MOST_FOLLOWED).files {
                if is_code(&name) {
                    self.follow_input(&folder.join(name))?;
                }
            }
        }
        Ok(())
    }

    fn watch(&mut self, label: String, path: &Path) -> Option<Digest> {
        let watched = self.finder.hashed(path, Keep::All, usize::MAX)?.0.clone();
        let digest = watched.digest;
        self.note(label, digest.to_string());
        self.program.watched.push(watched);
        Some(digest)
    }

    /// A label names no folder, so two things may share one.
    fn note(&mut self, label: String, value: String) {
        let noted = self.fingerprints.entry(label).or_default();
        if *noted != value {
            noted.extend([if noted.is_empty() { "" } else { "\n" }, &value]);
        }
    }
}
