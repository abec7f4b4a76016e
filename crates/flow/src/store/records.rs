//! Records: what came of one key. A record is written once and never replaced.

use super::layout::Existing;
use super::{Digest, Ingredients, IoContext, Key, Object, Reason, RunId, Store, StoreError};
use base::device::Device;
use base::small_map::SmallMap;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fs;
use std::io::{Read, Write};
use std::path::PathBuf;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub ingredients: Ingredients,
    pub outcome: Outcome,
    /// The shards that were merged into this result, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shards: Vec<RecordId>,
    /// Where a model ran for this result, or for its shards.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub devices: BTreeSet<Device>,
    pub seconds: f64,
    pub run: RunId,
    pub itemflow: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Outputs(SmallMap<String, Object>),
    Unavailable(Reason),
}

/// A key has a later generation only when an earlier one lost its objects and the repair differed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct RecordId {
    pub key: Key,
    pub generation: u32,
}

impl std::fmt::Display for RecordId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}", self.key, self.generation)
    }
}

impl std::str::FromStr for RecordId {
    type Err = Box<dyn std::error::Error>;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let (key, generation) = name
            .split_once('.')
            .ok_or("a record's name is KEY.GENERATION")?;
        Ok(Self {
            key: Key(key.to_owned().try_into()?),
            generation: generation.parse()?,
        })
    }
}

impl TryFrom<String> for RecordId {
    type Error = Box<dyn std::error::Error>;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        name.parse()
    }
}

impl From<RecordId> for String {
    fn from(id: RecordId) -> Self {
        id.to_string()
    }
}

#[derive(Clone, Debug)]
pub struct StoredRecord {
    pub id: RecordId,
    pub record: Record,
}

impl Outcome {
    pub fn outputs(&self) -> impl Iterator<Item = (&String, &Object)> {
        let outputs = match self {
            Self::Outputs(outputs) => Some(outputs),
            Self::Unavailable(_) => None,
        };
        outputs.into_iter().flatten()
    }

    pub fn unavailable(&self) -> Option<&str> {
        self.reason().map(Reason::as_str)
    }

    pub fn reason(&self) -> Option<&Reason> {
        match self {
            Self::Outputs(_) => None,
            Self::Unavailable(reason) => Some(reason),
        }
    }

    pub fn output(&self, file: &str) -> Option<Object> {
        match self {
            Self::Outputs(outputs) => outputs.get(file).copied(),
            Self::Unavailable(_) => None,
        }
    }
}

impl Record {
    pub fn new(ingredients: Ingredients, outcome: Outcome, seconds: f64, run: &RunId) -> Self {
        let (run, itemflow) = (run.clone(), base::VERSION.into());
        Self {
            ingredients,
            outcome,
            shards: Vec::new(),
            devices: BTreeSet::new(),
            seconds,
            run,
            itemflow,
        }
    }

    pub fn output(&self, file: &str) -> Option<Object> {
        self.outcome.output(file)
    }

    pub fn outputs(&self) -> impl Iterator<Item = (&String, &Object)> {
        self.outcome.outputs()
    }

    pub fn unavailable(&self) -> Option<&str> {
        self.outcome.unavailable()
    }
}

impl Store {
    /// The first record of this key that is whole and still has all its objects.
    pub fn find(&self, key: Key) -> Option<StoredRecord> {
        (0..)
            .map(|generation| RecordId { key, generation })
            .map_while(|id| Some((id, self.record_bytes(id)?)))
            .filter_map(|(id, bytes)| {
                Some(StoredRecord {
                    id,
                    record: decode(&bytes, key)?,
                })
            })
            .find(|stored| stored.record.outputs().all(|(_, &object)| self.has(object)))
    }

    /// The seconds that it took to make a record, its shards included.
    pub fn seconds_of(&self, record: &Record) -> f64 {
        record.seconds
            + record
                .shards
                .iter()
                .filter_map(|&id| self.record(id))
                .map(|it| it.seconds)
                .sum::<f64>()
    }

    /// Copies a record as it stands from another cache.
    pub fn copy_record(&self, from: &Self, id: RecordId) -> Result<(), StoreError> {
        let (file, path) = (self.temporary()?, from.record_path(id));
        fs::copy(&path, &file).doing("copy", &path)?;
        self.commit(file, &self.record_path(id), Existing::Keep)
            .map(drop)
    }

    /// A record, whether or not its objects are still there.
    pub fn record(&self, id: RecordId) -> Option<Record> {
        decode(&self.record_bytes(id)?, id.key)
    }

    fn record_bytes(&self, id: RecordId) -> Option<Vec<u8>> {
        let (mut file, mut bytes) = (fs::File::open(self.record_path(id)).ok()?, vec![0; 2048]);
        let read = file.read(&mut bytes).unwrap_or(0);
        bytes.truncate(read);
        // Most records come whole in one call, which the end of their second line shows.
        if bytes.iter().filter(|&&byte| byte == b'\n').count() < 2 || read == bytes.capacity() {
            file.read_to_end(&mut bytes).ok()?;
        }
        Some(bytes)
    }

    /// Commits a record whose objects are stored, and returns the one that now stands for its
    /// key: this one, unless another run got there first.
    pub fn add_record(&self, key: Key, record: Record) -> Result<StoredRecord, StoreError> {
        let mut id = RecordId { key, generation: 0 };
        while !self.write_record(id, &record)? {
            if let Some(first) = self.find(key) {
                return Ok(first);
            }
            id.generation += 1;
        }
        Ok(StoredRecord { id, record })
    }

    /// Adds a record from another cache after those that its key has here, unless one of them says the same.
    pub fn take_in_record(&self, key: Key, record: &Record) -> Result<RecordId, StoreError> {
        let mut id = RecordId { key, generation: 0 };
        let is_here = |id| {
            self.record(id)
                .is_some_and(|it| it.outcome == record.outcome)
        };
        while !(is_here(id) || self.write_record(id, record)?) {
            id.generation += 1;
        }
        Ok(id)
    }

    /// Says whether the id was free.
    fn write_record(&self, id: RecordId, record: &Record) -> Result<bool, StoreError> {
        let json = serde_json::to_string(record)?;
        let text = format!("{json}\n{}\n", checksum(json.as_bytes(), id.key));
        let (file, path) = (self.temporary()?, self.record_path(id));
        file.as_file()
            .write_all(text.as_bytes())
            .doing("write", &path)?;
        self.commit(file, &path, Existing::Keep)
    }

    pub(crate) fn record_path(&self, id: RecordId) -> PathBuf {
        self.fanned_out("records", &id.to_string())
    }
}

/// A record is a line of JSON and a line with this checksum, which also ties it to its file's name.
fn checksum(json: &[u8], key: Key) -> Digest {
    Digest::of(&[key.to_string().as_bytes(), json].concat())
}

fn decode(bytes: &[u8], key: Key) -> Option<Record> {
    let (json, stated) = std::str::from_utf8(bytes).ok()?.split_once('\n')?;
    let whole = stated.trim_end() == checksum(json.as_bytes(), key).to_string();
    whole.then(|| serde_json::from_str(json).ok())?
}
