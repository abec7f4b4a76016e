//! Follows one element of an array, until each of its jobs has an end.

use super::batch::{BatchFolder, Report};
use super::commands::{Fate, JobId, State};
use crate::engine::job::{Done, Job};
use crate::engine::last_lines;
use crate::engine::scheduler::executor::Finished;
use crate::store::{Key, Store};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub struct Element {
    pub index: usize,
    pub state: State,
    /// When Slurm last said that it was going.
    seen_going: Instant,
    ended: Option<Instant>,
    /// The jobs that this run is waiting for.
    pub jobs: HashMap<Key, Job>,
    report_read: u64,
    /// When its worker was heard to have finished each job whose result has yet to show here.
    announced: HashMap<Key, Instant>,
    /// Held back until it ends, since a script that Slurm kills looks to the worker like one that failed.
    failures: HashMap<Key, String>,
    handed_back: HashSet<Key>,
}

/// An element's surroundings.
pub struct Setting<'a> {
    pub store: &'a Store,
    pub folder: &'a BatchFolder,
    pub array: JobId,
    pub latency: Duration,
}

/// What a look at the elements brings in.
#[derive(Default)]
pub struct Harvest {
    pub finished: Vec<Finished>,
    /// Jobs that were never started, to be packed again.
    pub handed_back: Vec<Job>,
    /// Whether something that should be in the cache does not show yet.
    pub is_late: bool,
}

impl Element {
    pub fn new(index: usize, state: State, jobs: Vec<Job>) -> Self {
        Self {
            index,
            state,
            seen_going: Instant::now(),
            ended: None,
            jobs: jobs.into_iter().map(|job| (job.key, job)).collect(),
            report_read: 0,
            announced: HashMap::new(),
            failures: HashMap::new(),
            handed_back: HashSet::new(),
        }
    }

    pub fn is_going(&self) -> bool {
        self.ended.is_none()
    }

    pub fn may_yet_do(&self, key: Key) -> bool {
        self.is_going() && !self.handed_back.contains(&key)
    }

    /// An element that is cancelled while pending leaves the queue at once; any other stays for `remembered`.
    pub fn observe(&mut self, listed: Option<State>, remembered: Duration) {
        self.state = match (listed, self.state) {
            (Some(state), _) | (None, state @ State::Ended(_)) => state,
            (None, _) if self.seen_going.elapsed() < remembered => State::Ended(Fate::Cancelled),
            (None, _) => State::Ended(Fate::Forgotten),
        };
        if let State::Ended(_) = self.state {
            self.ended.get_or_insert_with(Instant::now);
        } else {
            (self.seen_going, self.ended) = (Instant::now(), None);
        }
    }

    pub fn collect(&mut self, setting: &Setting, harvest: &mut Harvest) {
        if self.jobs.is_empty() || self.state == State::Pending {
            return;
        }
        self.read_report(setting, harvest);
        for (key, heard) in std::mem::take(&mut self.announced) {
            if self.bring_in(key, setting, harvest) {
                continue;
            } else if heard.elapsed() < setting.latency {
                harvest.is_late = true;
                self.announced.insert(key, heard);
            } else {
                self.fail(key, self.never_showed(setting), harvest);
            }
        }
        if let (State::Ended(fate), Some(ended)) = (self.state, self.ended) {
            self.wind_up(fate, ended, setting, harvest);
        }
    }

    fn read_report(&mut self, setting: &Setting, harvest: &mut Harvest) {
        for report in setting.folder.reports(self.index, &mut self.report_read) {
            match report {
                Report::Restarted => tracing::warn!(
                    "{} was pre-empted or lost its node, and Slurm has started it again; what it had finished is kept. Its log is {}",
                    self.name(setting),
                    setting.folder.log(self.index).display()
                ),
                Report::Done(key) => drop(self.announced.insert(key, Instant::now())),
                Report::Failed(key, message) => drop(self.failures.insert(key, message)),
                Report::Damage => setting.store.note_damage(),
                Report::HandedBack(keys) => {
                    let jobs = keys.iter().filter_map(|key| self.jobs.remove(key));
                    harvest.handed_back.extend(jobs);
                    self.handed_back.extend(keys);
                }
            }
        }
    }

    /// Gives an end to each job that the worker has not announced. Only the cache can say that one is done.
    fn wind_up(&mut self, fate: Fate, ended: Instant, setting: &Setting, harvest: &mut Harvest) {
        let mishap = self.mishap(fate, setting);
        let silent = self
            .jobs
            .keys()
            .filter(|key| !self.announced.contains_key(key));
        for key in Vec::from_iter(silent.copied()) {
            if self.bring_in(key, setting, harvest) {
                continue;
            }
            let message = match (&mishap, self.failures.remove(&key)) {
                (Some(mishap), Some(failure)) => format!("{mishap}\nThe task said: {failure}"),
                (Some(mishap), None) => mishap.clone(),
                (None, Some(failure)) => failure,
                (None, None) if ended.elapsed() >= setting.latency => self.never_showed(setting),
                (None, None) => {
                    harvest.is_late = true;
                    continue;
                }
            };
            self.fail(key, message, harvest);
        }
    }

    /// Whether there is nothing more to wait for under this key.
    fn bring_in(&mut self, key: Key, setting: &Setting, harvest: &mut Harvest) -> bool {
        if self.jobs.contains_key(&key)
            && let Some(stored) = setting.store.find(key)
            && let Some(job) = self.jobs.remove(&key)
        {
            let seconds = stored.record.seconds;
            let done = Ok(Done::Recorded(Arc::new(stored)));
            harvest.finished.push((job, done, seconds));
        }
        !self.jobs.contains_key(&key)
    }

    fn fail(&mut self, key: Key, message: String, harvest: &mut Harvest) {
        let failed = self.jobs.remove(&key).map(|job| (job, Err(message), 0.0));
        harvest.finished.extend(failed);
    }

    fn name(&self, setting: &Setting) -> String {
        format!("Slurm job {}_{}", setting.array, self.index)
    }

    fn mishap(&self, fate: Fate, setting: &Setting) -> Option<String> {
        let what = match fate {
            Fate::Completed | Fate::Forgotten => return None,
            Fate::Cancelled => "was cancelled; run again",
            Fate::Preempted => "was pre-empted; run again",
            Fate::OutOfTime => "ran out of time; give the stage a longer `resources.time`",
            Fate::OutOfMemory => "ran out of memory; give the stage more `resources.memory`",
            Fate::NodeFailed => "lost its node; run again",
            Fate::Failed => "failed",
        };
        let log = match (self.log(setting), fate) {
            (Some(log), _) => log,
            (None, Fate::Cancelled) => "It had not started, and has no log.".into(),
            (None, _) => {
                "It has no log: is the cache on a file system that the nodes share?".into()
            }
        };
        Some(format!(
            "{} {what}. The tasks that it finished are kept.\n{log}",
            self.name(setting)
        ))
    }

    fn never_showed(&self, setting: &Setting) -> String {
        format!(
            "the result of {} did not show in the cache within {}; if the file system is slow, raise \
             `latency` in the site file and run again.\n{}",
            self.name(setting),
            humantime::format_duration(setting.latency),
            self.log(setting).unwrap_or_else(|| "It has no log.".into())
        )
    }

    fn log(&self, setting: &Setting) -> Option<String> {
        let path = setting.folder.log(self.index);
        let end = last_lines(&path).ok()?;
        Some(format!("Its log is {}{end}", path.display()))
    }
}
