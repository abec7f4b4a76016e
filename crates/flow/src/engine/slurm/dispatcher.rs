//! The coordinator's side: gathers each stage's ready jobs, sends them off, and brings their ends in.

use super::array::Array;
use super::batch::{Batch, objects_read};
use super::commands::State;
use super::placement::{Pace, Shape, stays_local};
use super::watch::Watch;
use super::{Cluster, packing};
use crate::engine::job::worker::Worker;
use crate::engine::job::{Job, JobKind};
use crate::engine::op::resolved::Place;
use crate::engine::scheduler::executor::{Executor, Finished};
use crate::engine::{Event, Listener, Stage, StageId, TaskId};
use crate::store::{Digest, Index, Sent, StoreError};
use base::device::Device;
use std::collections::{BTreeMap, HashMap};
use std::mem;
use std::time::{Duration, Instant};

/// How long ready jobs wait for others of their stage while tasks are running here.
const GATHERING: Duration = Duration::from_secs(5);
const MARK_INTERVAL: Duration = Duration::from_secs(600);

pub struct Dispatcher<'a> {
    cluster: Cluster,
    /// The run's graph, cache, id and device.
    here: &'a Worker<'a>,
    watch: Watch<'a>,
    /// Opened when a stage first has work, for its earlier times.
    index: Option<Index>,
    /// `None` for a stage that stays local.
    stages: BTreeMap<StageId, Option<Backlog>>,
    /// What came of fetching each task's models, by their inputs' names.
    models: HashMap<(TaskId, String), Result<(), String>>,
    submitted: usize,
    finished: Vec<Finished>,
    gathering_since: Option<Instant>,
    marked: Instant,
    /// Whether any job has failed, and so may yet leave a result that no log names.
    has_lost: bool,
}

struct Backlog {
    shape: Shape,
    pace: Pace,
    jobs: Vec<Job>,
}

impl<'a> Dispatcher<'a> {
    pub fn new(mut cluster: Cluster, here: &'a Worker<'a>) -> Result<Self, StoreError> {
        let mut outstanding = cluster.canceller.outstanding();
        here.store.mark_jobs(here.run, &cluster.config.owner)?;
        outstanding.mark = Some(here.store.jobs_mark(here.run));
        drop(outstanding);
        Ok(Self {
            watch: Watch::new(here.store, here.run, mem::take(&mut cluster.left_going)),
            cluster,
            here,
            index: None,
            stages: BTreeMap::new(),
            models: HashMap::new(),
            submitted: 0,
            finished: Vec::new(),
            gathering_since: None,
            marked: Instant::now(),
            has_lost: false,
        })
    }

    pub fn close(self) {
        self.cluster.canceller.outstanding().arrays.clear();
        self.watch.close();
        if !self.has_lost {
            self.here.store.forget_sent(self.here.run);
        }
    }

    fn backlog_for(&mut self, stage: &Stage) -> Option<Backlog> {
        let (Worker { graph, store, .. }, site) = (self.here, &self.cluster.site);
        if self.index.is_none() {
            self.index = store.current_index().ok();
        }
        let earlier = (self.index.as_ref())
            .and_then(|index| index.any_record(&stage.name).ok()?)
            .and_then(|id| store.record(id))
            .filter(|it| it.ingredients.op == stage.op.name && stage.op.shard_inputs.is_none());
        let pace = Pace::new(graph, stage, earlier.map(|record| record.seconds));
        (!stays_local(graph, stage, &pace, site)).then(|| Backlog {
            shape: Shape::of(stage, self.here.device, site),
            pace,
            jobs: Vec::new(),
        })
    }

    fn backlog_of(&mut self, job: &Job) -> Option<&mut Backlog> {
        let stage = self.here.graph[job.task].stage;
        self.stages.get_mut(&stage)?.as_mut()
    }

    fn backlogs(&self) -> impl Iterator<Item = StageId> {
        let has_jobs = |backlog: &Option<Backlog>| backlog.iter().any(|it| !it.jobs.is_empty());
        let stages = self.stages.iter();
        stages.filter_map(move |(&stage, backlog)| has_jobs(backlog).then_some(stage))
    }

    fn hold(&mut self, job: Job) {
        if let Err(message) = self.prepare_models(&job) {
            self.finished.push((job, Err(message), 0.0));
        } else if let Some(backlog) = self.backlog_of(&job) {
            backlog.jobs.push(job);
            self.gathering_since.get_or_insert_with(Instant::now);
        }
    }

    /// Models are fetched here, since nodes often have no way to the internet.
    fn prepare_models(&mut self, job: &Job) -> Result<(), String> {
        let (device, memory) = self
            .backlog_of(job)
            .map_or((Device::Cpu, None), |it| (it.shape.device, it.shape.memory));
        if device.built().is_err() {
            return Err("the stage asks for a GPU, and this itemflow was built without one; install it \
                        again with `cargo install --features cuda`, or take `gpus` out of its `resources`"
                .into());
        }
        // A GPU's own memory is known only on its node.
        let memory = memory.filter(|_| device == Device::Cpu);
        let action = &self.here.graph[job.task].action;
        for (name, members) in &job.inputs {
            for (_, member) in members {
                if let Place::Model(place) = &member.place {
                    let prepare = || {
                        let prepared = place.prepare(|folder| action.vet_model(folder, memory));
                        prepared.map_err(|cause| member.blame(cause).into_message())
                    };
                    let known = self.models.entry((job.task, name.clone()));
                    known.or_insert_with(prepare).clone()?;
                }
            }
        }
        Ok(())
    }

    fn send(&mut self, stage: StageId) {
        let going = self.watch.count(|state| !matches!(state, State::Ended(_)));
        let room = self.cluster.site.max_jobs().saturating_sub(going);
        let Some(Some(Backlog { shape, pace, jobs })) =
            self.stages.get_mut(&stage).filter(|_| room > 0)
        else {
            return;
        };
        let (
            Worker {
                graph, store, run, ..
            },
            stage,
        ) = (self.here, &self.here.graph[stage]);
        let expected = |job: &Job| shape.expected(graph, job, pace);
        let timed = jobs.drain(..).map(|job| (expected(&job), job)).collect();
        let (mut elements, waiting) = packing::pack(timed, &shape.fill(), room);
        *jobs = waiting;
        while !elements.is_empty() {
            let size = elements.len().min(self.cluster.config.array_limit);
            let part = Vec::from_iter(elements.drain(..size));
            let work = part.iter().map(|jobs| jobs.iter().map(expected).sum());
            self.submitted += 1;
            let unique = Digest::of(format!("{run} {}", self.submitted).as_bytes());
            let batch = Batch {
                name: format!("{:.40}-itemflow-{}", stage.name, unique.short(12)),
                run: (*run).clone(),
                itemflow: base::VERSION.into(),
                stage: stage.title.clone(),
                op: stage.op.name.into(),
                working_folder: std::env::current_dir().unwrap_or_default(),
                device: shape.device,
                cores: shape.cores,
                cores_per_task: stage.resources.cores,
                lanes: shape.lanes,
                patience: shape.patience(work.fold(0.0, f64::max)),
                latency: self.cluster.site.latency(),
            };
            let sent = Sent {
                keys: part.iter().flatten().map(|job| job.key).collect(),
                objects: part.iter().flatten().flat_map(objects_read).collect(),
            };
            let noted =
                (store.mark_jobs(run, &self.cluster.config.owner)).and(store.note_sent(run, &sent));
            let submitted = (noted.map_err(Into::into))
                .and_then(|()| batch.submit(&self.cluster, self.here, &shape.options, &part));
            match submitted {
                Ok((id, folder)) => {
                    let (title, jobs) = (&stage.title, sent.keys.len());
                    tracing::info!("{title}: sent {jobs} to Slurm as job {id}, an array of {size}");
                    self.watch
                        .arrays
                        .push(Array::submitted(id, folder, batch, part));
                }
                Err(error) => {
                    let message =
                        format!("{error}\nCheck the site file and the stage's `resources`.");
                    let unsent = part.into_iter().chain(elements.drain(..)).flatten();
                    let failed = unsent.chain(jobs.drain(..));
                    (self.finished).extend(failed.map(|job| (job, Err(message.clone()), 0.0)));
                }
            }
        }
    }

    fn look(&mut self) {
        let (harvest, graph) = (self.watch.look(&self.cluster), self.here.graph);
        for (job, _, seconds) in harvest.finished.iter().filter(|it| it.1.is_ok()) {
            if let Some(backlog) = self.backlog_of(job) {
                backlog.pace.measure(graph, job, *seconds);
            }
        }
        self.finished.extend(harvest.finished);
        harvest.handed_back.into_iter().for_each(|it| self.hold(it));
        // Elements that have ended make room for jobs that had none.
        if self.backlogs().next().is_some() {
            self.gathering_since.get_or_insert_with(Instant::now);
        }
    }
}

impl Executor for Dispatcher<'_> {
    fn offer(&mut self, job: Job) -> Option<Job> {
        let id = self.here.graph[job.task].stage;
        let stage = &self.here.graph[id];
        // Splitting and merging load no model.
        if stage.op.shard_inputs.is_some() && !matches!(job.kind, JobKind::Shard { .. }) {
            return Some(job);
        }
        if !self.stages.contains_key(&id) {
            let backlog = self.backlog_for(stage);
            self.stages.insert(id, backlog);
        }
        if self.backlog_of(&job).is_none() {
            return Some(job);
        }
        let job = self.watch.take_up(job, &self.cluster)?;
        self.hold(job);
        None
    }

    fn exchange(&mut self, quiet: bool, listener: &mut dyn Listener) -> Vec<Finished> {
        let is_ripe = |since: Instant| quiet || since.elapsed() > GATHERING;
        if self.gathering_since.take_if(|it| is_ripe(*it)).is_some() {
            Vec::from_iter(self.backlogs())
                .into_iter()
                .for_each(|it| self.send(it));
        }
        if self.watch.is_time_to_look(self.cluster.site.poll()) {
            self.look();
            listener.notify(Event::Queue {
                running: self.watch.count(|state| state == State::Running),
                pending: self.watch.count(|state| state == State::Pending),
            });
        }
        if self.marked.elapsed() > MARK_INTERVAL {
            self.marked = Instant::now();
            let Worker { store, run, .. } = self.here;
            store.mark_jobs(run, &self.cluster.config.owner).ok();
        }
        self.has_lost |= self.finished.iter().any(|(_, done, _)| done.is_err());
        mem::take(&mut self.finished)
    }

    fn is_busy(&self) -> bool {
        !self.finished.is_empty()
            || self.backlogs().next().is_some()
            || self.watch.arrays.iter().any(Array::is_awaited)
    }
}
