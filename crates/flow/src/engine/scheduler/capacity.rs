//! This machine's cores and memory, as the running jobs hold them.

use crate::engine::{Graph, Memory, TaskId};
use bytesize::ByteSize;
use std::collections::HashMap;

pub struct Capacity<'a> {
    graph: &'a Graph,
    cores: usize,
    free_cores: usize,
    /// Looked up when a task first asks for some.
    memory: Option<u64>,
    /// For each task that holds memory, its bytes and its running jobs: shards share their task's.
    holders: HashMap<TaskId, (u64, usize)>,
    has_warned: bool,
}

impl<'a> Capacity<'a> {
    pub fn new(graph: &'a Graph, cores: usize, memory: Option<Memory>) -> Self {
        Self {
            graph,
            cores,
            free_cores: cores,
            memory: memory.map(Memory::bytes),
            holders: HashMap::new(),
            has_warned: false,
        }
    }

    pub fn is_idle(&self) -> bool {
        self.free_cores == self.cores
    }

    /// Sets aside what the job needs, if that is free. One that asks for more than there is gets it all.
    pub fn take(&mut self, task: TaskId) -> bool {
        let cores = self.cores_of(task);
        let fits = cores <= self.free_cores && self.take_memory(task);
        if fits {
            self.free_cores -= cores;
        }
        fits
    }

    /// Sets aside as many more cores as are free, up to `most`, and says how many.
    pub fn take_spare(&mut self, most: usize) -> usize {
        let spare = self.free_cores.min(most);
        self.free_cores -= spare;
        spare
    }

    pub fn release(&mut self, task: TaskId, spare: usize) {
        self.free_cores += self.cores_of(task) + spare;
        if let Some((_, jobs)) = self.holders.get_mut(&task) {
            *jobs -= 1;
            if *jobs == 0 {
                self.holders.remove(&task);
            }
        }
    }

    fn cores_of(&self, task: TaskId) -> usize {
        let stage = self.graph.stage_of(task);
        match stage.op.shard_inputs {
            Some(_) => 1,
            None => stage.resources.cores_per_task().min(self.cores),
        }
    }

    fn take_memory(&mut self, task: TaskId) -> bool {
        let stage = self.graph.stage_of(task);
        let Some(wanted) = stage.resources.memory.map(Memory::bytes) else {
            return true;
        };
        let total = *self.memory.get_or_insert_with(base::memory::limit);
        if wanted > total && !std::mem::replace(&mut self.has_warned, true) {
            tracing::warn!(
                "{} asks for {} of memory and there is {} here, so its tasks run one at a time",
                stage.title,
                ByteSize(wanted).display().si(),
                ByteSize(total).display().si()
            );
        }
        let held: u64 = self.holders.values().map(|(bytes, _)| bytes).sum();
        let fits = held == 0 || self.holders.contains_key(&task) || held + wanted <= total;
        if fits {
            self.holders.entry(task).or_insert((wanted, 0)).1 += 1;
        }
        fits
    }
}
