//! The best of many seeded runs of k-means.

use super::random::stream;
use crate::linalg::svd;
use ndarray::{Array2, ArrayView2, Axis};
use rand::RngCore;
use rayon::prelude::*;
use smartcore::cluster::kmeans::{KMeans, KMeansParameters};
use smartcore::linalg::basic::matrix::DenseMatrix;
use std::collections::HashSet;

/// A transfer must gain more than rounding error, or the transfers might never end.
const LEAST_GAIN: f64 = 1e-14;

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
    let (rows, columns) = points.dim();
    let matrix = DenseMatrix::new(rows, columns, points.iter().copied().collect(), false).ok()?;
    let run = |start| {
        let parameters = KMeansParameters {
            k,
            seed: Some(stream("itemflow k-means starts", seed, start).next_u64()),
            ..KMeansParameters::default()
        };
        let model = KMeans::<f64, u32, _, Vec<u32>>::fit(&matrix, parameters).ok()?;
        let predicted = model.predict(&matrix).ok()?;
        let mut clusters = Vec::from_iter(predicted.into_iter().map(|cluster| cluster as usize));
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

/// The same configuration, with a sum of squares of 1 and no more dimensions than points.
fn principal_coordinates(points: ArrayView2<f64>) -> Option<Array2<f64>> {
    let points = &points / points.fold(0.0, |largest, value| value.abs().max(largest));
    let parts = svd((&points - points.mean_axis(Axis(0))?).view())?;
    let size = parts.values.dot(&parts.values).sqrt();
    (size > 0.0).then(|| parts.left * (parts.values / size))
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
