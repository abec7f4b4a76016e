//! The M-step under monotonicity: isotonic regression of an item's proportions correct on its groups.
//!
//! Within any block of groups, those that end above the block's mean are the set, closed under mastering
//! more, that has the most right answers beyond that mean. That set is a minimum cut. Splitting
//! there until no block splits gives the exact maximum.

use crate::response::PROBABILITY_FLOOR;

/// The likeliest probabilities that one more attribute never lowers. Every size must be above zero.
pub fn maximise(size: impl Fn(usize) -> f64, right: &[f64], success: &mut [f64]) {
    let (low, high) = (PROBABILITY_FLOOR, 1.0 - PROBABILITY_FLOOR);
    for (group, success) in success.iter_mut().enumerate() {
        *success = (right[group] / size(group)).clamp(low, high);
    }
    let count = success.len();
    let rises = |success: &[f64], group: usize, bit: usize| success[group] <= success[group | bit];
    if (0..count).all(|group| bits(!group & (count - 1)).all(|bit| rises(success, group, bit))) {
        return;
    }
    let mut network = Network::new(count);
    let mut order: Vec<usize> = (0..count).collect();
    let mut blocks = vec![(0..count, low, high)];
    while let Some((places, low, high)) = blocks.pop() {
        let groups = &mut order[places.clone()];
        for &group in &*groups {
            success[group] = success[group].clamp(low, high);
        }
        let is_ordered =
            |&group: &usize| (network.steps(group, !group)).all(|bit| rises(success, group, bit));
        if groups.iter().all(is_ordered) {
            continue;
        }
        let mean = groups.iter().map(|&it| right[it]).sum::<f64>()
            / groups.iter().map(|&it| size(it)).sum::<f64>();
        // Unlike `clamp`, this leaves no NaN to become a bound.
        let level = mean.max(low).min(high);
        let upper = network.split(groups, |group| right[group] - mean * size(group));
        if upper == 0 || upper == groups.len() {
            groups.iter().for_each(|&group| success[group] = level);
        } else {
            let cut = places.end - upper;
            blocks.push((places.start..cut, low, level));
            blocks.push((cut..places.end, level, high));
        }
    }
}

/// Each set bit of a mask, as a mask.
fn bits(mut mask: usize) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = mask & mask.wrapping_neg();
        mask ^= lowest;
        (lowest != 0).then_some(lowest)
    })
}

/// In place of a search's number, marks a group of the upper set, which no search enters again.
const UPPER: usize = usize::MAX;

#[derive(Clone, Copy, Default)]
struct Node {
    /// The attributes in which a neighbour in the same block differs from this group.
    neighbours: usize,
    /// Right answers beyond the block's mean that no group above has yet taken.
    excess: f64,
    /// The last search that came here, and the group that it came from.
    search: usize,
    parent: usize,
}

/// An item's groups, where any amount may flow to a group with one more attribute, or back as it came.
/// A general graph library spends far longer building so small a network than cutting it.
struct Network {
    nodes: Vec<Node>,
    /// By `edge`.
    flows: Vec<f64>,
    attributes: usize,
    searches: usize,
    reached: Vec<usize>,
}

impl Network {
    fn new(groups: usize) -> Self {
        let node = Node {
            neighbours: groups - 1,
            ..Node::default()
        };
        let attributes = groups.ilog2() as usize;
        Self {
            nodes: vec![node; groups],
            flows: vec![0.0; groups * attributes],
            attributes,
            searches: 0,
            reached: Vec::with_capacity(groups),
        }
    }

    /// Those of these attributes that lead from a group to another of its block.
    fn steps(&self, group: usize, attributes: usize) -> impl Iterator<Item = usize> + use<> {
        bits(self.nodes[group].neighbours & attributes)
    }

    fn edge(&self, one: usize, other: usize) -> usize {
        one.min(other) * self.attributes + (one ^ other).trailing_zeros() as usize
    }

    /// Makes a block of the upper set with the most excess, moves it to the end of `groups`, and gives its size.
    fn split(&mut self, groups: &mut [usize], excess: impl Fn(usize) -> f64) -> usize {
        for &group in &*groups {
            self.nodes[group].excess = excess(group);
            self.flows[group * self.attributes..][..self.attributes].fill(0.0);
        }
        for &source in groups.iter().rev() {
            while self.nodes[source].excess > 0.0 && self.nodes[source].search != UPPER {
                match self.nearest_deficit(source) {
                    Some(sink) => self.augment(source, sink),
                    // Nothing can leave these groups, now or later.
                    None => (self.reached.iter()).for_each(|&it| self.nodes[it].search = UPPER),
                }
            }
        }
        let is_upper = |nodes: &[Node], group: usize| nodes[group].search == UPPER;
        groups.sort_unstable_by_key(|&group| (is_upper(&self.nodes, group), group));
        let lower = groups.partition_point(|&group| !is_upper(&self.nodes, group));
        for &group in &groups[lower..] {
            for bit in self.steps(group, group) {
                if !is_upper(&self.nodes, group ^ bit) {
                    self.nodes[group].neighbours ^= bit;
                    self.nodes[group ^ bit].neighbours ^= bit;
                }
            }
        }
        groups.iter().for_each(|&it| self.nodes[it].search = 0);
        groups.len() - lower
    }

    /// A breadth-first search, which leaves its groups in `reached`.
    fn nearest_deficit(&mut self, source: usize) -> Option<usize> {
        self.searches += 1;
        self.nodes[source].search = self.searches;
        self.reached.clear();
        self.reached.push(source);
        let mut done = 0;
        while let Some(&group) = self.reached.get(done) {
            done += 1;
            for next in self.steps(group, usize::MAX).map(|bit| group ^ bit) {
                let is_open = next > group || self.flows[self.edge(group, next)] > 0.0;
                let node = &mut self.nodes[next];
                if is_open && node.search < self.searches {
                    (node.search, node.parent) = (self.searches, group);
                    if node.excess < 0.0 {
                        return Some(next);
                    }
                    self.reached.push(next);
                }
            }
        }
        None
    }

    /// Sends all that the last search's path can carry.
    fn augment(&mut self, source: usize, sink: usize) {
        let mut amount = self.nodes[source].excess.min(-self.nodes[sink].excess);
        let mut to = sink;
        while to != source {
            let from = self.nodes[to].parent;
            if to < from {
                amount = amount.min(self.flows[self.edge(from, to)]);
            }
            to = from;
        }
        to = sink;
        while to != source {
            let from = self.nodes[to].parent;
            let edge = self.edge(from, to);
            self.flows[edge] += if to < from { -amount } else { amount };
            to = from;
        }
        self.nodes[source].excess -= amount;
        self.nodes[sink].excess += amount;
    }
}
