//! The best of many seeded runs of k-means.

use super::random::stream;
use crate::linalg::svd;
use ndarray::{Array2, ArrayView2, Axis};
use rand::rngs::SmallRng;
use rand::{Rng, RngCore, SeedableRng};
use rayon::prelude::*;
use std::collections::HashSet;

/// A transfer must gain more than rounding error, or the transfers might never end.
const LEAST_GAIN: f64 = 1e-14;
const MAX_LLOYD_STEPS: usize = 101;

#[derive(Clone, Debug, PartialEq)]
pub struct Clustering {
    /// Each point's cluster. They are numbered from 0 in the order of their first points.
    pub cluster_of: Vec<usize>,
    /// The share of the points' sum of squares that lies within the clusters.
    pub within_share: f64,
}

/// Clusters the rows from k-means++ starts, by Lloyd's steps and then Hartigan's transfers. `None` if
/// fewer than `k` of them are distinct.
pub fn kmeans(points: ArrayView2<f64>, k: usize, starts: usize, seed: u64) -> Option<Clustering> {
    let rows = points.rows().into_iter();
    let distinct: HashSet<_> = rows.map(|row| row.mapv(f64::to_bits)).collect();
    if k > distinct.len() {
        return None;
    }
    let points = principal_coordinates(points)?;
    let values = Vec::from_iter(points.iter().copied());
    let rows = Vec::from_iter(values.chunks(points.ncols()));
    let run = |start| {
        let seed = stream("itemflow k-means starts", seed, start).next_u64();
        let mut clusters = plus_plus(&rows, k, SmallRng::seed_from_u64(seed));
        lloyd(&rows, &mut clusters, k);
        transfer(points.view(), &mut clusters, k);
        Some((start, Clustering::new(points.view(), &clusters, k)?))
    };
    let runs = (0..starts).into_par_iter().filter_map(run);
    let (_, best) = runs.min_by(|(one_start, one), (other_start, other)| {
        let by_fit = one.within_share.total_cmp(&other.within_share);
        by_fit.then(one_start.cmp(other_start))
    })?;
    Some(best)
}

/// The points centred, rotated and scaled: their sum of squares is 1, in no more dimensions than points.
fn principal_coordinates(points: ArrayView2<f64>) -> Option<Array2<f64>> {
    let points = &points / points.fold(0.0, |largest, value| value.abs().max(largest));
    let parts = svd((&points - points.mean_axis(Axis(0))?).view())?;
    let size = parts.values.dot(&parts.values).sqrt();
    (size > 0.0).then(|| parts.left * (parts.values / size))
}

/// k-means++ (Arthur & Vassilvitskii, 2007): each centre is a point, drawn with a probability in
/// proportion to its squared distance from the nearest earlier centre. Returns each point's nearest.
fn plus_plus(points: &[&[f64]], k: usize, mut generator: SmallRng) -> Vec<usize> {
    let (mut clusters, mut nearest) = (vec![0; points.len()], vec![f64::MAX; points.len()]);
    let mut centre = generator.random_range(0..points.len());
    for cluster in 0..k {
        assign_nearer(points, points[centre], cluster, &mut clusters, &mut nearest);
        let drawn = generator.random::<f64>() * nearest.iter().sum::<f64>();
        let mut cumulative = 0.0;
        let reaches = |distance: &f64| {
            cumulative += distance;
            cumulative >= drawn
        };
        centre = nearest.iter().position(reaches).unwrap_or(0);
    }
    clusters
}

/// Lloyd's steps: each centre moves to its points' mean, and each point to its nearest centre,
/// until none moves. An empty cluster keeps its centre.
fn lloyd(points: &[&[f64]], clusters: &mut [usize], k: usize) {
    let mut centres = vec![Vec::new(); k];
    for _ in 0..MAX_LLOYD_STEPS {
        let (before, mut nearest) = (clusters.to_vec(), vec![f64::MAX; points.len()]);
        for (cluster, centre) in centres.iter_mut().enumerate() {
            let (mut sum, mut size) = (vec![0.0; points[0].len()], 0.0);
            for (point, _) in points.iter().zip(&before).filter(|it| *it.1 == cluster) {
                sum.iter_mut().zip(*point).for_each(|(sum, x)| *sum += x);
                size += 1.0;
            }
            if size > 0.0 {
                *centre = sum.into_iter().map(|sum| sum / size).collect();
            }
            if !centre.is_empty() {
                assign_nearer(points, centre, cluster, clusters, &mut nearest);
            }
        }
        if *clusters == *before {
            break;
        }
    }
}

/// Gives `cluster` the points whose squared distance from its centre is below their `nearest` so far.
fn assign_nearer(
    points: &[&[f64]],
    centre: &[f64],
    cluster: usize,
    clusters: &mut [usize],
    nearest: &mut [f64],
) {
    for ((point, own), nearest) in points.iter().zip(clusters).zip(nearest) {
        let distance: f64 = point
            .iter()
            .zip(centre)
            .map(|(x, y)| (x - y) * (x - y))
            .sum();
        if distance < *nearest {
            (*own, *nearest) = (cluster, distance);
        }
    }
}

/// Moves single points for as long as that lowers the sum of squares. Lloyd's steps stop short of this
/// in many dimensions, where a point of a small cluster draws its own centre toward it.
fn transfer(points: ArrayView2<f64>, clusters: &mut [usize], k: usize) {
    let (mut sums, mut sizes) = (Array2::<f64>::zeros((k, points.ncols())), vec![0.0; k]);
    for (point, &cluster) in points.rows().into_iter().zip(&*clusters) {
        sums.row_mut(cluster).scaled_add(1.0, &point);
        sizes[cluster] += 1.0;
    }
    let mut moved = true;
    while std::mem::take(&mut moved) {
        for (point, own) in points.rows().into_iter().zip(&mut *clusters) {
            // What the point adds to a cluster's sum of squares: n / (n ± 1) times its squared distance.
            let cost = |cluster: usize| {
                let size: f64 = sizes[cluster];
                let divisor = size * (size + if cluster == *own { -1.0 } else { 1.0 });
                let gaps = sums.row(cluster).into_iter().zip(point);
                let squares: f64 = gaps.map(|(sum, value)| (sum - size * value).powi(2)).sum();
                if divisor > 0.0 {
                    squares / divisor
                } else {
                    0.0
                }
            };
            let costs = (0..k).map(|cluster| (cluster, cost(cluster)));
            if let Some((best, least)) = costs.min_by(|one, other| one.1.total_cmp(&other.1))
                && least < cost(*own) - LEAST_GAIN
            {
                for (cluster, change) in [(*own, -1.0), (best, 1.0)] {
                    sums.row_mut(cluster).scaled_add(change, &point);
                    sizes[cluster] += change;
                }
                (*own, moved) = (best, true);
            }
        }
    }
}

impl Clustering {
    fn new(points: ArrayView2<f64>, clusters: &[usize], k: usize) -> Option<Self> {
        let mut members = indexmap::IndexMap::<usize, Vec<usize>>::new();
        let mut cluster_of = Vec::new();
        for (point, &cluster) in clusters.iter().enumerate() {
            let entry = members.entry(cluster);
            cluster_of.push(entry.index());
            entry.or_default().push(point);
        }
        let within = |members: &Vec<usize>| {
            points.select(Axis(0), members).var_axis(Axis(0), 0.0).sum() * members.len() as f64
        };
        (members.len() == k).then(|| Self {
            cluster_of,
            within_share: members.values().map(within).sum(),
        })
    }
}
