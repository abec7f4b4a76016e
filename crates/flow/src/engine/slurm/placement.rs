//! Which stages are worth sending to Slurm, what their jobs ask for, and how long they should take.

use super::packing::Fill;
use super::site::{MemoryUnit, SbatchOption, Site};
use crate::engine::job::{Job, JobKind};
use crate::engine::{Graph, InputKind, Memory, Resources, Stage, TaskId};
use base::device::Device;
use std::time::Duration;

const DEFAULT_TIME: Duration = Duration::from_secs(3600);
const MIB: u64 = 1 << 20;

/// What each element of one stage asks of Slurm.
pub struct Shape {
    pub options: Vec<String>,
    pub device: Device,
    pub cores: usize,
    /// In bytes, unless it is left to Slurm.
    pub memory: Option<u64>,
    /// How many jobs it does side by side.
    pub lanes: usize,
    /// How long it should go on.
    aim: Duration,
    /// The part of its time limit in which it may start jobs, so that each has the rest.
    window: Duration,
}

/// Seconds for each unit of an op's guess at its cost, as far as they have been measured.
#[derive(Default)]
pub struct Pace {
    earlier: Option<f64>,
    cost: f64,
    seconds: f64,
}

impl Shape {
    /// With a GPU as the run's `device`, a stage that has a model asks for one unless it says otherwise.
    pub fn of(stage: &Stage, device: Device, site: &Site) -> Self {
        let has_model = (stage.op.parameters.iter()).any(|it| it.input == Some(InputKind::Model));
        let gpus = stage.resources.gpus;
        let gpus = gpus.unwrap_or((has_model && device != Device::Cpu).into());
        let (asked, terms) = (stage.resources, site.terms(gpus > 0));
        let cores = (asked.cores.max(terms.cores)).map_or(1, |cores| cores.get().into());
        // Shards run one to a core, and share their task's memory and GPUs.
        let (lanes, tasks) = match (stage.op.shard_inputs, cores / asked.cores_per_task()) {
            (Some(_), _) => (cores, 1),
            (None, _) if gpus > 0 => (1, 1),
            (None, tasks) => (tasks, tasks as u64),
        };
        let memory = asked.memory.map(|it| it.bytes().saturating_mul(tasks));
        let mut extra = terms.sbatch.unwrap_or_default();
        let (memory, memory_option) = match memory {
            Some(bytes) => (
                memory,
                Some(stage_memory(bytes, cores, gpus.into(), &mut extra)),
            ),
            None if extra.iter().any(|it| MemoryUnit::of(it).is_some()) => (None, None),
            None => {
                let bytes = terms.memory.map(Memory::bytes);
                (
                    bytes,
                    bytes.map(|bytes| format!("--mem={}M", bytes.div_ceil(MIB))),
                )
            }
        };
        let time = (asked.time.or(terms.time)).map_or(DEFAULT_TIME, |time| time.duration());
        let options = [
            Some("--nodes=1".into()),
            Some("--ntasks=1".into()),
            Some(format!("--cpus-per-task={cores}")),
            Some(format!("--time={}", time.as_secs().div_ceil(60).max(1))),
            Some("--export=ALL".into()),
            memory_option,
            (gpus > 0).then(|| format!("--gres=gpu:{gpus}")),
            terms.partition.map(|it| format!("--partition={it}")),
            terms.account.map(|it| format!("--account={it}")),
        ];
        let extra = extra.into_iter().map(|option| option.0);
        let window = time / 4;
        Self {
            options: options.into_iter().flatten().chain(extra).collect(),
            device: match device {
                _ if !has_model || gpus == 0 => Device::Cpu,
                Device::Metal => Device::Metal,
                // A job sees only the GPUs that it was given.
                Device::Cpu | Device::Cuda(_) => Device::Cuda(0),
            },
            cores,
            memory,
            lanes,
            // GPUs are few, and each job has to load its model.
            aim: if gpus > 0 {
                window
            } else {
                site.pack().min(window)
            },
            window,
        }
    }

    pub fn fill(&self) -> Fill {
        Fill {
            aim: self.aim.as_secs_f64() * self.lanes as f64,
            most: self.window.as_secs_f64() * self.lanes as f64,
        }
    }

    /// How long an element with this much expected work goes on before it gives the guess up as wrong.
    pub fn patience(&self, work: f64) -> Duration {
        let expected = Duration::try_from_secs_f64(work / self.lanes as f64).unwrap_or(self.window);
        self.window.min(3 * expected.clamp(self.aim, self.window))
    }

    /// A script that has never been timed may take any time, so it gets a lane to itself.
    pub fn expected(&self, graph: &Graph, job: &Job, pace: &Pace) -> f64 {
        match pace.rate() {
            None if graph[job.task].action.tools().is_some() => self.aim.as_secs_f64(),
            rate => cost(graph, job) * rate.unwrap_or(1.0),
        }
    }
}

impl Pace {
    /// From the seconds that some task of the stage took in an earlier run.
    pub fn new(graph: &Graph, stage: &Stage, earlier_seconds: Option<f64>) -> Self {
        let mean_cost = total_cost(graph, stage) / stage.tasks.len() as f64;
        Self {
            earlier: earlier_seconds.map(|seconds| seconds / mean_cost),
            ..Self::default()
        }
    }

    pub fn measure(&mut self, graph: &Graph, job: &Job, seconds: f64) {
        self.cost += cost(graph, job);
        self.seconds += seconds;
    }

    fn rate(&self) -> Option<f64> {
        let rate = Some(self.seconds / self.cost).filter(|rate| rate.is_finite());
        rate.or(self.earlier.filter(|rate| rate.is_finite()))
    }
}

/// Asks for a stage's own memory in the unit that the site uses, and in place of the site's amount. `sbatch` refuses two units.
fn stage_memory(bytes: u64, cores: usize, gpus: usize, site: &mut Vec<SbatchOption>) -> String {
    let (option, parts) = match site.iter().find_map(MemoryUnit::of) {
        Some(MemoryUnit::Core) => ("--mem-per-cpu", cores),
        Some(MemoryUnit::Gpu) if gpus > 0 => ("--mem-per-gpu", gpus),
        _ => ("--mem", 1),
    };
    site.retain(|it| MemoryUnit::of(it).is_none());
    format!("{option}={}M", bytes.div_ceil(MIB * parts as u64))
}

/// Shards and scripts always go: nothing tells how large a model is, or how long a script runs.
pub fn stays_local(graph: &Graph, stage: &Stage, pace: &Pace, site: &Site) -> bool {
    let is_script = |task: TaskId| graph[task].action.tools().is_some();
    let is_known = stage.op.shard_inputs.is_none() && !stage.tasks.iter().copied().any(is_script);
    let seconds = total_cost(graph, stage) * pace.rate().unwrap_or(1.0);
    let is_trivial = is_known && seconds < site.trivial().as_secs_f64();
    stage.resources.local
        || stage.op.reads_outline
        || is_trivial && stage.resources == Resources::default()
}

fn total_cost(graph: &Graph, stage: &Stage) -> f64 {
    let costs = stage.tasks.iter().map(|&task| graph[task].action.cost());
    costs.sum()
}

fn cost(graph: &Graph, job: &Job) -> f64 {
    match job.kind {
        JobKind::Shard { cost, .. } => cost,
        _ => graph[job.task].action.cost(),
    }
}
