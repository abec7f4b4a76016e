//! An input whose content is known, and how to read it.

use super::memo::Memo;
use crate::engine::present::Outline;
use crate::engine::sources::models::ModelPlace;
use crate::engine::{Format, Labels, TaskError};
use crate::store::{Content, Hashing, Store};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// One member of an input: what enters the key, and where to read it.
#[derive(Serialize, Deserialize)]
pub struct Resolved {
    pub content: Content,
    pub place: Place,
    /// What to call it in a failure. It never reaches a result.
    pub origin: String,
    /// Whether a [`Format`] wrote it, rather than a user or a script.
    pub is_canonical: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Place {
    Cache,
    Disk(PathBuf),
    Model(Box<ModelPlace>),
    /// It never leaves the process that made it.
    #[serde(skip)]
    Outline(Box<Outline>),
}

pub type Members = Vec<(Labels, Arc<Resolved>)>;
pub type Inputs = BTreeMap<String, Members>;

impl Resolved {
    /// Streams the bytes to `read`, and withholds its result unless they are those in the key.
    pub fn stream<R>(
        &self,
        store: &Store,
        read: impl FnOnce(&mut dyn BufRead, &str) -> Result<R, TaskError>,
    ) -> Result<R, TaskError> {
        let Content::File { blake3, extension } = &self.content else {
            return Err(self.blame(TaskError::failed("this is not a file")));
        };
        let read = |reader: &mut dyn BufRead| read(reader, extension);
        let result = match &self.place {
            Place::Disk(path) => {
                match File::open(path).and_then(|file| Hashing::read_all(file, read)) {
                    Ok((result, found)) if found == *blake3 => result,
                    Ok(_) => Err(TaskError::failed(
                        "the file changed during the run; run again",
                    )),
                    Err(error) => Err(error.into()),
                }
            }
            _ => store
                .get_stream(*blake3, read)
                .unwrap_or_else(|error| Err(error.into())),
        };
        result.map_err(|cause| self.blame(cause))
    }

    pub fn decode<T: Format>(&self, store: &Store) -> Result<T, TaskError> {
        self.stream(store, |reader, extension| {
            let mut bytes = Vec::new();
            reader.read_to_end(&mut bytes)?;
            let read = if self.is_canonical {
                T::read_canonical
            } else {
                T::read
            };
            Ok(read(&bytes, extension)?)
        })
    }

    /// As [`Resolved::decode`], sharing the value with others who read the same bytes.
    pub fn load<T: Format>(&self, store: &Store, memo: &Memo) -> Result<Arc<T>, TaskError> {
        memo.get(format!("{:?}", self.content), || self.decode(store))
    }

    pub fn blame(&self, cause: TaskError) -> TaskError {
        match cause {
            TaskError::Failed(message) => TaskError::Failed(format!("{}: {message}", self.origin)),
            unavailable => unavailable,
        }
    }
}

pub fn extension_of(name: impl AsRef<Path>) -> String {
    name.as_ref()
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}
