//! Copies a pipeline's results to its folder, and never destroys a file that is not exactly as we left it.

use super::{End, Graph, Pipeline, TaskId};
use crate::store::{Digest, IoContext, Outcome, Store, StoreError, temporary_file};
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, Instant};

/// Our own corner of a results folder.
const PRIVATE: &str = ".itemflow";
const UNAVAILABLE_FILE: &str = "unavailable.txt";
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// The hash of each file that we wrote, by its path below the results folder.
type Manifest = BTreeMap<String, Digest>;

pub struct SetAside {
    pub from: PathBuf,
    pub to: PathBuf,
}

enum Wanted {
    Object(Digest),
    Text(String),
}

pub fn publish(
    graph: &Graph,
    store: &Store,
    pipeline: &Pipeline,
    ends: &BTreeMap<TaskId, End>,
    set_aside: &mut Vec<SetAside>,
) -> Result<(), StoreError> {
    let wanted = wanted_files(graph, pipeline, ends);
    let folder = Folder::open(store, &pipeline.out)?;
    let before = folder.read_manifest();
    let is_done = |task: &TaskId| ends.get(task).and_then(End::stored).is_some();
    let complete = !pipeline.partial && pipeline.tasks.iter().all(is_done);
    let finished: BTreeSet<&str> = (pipeline.own_stages.iter().map(|&stage| &graph[stage]))
        .filter(|stage| stage.tasks.iter().all(is_done))
        .map(|stage| stage.name.as_str())
        .collect();
    let stale = before.keys().filter(|path| {
        let stage = path.split('/').next().unwrap_or_default();
        !wanted.contains_key(*path) && (complete || finished.contains(stage))
    });
    let mut manifest = before.clone();
    let mut fault = None;
    let mut note = |path: &String, now: Option<Digest>, result| match result {
        Ok(moved) => {
            set_aside.extend::<Option<SetAside>>(moved);
            match now {
                Some(digest) => manifest.insert(path.clone(), digest),
                None => manifest.remove(path),
            };
        }
        Err(error) => drop(fault.get_or_insert(error)),
    };
    for path in stale {
        note(path, None, folder.remove(path, before[path]));
    }
    let placed = wanted
        .par_iter()
        .map(|(path, it)| folder.place(path, it, before.get(path).copied()));
    for ((path, it), result) in wanted.iter().zip(placed.collect::<Vec<_>>()) {
        note(path, Some(it.digest()), result);
    }
    if manifest != before {
        let json = serde_json::to_vec_pretty(&manifest)?;
        folder.write(
            &folder.manifest_path(),
            &Wanted::Text(String::from_utf8_lossy(&json).into()),
        )?;
    }
    fault.map_or(Ok(()), Err)
}

fn wanted_files(
    graph: &Graph,
    pipeline: &Pipeline,
    ends: &BTreeMap<TaskId, End>,
) -> BTreeMap<String, Wanted> {
    let mut wanted = BTreeMap::new();
    for &task in &pipeline.tasks {
        let stage = graph.stage_of(task);
        let shown = stage.publish && pipeline.own_stages.contains(&graph[task].stage);
        let Some(stored) = ends.get(&task).and_then(End::stored).filter(|_| shown) else {
            continue;
        };
        let folder = graph.task_folder(task);
        match &stored.record.outcome {
            Outcome::Unavailable(reason) => {
                wanted.insert(
                    format!("{folder}/{UNAVAILABLE_FILE}"),
                    Wanted::Text(format!("{reason}\n")),
                );
            }
            Outcome::Outputs(outputs) => wanted.extend(
                (outputs.iter())
                    .filter(|(file, _)| {
                        stage.op.output(file).is_some_and(|output| output.published)
                    })
                    .map(|(file, object)| {
                        (format!("{folder}/{file}"), Wanted::Object(object.blake3))
                    }),
            ),
        }
    }
    wanted
}

impl Wanted {
    fn digest(&self) -> Digest {
        match self {
            Self::Object(digest) => *digest,
            Self::Text(text) => Digest::of(text.as_bytes()),
        }
    }
}

/// A results folder, held against other runs until this is dropped or the process ends.
struct Folder<'a> {
    store: &'a Store,
    root: &'a Path,
    scratch: PathBuf,
    _lock: File,
}

impl<'a> Folder<'a> {
    fn open(store: &'a Store, root: &'a Path) -> Result<Self, StoreError> {
        let (scratch, lock_path) = (
            root.join(PRIVATE).join("tmp"),
            root.join(PRIVATE).join("lock"),
        );
        fs::create_dir_all(&scratch).doing("create", root)?;
        let lock = File::options()
            .append(true)
            .create(true)
            .open(&lock_path)
            .doing("write in", root)?;
        let started = Instant::now();
        // Any other error is of a file system without locks, where there is nothing to wait for.
        while let Err(TryLockError::WouldBlock) = lock.try_lock() {
            if started.elapsed() > LONGEST_WAIT {
                let cause = io::Error::other(
                    "another run is still publishing there; run again when it ends",
                );
                return Err(cause).doing("write in", root);
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        for left_by_a_kill in fs::read_dir(&scratch).doing("read", &scratch)?.flatten() {
            fs::remove_file(left_by_a_kill.path()).doing("clear", &scratch)?;
        }
        Ok(Self {
            store,
            root,
            scratch,
            _lock: lock,
        })
    }

    fn manifest_path(&self) -> PathBuf {
        self.root.join(PRIVATE).join("manifest.json")
    }

    /// Without a readable manifest no file counts as ours, which is the safe side.
    fn read_manifest(&self) -> Manifest {
        let bytes = fs::read(self.manifest_path()).unwrap_or_default();
        let mut manifest: Manifest = serde_json::from_slice(&bytes).unwrap_or_default();
        manifest.retain(|path, _| {
            Path::new(path)
                .components()
                .all(|it| matches!(it, Component::Normal(_)))
        });
        manifest
    }

    fn place(
        &self,
        path: &str,
        wanted: &Wanted,
        ours: Option<Digest>,
    ) -> Result<Option<SetAside>, StoreError> {
        let path = self.root.join(path);
        let found = digest_of(&path);
        if found == Some(wanted.digest()) {
            return Ok(None);
        }
        let moved = move_aside_unless(&path, found.is_some() && found == ours)?;
        self.write(&path, wanted)?;
        Ok(moved)
    }

    fn remove(&self, path: &str, ours: Digest) -> Result<Option<SetAside>, StoreError> {
        let path = self.root.join(path);
        let untouched = digest_of(&path) == Some(ours);
        let moved = move_aside_unless(&path, untouched)?;
        if untouched {
            fs::remove_file(&path).doing("remove", &path)?;
        }
        // Only empty folders go.
        let folders = path
            .ancestors()
            .skip(1)
            .take_while(|folder| *folder != self.root);
        folders.map(fs::remove_dir).find(Result::is_err);
        Ok(moved)
    }

    fn write(&self, path: &Path, content: &Wanted) -> Result<(), StoreError> {
        let file = temporary_file(&self.scratch)?;
        match content {
            Wanted::Text(text) => file.as_file().write_all(text.as_bytes()),
            Wanted::Object(digest) => self.store.get_stream(*digest, |object| {
                io::copy(object, &mut file.as_file()).map(drop)
            })?,
        }
        .doing("write", path)?;
        fs::create_dir_all(path.parent().unwrap_or(self.root)).doing("write", path)?;
        file.persist(path)
            .map(drop)
            .map_err(|failure| failure.error)
            .doing("write", path)
    }
}

fn digest_of(path: &Path) -> Option<Digest> {
    File::open(path).and_then(Digest::of_reader).ok()
}

/// Renames whatever is at `path` to `NAME.kept-1.EXT`, or the next number that is free.
fn move_aside_unless(path: &Path, is_ours: bool) -> Result<Option<SetAside>, StoreError> {
    if is_ours || path.symlink_metadata().is_err() {
        return Ok(None);
    }
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    let mut names =
        (1_u32..).map(|number| path.with_extension(format!("kept-{number}.{extension}")));
    let to = names
        .find(|name| name.symlink_metadata().is_err())
        .unwrap_or_default();
    fs::rename(path, &to).doing("move aside", path)?;
    Ok(Some(SetAside {
        from: path.to_owned(),
        to,
    }))
}
