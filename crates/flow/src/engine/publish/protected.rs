//! The files that a run's pipelines read, which publishing must leave where and as they are.

use crate::engine::{External, Graph, Listings, Pipeline, Source};
use crate::store::{PRIVATE_FOLDER, StoreError, UNAVAILABLE_FILE, real_path};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Protected {
    /// Each input, and each link on the way to one, by its [`entry`], with the input as the pipeline names it.
    entries: BTreeMap<OsString, PathBuf>,
    /// Those that are folders.
    folders: Vec<PathBuf>,
    real_folders: HashMap<PathBuf, PathBuf>,
}

impl Protected {
    /// Stages that this run leaves out count too.
    pub fn of(graph: &Graph) -> Self {
        let mut protected = Self::default();
        let mut files: HashSet<&Path> = graph.files.keys().map(PathBuf::as_path).collect();
        let (mut programs, mut folders) = (HashSet::new(), HashSet::new());
        let mut previous = None;
        for node in graph.all_tasks().map(|task| &graph[task]) {
            for (_, source) in node.inputs.values().flat_map(|binding| &binding.members) {
                if let Source::External(external) = source {
                    add_path(external, &mut files, &mut folders);
                }
            }
            if previous
                .replace(node)
                .is_some_and(|it| node.is_configured_as(it))
            {
                continue;
            }
            let tools = node.action.tools().filter(|it| it.program.contains('/'));
            programs
                .extend((tools.zip(node.tool_folders.first())).map(|(it, at)| at.join(it.program)));
        }
        let programs = programs
            .iter()
            .map(PathBuf::as_path)
            .filter(|it| it.exists());
        for path in files
            .into_iter()
            .chain(programs)
            .chain(folders.iter().copied())
        {
            protected.follow(path, &graph.listings);
        }
        protected.folders = folders
            .into_iter()
            .map(|it| folded(real_path(it)))
            .collect();
        protected
    }

    /// Adds what commands read where it lies, and refuses a run that would publish over it.
    pub fn add(&mut self, graph: &Graph, reached: &BTreeSet<PathBuf>) -> Result<(), StoreError> {
        for path in reached.iter().filter(|it| it.exists()) {
            self.follow(path, &graph.listings);
            self.folders
                .extend(path.is_dir().then(|| folded(real_path(path))));
        }
        match reached.is_empty() {
            true => Ok(()),
            false => self.check_run(graph),
        }
    }

    fn follow(&mut self, input: &Path, listings: &Listings) {
        let known = (input.parent().filter(|_| listings.shows_plain_file(input)))
            .and_then(|folder| Some(self.real_folders.get(folder)?.join(input.file_name()?)));
        let place = known.unwrap_or_else(|| self.follow_links(input, input));
        self.entries.insert(folded(place).into(), input.into());
    }

    /// Where a path leads. Each folder is looked at once.
    fn follow_links(&mut self, path: &Path, input: &Path) -> PathBuf {
        let Some(folder) = path.parent() else {
            return real_path(path);
        };
        if !self.real_folders.contains_key(folder) {
            let real = self.follow_links(folder, input);
            self.real_folders.insert(folder.into(), real);
        }
        let Some(name) = path.file_name() else {
            return real_path(path);
        };
        let place = self.real_folders[folder].join(name);
        let Ok(target) = fs::read_link(&place) else {
            return place;
        };
        // A link that has been met before may be part of a loop.
        match self
            .entries
            .insert(folded(place.clone()).into(), input.into())
        {
            None => self.follow_links(&place.with_file_name(target), input),
            Some(_) => real_path(&place),
        }
    }

    /// The input that would change if this file or folder of the results in `root` were written, moved or removed.
    pub fn at(&self, root: &Path, name: &str) -> Option<&Path> {
        if self.entries.is_empty() {
            return None;
        }
        let (place, root) = (entry(&root.join(name)), folded(real_path(root)));
        let below = self.entries.range(OsString::from(place.join(""))..).next();
        // A model's folder may hold the whole project, whose results are no part of the model.
        let around =
            (self.folders.iter()).find(|it| place.starts_with(it) && !root.starts_with(it));
        let below = below.filter(|(it, _)| Path::new(it).starts_with(&place));
        let within = (self.entries.get(place.as_os_str())).or(below.map(|it| it.1));
        (within.or_else(|| self.entries.get(around?.as_os_str()))).map(PathBuf::as_path)
    }

    /// Refuses to write this file, or to move aside one that stands where a folder of it belongs.
    pub fn check(&self, root: &Path, name: &str) -> Result<(), StoreError> {
        let folders = name.match_indices('/').map(|(end, _)| &name[..end]);
        let in_the_way = folders.filter(|folder| root.join(folder).is_file());
        match in_the_way.chain([name]).find_map(|it| self.at(root, it)) {
            Some(input) => Err(StoreError::OverInput {
                input: input.into(),
                result: root.join(name),
            }),
            None => Ok(()),
        }
    }

    /// Refuses before the work. Following links is slow, so only results that share a name with an input's path are tried.
    pub fn check_run(&self, graph: &Graph) -> Result<(), StoreError> {
        let names =
            HashSet::<&OsStr>::from_iter(self.entries.keys().flat_map(|it| Path::new(it).iter()));
        let is_named =
            |path: &str| (path.split('/')).any(|it| names.contains(folded(it.into()).as_os_str()));
        let check = |pipeline: &Pipeline| {
            self.check(&pipeline.out, PRIVATE_FOLDER)?;
            for task in pipeline
                .tasks
                .iter()
                .copied()
                .filter(|&it| pipeline.publishes(graph, it))
            {
                let stage = graph.stage_of(task);
                let files = graph.output_names(task).chain([UNAVAILABLE_FILE]);
                let files = files.filter(|it| stage.op.output(it).is_none_or(|it| it.published));
                for file in files.filter(|file| is_named(&stage.name) || is_named(file)) {
                    let name =
                        format!("{}/{}", graph.task_folder(task), file.trim_end_matches('/'));
                    self.check(&pipeline.out, &name)?;
                }
            }
            Ok(())
        };
        graph.pipelines.iter().try_for_each(check)
    }
}

fn add_path<'a>(
    external: &'a External,
    files: &mut HashSet<&'a Path>,
    folders: &mut HashSet<&'a Path>,
) {
    match external {
        External::File(path) => _ = files.insert(path),
        External::ModelFolder(path) => _ = folders.insert(path),
        External::WithSettings(file, _) => add_path(file, files, folders),
        External::Url { .. } | External::HubModel(_) => {}
    }
}

/// The name that a rename or a removal acts on: links are followed in all but the last part.
fn entry(path: &Path) -> PathBuf {
    let folder = real_path(path.parent().unwrap_or(path));
    folded(folder.join(path.file_name().unwrap_or_default()))
}

/// The file systems of macOS and Windows ignore letter case.
fn folded(path: PathBuf) -> PathBuf {
    match cfg!(any(target_os = "macos", windows)) {
        true => path.to_string_lossy().to_lowercase().into(),
        false => path,
    }
}
