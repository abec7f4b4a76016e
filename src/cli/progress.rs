//! Shows a run's progress: a bar on a terminal, plain lines elsewhere.

use super::output::{BAR, counted, duration, tell};
use flow::engine::{End, Event, Graph, Listener, StageId, TaskId};
use indicatif::{ProgressDrawTarget, ProgressStyle};
use std::collections::HashMap;
use std::time::{Duration, Instant};

const BAR_INTERVAL: Duration = Duration::from_millis(100);
const LINE_INTERVAL: Duration = Duration::from_secs(10);
/// A task that has taken this many times its guess makes the guess worthless.
const OVERDUE: f64 = 2.0;
const BAR_STEPS: f64 = 1000.0;

pub struct Progress<'a> {
    graph: &'a Graph,
    threads: usize,
    stages: HashMap<StageId, StageProgress>,
    current: Option<StageId>,
    /// When each running task started, or last had a shard done.
    running: HashMap<TaskId, Instant>,
    /// Running and pending jobs on a cluster, whose queue makes any guess at the time left idle.
    queue: Option<(usize, usize)>,
    started: Instant,
    shown: Instant,
}

#[derive(Default)]
struct StageProgress {
    tasks: Work,
    shards: Work,
    ran: usize,
    has_failed: bool,
}

/// Pieces of work of one kind, whose guessed costs are corrected by the times measured so far.
#[derive(Default)]
struct Work {
    total: usize,
    done: usize,
    cost_left: f64,
    cost_timed: f64,
    seconds: f64,
}

impl Work {
    fn add(&mut self, count: usize, cost: f64) {
        self.total += count;
        self.cost_left += cost;
    }

    fn finish(&mut self, cost: f64, seconds: Option<f64>) {
        self.done += 1;
        self.cost_left -= cost;
        if let Some(seconds) = seconds {
            self.cost_timed += cost;
            self.seconds += seconds;
        }
    }

    fn correction(&self) -> f64 {
        if self.cost_timed > 0.0 {
            self.seconds / self.cost_timed
        } else {
            1.0
        }
    }

    fn seconds_left(&self) -> f64 {
        self.cost_left.max(0.0) * self.correction()
    }
}

/// `overdue` is the time so far of a task that has outlasted its guess.
fn outlook(left: f64, overdue: Option<f64>) -> String {
    match overdue.filter(|&so_far| so_far > left.max(1.0)) {
        Some(so_far) => format!(
            "one has run for {}, so the time left is not known",
            duration(so_far)
        ),
        None => format!("about {} left in all", duration(left)),
    }
}

impl<'a> Progress<'a> {
    pub fn new(graph: &'a Graph, threads: usize) -> Self {
        if let Ok(style) = ProgressStyle::with_template("{bar:24} {wide_msg}") {
            BAR.set_style(style);
        }
        BAR.set_length(BAR_STEPS as u64);
        // This target stays hidden unless standard error is a terminal.
        BAR.set_draw_target(ProgressDrawTarget::stderr());
        let now = Instant::now();
        Self {
            graph,
            threads,
            stages: HashMap::new(),
            current: None,
            running: HashMap::new(),
            queue: None,
            started: now,
            shown: now,
        }
    }

    fn stage(&mut self, task: TaskId) -> &mut StageProgress {
        self.stages.entry(self.graph[task].stage).or_default()
    }

    fn ended(&mut self, task: TaskId, end: &End, seconds: Option<f64>) {
        let graph = self.graph;
        self.running.remove(&task);
        let (stage, name) = (self.stage(task), || graph.task_name(task));
        match (end, seconds) {
            (End::Done(_), Some(seconds)) => tracing::info!("{}: ran in {seconds:.3} s", name()),
            (End::Done(stored), None) => {
                tracing::debug!("{}: cached under {}", name(), stored.id.key)
            }
            // Said at once, since the rest may take hours. The run closes with all the failures.
            (End::Failed(message), _) if !stage.has_failed => tell(format!(
                "{} failed: {}",
                name(),
                message.lines().next().unwrap_or_default()
            )),
            (End::Failed(_), _) => tracing::info!("{}: failed", name()),
            (End::Skipped, _) => tracing::info!("{}: skipped", name()),
        }
        stage.has_failed |= matches!(end, End::Failed(_));
        stage.tasks.finish(graph[task].action.cost(), seconds);
        stage.ran += usize::from(seconds.is_some());
        if stage.tasks.done == stage.tasks.total && stage.ran > 0 && BAR.is_hidden() {
            let shards = match stage.shards.done {
                0 => String::new(),
                done => format!(" and {}", counted(done, "shard")),
            };
            let (title, ran) = (&graph.stage_of(task).title, counted(stage.ran, "task"));
            tell(format!(
                "{title}: ran {ran}{shards}, {} of work",
                duration(stage.tasks.seconds + stage.shards.seconds)
            ));
        }
    }

    /// The longest that a running task has taken, among those that are far past their guesses.
    fn overdue(&self) -> Option<f64> {
        let overdue = self.running.iter().filter_map(|(&task, since)| {
            let (node, so_far) = (&self.graph[task], since.elapsed().as_secs_f64());
            let guess = node.action.cost() * self.stages.get(&node.stage)?.tasks.correction();
            (so_far > OVERDUE * guess).then_some(so_far)
        });
        overdue.reduce(f64::max)
    }

    fn show(&mut self) {
        let interval = if BAR.is_hidden() {
            LINE_INTERVAL
        } else {
            BAR_INTERVAL
        };
        let Some(current) = self.current.filter(|_| self.shown.elapsed() >= interval) else {
            return;
        };
        self.shown = Instant::now();
        let work: f64 = self
            .stages
            .values()
            .map(|it| it.tasks.seconds_left() + it.shards.seconds_left())
            .sum();
        let (left, elapsed) = (
            work / self.threads as f64,
            self.started.elapsed().as_secs_f64(),
        );
        let Some(StageProgress { tasks, shards, .. }) = self.stages.get(&current) else {
            return;
        };
        let (work, unit) = if shards.done < shards.total {
            (shards, "shards")
        } else {
            (tasks, "tasks")
        };
        let title = &self.graph[current].title;
        let outlook = match self.queue {
            Some((running, pending)) => format!("on Slurm {running} running, {pending} waiting"),
            None => outlook(left, self.overdue()),
        };
        let line = format!(
            "{title}: {} of {} {unit} done; {outlook}",
            work.done, work.total
        );
        if BAR.is_hidden() {
            tell(line);
        } else {
            BAR.set_position((BAR_STEPS * elapsed / (elapsed + left)) as u64);
            BAR.set_message(line);
        }
    }
}

impl Listener for Progress<'_> {
    fn notify(&mut self, event: Event) {
        match event {
            Event::Pass => {
                self.stages.clear();
                for task in self.graph.needed() {
                    let cost = self.graph[task].action.cost();
                    self.stage(task).tasks.add(1, cost);
                }
            }
            Event::Started(task) => {
                self.current = Some(self.graph[task].stage);
                self.running.insert(task, Instant::now());
            }
            Event::Split { task, shards, cost } => self.stage(task).shards.add(shards, cost),
            Event::ShardDone {
                task,
                cost,
                seconds,
            } => {
                self.running
                    .entry(task)
                    .and_modify(|since| *since = Instant::now());
                self.stage(task).shards.finish(cost, Some(seconds));
            }
            Event::Ended { task, end, seconds } => self.ended(task, end, seconds),
            Event::Queue { running, pending } => self.queue = Some((running, pending)),
            Event::ShardKnown(_) | Event::Tick => {}
        }
        self.show();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guess_that_one_task_has_outlasted_is_not_shown() {
        assert!(outlook(0.05, Some(60.0)).ends_with("the time left is not known"));
        assert_eq!(outlook(600.0, Some(60.0)), outlook(600.0, None));
    }
}
