//! Rules for integrating over several standard normal variables.

use ndarray::{Array2, Axis, concatenate};
use rand::Rng;
use rayon::prelude::*;

use crate::linalg::{self, Whitener, product};
use crate::response::tiles::LANES;
use crate::statistics::random;
use crate::statistics::significance::normal_quantile;

/// A base of the Halton sequence for each dimension.
const PRIMES: [usize; super::MAX_FACTORS] = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37];
/// Patterns take these many random sets of nodes in turn, so that their errors cancel.
const SETS: usize = 64;
pub const MOST_GRID_DIMENSIONS: usize = 4;

#[derive(Clone, Copy)]
pub enum Precision {
    /// To get near the maximum.
    Rough,
    /// To find it.
    Fine,
    /// For what is reported.
    Finest,
}

/// Nodes and their weights, padded to whole tiles with weights of zero.
pub struct Nodes {
    /// Dimensions × nodes.
    pub points: Array2<f64>,
    pub weights: Vec<f64>,
    pub are_random: bool,
    /// ln weight + ½ |point|², which is what remains of a weight once the normal density is taken out.
    pub log_volumes: Vec<f64>,
    /// On a grid, nodes that are this far apart differ in the first dimension alone.
    pub stride: usize,
    /// On a grid, the `log_volumes` of the first dimension alone.
    pub first_log_volumes: Vec<f64>,
}

impl Nodes {
    fn new(points: &Array2<f64>, mut weights: Vec<f64>, are_random: bool) -> Self {
        weights.resize(weights.len().next_multiple_of(LANES), 0.0);
        let points = Array2::from_shape_fn((points.ncols(), weights.len()), |(dimension, node)| {
            points.get((node, dimension)).copied().unwrap_or(0.0)
        });
        let squares = points.pow2().sum_axis(Axis(0));
        let log_volumes = (weights.iter().zip(squares))
            .map(|(weight, square)| weight.max(1e-200).ln() + 0.5 * square);
        Self {
            log_volumes: log_volumes.collect(),
            stride: LANES,
            first_log_volumes: Vec::new(),
            are_random,
            points,
            weights,
        }
    }
}

/// One set of Gauss–Hermite nodes in up to four dimensions, and else `SETS` sets of quasi-random ones.
pub fn sets(dimensions: usize, precision: Precision) -> Vec<Nodes> {
    let level = precision as usize;
    let each: [_; MOST_GRID_DIMENSIONS] = [[8, 16, 48], [4, 8, 16], [3, 6, 11], [3, 5, 8]];
    let exact = each
        .get(dimensions.wrapping_sub(1))
        .and_then(|it| gauss_hermite(dimensions, it[level]));
    let random = |set| halton(dimensions, [64, 512, 2048][level], level * SETS + set);
    exact.map_or_else(
        || (0..SETS).into_par_iter().map(random).collect(),
        |nodes| vec![nodes],
    )
}

/// One set that serves every person alike.
pub fn common(dimensions: usize) -> Nodes {
    let exact = [48, 24, 14, 9].get(dimensions.wrapping_sub(1));
    (exact.and_then(|&each| gauss_hermite(dimensions, each)))
        .unwrap_or_else(|| halton(dimensions, 8192, 0))
}

/// By Golub and Welsch: the nodes are the eigenvalues of the matrix of the polynomials' recurrence.
fn gauss_hermite(dimensions: usize, each: usize) -> Option<Nodes> {
    let recurrence = Array2::from_shape_fn((each, each), |(row, column)| {
        f64::from(row.abs_diff(column) == 1) * (row.max(column) as f64).sqrt()
    });
    let eigen = linalg::symmetric_eigen(recurrence.view())?;
    let place =
        |node: usize, dimension: usize| node / each.pow((dimensions - 1 - dimension) as u32) % each;
    let count = each.pow(dimensions as u32);
    let points = Array2::from_shape_fn((count, dimensions), |(node, dimension)| {
        eigen.values[place(node, dimension)]
    });
    let weight = |node| {
        (0..dimensions)
            .map(|it| eigen.vectors[(0, place(node, it))].powi(2))
            .product()
    };
    let of_first = (0..count).map(|node| eigen.vectors[(0, place(node, 0))].powi(2));
    let first = Nodes::new(&points.select(Axis(1), &[0]), of_first.collect(), false);
    Some(Nodes {
        stride: count / each,
        first_log_volumes: first.log_volumes,
        ..Nodes::new(&points, (0..count).map(weight).collect(), false)
    })
}

/// Halton points with scrambled digits, each beside its mirror image, and made to have the normal's covariance exactly.
fn halton(dimensions: usize, count: usize, set: usize) -> Nodes {
    let mut points = Array2::zeros((count / 2, dimensions));
    for (dimension, mut column) in points.columns_mut().into_iter().enumerate() {
        let base = PRIMES[dimension];
        let stream = |digit: usize| {
            random::stream("itemflow integration", set as u64, 64 * dimension + digit)
        };
        let digits = (count / 2).ilog(base) as usize + 1;
        let scrambles =
            Vec::from_iter((0..digits).map(|digit| random::permutation(base, stream(digit))));
        let mut within = stream(digits);
        for (mut index, point) in column.iter_mut().enumerate() {
            let (mut share, mut width) = (0.0, 1.0);
            for scramble in &scrambles {
                width /= base as f64;
                share += width * scramble[index % base] as f64;
                index /= base;
            }
            *point = normal_quantile(share + width * within.random::<f64>());
        }
    }
    let covariance = product(points.t(), points.view()) / points.nrows() as f64;
    if let Some(whitener) = Whitener::new(covariance.view()) {
        points = whitener.apply(points);
    }
    Nodes::new(
        &concatenate![Axis(0), points, -&points],
        vec![1.0 / count as f64; count],
        true,
    )
}
