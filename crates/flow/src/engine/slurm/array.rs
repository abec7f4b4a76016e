//! One job array: submitting it, or taking it up from an earlier run, and following its elements.

use super::batch::{Batch, BatchFolder, Order};
use super::commands::{self, JobId, Listed, State};
use super::element::{Element, Harvest, Setting};
use super::{Cluster, SlurmError};
use crate::engine::job::Job;
use crate::engine::job::worker::Worker;
use crate::store::{Key, Store};
use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::time::{Duration, Instant};

/// Reasons for waiting that pass by themselves.
const ORDINARY_WAITS: [&str; 5] = ["None", "Priority", "Resources", "BeginTime", "Prolog"];

pub struct Array {
    pub id: JobId,
    pub batch: Batch,
    folder: BatchFolder,
    pub elements: Vec<Element>,
    /// When this run began to follow it.
    pub since: Instant,
    /// For an earlier run's array, the position of the element that has each key not yet asked for.
    unclaimed: HashMap<Key, usize>,
    is_claimed: bool,
    reasons_told: BTreeSet<String>,
}

impl Batch {
    /// The batch is on disk before Slurm hears of it, so that after any kill it can be found by its name.
    pub fn submit(
        &self,
        cluster: &Cluster,
        Worker { graph, store, .. }: &Worker,
        options: &[String],
        elements: &[Vec<Job>],
    ) -> Result<(JobId, BatchFolder), SlurmError> {
        let folder = BatchFolder(store.jobs_folder(&self.run).join(&self.name));
        folder.create(self)?;
        for (index, jobs) in elements.iter().enumerate() {
            let orders = Vec::from_iter(jobs.iter().map(|job| Order::of(graph, job)));
            folder.write_orders(index, &orders)?;
        }
        let own = [
            format!("--array=0-{}", elements.len() - 1),
            format!("--job-name={}", self.name),
            format!("--output={}", folder.log_pattern()),
            "--open-mode=append".into(),
            "--chdir=/".into(),
        ];
        let mut arguments = Vec::from_iter(options.iter().chain(&own).map(OsString::from));
        arguments.extend([folder.script(), cluster.program.clone()].map(OsString::from));
        arguments.extend(["worker".into(), "--cache".into(), store.root().into()]);
        arguments.push(folder.0.clone().into());
        // Held meanwhile, so that Ctrl-C cannot miss this array.
        let mut outstanding = cluster.canceller.outstanding();
        let id = commands::submit(arguments)
            .inspect_err(|_| drop(commands::cancel_named(&self.name)))?;
        outstanding.arrays.insert(id);
        Ok((id, folder))
    }
}

impl Array {
    pub fn submitted(id: JobId, folder: BatchFolder, batch: Batch, jobs: Vec<Vec<Job>>) -> Self {
        let element = |(index, jobs)| Element::new(index, State::Pending, jobs);
        Self::new(
            id,
            folder,
            batch,
            jobs.into_iter().enumerate().map(element).collect(),
        )
    }

    /// `None` if no element of it will do any more work.
    pub fn left_going(folder: BatchFolder, batch: Batch, listed: &Listed) -> Option<Self> {
        let mut array = Self::new(listed.id, folder, batch, Vec::new());
        for (&index, &state) in &listed.states {
            if matches!(state, State::Pending | State::Running)
                && let Ok(orders) = array.folder.orders(index)
            {
                let position = array.elements.len();
                let keys = orders.iter().map(|order| (order.key, position));
                array.unclaimed.extend(keys);
                array.elements.push(Element::new(index, state, Vec::new()));
            }
        }
        (!array.elements.is_empty()).then_some(array)
    }

    fn new(id: JobId, folder: BatchFolder, batch: Batch, elements: Vec<Element>) -> Self {
        Self {
            id,
            batch,
            folder,
            elements,
            since: Instant::now(),
            unclaimed: HashMap::new(),
            is_claimed: false,
            reasons_told: BTreeSet::new(),
        }
    }

    /// The element that an earlier run gave this key to, if it may still do it.
    pub fn claim(&mut self, key: Key) -> Option<&mut Element> {
        let element = &mut self.elements[self.unclaimed.remove(&key)?];
        self.is_claimed |= element.may_yet_do(key);
        element.may_yet_do(key).then_some(element)
    }

    pub fn is_claimed(&self) -> bool {
        self.is_claimed
    }

    /// Whether an earlier run's array is still going with jobs that this run has not asked for and the cache lacks.
    pub fn has_work_left(&self, store: &Store) -> bool {
        let mut unclaimed = self.unclaimed.iter();
        unclaimed.any(|(&key, &at)| self.elements[at].may_yet_do(key) && store.find(key).is_none())
    }

    pub fn is_awaited(&self) -> bool {
        self.elements.iter().any(|element| !element.jobs.is_empty())
    }

    pub fn is_going(&self) -> bool {
        self.elements.iter().any(Element::is_going)
    }

    pub fn observe(&mut self, listed: Option<&Listed>, remembered: Duration) {
        for element in &mut self.elements {
            let state = listed.and_then(|listed| listed.states.get(&element.index));
            element.observe(state.copied(), remembered);
        }
        for reason in listed.into_iter().flat_map(|listed| &listed.reasons) {
            if !ORDINARY_WAITS.contains(&reason.as_str())
                && self.reasons_told.insert(reason.clone())
            {
                let (stage, id) = (&self.batch.stage, self.id);
                tracing::info!("{stage}: Slurm job {id} is waiting, for the reason {reason}");
            }
        }
    }

    pub fn collect(&mut self, store: &Store, latency: Duration, harvest: &mut Harvest) {
        // Opening a folder makes NFS forget which files it found absent there.
        std::fs::read_dir(&self.folder.0).ok();
        let setting = Setting {
            store,
            folder: &self.folder,
            array: self.id,
            latency,
        };
        for element in &mut self.elements {
            element.collect(&setting, harvest);
        }
    }

    /// The logs and reports stay until `gc`.
    pub fn remove_orders(&self) {
        for element in &self.elements {
            std::fs::remove_file(self.folder.orders_path(element.index)).ok();
        }
    }
}
