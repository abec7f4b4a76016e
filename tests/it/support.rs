//! Drives the real binary in a temporary folder.

use serde_json::Value;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use tables::table::Table;
use tempfile::TempDir;

/// A path in the repository.
pub fn repository(path: &str) -> PathBuf {
    std::path::absolute(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

/// A folder with its own cache, in which commands run.
pub struct Project(TempDir);

/// How a command ended.
pub struct Ended {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A project that holds these files.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let project = Self::new();
        files
            .iter()
            .for_each(|(path, text)| project.write(path, text));
        project
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.read(path)).unwrap()
    }

    /// The rows of a CSV file, each as column → text.
    pub fn rows(&self, path: &str) -> Vec<BTreeMap<String, String>> {
        let table = Table::read(self.read(path).as_bytes()).unwrap();
        let rows = table.rows().iter().map(|row| {
            let cells = row.iter().map(|cell| cell.text().into_owned());
            table.columns().iter().cloned().zip(cells).collect()
        });
        rows.collect()
    }

    /// Every file below a folder, by its path there.
    pub fn files(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        let root = self.path(folder);
        let pattern = format!("{}/**/*", glob::Pattern::escape(root.to_str().unwrap()));
        let files = glob::glob(&pattern)
            .unwrap()
            .flatten()
            .filter(|path| path.is_file());
        let name = |path: &Path| {
            path.strip_prefix(&root)
                .unwrap()
                .to_str()
                .unwrap()
                .replace('\\', "/")
        };
        files
            .map(|path| (name(&path), fs::read(path).unwrap()))
            .collect()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_itemflow"));
        command
            .args(arguments)
            .current_dir(self.0.path())
            .env("ITEMFLOW_CACHE", self.path("cache"));
        command
    }

    /// Starts a command whose output is not wanted.
    pub fn spawn(&self, arguments: &[&str]) -> Child {
        self.command(arguments)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    }

    /// What a command that must succeed prints.
    #[track_caller]
    pub fn says(&self, arguments: &[&str]) -> String {
        self.itemflow(arguments).expect(0).stdout
    }

    pub fn itemflow(&self, arguments: &[&str]) -> Ended {
        Ended::of(&mut self.command(arguments))
    }

    /// `itemflow run --json …`, which must succeed. Gives the counts.
    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> Value {
        self.itemflow(&[&["run", "--json"], arguments].concat())
            .expect(0)
            .json()
    }

    /// `itemflow run …`, which must end with this status. Gives what it said on standard error.
    #[track_caller]
    pub fn run_to(&self, status: i32, arguments: &[&str]) -> String {
        self.itemflow(&[&["run"], arguments].concat())
            .expect(status)
            .stderr
    }
}

impl From<std::process::Output> for Ended {
    fn from(output: std::process::Output) -> Self {
        Self {
            status: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Ended {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn expect(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

#[track_caller]
pub fn assert_says(text: &str, phrases: &[&str]) {
    let plain = |text: &str| text.replace(std::path::MAIN_SEPARATOR, "/");
    for phrase in phrases {
        assert!(
            plain(text).contains(&plain(phrase)),
            "`{phrase}` is not in:\n{text}"
        );
    }
}

impl Default for Project {
    fn default() -> Self {
        Self::new()
    }
}

/// Waits for something that another process is about to bring about.
#[track_caller]
pub fn wait_until(condition: impl Fn() -> bool) {
    let started = std::time::Instant::now();
    while !condition() {
        assert!(started.elapsed().as_secs() < 120, "it never happened");
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
}
