//! Finds the content of everything that no task makes: files, downloads and models.

use super::file_hashes::FileHashes;
use super::models::{self, ModelPlace};
use super::resolve::{Place, Resolved, extension_of};
use super::{External, FormatSpec, Graph, Halt, Source};
use crate::hub;
use crate::store::{
    Content, Digest, Hashing, Index, Ingredient, Ingredients, Outcome, Record, RunId, Store,
};
use rayon::prelude::*;
use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::Instant;

/// The output of the record that ties a user's file to its canonical form.
const CANONICAL: &str = "canonical";

#[derive(Clone, Copy)]
pub enum Mode<'a> {
    /// Reads only: nothing is stored or fetched, and what would have to be stays unknown.
    Plan,
    Run {
        id: &'a RunId,
        refresh_models: bool,
    },
}

/// A source's content, `None` if it is unknown, or what is wrong with it.
type Found = Result<Option<Arc<Resolved>>, String>;

pub struct Sources(HashMap<(External, Option<&'static str>), Found>);

impl Sources {
    pub fn resolve(graph: &Graph, store: &Store, index: &mut Index, mode: Mode) -> Self {
        let mut wanted = HashMap::new();
        for binding in graph
            .needed()
            .into_iter()
            .flat_map(|task| graph[task].inputs.values())
        {
            for (_, source) in &binding.members {
                if let Source::External(external) = source {
                    wanted.insert((external, binding.format.map(|it| it.name)), binding.format);
                }
            }
        }
        let finder = Finder {
            store,
            hashes: FileHashes::new(index),
            mode,
        };
        let found = wanted.into_par_iter().map(|((external, name), format)| {
            let found = finder.find(external, format).map_err(Halt::into_message);
            (
                (external.clone(), name),
                found.map(|resolved| resolved.map(Arc::new)),
            )
        });
        let sources = Self(found.collect());
        finder.hashes.save();
        sources
    }

    pub fn get(&self, external: &External, format: Option<FormatSpec>) -> Found {
        self.0
            .get(&(external.clone(), format.map(|it| it.name)))
            .cloned()
            .unwrap_or(Ok(None))
    }
}

struct Finder<'a> {
    store: &'a Store,
    hashes: FileHashes<'a>,
    mode: Mode<'a>,
}

impl Finder<'_> {
    fn find(
        &self,
        external: &External,
        format: Option<FormatSpec>,
    ) -> Result<Option<Resolved>, Halt> {
        let origin = external.to_string();
        let located = self
            .locate(external)
            .map_err(|halt| format!("{origin}: {}", halt.into_message()))?;
        let raw = located.map(|(content, place)| Resolved {
            content,
            place,
            origin,
        });
        match (raw, format) {
            (Some(raw), Some(format)) => self.import(raw, format).map(Some),
            (raw, _) => Ok(raw),
        }
    }

    fn locate(&self, external: &External) -> Result<Option<(Content, Place)>, Halt> {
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
                self.download(url, *blake3)?
                    .then_some((content, Place::Cache))
            }
            External::ModelFolder(folder) => {
                let files = models::hash_folder(folder, &self.hashes)?;
                Some((
                    Content::Model(files),
                    Place::Model(ModelPlace::Folder(folder.clone())),
                ))
            }
            External::HubModel(name) => match self.mode {
                Mode::Plan => models::stored_lock(self.store, name),
                Mode::Run { refresh_models, .. } => {
                    Some(models::lock(self.store, name, refresh_models)?)
                }
            }
            .map(|lock| {
                (
                    Content::Model(lock.files.clone()),
                    Place::Model(ModelPlace::Hub(lock)),
                )
            }),
        })
    }

    /// Whether the download is now in the cache.
    fn download(&self, url: &str, expected: Digest) -> Result<bool, Halt> {
        let cached = self.store.size_of(expected).is_some();
        if cached || matches!(self.mode, Mode::Plan) {
            return Ok(cached);
        }
        self.store.put_stream(|file| {
            let mut file = Hashing::new(file);
            hub::download(url, &mut file)?;
            match file.digest() {
                found if found == expected => Ok(()),
                found => Err(Halt::failed(format!(
                    "the download has the BLAKE3 hash {found}, not the stated {expected}; \
                     check the address, or correct `blake3` if the file was meant to change"
                ))),
            }
        })?;
        Ok(true)
    }

    /// Reads a user's file into canonical form, once, so that how it was saved reaches no task's key.
    fn import(&self, raw: Resolved, format: FormatSpec) -> Result<Resolved, Halt> {
        let file = Ingredient {
            labels: Default::default(),
            content: raw.content.clone(),
        };
        let ingredients = Ingredients {
            op: format!("read {}", format.name),
            revision: format.revision,
            parameters: Default::default(),
            built_in: Default::default(),
            inputs: [("file".into(), vec![file])].into(),
            shard: None,
        };
        let (key, started) = (ingredients.key()?, Instant::now());
        let convert = |to: &mut dyn Write| {
            raw.stream(self.store, |from, extension| {
                Ok((format.import)(from, extension, to)?)
            })
        };
        let known = self
            .store
            .find(key)
            .and_then(|stored| stored.record.output(CANONICAL));
        let blake3 = match (known, self.mode) {
            (Some(object), _) => object.blake3,
            (None, Mode::Plan) => {
                let mut sink = Hashing::new(io::sink());
                convert(&mut sink)?;
                sink.digest()
            }
            (None, Mode::Run { id, .. }) => {
                let object = self.store.put_stream(convert)?;
                let outcome = Outcome::Outputs([(CANONICAL.into(), object)].into());
                let seconds = started.elapsed().as_secs_f64();
                self.store
                    .add_record(key, Record::new(ingredients, outcome, seconds, id))?;
                object.blake3
            }
        };
        let content = Content::File {
            blake3,
            extension: format.extension.into(),
        };
        Ok(Resolved {
            content,
            place: Place::Cache,
            origin: raw.origin,
        })
    }
}
