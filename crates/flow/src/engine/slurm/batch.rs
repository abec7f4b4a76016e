//! The files by which a coordinator and one array's workers talk. Each has a single writer.

use crate::engine::job::{Job, JobKind};
use crate::engine::op::resolved::{Inputs, Place};
use crate::engine::script::Program;
use crate::engine::{Graph, Labels};
use crate::store::{
    Content, Digest, Ingredients, IoContext, Key, Object, RunId, Store, StoreError,
};
use base::device::Device;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The command comes as arguments, so that no path is ever part of a script.
const SCRIPT: &str = "#!/bin/sh\nexec \"$@\" \"$SLURM_ARRAY_TASK_ID\"\n";

/// What all the workers of one array are told.
#[derive(Serialize, Deserialize)]
pub struct Batch {
    /// The array's name in Slurm, which no other has.
    pub name: String,
    pub run: RunId,
    pub itemflow: String,
    pub stage: String,
    pub op: String,
    /// Where the coordinator's relative paths start.
    pub working_folder: PathBuf,
    pub device: Device,
    pub cores: usize,
    pub cores_per_task: Option<std::num::NonZeroU16>,
    /// How many jobs a worker does side by side.
    pub lanes: usize,
    /// After this long a worker starts no more jobs, and hands the rest back.
    pub patience: Duration,
    pub latency: Duration,
}

/// One job, with all that a worker needs for it: workers read no pipeline file.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub key: Key,
    pub labels: Labels,
    pub values: serde_json::Map<String, serde_json::Value>,
    pub ingredients: Ingredients,
    pub inputs: Inputs,
    /// The inputs that gather.
    pub gathered: BTreeSet<String>,
    pub program: Option<Program>,
    /// A shard's piece of the work.
    pub piece: Option<Object>,
}

/// A line of a worker's report.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Report {
    /// Slurm has started this element before.
    Restarted,
    Done(Key),
    Failed(Key, String),
    /// An object was damaged or missing, so what made it has to run again.
    Damage,
    HandedBack(Vec<Key>),
}

#[derive(Clone)]
pub struct BatchFolder(pub PathBuf);

/// The batches that a run has written.
pub fn all_of(store: &Store, run: &RunId) -> Vec<(BatchFolder, Batch)> {
    let entries = fs::read_dir(store.jobs_folder(run)).into_iter().flatten();
    let folders = entries.flatten().map(|entry| BatchFolder(entry.path()));
    let read = |folder: BatchFolder| folder.batch().ok().map(|batch| (folder, batch));
    folders.filter_map(read).collect()
}

impl Order {
    pub fn of(graph: &Graph, job: &Job) -> Self {
        let node = &graph[job.task];
        let gathered = node.inputs.iter().filter(|(_, binding)| binding.gathers);
        Self {
            key: job.key,
            labels: node.labels.clone(),
            values: node.values.as_deref().cloned().unwrap_or_default(),
            ingredients: job.ingredients.clone(),
            inputs: job.inputs.clone(),
            gathered: gathered.map(|(name, _)| name.clone()).collect(),
            program: job.program.clone(),
            piece: match job.kind {
                JobKind::Shard { piece, .. } => Some(piece),
                _ => None,
            },
        }
    }
}

/// The objects that a job reads from the cache.
pub fn objects_read(job: &Job) -> Vec<Digest> {
    let mut objects = Vec::new();
    if let JobKind::Shard { piece, .. } = job.kind {
        objects.push(piece.blake3);
    }
    for (_, member) in job.inputs.values().flatten() {
        match (&member.place, &member.content) {
            (Place::Cache, Content::File { blake3, .. }) => objects.push(*blake3),
            (Place::Cache, Content::Folder(files)) => objects.extend(files.values()),
            _ => {}
        }
    }
    // The empty object needs no file.
    objects.retain(|object| *object != Digest::of(&[]));
    objects
}

impl BatchFolder {
    pub fn create(&self, batch: &Batch) -> Result<(), StoreError> {
        fs::create_dir_all(&self.0).doing("create", &self.0)?;
        fs::write(self.script(), SCRIPT).doing("write in", &self.0)?;
        fs::write(self.0.join("batch.json"), serde_json::to_vec(batch)?).doing("write in", &self.0)
    }

    pub fn batch(&self) -> Result<Batch, StoreError> {
        read_json(&self.0.join("batch.json"))
    }

    pub fn script(&self) -> PathBuf {
        self.0.join("job.sh")
    }

    pub fn log(&self, element: usize) -> PathBuf {
        self.0.join(format!("{element}.log"))
    }

    /// [`Self::log`] as `sbatch --output` takes it.
    pub fn log_pattern(&self) -> String {
        format!("{}/%a.log", self.0.to_string_lossy().replace('%', "%%"))
    }

    pub fn orders_path(&self, element: usize) -> PathBuf {
        self.0.join(format!("{element}.tasks"))
    }

    pub fn write_orders(&self, element: usize, orders: &[Order]) -> Result<(), StoreError> {
        let path = self.orders_path(element);
        let write = || {
            let mut file = BufWriter::new(File::create_new(&path)?);
            serde_json::to_writer(&mut file, orders)?;
            file.flush()
        };
        write().doing("write", &path)
    }

    pub fn orders(&self, element: usize) -> Result<Vec<Order>, StoreError> {
        read_json(&self.orders_path(element))
    }

    fn report_path(&self, element: usize) -> PathBuf {
        self.0.join(format!("{element}.report"))
    }

    pub fn has_report(&self, element: usize) -> bool {
        self.report_path(element).exists()
    }

    /// The file is closed each time, since NFS sends writes on at closing. The line starts with a
    /// line break, in case a kill cut the last one short.
    pub fn report(&self, element: usize, report: &Report) -> Result<(), StoreError> {
        let (path, line) = (self.report_path(element), serde_json::to_string(report)?);
        let file = File::options().append(true).create(true).open(&path);
        file.and_then(|mut file| file.write_all(format!("\n{line}\n").as_bytes()))
            .doing("write", &path)
    }

    /// The whole lines from byte `offset` on, which moves past them.
    pub fn reports(&self, element: usize, offset: &mut u64) -> Vec<Report> {
        let bytes = read_from(&self.report_path(element), *offset).unwrap_or_default();
        let lines = bytes.split_inclusive(|&byte| byte == b'\n');
        let whole = lines.filter(|line| line.ends_with(b"\n"));
        whole
            .inspect(|line| *offset += line.len() as u64)
            .filter_map(|line| serde_json::from_slice(line).ok())
            .collect()
    }
}

fn read_from(path: &Path, offset: u64) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(offset))?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, StoreError> {
    let read = || Ok(serde_json::from_reader(BufReader::new(File::open(path)?))?);
    IoContext::doing(read(), "read", path)
}
