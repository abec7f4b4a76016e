//! The M-step under monotonicity: isotonic regression of an item's proportions correct on its groups.
//!
//! Within any block of groups, those that end above the block's mean are the set, closed under mastering
//! more, that has the most right answers beyond that mean. That set is a minimum cut. Splitting
//! there until no block splits gives the exact maximum.

use petgraph::algo::dinics;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, EdgeRef, Walker};

use crate::response::PROBABILITY_FLOOR;

/// Capacities are whole numbers that sum to about this, so that a full edge is exactly full.
const TOTAL_CAPACITY: u64 = 1 << 60;

/// The likeliest probabilities that one more attribute never lowers. Every size must be above zero.
pub fn maximise(sizes: &[f64], right: &[f64], success: &mut [f64]) {
    let everyone: Vec<usize> = (0..sizes.len()).collect();
    let mut blocks = vec![(everyone, PROBABILITY_FLOOR, 1.0 - PROBABILITY_FLOOR)];
    while let Some((groups, low, high)) = blocks.pop() {
        let steps = steps_up(&groups, sizes.len().ilog2());
        let own = |place: usize| (right[groups[place]] / sizes[groups[place]]).clamp(low, high);
        if steps.iter().all(|&(lower, upper)| own(lower) <= own(upper)) {
            (0..groups.len()).for_each(|place| success[groups[place]] = own(place));
            continue;
        }
        let total = |values: &[f64]| groups.iter().map(|&group| values[group]).sum::<f64>();
        let mean = total(right) / total(sizes);
        let excess = groups.iter().map(|&it| right[it] - mean * sizes[it]);
        let mut is_upper = best_upper_set(&excess.collect::<Vec<_>>(), &steps).into_iter();
        let (upper, lower): (Vec<_>, Vec<_>) =
            groups.iter().partition(|_| is_upper.next() == Some(true));
        // Unlike `clamp`, this leaves no NaN to become a bound.
        let level = mean.max(low).min(high);
        if upper.is_empty() || lower.is_empty() {
            groups.iter().for_each(|&group| success[group] = level);
        } else {
            blocks.extend([(lower, low, level), (upper, level, high)]);
        }
    }
}

/// The pairs of places among these sorted groups where the second has one more attribute than the first.
fn steps_up(groups: &[usize], attributes: u32) -> Vec<(usize, usize)> {
    let from = |(place, &group): (usize, &usize)| {
        let lacked = (0..attributes).filter(move |attribute| group >> attribute & 1 == 0);
        lacked.filter_map(move |it| Some((place, groups.binary_search(&(group | 1 << it)).ok()?)))
    };
    groups.iter().enumerate().flat_map(from).collect()
}

/// The set with the largest total excess among those that hold the end of every step that starts in them.
fn best_upper_set(excess: &[f64], steps: &[(usize, usize)]) -> Vec<bool> {
    let mut network =
        DiGraph::<(), u64>::with_capacity(excess.len() + 2, excess.len() + steps.len());
    let nodes: Vec<NodeIndex> = excess.iter().map(|_| network.add_node(())).collect();
    let (source, sink) = (network.add_node(()), network.add_node(()));
    let scale = TOTAL_CAPACITY as f64 / excess.iter().map(|it| it.abs()).sum::<f64>();
    for (&node, &excess) in nodes.iter().zip(excess) {
        let (from, to) = if excess > 0.0 {
            (source, node)
        } else {
            (node, sink)
        };
        let capacity = (excess.abs() * scale) as u64;
        network.add_edge(from, to, capacity.min(TOTAL_CAPACITY));
    }
    for &(lower, upper) in steps {
        network.add_edge(nodes[lower], nodes[upper], 2 * TOTAL_CAPACITY);
    }
    let (_, flows) = dinics(&network, source, sink);

    let mut residual = network.filter_map(
        |_, ()| Some(()),
        |edge, &capacity| (flows[edge.index()] < capacity).then_some(()),
    );
    for edge in network
        .edge_references()
        .filter(|it| flows[it.id().index()] > 0)
    {
        residual.add_edge(edge.target(), edge.source(), ());
    }
    let mut is_reached = vec![false; network.node_count()];
    for node in Dfs::new(&residual, source).iter(&residual) {
        is_reached[node.index()] = true;
    }
    is_reached.truncate(excess.len());
    is_reached
}
