//! Watches the arrays that a run is waiting for, its own and those that it has taken up.

use super::array::Array;
use super::commands::{self, State};
use super::element::Harvest;
use super::{Cluster, SlurmError};
use crate::engine::job::Job;
use crate::store::{RunId, Store};
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
/// Jobs go on while Slurm's controller is down, so it is given time to come back.
const LONGEST_SILENCE: Duration = Duration::from_secs(3600);

pub struct Watch<'a> {
    store: &'a Store,
    run: &'a RunId,
    pub arrays: Vec<Array>,
    looked: Instant,
    silent_since: Option<Instant>,
    has_given_up: bool,
}

impl<'a> Watch<'a> {
    pub fn new(store: &'a Store, run: &'a RunId, left_going: Vec<Array>) -> Self {
        Self {
            store,
            run,
            arrays: left_going,
            looked: Instant::now(),
            silent_since: None,
            has_given_up: false,
        }
    }

    /// Gives the job back unless an earlier run's element has it.
    pub fn take_up(&mut self, job: Job, cluster: &Cluster) -> Option<Job> {
        let arrays = self.arrays.iter_mut();
        for array in arrays.take_while(|array| array.batch.run != *self.run) {
            let is_first = !array.is_claimed();
            let Some(element) = array.claim(job.key) else {
                continue;
            };
            element.jobs.insert(job.key, job);
            let (stage, run, id) = (&array.batch.stage, &array.batch.run, array.id);
            if is_first {
                tracing::info!("{stage}: taking up Slurm job {id} of run {run}");
                // Ctrl-C here must not cancel what another live run is waiting for.
                if !self.store.is_running(run) {
                    cluster.canceller.outstanding().arrays.insert(id);
                }
            }
            return None;
        }
        Some(job)
    }

    pub fn count(&self, is_counted: impl Fn(State) -> bool) -> usize {
        let elements = self.arrays.iter().flat_map(|array| &array.elements);
        elements.filter(|it| is_counted(it.state)).count()
    }

    /// Slurm asks not to be polled hard, so the pause grows with the age of the oldest array.
    pub fn is_time_to_look(&self, longest_pause: Duration) -> bool {
        let open = self
            .arrays
            .iter()
            .filter(|it| it.is_going() || it.is_awaited());
        open.map(|array| array.since).min().is_some_and(|oldest| {
            let pause = (oldest.elapsed() / 5).max(SHORTEST_PAUSE);
            self.looked.elapsed() >= pause.min(longest_pause)
        })
    }

    /// The queue is read before the reports, so that those of an element that has ended are whole.
    pub fn look(&mut self, cluster: &Cluster) -> Harvest {
        let mut harvest = Harvest::default();
        if let Err(error) = self.read_queue(cluster) {
            self.bear_silence(&error, &mut harvest);
        }
        for array in self.arrays.iter_mut().filter(|array| array.is_awaited()) {
            array.collect(self.store, cluster.site.latency(), &mut harvest);
        }
        if harvest.is_late {
            self.store.look_afresh();
        }
        let is_over =
            |it: &mut Array| it.batch.run == *self.run && !it.is_going() && !it.is_awaited();
        (self.arrays.extract_if(.., is_over)).for_each(|array| array.remove_orders());
        self.looked = Instant::now();
        harvest
    }

    fn read_queue(&mut self, cluster: &Cluster) -> Result<(), SlurmError> {
        let going = self.arrays.iter().filter(|array| array.is_going());
        let queue = commands::queue(going.map(|array| array.batch.name.as_str()))?;
        self.silent_since = None;
        for array in self.arrays.iter_mut().filter(|array| array.is_going()) {
            array.observe(queue.get(&array.batch.name), cluster.config.remembered);
            if !array.is_going() {
                cluster.canceller.outstanding().arrays.remove(&array.id);
            }
        }
        Ok(())
    }

    fn bear_silence(&mut self, error: &SlurmError, harvest: &mut Harvest) {
        let since = self.silent_since.get_or_insert_with(|| {
            tracing::warn!("{error}; asking again, for up to an hour");
            Instant::now()
        });
        if since.elapsed() > LONGEST_SILENCE {
            let message = format!("{error}; run again to take up any jobs that are still going");
            let elements = self.arrays.drain(..).flat_map(|array| array.elements);
            let jobs = elements.flat_map(|element| element.jobs.into_values());
            let failed = jobs.map(|job| (job, Err(message.clone()), 0.0));
            harvest.finished.extend(failed);
            self.has_given_up = true;
        }
    }

    /// Tells `gc` which runs have no jobs left.
    pub fn close(self) {
        if self.has_given_up {
            return;
        }
        let (own, others): (Vec<_>, Vec<_>) =
            (self.arrays.iter()).partition(|array| array.batch.run == *self.run);
        own.into_iter().for_each(Array::remove_orders);
        let mut over = BTreeSet::from_iter(others.iter().map(|array| &array.batch.run));
        for array in others.iter().filter(|it| it.has_work_left(self.store)) {
            over.remove(&array.batch.run);
        }
        over.retain(|run| !self.store.is_running(run));
        for run in over.into_iter().chain([self.run]) {
            std::fs::remove_file(self.store.jobs_mark(run)).ok();
        }
    }
}
