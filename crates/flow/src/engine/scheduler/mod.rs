//! One pass over the graph: finds each ready task's key, and runs those that the cache lacks.

pub mod capacity;
pub mod executor;
mod lookup;
mod queue;
mod thread;

use self::capacity::Capacity;
use self::executor::Executor;
use self::lookup::{Lookup, job_for};
use self::queue::Queue;
use self::thread::{Message, work};
use super::job::worker::Worker;
use super::job::{Done, Job, JobKind};
use super::sources::Sources;
use super::{End, Event, Listener, TaskId, TaskResult};
use crate::store::{FileStamp, Key, Recall};
use rayon::prelude::*;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(200);
/// Fewer look-ups than this are done sooner than the pool wakes.
const FEWEST_SHARED: usize = 8;
const MOST_ADMITTED: usize = 1024;

/// Who wants a key's result. Equal keys are computed once, for all who want them.
enum Waiter {
    Task(TaskId),
    /// The sharded task of this key.
    Whole(Key),
}

/// A sharded task between its split and its merge.
struct Sharded {
    job: Job,
    shards: Vec<Key>,
    missing: usize,
}

pub struct Scheduler<'a> {
    worker: &'a Worker<'a>,
    sources: &'a Sources,
    recall: &'a Recall,
    listener: &'a mut dyn Listener,
    /// The keys computed in this run, of tasks and shards.
    ran: &'a mut HashSet<Key>,
    queue: Queue<'a>,
    /// It is offered each job first.
    elsewhere: Option<&'a mut dyn Executor>,
    unmet_reads: HashMap<TaskId, usize>,
    ready: VecDeque<TaskId>,
    waiters: HashMap<Key, Vec<Waiter>>,
    sharded: HashMap<Key, Sharded>,
    /// The tasks whose shards have met a fault together.
    shards_go_alone: HashSet<TaskId>,
    results: HashMap<Key, End>,
    ends: BTreeMap<TaskId, End>,
    /// When each record was written that is still too new for the recall.
    unsettled: VecDeque<(Instant, Key)>,
}

impl<'a> Scheduler<'a> {
    pub fn new(
        worker: &'a Worker<'a>,
        sources: &'a Sources,
        recall: &'a Recall,
        listener: &'a mut dyn Listener,
        ran: &'a mut HashSet<Key>,
        elsewhere: Option<&'a mut dyn Executor>,
    ) -> Self {
        let (graph, needed) = (worker.graph, worker.graph.needed());
        let unmet_reads: HashMap<_, _> = needed
            .iter()
            .map(|&task| (task, graph.reads(task).count()))
            .collect();
        Self {
            worker,
            sources,
            recall,
            listener,
            ran,
            queue: Queue::new(graph, &needed),
            elsewhere,
            ready: needed
                .into_iter()
                .filter(|task| unmet_reads[task] == 0)
                .collect(),
            unmet_reads,
            waiters: HashMap::new(),
            sharded: HashMap::new(),
            shards_go_alone: HashSet::new(),
            results: HashMap::new(),
            ends: BTreeMap::new(),
            unsettled: VecDeque::new(),
        }
    }

    /// Keeps as many jobs going as there is capacity for. With fewer, the idle threads help inside them.
    pub fn execute(
        mut self,
        pool: &rayon::ThreadPool,
        mut capacity: Capacity,
    ) -> BTreeMap<TaskId, End> {
        let (sender, receiver) = mpsc::channel();
        let worker = self.worker;
        self.listener.notify(Event::Pass);
        pool.in_place_scope(|scope| {
            loop {
                while !self.ready.is_empty() {
                    self.admit_some(capacity.is_idle().then_some(pool));
                }
                while let Some(job) = self.next_job(&mut capacity) {
                    self.listener.notify(Event::Started(job.task));
                    let companions = self.companions(&job);
                    let (sender, spare) = (sender.clone(), capacity.take_spare(companions.len()));
                    scope.spawn(move |_| work(worker, job, companions, spare, &sender));
                }
                if self.bring_in_from_elsewhere(capacity.is_idle()) {
                    continue;
                }
                if capacity.is_idle()
                    && self.ready.is_empty()
                    && !self.elsewhere.as_ref().is_some_and(|it| it.is_busy())
                {
                    break;
                }
                match receiver.recv_timeout(TICK) {
                    Ok(Message {
                        ended,
                        freed,
                        undone,
                    }) => {
                        if let Some((task, spare)) = freed {
                            capacity.release(task, spare);
                        }
                        if let Some((job, done, seconds)) = ended {
                            self.finish(job, done, seconds);
                        }
                        for job in undone {
                            self.shards_go_alone.insert(job.task);
                            self.queue.push(job);
                        }
                    }
                    Err(_) => self.listener.notify(Event::Tick),
                }
            }
        });
        self.ends
    }

    /// Whether any job has ended there.
    fn bring_in_from_elsewhere(&mut self, quiet: bool) -> bool {
        let Some(executor) = &mut self.elsewhere else {
            return false;
        };
        let finished = executor.exchange(quiet, self.listener);
        let any = !finished.is_empty();
        for (job, done, seconds) in finished {
            self.finish(job, done, seconds);
        }
        any
    }

    /// Makes the keys of the first ready tasks and looks them up, in the pool if it has nothing else to do.
    fn admit_some(&mut self, idle_pool: Option<&rayon::ThreadPool>) {
        let tasks = Vec::from_iter(self.ready.drain(..self.ready.len().min(MOST_ADMITTED)));
        let (worker, sources, recall, ends) = (self.worker, self.sources, self.recall, &self.ends);
        let look_up = |&task: &TaskId| {
            let job = job_for(worker.graph, sources, ends, task)?;
            Ok(job.map(|job| Lookup::of(job, worker, recall)))
        };
        let lookups: Vec<Result<_, String>> =
            match idle_pool.filter(|_| tasks.len() >= FEWEST_SHARED) {
                Some(pool) => pool.install(|| tasks.par_iter().map(look_up).collect()),
                None => tasks.iter().map(look_up).collect(),
            };
        for (task, lookup) in tasks.into_iter().zip(lookups) {
            let end = match lookup {
                Ok(Some(lookup)) => self.request(lookup, Waiter::Task(task)),
                Ok(None) => Some(End::Skipped),
                Err(message) => Some(End::Failed(message)),
            };
            if let Some(end) = end {
                self.settle(task, end, None);
            }
        }
    }

    /// The result if it is known. If not, the waiter hears of it later.
    fn request(&mut self, lookup: Lookup, waiter: Waiter) -> Option<End> {
        let key = match &lookup {
            Lookup::Cached(stored) => stored.id.key,
            Lookup::Missing(job) => job.key,
        };
        if let Some(end) = self.results.get(&key) {
            return Some(end.clone());
        }
        if let Some(waiters) = self.waiters.get_mut(&key) {
            waiters.push(waiter);
            return None;
        }
        match lookup {
            Lookup::Cached(stored) => {
                Some(self.results.entry(key).or_insert(End::Done(stored)).clone())
            }
            Lookup::Missing(job) => {
                self.waiters.insert(key, vec![waiter]);
                self.enqueue(*job);
                None
            }
        }
    }

    fn enqueue(&mut self, job: Job) {
        let task = job.task;
        let local = match &mut self.elsewhere {
            Some(executor) => executor.offer(job),
            None => Some(job),
        };
        match local {
            Some(job) => self.queue.push(job),
            None => self.listener.notify(Event::Started(task)),
        }
    }

    /// The first in the queue, once there is capacity for it. Passes over the shards of tasks that have failed.
    fn next_job(&mut self, capacity: &mut Capacity) -> Option<Job> {
        loop {
            let (graph, sources, ends) = (self.worker.graph, self.sources, &self.ends);
            let remake = |task| job_for(graph, sources, ends, task).ok()?;
            if let Err(key) = self.queue.restore_first(remake) {
                self.announce(
                    key,
                    End::Failed("its inputs are no longer known".into()),
                    None,
                );
                continue;
            }
            let job = self.queue.peek()?;
            if !matches!(job.kind, JobKind::Shard { .. }) || self.is_wanted(job.key) {
                return capacity.take(job.task).then(|| self.queue.pop())?;
            }
            self.waiters.remove(&job.key);
            self.queue.pop();
        }
    }

    /// Takes from the queue the shards that are to be done together with this job.
    fn companions(&mut self, job: &Job) -> Vec<Job> {
        let mut companions = Vec::new();
        let Some(cost) = job
            .shard_cost()
            .filter(|_| !self.shards_go_alone.contains(&job.task))
        else {
            return companions;
        };
        let mut room = self.worker.graph.stage_of(job.task).op.shard_batch_cost - cost;
        while let Some(next) = self.queue.peek().filter(|next| next.task == job.task)
            && let Some(cost) = next.shard_cost().filter(|&cost| cost < room)
            && self.is_wanted(next.key)
        {
            room -= cost;
            companions.extend(self.queue.pop());
        }
        companions
    }

    fn is_wanted(&self, key: Key) -> bool {
        let mut waiters = self.waiters.get(&key).into_iter().flatten();
        waiters.any(|waiter| match waiter {
            Waiter::Task(_) => true,
            Waiter::Whole(whole) => self.sharded.contains_key(whole),
        })
    }

    fn finish(&mut self, job: Job, done: Result<Done, String>, seconds: f64) {
        if let Some(cost) = job.shard_cost() {
            self.listener.notify(Event::ShardDone {
                task: job.task,
                cost,
                seconds,
            });
        }
        match done {
            Ok(Done::Split(shards)) => self.queue_shards(job, shards),
            Ok(Done::Recorded(stored)) => {
                self.ran.insert(job.key);
                self.recall_settled();
                self.unsettled.push_back((Instant::now(), job.key));
                let result = TaskResult::of(stored, self.worker.graph);
                let end = result.map_or_else(|error| End::Failed(error.to_string()), End::Done);
                self.announce(job.key, end, Some(seconds));
            }
            Err(message) => self.announce(job.key, End::Failed(message), None),
        }
    }

    /// Reads new records back for the next run's sake, while that takes no seek.
    fn recall_settled(&mut self) {
        let is_settled =
            |(written, _): &mut (Instant, Key)| written.elapsed() > FileStamp::SETTLING;
        while let Some((_, key)) = self.unsettled.pop_front_if(is_settled) {
            lookup::find(key, self.worker, self.recall);
        }
    }

    fn queue_shards(&mut self, job: Job, shards: Vec<Job>) {
        let (task, whole, queued_before) = (job.task, job.key, self.waiters.len());
        let keys = shards.iter().map(|shard| shard.key).collect();
        // One more than there are, so that the merge cannot start before this loop ends.
        self.sharded.insert(
            whole,
            Sharded {
                job,
                shards: keys,
                missing: shards.len() + 1,
            },
        );
        let mut new_cost = 0.0;
        for shard in shards {
            let is_new = !self.waiters.contains_key(&shard.key);
            let cost = shard.shard_cost().unwrap_or_default();
            let lookup = Lookup::of(shard, self.worker, self.recall);
            match self.request(lookup, Waiter::Whole(whole)) {
                Some(end) => self.shard_ended(whole, end),
                None if is_new => new_cost += cost,
                None => {}
            }
        }
        let shards = self.waiters.len().saturating_sub(queued_before);
        self.listener.notify(Event::Split {
            task,
            shards,
            cost: new_cost,
        });
        self.count_shard(whole);
    }

    fn announce(&mut self, key: Key, end: End, mut seconds: Option<f64>) {
        self.results.insert(key, end.clone());
        for waiter in self.waiters.remove(&key).unwrap_or_default() {
            match waiter {
                Waiter::Task(task) => self.settle(task, end.clone(), seconds.take()),
                Waiter::Whole(whole) => self.shard_ended(whole, end.clone()),
            }
        }
    }

    fn shard_ended(&mut self, whole: Key, end: End) {
        if let Some(stored) = end.stored() {
            self.listener.notify(Event::ShardKnown(stored.id));
            self.count_shard(whole);
        } else if self.sharded.remove(&whole).is_some() {
            self.announce(whole, end, None);
        }
    }

    /// Queues the merge when the last shard is in.
    fn count_shard(&mut self, whole: Key) {
        let Some(sharded) = self.sharded.get_mut(&whole) else {
            return;
        };
        sharded.missing -= 1;
        if sharded.missing == 0
            && let Some(Sharded { job, shards, .. }) = self.sharded.remove(&whole)
        {
            let results = shards
                .iter()
                .filter_map(|shard| match self.results.get(shard) {
                    Some(End::Done(stored)) => Some(Arc::clone(stored)),
                    _ => None,
                });
            self.queue.push(Job {
                kind: JobKind::Run(results.collect()),
                ..job
            });
        }
    }

    fn settle(&mut self, task: TaskId, end: End, seconds: Option<f64>) {
        self.listener.notify(Event::Ended {
            task,
            end: &end,
            seconds,
        });
        self.ends.insert(task, end);
        for reader in self.worker.graph.readers(task) {
            if let Some(unmet) = self.unmet_reads.get_mut(&reader) {
                *unmet -= 1;
                if *unmet == 0 {
                    self.ready.push_back(reader);
                }
            }
        }
    }
}
