//! Copies a pipeline's results to its folder, and never destroys a file that is not exactly as we left it.

use super::file_hashes::FileHashes;
use super::{End, Graph, Pipeline, TaskId};
use crate::store::{
    Digest, IoContext, LoggedTask, Manifest, PRIVATE_FOLDER, PublishedFile, RunEntry, RunLog,
    Store, StoreError, temporary_file,
};
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const LONGEST_WAIT: Duration = Duration::from_secs(60);

pub struct SetAside {
    pub from: PathBuf,
    pub to: PathBuf,
}

pub struct Publisher<'a, 'index> {
    pub graph: &'a Graph,
    pub store: &'a Store,
    pub log: &'a RunLog,
    pub ends: &'a BTreeMap<TaskId, End>,
    pub tasks: &'a BTreeMap<TaskId, LoggedTask>,
    pub hashes: &'a FileHashes<'index>,
}

impl Publisher<'_, '_> {
    pub fn publish_all(&self, set_aside: &mut Vec<SetAside>) -> Result<(), StoreError> {
        let pipelines = self.graph.pipelines.iter().enumerate();
        let results: Vec<_> = pipelines
            .map(|(position, it)| self.publish(position, it, set_aside))
            .collect();
        results.into_iter().collect()
    }

    fn publish(
        &self,
        position: usize,
        pipeline: &Pipeline,
        set_aside: &mut Vec<SetAside>,
    ) -> Result<(), StoreError> {
        let graph = self.graph;
        let done = |task: &TaskId| {
            Some((
                self.tasks.get(task)?,
                &self.ends.get(task)?.stored()?.record,
            ))
        };
        let is_shown = |task: &&TaskId| {
            graph.stage_of(**task).publish && pipeline.own_stages.contains(&graph[**task].stage)
        };
        let shown: Vec<_> = pipeline
            .tasks
            .iter()
            .filter(is_shown)
            .filter_map(done)
            .collect();
        // Logged first, so that no file is ever published without its lineage.
        let tasks = shown.iter().map(|(task, _)| task.id).collect();
        self.log.append(&RunEntry::Published {
            pipeline: position,
            tasks,
        })?;

        let complete = !pipeline.partial && pipeline.tasks.iter().all(|task| done(task).is_some());
        let finished: BTreeSet<&str> = (pipeline.own_stages.iter().map(|&stage| &graph[stage]))
            .filter(|stage| stage.tasks.iter().all(|task| done(task).is_some()))
            .map(|stage| stage.name.as_str())
            .collect();
        let may_remove =
            |path: &str| complete || finished.contains(path.split('/').next().unwrap_or_default());
        let files: Vec<_> = shown
            .par_iter()
            .flat_map_iter(|(task, record)| task.published_files(record))
            .collect();
        let hash = |path: &Path| self.hashes.blake3(path).ok();
        update_hashed(
            self.store,
            &pipeline.out,
            &files,
            hash,
            may_remove,
            set_aside,
        )
    }
}

/// Makes a results folder hold these files, and removes those of ours that are stale and `may_remove`.
pub fn update_folder(
    store: &Store,
    root: &Path,
    files: &[PublishedFile],
    may_remove: impl Fn(&str) -> bool,
    set_aside: &mut Vec<SetAside>,
) -> Result<(), StoreError> {
    update_hashed(
        store,
        root,
        files,
        |path| Digest::of_file(path).ok(),
        may_remove,
        set_aside,
    )
}

fn update_hashed(
    store: &Store,
    root: &Path,
    files: &[PublishedFile],
    hash: impl Fn(&Path) -> Option<Digest> + Sync,
    may_remove: impl Fn(&str) -> bool,
    set_aside: &mut Vec<SetAside>,
) -> Result<(), StoreError> {
    let folder = Folder::open(store, root)?;
    let (mut manifest, found): (_, Vec<_>) = rayon::join(
        || Manifest::read(root),
        || {
            files
                .par_iter()
                .map(|file| hash(&root.join(&file.path)))
                .collect()
        },
    );
    let is_done = |file: &PublishedFile, found| {
        found == Some(file.digest) && manifest.files.get(&file.path) == Some(&file.digest)
    };
    let to_place: Vec<&PublishedFile> = files
        .iter()
        .zip(found)
        .filter(|(file, found)| !is_done(file, *found))
        .map(|(file, _)| file)
        .collect();
    let wanted: HashSet<&String> = files.iter().map(|file| &file.path).collect();
    let stale: Vec<String> = manifest
        .files
        .keys()
        .filter(|path| !wanted.contains(path) && may_remove(path))
        .cloned()
        .collect();
    if to_place.is_empty() && stale.is_empty() && manifest.pending.is_empty() {
        return Ok(());
    }
    manifest.pending = to_place
        .iter()
        .map(|file| (file.path.clone(), file.digest))
        .collect();
    folder.save(&manifest)?;

    let ours = |path: &String| manifest.files.get(path).copied();
    let mut results: Vec<_> = stale
        .iter()
        .map(|path| (path, None, folder.remove(path, ours(path))))
        .collect();
    let folders: BTreeSet<&str> = to_place
        .iter()
        .flat_map(|it| it.path.match_indices('/').map(|(end, _)| &it.path[..end]))
        .collect();
    for name in folders.into_iter().filter(|name| !root.join(name).is_dir()) {
        set_aside.extend(folder.move_aside(name)?.map(|to| SetAside {
            from: root.join(name),
            to: root.join(to),
        }));
    }
    results.par_extend(to_place.par_iter().map(|file| {
        (
            &file.path,
            Some(file.digest),
            folder.place(file, ours(&file.path)),
        )
    }));
    let mut outcome = Ok(());
    for (path, digest, result) in results {
        let Ok(moved) = result else {
            outcome = outcome.and(result.map(drop));
            continue;
        };
        let original = match digest {
            Some(digest) => manifest.files.insert(path.clone(), digest),
            None => manifest.files.remove(path),
        };
        if let Some(to) = moved {
            manifest
                .kept
                .extend(original.map(|original| (to.clone(), original)));
            set_aside.push(SetAside {
                from: root.join(path),
                to: root.join(to),
            });
        }
    }
    manifest.pending.clear();
    outcome.and(folder.save(&manifest))
}

/// A results folder, held against other runs until this is dropped or the process ends.
struct Folder<'a> {
    store: &'a Store,
    root: &'a Path,
    scratch: PathBuf,
    _lock: File,
}

/// Where a file that was in the way has been moved to, if there was one.
type Moved = Result<Option<String>, StoreError>;

impl<'a> Folder<'a> {
    fn open(store: &'a Store, root: &'a Path) -> Result<Self, StoreError> {
        let (scratch, lock_path) = (
            root.join(PRIVATE_FOLDER).join("tmp"),
            root.join(PRIVATE_FOLDER).join("lock"),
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

    fn save(&self, manifest: &Manifest) -> Result<(), StoreError> {
        let (path, json) = (
            Manifest::path(self.root),
            serde_json::to_vec_pretty(manifest)?,
        );
        self.write(&path, |mut file| {
            file.write_all(&json).doing("write", &path)
        })
    }

    fn place(&self, file: &PublishedFile, ours: Option<Digest>) -> Moved {
        let path = self.root.join(&file.path);
        let found = Digest::of_file(&path).ok();
        if found == Some(file.digest) {
            return Ok(None);
        }
        let moved = if found.is_some() && found == ours {
            None
        } else {
            self.move_aside(&file.path)?
        };
        self.write(&path, |mut to| {
            match &file.text {
                Some(text) => to.write_all(text.as_bytes()),
                None => self
                    .store
                    .get_stream(file.digest, |object| io::copy(object, &mut to).map(drop))?,
            }
            .doing("write", &path)
        })?;
        Ok(moved)
    }

    fn remove(&self, name: &str, ours: Option<Digest>) -> Moved {
        let path = self.root.join(name);
        if Digest::of_file(&path).ok() == ours {
            fs::remove_file(&path).doing("remove", &path)?;
        }
        let moved = self.move_aside(name)?;
        // Only empty folders go.
        let folders = path
            .ancestors()
            .skip(1)
            .take_while(|folder| *folder != self.root);
        folders.map(fs::remove_dir).find(Result::is_err);
        Ok(moved)
    }

    /// Renames whatever has this name to `NAME.kept-1.EXT`, or the next number that is free.
    fn move_aside(&self, name: &str) -> Moved {
        let exists = |name: &str| self.root.join(name).symlink_metadata().is_ok();
        if !exists(name) {
            return Ok(None);
        }
        let extension = Path::new(name)
            .extension()
            .map(|it| format!(".{}", it.to_string_lossy()))
            .unwrap_or_default();
        let stem = name.strip_suffix(&extension).unwrap_or(name);
        let to = (1_u32..)
            .map(|number| format!("{stem}.kept-{number}{extension}"))
            .find(|it| !exists(it))
            .unwrap_or_default();
        fs::rename(self.root.join(name), self.root.join(&to))
            .doing("move aside", &self.root.join(name))?;
        Ok(Some(to))
    }

    fn write(
        &self,
        path: &Path,
        fill: impl FnOnce(&File) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        let file = temporary_file(&self.scratch)?;
        fill(file.as_file())?;
        fs::create_dir_all(path.parent().unwrap_or(self.root)).doing("write", path)?;
        file.persist(path)
            .map(drop)
            .map_err(|failure| failure.error)
            .doing("write", path)
    }
}
