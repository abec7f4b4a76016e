//! The best of many seeded runs of k-means.
//!
//! It works on the points' inner products, so that a distance takes no time in their dimension.

use super::random::stream;
use crate::linalg::{product, svd};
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
    let products = product(points.view(), points.t());
    let products = products.as_standard_layout();
    let run = |start| {
        let seed = stream("itemflow k-means starts", seed, start).next_u64();
        let clusters = plus_plus(products.view(), k, SmallRng::seed_from_u64(seed));
        let mut partition = Partition::new(products.view(), clusters, k);
        partition.lloyd();
        partition.transfer();
        Some((partition.between()?, start, partition.cluster_of))
    };
    let runs = (0..starts).into_par_iter().filter_map(run);
    let (_, _, best) =
        runs.min_by(|one, other| other.0.total_cmp(&one.0).then(one.1.cmp(&other.1)))?;
    Some(Clustering::new(points.view(), &best))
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
fn plus_plus(products: ArrayView2<f64>, k: usize, mut generator: SmallRng) -> Vec<usize> {
    let (count, squares) = (products.nrows(), products.diag().to_vec());
    let (mut clusters, mut nearest) = (vec![0; count], vec![f64::MAX; count]);
    let mut centre = generator.random_range(0..count);
    for cluster in 0..k {
        let pairs = squares.iter().zip(products.row(centre));
        let distances = pairs.map(|(square, dot)| (square + squares[centre] - 2.0 * dot).max(0.0));
        assign_nearer(distances, cluster, &mut clusters, &mut nearest);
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

/// Gives `cluster` the points whose squared distance from its centre is below their `nearest` so far.
fn assign_nearer(
    distances: impl Iterator<Item = f64>,
    cluster: usize,
    clusters: &mut [usize],
    nearest: &mut [f64],
) {
    for ((distance, own), nearest) in distances.zip(clusters).zip(nearest) {
        if distance < *nearest {
            (*own, *nearest) = (cluster, distance);
        }
    }
}

/// Clusters, each known by its size and by the sum s of its points.
struct Partition<'a> {
    products: ArrayView2<'a, f64>,
    /// x·x for each point x.
    squares: Vec<f64>,
    cluster_of: Vec<usize>,
    sizes: Vec<f64>,
    /// s·x, with a row for each cluster.
    dots: Array2<f64>,
    /// s·s
    sum_squares: Vec<f64>,
}

impl<'a> Partition<'a> {
    fn new(products: ArrayView2<'a, f64>, cluster_of: Vec<usize>, k: usize) -> Self {
        let mut partition = Self {
            products,
            squares: products.diag().to_vec(),
            dots: Array2::zeros((k, cluster_of.len())),
            cluster_of,
            sizes: vec![0.0; k],
            sum_squares: vec![0.0; k],
        };
        for point in 0..products.nrows() {
            partition.count(point, 1.0);
        }
        partition
    }

    /// Adds a point to its cluster's sums, or with a `sign` of −1 takes it out.
    fn count(&mut self, point: usize, sign: f64) {
        let cluster = self.cluster_of[point];
        self.sum_squares[cluster] += 2.0 * sign * self.dots[(cluster, point)] + self.squares[point];
        (self.dots.row_mut(cluster)).scaled_add(sign, &self.products.row(point));
        self.sizes[cluster] += sign;
    }

    fn move_to(&mut self, point: usize, cluster: usize) {
        self.count(point, -1.0);
        self.cluster_of[point] = cluster;
        self.count(point, 1.0);
    }

    /// ‖x − s / n‖², for a cluster that is not empty.
    fn distance(&self, point: usize, cluster: usize) -> f64 {
        let share = 1.0 / self.sizes[cluster];
        self.squares[point]
            + share * (share * self.sum_squares[cluster] - 2.0 * self.dots[(cluster, point)])
    }

    /// Lloyd's steps: each centre moves to its points' mean, and each point to its nearest centre,
    /// until none moves. An empty cluster keeps its centre.
    fn lloyd(&mut self) {
        let count = self.cluster_of.len();
        let mut distances = vec![Vec::new(); self.sizes.len()];
        for _ in 0..MAX_LLOYD_STEPS {
            let (mut clusters, mut nearest) = (self.cluster_of.clone(), vec![f64::MAX; count]);
            for (cluster, distances) in distances.iter_mut().enumerate() {
                if self.sizes[cluster] > 0.0 {
                    distances.clear();
                    distances.extend((0..count).map(|point| self.distance(point, cluster)));
                }
                assign_nearer(
                    distances.iter().copied(),
                    cluster,
                    &mut clusters,
                    &mut nearest,
                );
            }
            if clusters == self.cluster_of {
                break;
            }
            for (point, cluster) in clusters.into_iter().enumerate() {
                if cluster != self.cluster_of[point] {
                    self.move_to(point, cluster);
                }
            }
        }
    }

    /// Moves single points for as long as that lowers the sum of squares. Lloyd's steps stop short of this
    /// in many dimensions, where a point of a small cluster draws its own centre toward it.
    fn transfer(&mut self) {
        let mut moved = true;
        while std::mem::take(&mut moved) {
            for point in 0..self.cluster_of.len() {
                let own = self.cluster_of[point];
                // What the point adds to a cluster's sum of squares: n / (n ± 1) times its squared distance.
                let cost = |cluster: usize| {
                    let size = self.sizes[cluster];
                    let after = size + if cluster == own { -1.0 } else { 1.0 };
                    match size * after > 0.0 {
                        true => size / after * self.distance(point, cluster).max(0.0),
                        false => 0.0,
                    }
                };
                let costs = (0..self.sizes.len()).map(|cluster| (cluster, cost(cluster)));
                if let Some((best, least)) = costs.min_by(|one, other| one.1.total_cmp(&other.1))
                    && least < cost(own) - LEAST_GAIN
                {
                    self.move_to(point, best);
                    moved = true;
                }
            }
        }
    }

    /// The sum of squares between the clusters, unless one is empty.
    fn between(&self) -> Option<f64> {
        let clusters = self.sum_squares.iter().zip(&self.sizes);
        clusters
            .map(|(square, &size)| (size > 0.0).then(|| square / size))
            .sum()
    }
}

impl Clustering {
    fn new(points: ArrayView2<f64>, clusters: &[usize]) -> Self {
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
        Self {
            cluster_of,
            within_share: members.values().map(within).sum(),
        }
    }
}
