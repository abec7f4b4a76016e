//! Brings a results folder up to date, and never destroys a file that is not exactly as we wrote it.

use super::outdated::Current;
use super::protected::Protected;
use crate::store::{
    Digest, IoContext, Manifest, PRIVATE_FOLDER, PublishedFile, Store, StoreError,
    UNAVAILABLE_FILE, temporary_file,
};
use rayon::prelude::*;
use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// What became of files other than the results that were published.
#[derive(Default)]
pub struct Changes {
    /// From where to where each went that was in the way, and was edited or not ours.
    pub set_aside: Vec<(PathBuf, PathBuf)>,
    /// Results that were taken out, since they are not known to be current.
    pub withdrawn: Vec<PathBuf>,
}

/// Writes these files into a folder that holds none of a user's inputs.
pub fn update_folder(
    store: &Store,
    root: &Path,
    files: &[PublishedFile],
) -> Result<(), StoreError> {
    let protected = Protected::default();
    let hash = |path: &Path| Digest::of_file(path).ok();
    Folder::open(store, root, &protected)?.update(files, hash, None, &mut Changes::default())
}

/// A results folder, held against other runs until this is dropped or the process ends.
pub struct Folder<'a> {
    store: &'a Store,
    root: &'a Path,
    protected: &'a Protected,
    scratch: PathBuf,
    _lock: File,
}

/// Where a file that was in the way has been moved to, if there was one.
type Moved = Result<Option<String>, StoreError>;

impl<'a> Folder<'a> {
    pub fn open(
        store: &'a Store,
        root: &'a Path,
        protected: &'a Protected,
    ) -> Result<Self, StoreError> {
        let (scratch, lock_path) = (
            root.join(PRIVATE_FOLDER).join("tmp"),
            root.join(PRIVATE_FOLDER).join("lock"),
        );
        fs::create_dir_all(&scratch).doing("create", root)?;
        // Windows does not lock a file that is open only for appending.
        let lock = File::options()
            .write(true)
            .create(true)
            .truncate(false)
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
            protected,
            scratch,
            _lock: lock,
        })
    }

    /// Makes the folder hold these files. Our others go, but for the `current` ones of a run that is not complete.
    pub fn update(
        &self,
        files: &[PublishedFile],
        hash: impl Fn(&Path) -> Option<Digest> + Sync,
        current: Option<&Current>,
        changes: &mut Changes,
    ) -> Result<(), StoreError> {
        let root = self.root;
        let (mut manifest, found): (_, Vec<_>) = rayon::join(
            || Manifest::read(root),
            || {
                files
                    .par_iter()
                    .map(|file| hash(&root.join(&file.path)))
                    .collect()
            },
        );
        let (mut to_place, known) = (Vec::new(), manifest.files.len());
        for (file, found) in files.iter().zip(found) {
            if found != Some(file.digest) {
                to_place.push(file);
            } else if manifest
                .files
                .get(&file.path)
                .is_some_and(|it| *it != file.digest)
            {
                // The right bytes, but someone else put them there.
                manifest.files.remove(&file.path);
            }
        }
        let wanted: HashSet<&String> = files.iter().map(|file| &file.path).collect();
        let stale: Vec<(String, Digest)> = (manifest.files.iter())
            .filter(|&(path, digest)| {
                !wanted.contains(path) && current.and_then(|it| it.get(path)) != Some(digest)
            })
            .map(|(path, digest)| (path.clone(), *digest))
            .collect();
        if to_place.is_empty()
            && stale.is_empty()
            && manifest.pending.is_empty()
            && manifest.files.len() == known
            && Manifest::path(root).exists()
        {
            return Ok(());
        }
        // Where nothing stands, nothing can be lost.
        let is_taken = |name: &str| root.join(name).symlink_metadata().is_ok();
        let mut replacing = to_place.iter().filter(|file| is_taken(&file.path));
        replacing.try_for_each(|file| self.protected.check(root, &file.path))?;
        manifest.pending = to_place
            .iter()
            .map(|file| (file.path.clone(), file.digest))
            .collect();
        self.save(&manifest)?;

        let mut results = Vec::new();
        for (path, digest) in &stale {
            let was_there = current.is_some() && is_taken(path);
            let removed = self.remove(path, *digest, current.is_some());
            if was_there && matches!(removed, Ok(None)) && !is_taken(path) {
                changes.withdrawn.push(root.join(path));
            }
            results.push((path, None, removed));
        }
        let folders: BTreeSet<&str> = to_place
            .iter()
            .flat_map(|it| it.path.match_indices('/').map(|(end, _)| &it.path[..end]))
            .collect();
        for name in folders.into_iter().filter(|name| !root.join(name).is_dir()) {
            let moved = self.move_aside(name, "kept")?;
            changes
                .set_aside
                .extend(moved.map(|to| (root.join(name), root.join(to))));
        }
        results.par_extend(to_place.par_iter().map(|file| {
            let ours = manifest.files.get(&file.path).copied();
            (&file.path, Some(file.digest), self.place(file, ours))
        }));
        let mut outcome = Ok(());
        for (path, digest, result) in results {
            let Ok(moved) = result else {
                outcome = outcome.and(result.map(drop));
                continue;
            };
            manifest.pending.remove(path);
            let original = match digest {
                Some(digest) => manifest.files.insert(path.clone(), digest),
                None => manifest.files.remove(path),
            };
            if let Some(to) = moved {
                manifest
                    .kept
                    .extend(original.map(|original| (to.clone(), original)));
                changes.set_aside.push((root.join(path), root.join(to)));
            }
        }
        outcome.and(self.save(&manifest))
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

    /// We write no links.
    fn is_as_written(&self, name: &str, digest: Digest) -> bool {
        let path = self.root.join(name);
        !path.is_symlink() && Digest::of_file(&path).ok() == Some(digest)
    }

    fn place(&self, file: &PublishedFile, ours: Option<Digest>) -> Moved {
        let path = self.root.join(&file.path);
        let moved = match ours {
            Some(digest) if self.is_as_written(&file.path, digest) => None,
            _ => self.move_aside(&file.path, "kept")?,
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

    /// An input stays, and is the user's from now on. With `keeps_last_copy`, what the cache lacks is only renamed.
    fn remove(&self, name: &str, ours: Digest, keeps_last_copy: bool) -> Moved {
        let path = self.root.join(name);
        if self.protected.at(self.root, name).is_some() {
            return Ok(None);
        }
        if !self.is_as_written(name, ours) {
            return self.move_aside(name, "kept");
        }
        let is_in_record = name.ends_with(&format!("/{UNAVAILABLE_FILE}"));
        if keeps_last_copy && !is_in_record && self.store.size_of(ours).is_none() {
            return self.move_aside(name, "outdated").map(|_| None);
        }
        fs::remove_file(&path).doing("remove", &path)?;
        // Only empty folders go.
        let folders = path
            .ancestors()
            .skip(1)
            .take_while(|folder| *folder != self.root);
        folders.map(fs::remove_dir).find(Result::is_err);
        Ok(None)
    }

    /// Renames whatever has this name to `NAME.WORD-1.EXT`, or the next number that is free.
    fn move_aside(&self, name: &str, word: &str) -> Moved {
        let exists = |name: &str| self.root.join(name).symlink_metadata().is_ok();
        if !exists(name) {
            return Ok(None);
        }
        self.protected.check(self.root, name)?;
        let extension = Path::new(name)
            .extension()
            .map(|it| format!(".{}", it.to_string_lossy()))
            .unwrap_or_default();
        let stem = name.strip_suffix(&extension).unwrap_or(name);
        let to = (1_u32..)
            .map(|number| format!("{stem}.{word}-{number}{extension}"))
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
