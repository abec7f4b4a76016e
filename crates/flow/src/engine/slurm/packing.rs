//! Shares jobs out among the elements of an array, by their expected times.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// In seconds of expected work.
pub struct Fill {
    /// What an element should hold, to be worth its start.
    pub aim: f64,
    /// What it may hold when elements are scarce. A longer job gets an element to itself.
    pub most: f64,
}

/// At most `room` elements of about equal length, each with its longest job first, and the jobs that must wait.
pub fn pack<T>(mut jobs: Vec<(f64, T)>, fill: &Fill, room: usize) -> (Vec<Vec<T>>, Vec<T>) {
    jobs.sort_by(|a, b| b.0.total_cmp(&a.0));
    let shares: f64 = jobs.iter().map(|it| (it.0 / fill.aim).min(1.0)).sum();
    let count = (shares.ceil() as usize).max(1).min(jobs.len()).min(room);
    let mut elements = Vec::from_iter((0..count).map(|_| Vec::new()));
    // The bits of floats that are not negative order as the floats do.
    let mut lightest = BinaryHeap::from_iter((0..count).map(|at| Reverse((0, 0, at))));
    let (is_scarce, mut waiting) = (count == room, Vec::new());
    for (seconds, job) in jobs {
        match lightest.peek_mut().as_deref_mut() {
            Some(Reverse((load, held, at)))
                if *held == 0 || !is_scarce || f64::from_bits(*load) + seconds <= fill.most =>
            {
                *load = (f64::from_bits(*load) + seconds).to_bits();
                *held += 1;
                elements[*at].push(job);
            }
            _ => waiting.push(job),
        }
    }
    (elements, waiting)
}
