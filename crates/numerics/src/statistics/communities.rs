//! Groups units without being told how many groups there are: the communities of a graph of nearest neighbours.

use super::random::stream;
use ndarray::{Array2, ArrayView2, Axis};
use rand::Rng;
use rayon::prelude::*;

/// How many neighbours a unit is linked to. A small set gets a third of its size.
const NEIGHBOURS: usize = 8;
/// The weight of a link to a neighbour that is not alike at all.
const LEAST_WEIGHT: f64 = 1e-3;
const ROUNDING: f64 = 1e-12;

/// The cosines of vectors after their mean is taken from each, from the cosines before.
pub fn centred(cosines: ArrayView2<f64>) -> Array2<f64> {
    let means = cosines.sum_axis(Axis(0)) / cosines.nrows() as f64;
    let products =
        &cosines - &means - means.view().insert_axis(Axis(1)) + means.mean().unwrap_or(0.0);
    let lengths = products.diag().mapv(|it| it.max(ROUNDING).sqrt());
    products / &lengths / lengths.view().insert_axis(Axis(1))
}

/// Each unit's group, of at most `most`, in the partition of highest modularity that any start reaches. Groups are numbered as they first occur.
pub fn communities(
    similarities: ArrayView2<f64>,
    most: usize,
    starts: usize,
    seed: u64,
) -> Vec<usize> {
    let graph = Graph::of_nearest(similarities);

    let climb = |start: usize| {
        let mut generator = stream("itemflow communities", seed, start);
        let count = generator.random_range(2..=most);
        let mut groups =
            Vec::from_iter(graph.links.iter().map(|_| generator.random_range(0..count)));
        (graph.climb(&mut groups, most), start, groups)
    };
    let ends = (0..starts).into_par_iter().map(climb);
    let best = ends.max_by(|one, other| one.0.total_cmp(&other.0).then(other.1.cmp(&one.1)));
    let mut seen = Vec::new();
    let number = |group| {
        seen.extend((!seen.contains(&group)).then_some(group));
        seen.iter().take_while(|&&it| it != group).count()
    };
    best.into_iter().flat_map(|it| it.2).map(number).collect()
}

struct Graph {
    /// For each unit, the other end and the weight of each of its links.
    links: Vec<Vec<(usize, f64)>>,
    degrees: Vec<f64>,
}

impl Graph {
    fn of_nearest(similarities: ArrayView2<f64>) -> Self {
        let units = similarities.nrows();
        let mut links = vec![Vec::new(); units];
        for (unit, row) in similarities.rows().into_iter().enumerate() {
            let mut others = Vec::from_iter((0..units).filter(|&other| other != unit));
            others.sort_by(|&a, &b| row[b].total_cmp(&row[a]));
            for &other in others.iter().take((units / 3).clamp(2, NEIGHBOURS)) {
                let weight = row[other].max(LEAST_WEIGHT);
                links[unit].push((other, weight));
                links[other].push((unit, weight));
            }
        }
        let degree = |links: &Vec<(usize, f64)>| links.iter().map(|it| it.1).sum();
        Self {
            degrees: links.iter().map(degree).collect(),
            links,
        }
    }

    /// Moves each unit to its best group until none moves. Gives Σ (A_ij − d_i d_j / Σd) over the pairs in one group.
    fn climb(&self, groups: &mut [usize], count: usize) -> f64 {
        let (total, mut sizes) = (self.degrees.iter().sum::<f64>(), vec![0.0; count]);
        (groups.iter().zip(&self.degrees)).for_each(|(&group, degree)| sizes[group] += degree);
        loop {
            let (mut modularity, mut has_moved) = (0.0, false);
            for (unit, (links, &degree)) in self.links.iter().zip(&self.degrees).enumerate() {
                let own = groups[unit];
                sizes[own] -= degree;
                let mut gains = Vec::from_iter(sizes.iter().map(|size| -degree * size / total));
                links
                    .iter()
                    .for_each(|&(other, weight)| gains[groups[other]] += weight);
                let better = |best: usize, it: usize| {
                    if gains[it] > gains[best] + ROUNDING {
                        it
                    } else {
                        best
                    }
                };
                groups[unit] = (0..count).fold(own, better);
                sizes[groups[unit]] += degree;
                modularity += gains[groups[unit]];
                has_moved |= groups[unit] != own;
            }
            if !has_moved {
                return modularity;
            }
        }
    }
}
