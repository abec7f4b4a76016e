//! Bundles a run with its pipelines, tables and lineage, so that it can be audited without the cache.

use super::AuditError;
use super::readme;
use super::ro_crate::{self, Contents, Part};
use crate::engine::{Catalog, PRIVATE, RedactedLog, hide_overrides, redact_log, update_folder};
use crate::pipeline;
use crate::store::{
    Content, Digest, History, IoContext, LoggedEnd, LoggedPath, LoggedSource, PublishedFile,
    RunStart, Store, StoreError, path_safe, real_path,
};
use base::wording::first_few;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

pub struct ExportOptions {
    pub with_inputs: bool,
    /// The names of input files to include, without `with_inputs`.
    pub inputs: Vec<String>,
    pub with_private: bool,
    pub licence: Option<String>,
}

pub struct Exported {
    pub folder: PathBuf,
    pub files: usize,
    /// Listed by their hashes alone.
    pub withheld: usize,
}

pub fn export(
    store: &Store,
    catalog: &Catalog,
    mut history: History,
    to: Option<&Path>,
    options: &ExportOptions,
) -> Result<Exported, AuditError> {
    if history.end.is_none() {
        return Err(AuditError::Refused(format!(
            "run {} did not end, so it published nothing",
            history.id
        )));
    }
    let chosen = chosen_inputs(store, &history, options)?;
    let (mut texts, mut redacted) = (BTreeMap::new(), None);
    if !options.with_private {
        texts = redact_pipelines(store, catalog, &mut history)?;
        redacted = Some(redact_log(&mut history, store, catalog)?);
    }
    let first = history.start.pipelines.first();
    let named = PathBuf::from(format!("{}-crate", first.map_or("run", |it| &it.name)));
    let to = to.unwrap_or(&named);
    if to.symlink_metadata().is_ok()
        && !fs::read_dir(to).is_ok_and(|mut entries| entries.next().is_none())
    {
        return Err(AuditError::Refused(format!(
            "{} already exists; name a new folder with --out",
            to.display()
        )));
    }
    // Built beside its place and renamed, so that no half of a crate is ever taken for a whole.
    let parent = real_path(to)
        .parent()
        .map(Path::to_owned)
        .unwrap_or_default();
    let scratch = fs::create_dir_all(&parent)
        .and_then(|()| tempfile::tempdir_in(&parent))
        .doing("write in", &parent)?;
    let root = scratch.path().join("crate");

    let mut loose = Vec::new();
    let layout = Layout::of(store, &history, chosen.values().flatten());
    let pipelines = place_pipelines(store, &layout, &mut history, &mut loose);
    for file in &mut loose {
        file.text = texts.get(&file.digest).cloned();
    }
    let mut inputs = Vec::new();
    for source in history.sources.values_mut() {
        let place = chosen
            .get(&source.id)
            .map(|path| path.as_ref().map(|it| layout.place(it)));
        inputs.extend(place_input(store, source, place, &mut loose)?);
    }
    update_folder(store, &root, &loose)?;
    let results = place_results(store, &mut history, &root, redacted.as_ref())?;
    write_lineage(store, &mut history, &root, redacted.unwrap_or_default())?;

    let contents = Contents {
        history: &history,
        pipelines,
        inputs,
        results,
        licence: options.licence.as_deref(),
    };
    let (path, json) = (
        root.join(ro_crate::METADATA_FILE),
        ro_crate::metadata(&contents),
    );
    fs::write(&path, format!("{json:#}\n")).doing("write", &path)?;
    let (path, is_masked) = (
        root.join(readme::FILE),
        texts
            .values()
            .chain(&history.start.invocation.sets)
            .any(|it| it.contains(PRIVATE)),
    );
    fs::write(&path, readme::text(&contents, is_masked)).doing("write", &path)?;
    fs::rename(&root, to).doing("write", to)?;
    let parts = || {
        contents
            .pipelines
            .iter()
            .chain(&contents.inputs)
            .chain(&contents.results)
    };
    let files = parts().filter(|part| part.path.is_some()).count();
    Ok(Exported {
        folder: to.into(),
        files,
        withheld: parts().count() - files,
    })
}

/// Masks the private values in the run's files and overrides, and gives the files' new texts by their hashes.
fn redact_pipelines(
    store: &Store,
    catalog: &Catalog,
    history: &mut History,
) -> Result<BTreeMap<Digest, String>, AuditError> {
    let RunStart {
        files, invocation, ..
    } = &mut history.start;
    let texts =
        (files.values()).map(|it| Ok(String::from_utf8_lossy(&store.get(it.blake3)?).into()));
    let texts: Vec<String> = texts.collect::<Result<_, StoreError>>()?;
    let redacted = pipeline::redact(&texts, &invocation.sets, catalog).map_err(|_| {
        AuditError::Refused("this version cannot read the run's pipeline; run it again".into())
    })?;
    let mut by_hash = BTreeMap::new();
    for (object, text) in files.values_mut().zip(redacted.texts) {
        (object.blake3, object.size) = (Digest::of(text.as_bytes()), text.len() as u64);
        by_hash.insert(object.blake3, text);
    }
    // A log that came from another cache no longer says what was asked for.
    let may_be_private = redacted.sets != invocation.sets || invocation.pipelines.is_empty();
    invocation.sets = redacted.sets;
    if may_be_private {
        hide_overrides(history);
    }
    Ok(by_hash)
}

fn object_at(path: &str, digest: Digest) -> PublishedFile {
    PublishedFile {
        path: path.into(),
        digest,
        text: None,
    }
}

/// The inputs to include, by their ids, each with its path if the pipeline finds it by a relative one.
fn chosen_inputs(
    store: &Store,
    history: &History,
    options: &ExportOptions,
) -> Result<BTreeMap<usize, Option<PathBuf>>, AuditError> {
    let path_of =
        |source: &LoggedSource| source.path.as_ref().map(|it| real_path(&store.locate(it)));
    let is_named = |source: &LoggedSource, name: &String| {
        Path::new(&source.name).ends_with(name)
            || path_of(source)
                .is_some_and(|it| it.ends_with(name) || it.starts_with(real_path(Path::new(name))))
    };
    let sources = || history.sources.values();
    if let Some(name) = options
        .inputs
        .iter()
        .find(|name| !sources().any(|it| is_named(it, name)))
    {
        let known = first_few(&Vec::from_iter(sources().map(|it| &it.name)));
        return Err(AuditError::Refused(format!(
            "--input {name}: the run read no such file; it read {known}"
        )));
    }
    let chosen = sources()
        .filter(|it| options.with_inputs || options.inputs.iter().any(|name| is_named(it, name)));
    Ok(chosen
        .map(|it| {
            (
                it.id,
                path_of(it).filter(|_| Path::new(&it.name).is_relative()),
            )
        })
        .collect())
}

/// Pipeline files and their inputs keep their places relative to each other, so that the package runs as it stands.
struct Layout {
    common: PathBuf,
}

impl Layout {
    fn of<'a>(store: &Store, history: &History, inputs: impl Iterator<Item = &'a PathBuf>) -> Self {
        let pipelines = history
            .start
            .files
            .keys()
            .map(|it| real_path(&store.locate(it)));
        let paths = Vec::from_iter(pipelines.chain(inputs.cloned()));
        let mut folders = paths
            .iter()
            .take(1)
            .flat_map(|first| first.ancestors().skip(1));
        let common = folders.find(|folder| paths.iter().all(|path| path.starts_with(folder)));
        Self {
            common: common.map(Path::to_owned).unwrap_or_default(),
        }
    }

    fn place(&self, path: &Path) -> LoggedPath {
        let below = path.strip_prefix(&self.common).unwrap_or(path).components();
        let names = below.filter(|it| matches!(it, std::path::Component::Normal(_)));
        LoggedPath(names.fold("pipelines".into(), |path, name| {
            format!("{path}/{}", name.as_os_str().to_string_lossy())
        }))
    }
}

fn place_pipelines(
    store: &Store,
    layout: &Layout,
    history: &mut History,
    loose: &mut Vec<PublishedFile>,
) -> Vec<Part> {
    let moved = |path: &LoggedPath| layout.place(&real_path(&store.locate(path)));
    history
        .start
        .pipelines
        .iter_mut()
        .for_each(|pipeline| pipeline.file = moved(&pipeline.file));
    history.start.files = history
        .start
        .files
        .iter()
        .map(|(path, object)| (moved(path), *object))
        .collect();
    loose.extend(
        history
            .start
            .files
            .iter()
            .map(|(path, object)| object_at(&path.0, object.blake3)),
    );
    history
        .start
        .files
        .iter()
        .map(|(path, object)| Part::file(&path.0, object.blake3, true))
        .collect()
}

/// `place` is `None` for an input that is left out, and holds `None` for one that has no place beside the pipelines.
fn place_input(
    store: &Store,
    source: &mut LoggedSource,
    place: Option<Option<LoggedPath>>,
    loose: &mut Vec<PublishedFile>,
) -> Result<Vec<Part>, AuditError> {
    let (on_disk, name) = (
        source.path.take(),
        Path::new(&source.name)
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned(),
    );
    if on_disk.is_some() && Path::new(&source.name).is_absolute() {
        source.name.clone_from(&name);
    }
    let blake3 = match &source.content {
        Content::File { blake3, .. } => *blake3,
        Content::Model(files) => {
            let model = source
                .revision
                .iter()
                .fold(source.name.clone(), |name, commit| {
                    format!("{name}@{commit}")
                });
            return Ok(files
                .iter()
                .map(|(file, hash)| Part {
                    name: format!("{model}/{file}"),
                    hash: format!("sha256:{hash}"),
                    path: None,
                })
                .collect());
        }
        _ => return Ok(Vec::new()),
    };
    let Some(place) = place else {
        return Ok(vec![Part::file(&source.name, blake3, false)]);
    };
    if let Some(path) = on_disk.map(|path| store.locate(&path)) {
        let copy = |to: &mut dyn io::Write| {
            File::open(&path)
                .and_then(|mut file| io::copy(&mut file, to))
                .map(drop)
                .doing("read", &path)
        };
        if store.put_stream(copy)?.blake3 != blake3 {
            return Err(AuditError::Refused(format!(
                "{} has changed since the run; run again, or leave the inputs out",
                path.display()
            )));
        }
    }
    let path = place.map_or_else(
        || format!("inputs/{}-{}", blake3.short(12), path_safe(&name)),
        |it| it.0,
    );
    if !loose.iter().any(|file| file.path == path) {
        loose.push(object_at(&path, blake3));
    }
    source.path = Some(LoggedPath(path.clone()));
    Ok(vec![Part::file(&path, blake3, true)])
}

fn place_results(
    store: &Store,
    history: &mut History,
    root: &Path,
    redacted: Option<&RedactedLog>,
) -> Result<Vec<Part>, AuditError> {
    let mut files: BTreeMap<usize, Vec<(PublishedFile, bool)>> = BTreeMap::new();
    for (pipeline, task) in history.published_tasks() {
        let masked = |id| redacted?.masked.get(&id).cloned();
        let record = (task.record()).and_then(|id| masked(id).or_else(|| store.record(id)));
        let record = record.ok_or_else(|| {
            AuditError::Refused(format!(
                "the record of {} is damaged; run the pipeline again",
                task.name()
            ))
        })?;
        for file in task.published_files(&record) {
            let is_included =
                redacted.is_none_or(|it| it.open.contains(&(task.id, file.path.clone())));
            files.entry(pipeline).or_default().push((file, is_included));
        }
    }
    let mut parts = Vec::new();
    for (position, pipeline) in history.start.pipelines.iter_mut().enumerate() {
        pipeline.out = LoggedPath(format!("results/{}", pipeline.name));
        let files = files.remove(&position).unwrap_or_default();
        parts.extend(files.iter().map(|(file, is_included)| {
            let path = format!("{}/{}", pipeline.out.0, file.path);
            Part::file(&path, file.digest, *is_included)
        }));
        let included = files.into_iter().filter(|(_, is_included)| *is_included);
        let files = Vec::from_iter(included.map(|(file, _)| file));
        update_folder(store, &root.join(&pipeline.out.0), &files)?;
    }
    Ok(parts)
}

/// A cache of the run's log and records alone.
fn write_lineage(
    store: &Store,
    history: &mut History,
    root: &Path,
    redacted: RedactedLog,
) -> Result<(), StoreError> {
    // Where things lay on this machine is nobody else's business.
    let RunStart {
        invocation,
        pipelines,
        ..
    } = &mut history.start;
    invocation.folder = LoggedPath::default();
    invocation.pipelines = pipelines
        .iter()
        .map(|pipeline| pipeline.file.0.clone())
        .collect();
    invocation.base = invocation
        .base
        .as_deref()
        .and_then(|base| Some(Path::new(base).file_name()?.to_string_lossy().into()));
    // A failure's message may quote the data.
    for task in history
        .tasks
        .values_mut()
        .filter(|task| matches!(task.end, LoggedEnd::Failed(_)))
    {
        task.end = LoggedEnd::Failed(PRIVATE.into());
    }
    let lineage = Store::create_for_lineage(&root.join("cache"))?;
    let log = lineage.create_log(history.id.clone())?;
    history.entries().try_for_each(|entry| log.append(&entry))?;
    let mut records = history.records();
    for (id, record) in &redacted.masked {
        records.remove(id);
        lineage.take_in_record(id.key, record)?;
    }
    let shards: Vec<_> = records
        .iter()
        .filter_map(|&id| store.record(id))
        .flat_map(|record| record.shards)
        .collect();
    records.extend(shards);
    records
        .into_iter()
        .try_for_each(|id| lineage.copy_record(store, id))
}
