//! A fresh folder in which an outside program runs, holding copies of its task's inputs.

use super::input::Handle;
use super::resolved::{Members, Resolved};
use crate::engine::process::{self, Ending};
use crate::engine::script::is_vacant;
use crate::engine::{NamedFiles, Task, TaskError, Tools};
use crate::store::{Content, IoContext};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufRead};
use std::path::{Path, PathBuf};
use std::time::Duration;
use tempfile::TempDir;

/// In a gathered input's folder: each member's subfolder, labels and status.
const TASKS_FILE: &str = "tasks.csv";

pub struct WorkFolder<'a> {
    task: &'a Task<'a>,
    scratch: TempDir,
}

impl<'a> WorkFolder<'a> {
    pub fn new(task: &'a Task<'a>, inputs: Option<&NamedFiles>) -> Result<Self, TaskError> {
        let folder = Self {
            task,
            scratch: task.store.scratch_folder()?,
        };
        fs::create_dir(folder.path("")).doing("create", &folder.path(""))?;
        let prefix = inputs
            .map(|inputs| format!("{}/", inputs.name()))
            .unwrap_or_default();
        for (input, members) in task.inputs {
            match input
                .strip_prefix(&prefix)
                .map(|name| (name, name.strip_suffix('/')))
            {
                Some((_, Some(gathered))) => {
                    folder.copy_gathered(&folder.path(gathered), members)?
                }
                Some((name, None)) => members
                    .iter()
                    .try_for_each(|(_, it)| folder.copy(it, &folder.path(name)))?,
                None => {}
            }
        }
        Ok(folder)
    }

    /// A path in the folder where the program runs.
    pub fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join("work").join(name)
    }

    /// A path beside that folder, out of the program's way.
    pub fn beside(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// Runs the task's program, with its standard output and error going to these files beside the folder.
    pub fn run(
        &self,
        tools: &Tools,
        streams: [&str; 2],
        timeout: Option<Duration>,
    ) -> Result<Ending, TaskError> {
        let (store, found) = (self.task.store, self.task.program);
        let found = found.ok_or("the program is not in this task's key")?;
        let program = (found.path.clone()).unwrap_or_else(|| self.path(tools.program_as_input()));
        #[cfg(unix)]
        if found.path.is_none() {
            fs::set_permissions(
                &program,
                std::os::unix::fs::PermissionsExt::from_mode(0o755),
            )?;
        }
        let [stdout, stderr] =
            streams.map(|name| File::create(self.beside(name)).doing("write", &self.beside(name)));
        let resources = self.task.graph.stage_of(self.task.id).resources;
        let cores = resources.cores_per_task().min(rayon::current_num_threads());
        let mut command = Tools::command(&program, &tools.env, cores);
        command
            .args(&tools.arguments)
            .current_dir(self.path(""))
            .stdout(stdout?)
            .stderr(stderr?);
        // Python takes a `.pyc` for current by its source's size and second, which an edit can keep.
        if let Some(code) = found.python_code {
            let folder = self
                .scratch
                .path()
                .with_file_name(format!("python-{}", code.short(16)));
            command.env("PYTHONPYCACHEPREFIX", folder);
        }
        // What the program reads where it lies, not from a copy, must be as in the key throughout.
        found.check_unchanged()?;
        let mut redirected = found.redirected.iter().filter(|it| is_vacant(it));
        redirected.try_for_each(|it| store.mark_written_by_commands(it))?;
        let vacant = Vec::from_iter(found.vacant.iter().filter(|it| is_vacant(it)));
        let ending = process::run(&mut command, timeout)
            .map_err(|error| format!("cannot start `{}`: {error}", tools.program))?;
        let mut filled = vacant.into_iter().filter(|it| !is_vacant(it));
        filled.try_for_each(|it| store.mark_written_by_commands(it))?;
        found.check_unchanged()?;
        Ok(ending)
    }

    /// Leaves the folder for the user to look into, until `gc`.
    pub fn keep(self) -> PathBuf {
        self.scratch.keep()
    }

    fn copy(&self, member: &Resolved, to: &Path) -> Result<(), TaskError> {
        let store = self.task.store;
        match &member.content {
            Content::Folder(files) => {
                fs::create_dir_all(to).doing("create", to)?;
                files.iter().try_for_each(|(name, digest)| {
                    store.get_stream(*digest, |from| write(from, &to.join(name)))?
                })
            }
            _ => member.stream(store, |from, _| write(from, to)),
        }
    }

    fn copy_gathered(&self, to: &Path, members: &Members) -> Result<(), TaskError> {
        let axes: BTreeSet<&str> = members
            .iter()
            .flat_map(|(labels, _)| labels.iter())
            .map(|(axis, _)| axis)
            .collect();
        fs::create_dir_all(to).doing("create", to)?;
        let mut table = csv::Writer::from_writer(Vec::new());
        table.write_record(axes.iter().chain(&["folder", "status", "reason"]))?;
        for (labels, member) in members {
            let name = if labels.is_empty() {
                ".".into()
            } else {
                labels.folder_name()
            };
            let tail = match &member.content {
                Content::Unavailable(reason) => ["", "unavailable", reason.as_str()],
                _ => {
                    self.copy(member, &to.join(&name))?;
                    [&name, "ok", ""]
                }
            };
            table.write_record(
                axes.iter()
                    .map(|axis| labels.get(axis).unwrap_or_default())
                    .chain(tail),
            )?;
        }
        write(
            &mut &table.into_inner().map_err(|error| error.into_error())?[..],
            &to.join(TASKS_FILE),
        )
    }
}

fn write(from: &mut dyn BufRead, to: &Path) -> Result<(), TaskError> {
    let copied = fs::create_dir_all(to.parent().unwrap_or(to))
        .and_then(|()| io::copy(from, &mut File::create_new(to)?));
    Ok(copied.map(drop).doing("write", to)?)
}
