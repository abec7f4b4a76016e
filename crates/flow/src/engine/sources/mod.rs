//! Finds the content of everything that no task makes: files, downloads, models and programs.

pub mod file_hashes;
pub mod models;

use self::file_hashes::FileHashes;
use self::models::ModelOrigin;
use super::op::resolved::{Place, Resolved, extension_of};
use super::script::tools::{FoundTools, Search};
use super::{External, FormatSpec, Graph, Source, TaskError, TaskId, script};
use crate::store::{
    Content, Digest, Hashing, Index, Ingredient, Ingredients, LoggedPath, LoggedSource, Outcome,
    Record, RecordId, RunId, Store,
};
use indexmap::{Equivalent, IndexSet};
use rayon::prelude::*;
use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

/// The output of the record that ties a user's file to its canonical form.
const CANONICAL: &str = "canonical";

#[derive(Clone, Copy)]
pub enum Mode<'a> {
    /// Reads only: nothing is stored or fetched, and what would have to be stays unknown.
    Plan,
    /// As a plan, but users' files are read into this store, for the preflight.
    Preflight(&'a Store),
    Run {
        id: &'a RunId,
        refresh_models: bool,
    },
}

/// A source's content, `None` if it is unknown, or what is wrong with it.
type Found = Result<Option<Arc<Resolved>>, String>;

/// A source, and the name of the format that it is read into.
#[derive(PartialEq, Eq, Hash)]
struct Wanted(External, Option<&'static str>);

/// Looks a [`Wanted`] up without a copy of its path.
#[derive(Hash)]
struct Asked<'a>(&'a External, Option<&'static str>);

impl Equivalent<Wanted> for Asked<'_> {
    fn equivalent(&self, wanted: &Wanted) -> bool {
        *self.0 == wanted.0 && self.1 == wanted.1
    }
}

pub struct Sources {
    wanted: IndexSet<Wanted>,
    /// In the same order, each with its entry for the run's log, whose id is its position here.
    files: Vec<(Found, Option<LoggedSource>)>,
    /// Each task's place in `tools`.
    searches: HashMap<TaskId, usize>,
    tools: Vec<Result<FoundTools, String>>,
}

impl Sources {
    pub fn resolve(graph: &Graph, store: &Store, index: &mut Index, mode: Mode) -> Self {
        Self::resolve_for(graph, &graph.needed(), store, index, mode)
    }

    pub fn resolve_for(
        graph: &Graph,
        needed: &BTreeSet<TaskId>,
        store: &Store,
        index: &mut Index,
        mode: Mode,
    ) -> Self {
        let (mut wanted, mut formats) = (IndexSet::new(), Vec::new());
        for binding in needed.iter().flat_map(|&task| graph[task].inputs.values()) {
            for (_, source) in &binding.members {
                if let Source::External(external) = source
                    && wanted.insert(Wanted(external.clone(), binding.format.map(|it| it.name)))
                {
                    formats.push(&binding.format);
                }
            }
        }
        let finder = SourceFinder {
            store,
            hashes: FileHashes::new(index),
            folders: Mutex::default(),
            mode,
        };
        let find = |id: usize| match finder.find(id, &wanted[id].0, *formats[id]) {
            Ok(Some((resolved, logged))) => (Ok(Some(Arc::new(resolved))), Some(logged)),
            Ok(None) => (Ok(None), None),
            Err(cause) => (Err(cause.into_message()), None),
        };
        let (files, (searches, distinct)) = rayon::join(
            || (0..wanted.len()).into_par_iter().map(find).collect(),
            || Search::of_all(graph, needed),
        );
        let scripts = script::Finder::new(store, &finder.hashes);
        let tools = Vec::from_iter(distinct)
            .into_par_iter()
            .map(|search| search.find(&scripts))
            .collect();
        finder.hashes.save();
        Self {
            wanted,
            files,
            searches,
            tools,
        }
    }

    pub fn get(&self, external: &External, format: Option<FormatSpec>) -> Found {
        self.id_of(external, format)
            .map_or(Ok(None), |id| self.files[id].0.clone())
    }

    pub fn id_of(&self, external: &External, format: Option<FormatSpec>) -> Option<usize> {
        self.wanted
            .get_index_of(&Asked(external, format.map(|it| it.name)))
    }

    /// What the run's log says of a source.
    pub fn entry(&self, external: &External, format: Option<FormatSpec>) -> Option<&LoggedSource> {
        self.files[self.id_of(external, format)?].1.as_ref()
    }

    pub fn logged(&self) -> impl Iterator<Item = &LoggedSource> {
        self.files.iter().filter_map(|(_, logged)| logged.as_ref())
    }

    pub fn tools(&self, task: TaskId) -> Result<FoundTools, String> {
        let found = self.searches.get(&task).map(|&at| self.tools[at].clone());
        found.unwrap_or(Ok(FoundTools::default()))
    }

    /// What commands read where it lies. Those that this run leaves out count too.
    pub fn reached(&self, graph: &Graph, store: &Store, index: &mut Index) -> BTreeSet<PathBuf> {
        let left_out = (graph.all_tasks()).filter(|task| !self.searches.contains_key(task));
        let left_out: IndexSet<_> = left_out.filter_map(|it| Search::of(graph, it)).collect();
        let hashes = FileHashes::new(index);
        let finder = script::Finder::new(store, &hashes);
        let others = Vec::from_iter(left_out.iter().filter_map(|it| it.reach(&finder).ok()));
        let found = self.tools.iter().flatten().flat_map(|it| &it.program);
        let programs = found.chain(others.iter().map(|it| &it.0));
        programs.flat_map(|it| &it.reached).cloned().collect()
    }
}

struct SourceFinder<'a> {
    store: &'a Store,
    hashes: FileHashes<'a>,
    folders: Mutex<HashMap<PathBuf, LoggedPath>>,
    mode: Mode<'a>,
}

impl SourceFinder<'_> {
    fn find(
        &self,
        id: usize,
        external: &External,
        format: Option<FormatSpec>,
    ) -> Result<Option<(Resolved, LoggedSource)>, TaskError> {
        let origin = external.to_string();
        let located = self
            .locate(external, format)
            .map_err(|cause| format!("{origin}: {}", cause.into_message()))?;
        let Some((content, place)) = located else {
            return Ok(None);
        };
        let (path, revision) = match &place {
            Place::Disk(path) => (Some(self.logged_file(path)), None),
            Place::Model(model) => match &model.origin {
                ModelOrigin::Folder(path) => (Some(self.store.logged_path(path)), None),
                ModelOrigin::Hub(lock) => (None, Some(lock.commit.clone())),
            },
            Place::Cache | Place::Outline(_) => (None, None),
        };
        let logged = LoggedSource {
            id,
            name: origin.clone(),
            content: content.clone(),
            path,
            revision,
            record: None,
        };
        let raw = Resolved {
            content,
            place,
            origin,
            is_canonical: false,
        };
        let settings = match external {
            External::WithSettings(_, settings) => Some(&**settings),
            _ => None,
        };
        let (resolved, record) = match format {
            Some(format) => self.import(raw, format, settings)?,
            None => (raw, None),
        };
        Ok(Some((resolved, LoggedSource { record, ..logged })))
    }

    /// Following a path's links takes longer than hashing a small file, so it is done once a folder.
    fn logged_file(&self, path: &Path) -> LoggedPath {
        let (folder, name) = (
            path.parent().unwrap_or(path),
            path.file_name().unwrap_or_default(),
        );
        let mut folders = self.folders.lock().unwrap_or_else(PoisonError::into_inner);
        let logged = folders
            .entry(folder.into())
            .or_insert_with(|| self.store.logged_path(folder));
        LoggedPath(
            Path::new(&logged.0)
                .join(name)
                .to_string_lossy()
                .into_owned(),
        )
    }

    fn locate(
        &self,
        external: &External,
        format: Option<FormatSpec>,
    ) -> Result<Option<(Content, Place)>, TaskError> {
        Ok(match external {
            External::File(path) => {
                let (blake3, extension) = (self.hashes.blake3(path)?, extension_of(path));
                Some((
                    Content::File { blake3, extension },
                    Place::Disk(path.clone()),
                ))
            }
            External::Url { url, blake3 } => {
                let extension = extension_of(url.split(['?', '#']).next().unwrap_or_default());
                let content = Content::File {
                    blake3: *blake3,
                    extension,
                };
                // Downloads are not pushed, so the results that follow from one are found by its stated hash.
                let needs_bytes = format.is_some() || !matches!(self.mode, Mode::Plan);
                (self.download(url, *blake3)? || !needs_bytes).then_some((content, Place::Cache))
            }
            External::WithSettings(file, _) => self.locate(file, format)?,
            External::ModelFolder(folder) => {
                let store = matches!(self.mode, Mode::Run { .. }).then_some(self.store);
                Some(models::in_folder(folder, &self.hashes, store)?)
            }
            External::HubModel(name) => match self.mode {
                Mode::Plan | Mode::Preflight(_) => models::known(self.store, name)?,
                Mode::Run { refresh_models, .. } => {
                    Some(models::on_hub(self.store, name, refresh_models)?)
                }
            },
        })
    }

    /// Whether the download is now in the cache.
    fn download(&self, url: &str, expected: Digest) -> Result<bool, TaskError> {
        let cached = self.store.size_of(expected).is_some();
        if cached || !matches!(self.mode, Mode::Run { .. }) {
            return Ok(cached);
        }
        self.store.put_stream(|file| {
            let mut file = Hashing::new(file);
            hub::download(url, &mut file)?;
            match file.digest() {
                found if found == expected => Ok(()),
                found => Err(TaskError::failed(format!(
                    "the download has the BLAKE3 hash {found}, not the stated {expected}; \
                     check the address, or correct `blake3` if the file was meant to change"
                ))),
            }
        })?;
        Ok(true)
    }

    /// Reads a user's file into canonical form, once, so that how it was saved reaches no task's key.
    fn import(
        &self,
        raw: Resolved,
        format: FormatSpec,
        settings: Option<&serde_json::Value>,
    ) -> Result<(Resolved, Option<RecordId>), TaskError> {
        let file = Ingredient {
            labels: Default::default(),
            content: raw.content.clone(),
            reader: None,
        };
        let ingredients = Ingredients {
            op: format!("read {}", format.name),
            revision: format.revision,
            parameters: settings.map_or(Ok(Default::default()), |it| {
                serde_json::from_value(it.clone())
            })?,
            inputs: [("file".into(), vec![file])].into(),
            ..Ingredients::default()
        };
        let (key, started) = (ingredients.key()?, Instant::now());
        let convert = |to: &mut dyn Write| {
            raw.stream(self.store, |from, extension| {
                let imported =
                    tables::panics::caught(|| (format.import)(from, extension, settings, to));
                Ok(imported
                    .map_err(|cause| format!("a bug in itemflow, please report it: {cause}"))??)
            })
        };
        let known = self
            .store
            .find(key)
            .and_then(|stored| Some((stored.record.output(CANONICAL)?, stored.id)));
        let (blake3, record) = match (known, self.mode) {
            (Some((object, record)), _) => (object.blake3, Some(record)),
            (None, Mode::Preflight(scratch)) => (scratch.put_stream(convert)?.blake3, None),
            (None, Mode::Plan) => {
                let mut sink = Hashing::new(io::sink());
                convert(&mut sink)?;
                (sink.digest(), None)
            }
            (None, Mode::Run { id, .. }) => {
                let object = self.store.put_stream(convert)?;
                let outcome = Outcome::Outputs([(CANONICAL.into(), object)].into());
                let record = Record::new(ingredients, outcome, started.elapsed().as_secs_f64(), id);
                (object.blake3, Some(self.store.add_record(key, record)?.id))
            }
        };
        let content = Content::File {
            blake3,
            extension: format.extension.into(),
        };
        Ok((
            Resolved {
                content,
                place: Place::Cache,
                origin: raw.origin,
                is_canonical: true,
            },
            record,
        ))
    }
}
