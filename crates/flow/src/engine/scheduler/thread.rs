//! What a worker thread does with the jobs that it is given, and what it tells the scheduler.

use crate::engine::TaskId;
use crate::engine::job::worker::Worker;
use crate::engine::job::{Done, Job};
use std::sync::mpsc::Sender;
use std::time::Instant;

#[derive(Default)]
pub struct Message {
    /// A job, what came of it, and its seconds.
    pub ended: Option<(Job, Result<Done, String>, f64)>,
    /// In a thread's last message: its task, and the spare cores that it gives up with that task's own.
    pub freed: Option<(TaskId, usize)>,
    /// The shards that could not be done together.
    pub undone: Vec<Job>,
}

pub fn work(
    worker: &Worker,
    job: Job,
    mut companions: Vec<Job>,
    spare: usize,
    to: &Sender<Message>,
) {
    let mut last = Message {
        freed: Some((job.task, spare)),
        ..Message::default()
    };
    if companions.is_empty() {
        let started = Instant::now();
        let done = worker.perform(&job);
        last.ended = Some((job, done, started.elapsed().as_secs_f64()));
    } else {
        companions.insert(0, job);
        last.undone = worker.perform_together(companions, 1 + spare, |job, done, seconds| {
            let ended = Some((job, done, seconds));
            to.send(Message {
                ended,
                ..Message::default()
            })
            .ok();
        });
    }
    to.send(last).ok();
}
