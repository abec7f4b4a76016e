//! One pattern's likelihood, integrated on nodes that are moved to its own posterior.
//!
//! The factors are θ = Lz, with z standard normal and LLᵀ their correlations. The nodes are centred on the posterior's mode
//! in z, and scaled by its curvature there. An answer in category k of an item is a success at one step and a failure at the next:
//! its chance is σ(a·θ + dₖ) σ(−a·θ − dₖ₊₁) (1 − exp(dₖ₊₁ − dₖ)). So every answer is one or two binary terms and a constant.

use super::rule::Nodes;
use super::{MAX_FACTORS, Model};
use crate::linalg::exp_in_place;
use crate::response::patterns::Answer;
use crate::response::tiles::{self, add_scaled, dot};

pub type Vector = [f64; MAX_FACTORS];
pub type Matrix = [Vector; MAX_FACTORS];

const MOST_STEPS: usize = 60;
/// The nodes need be centred no better than this.
const LAST_STEP: f64 = 1e-2;

/// The share of the answers' curvature that scales random nodes. A posterior's tails are wider than its peak suggests.
const TEMPERING: f64 = 0.75;

/// σ(sign · (a·θ + d)), for one of an item's intercepts.
#[derive(Clone, Copy)]
struct Term {
    item: usize,
    step: usize,
    sign: f64,
    /// One over its value at the mode.
    scale: f64,
}

/// A model, and room for one pattern's integral.
pub struct Integral<'a> {
    model: &'a Model,
    root: &'a Matrix,
    terms: Vec<Term>,
    nodes: usize,
    /// A row of the nodes' values for each factor, and for each term.
    z: Vec<f64>,
    theta: Vec<f64>,
    forces: Vec<f64>,
    misses: Vec<f64>,
    /// A row for each block: the posterior share of each node, as that block sees it.
    shares: Vec<f64>,
    /// A row for each block, and one for all the others: the integral over their specific factors, at each node of the primary ones.
    margins: Vec<f64>,
}

impl<'a> Integral<'a> {
    pub fn new(model: &'a Model) -> Self {
        let [z, theta, forces, misses, shares, margins] = Default::default();
        Self {
            model,
            root: &model.root,
            terms: Vec::new(),
            nodes: 0,
            z,
            theta,
            forces,
            misses,
            shares,
            margins,
        }
    }

    /// The log-likelihood. `mode` comes in as a guess.
    pub fn integrate(&mut self, answers: &[Answer], nodes: &Nodes, mode: &mut [f64]) -> f64 {
        let mut constant = 0.0;
        self.terms.clear();
        for answer in answers {
            let (item, category) = (answer.item(), answer.category());
            let intercepts = &self.model.items[item].intercepts;
            let term = |step, sign| Term {
                item,
                step,
                sign,
                scale: 1.0,
            };
            self.terms
                .extend((category > 0).then(|| term(category - 1, 1.0)));
            self.terms
                .extend((category < intercepts.len()).then(|| term(category, -1.0)));
            if category > 0 && category < intercepts.len() {
                constant += (-(intercepts[category] - intercepts[category - 1]).exp_m1()).ln();
            }
        }
        let (mut curvature, at_mode) = self.find_mode(mode);
        for (row, column) in lower(mode.len()).filter(|_| nodes.are_random) {
            curvature[row][column] +=
                (1.0 - TEMPERING) * (f64::from(row == column) - curvature[row][column]);
        }
        // In this order, no specific factor's nodes depend on another's.
        let (order, mut ordered) = (&self.model.tiers.order, Matrix::default());
        for (row, column) in lower(order.len()) {
            let (one, other) = (order[row], order[column]);
            ordered[row][column] = curvature[one.max(other)][one.min(other)];
        }
        let spread = inverse_root(&ordered, mode.len());
        let volume: f64 = (0..mode.len()).map(|it| spread[it][it]).product();
        let total = tiles::vectorised(
            #[inline(always)]
            || {
                self.place_nodes(nodes, mode, &spread);
                self.weigh_nodes();
                self.combine_blocks(nodes.stride)
            },
        );
        constant + at_mode + (volume * total).ln()
    }

    /// By Newton's method. Gives the lower triangle of the curvature there, and −Σ ln of the terms' scales.
    fn find_mode(&mut self, mode: &mut [f64]) -> (Matrix, f64) {
        let (size, root) = (mode.len(), self.root);
        let mut curvature = Matrix::default();
        let (mut reach, mut last) = (1.0, Vector::default());
        for _ in 0..MOST_STEPS {
            let theta: Vector = std::array::from_fn(|row| small_dot(&root[row][..size], mode));
            let (mut force, mut weights) = (Vector::default(), Matrix::default());
            self.misses.clear();
            self.misses.extend(self.terms.iter().map(|term| {
                let item = &self.model.items[term.item];
                let value = item
                    .slopes
                    .iter()
                    .fold(item.intercepts[term.step], |sum, &(it, a)| {
                        sum + a * theta[it]
                    });
                (-term.sign * value).min(100.0)
            }));
            exp_in_place(&mut self.misses);
            for (term, odds) in self.terms.iter_mut().zip(&self.misses) {
                term.scale = 1.0 + odds;
                let (slopes, chance) = (&self.model.items[term.item].slopes, term.scale.recip());
                for &(one, a) in slopes {
                    force[one] += term.sign * (1.0 - chance) * a;
                    for &(other, b) in slopes {
                        weights[one][other] += chance * (1.0 - chance) * a * b;
                    }
                }
            }
            // I + Lᵀ W L, and Lᵀ force − z.
            let (mut half, mut gradient) = (Matrix::default(), Vector::default());
            for (row, column) in lower(size).filter(|&(row, column)| root[row][column] != 0.0) {
                gradient[column] += root[row][column] * force[row];
                add_scaled(
                    &mut half[column][..size],
                    root[row][column],
                    &weights[row][..size],
                );
            }
            for (row, column) in lower(size) {
                let products = (column..size).map(|it| half[row][it] * root[it][column]);
                curvature[row][column] = f64::from(row == column) + products.sum::<f64>();
            }
            add_scaled(&mut gradient[..size], -1.0, mode);
            let spread = inverse_root(&curvature, size);
            let along: Vector = std::array::from_fn(|it| {
                (0..size).map(|row| spread[row][it] * gradient[row]).sum()
            });
            let step: Vector = std::array::from_fn(|row| small_dot(&spread[row][..size], &along));
            // Steep items can send Newton's steps to and fro, so they shorten at each turn.
            if small_dot(&step, &last) < 0.0 {
                reach /= 2.0;
            }
            let length = small_dot(&step, &step).sqrt();
            add_scaled(mode, (reach / length).min(1.0), &step[..size]);
            last = step;
            if length < LAST_STEP || length.is_nan() {
                break;
            }
        }
        let logarithm = |some: &[Term]| some.iter().map(|it| it.scale).product::<f64>().ln();
        (curvature, -self.terms.chunks(6).map(logarithm).sum::<f64>())
    }

    /// Fills `z` and `theta`, and `shares` with the nodes' weights under the prior.
    #[inline(always)]
    fn place_nodes(&mut self, nodes: &Nodes, mode: &[f64], spread: &Matrix) {
        let (size, count) = (mode.len(), nodes.weights.len());
        self.nodes = count;
        self.z.resize(size * count, 0.0);
        self.theta.clear();
        self.theta.resize(size * count, 0.0);
        self.shares.clone_from(&nodes.log_volumes);
        let tiers = &self.model.tiers;
        (1..tiers.blocks).for_each(|_| self.shares.extend(&nodes.first_log_volumes));
        for (place, &row) in tiers.order.iter().enumerate() {
            let z = &mut self.z[row * count..][..count];
            z.fill(mode[row]);
            for later in (place..size).filter(|&it| spread[place][it] != 0.0) {
                let points = nodes.points.row(tiers.dimension_at(later)).to_slice();
                add_scaled(z, spread[place][later], points.unwrap_or_default());
            }
            let shares = &mut self.shares[tiers.block_of_factor[row] * count..];
            for (share, z) in shares.iter_mut().zip(&*z) {
                *share -= 0.5 * z * z;
            }
            for (theta, root) in self.theta.chunks_mut(count).zip(self.root) {
                if root[row] != 0.0 {
                    add_scaled(theta, root[row], z);
                }
            }
        }
        exp_in_place(&mut self.shares);
    }

    /// Multiplies each block's `shares` by its scaled terms, and fills `misses` with one less each term.
    #[inline(always)]
    fn weigh_nodes(&mut self) {
        let count = self.nodes;
        self.misses.resize(self.terms.len() * count, 0.0);
        for (term, row) in self.terms.iter().zip(self.misses.chunks_mut(count)) {
            let item = &self.model.items[term.item];
            row.fill(-term.sign * item.intercepts[term.step]);
            for &(factor, slope) in &item.slopes {
                add_scaled(
                    row,
                    -term.sign * slope,
                    &self.theta[factor * count..][..count],
                );
            }
            exp_in_place(row);
            let shares = &mut self.shares[self.model.tiers.block_of_item[term.item] * count..];
            for (share, odds) in shares.iter_mut().zip(row) {
                let chance = 1.0 / (1.0 + *odds);
                *share *= chance * term.scale;
                *odds = 1.0 - chance;
            }
        }
    }

    /// Turns `shares` into the posterior, and gives the integral of the scaled terms.
    #[inline(always)]
    fn combine_blocks(&mut self, stride: usize) -> f64 {
        let (count, blocks) = (self.nodes, self.model.tiers.blocks);
        let stride = if blocks == 1 { tiles::LANES } else { stride };
        self.margins.clear();
        self.margins.resize((blocks + 1) * stride, 0.0);
        let (margins, others) = self.margins.split_at_mut(blocks * stride);
        for (margin, shares) in margins.chunks_mut(stride).zip(self.shares.chunks(count)) {
            shares.chunks(stride).for_each(|it| tiles::add(margin, it));
        }
        let mut total = 0.0;
        for (block, shares) in self.shares.chunks_mut(count).enumerate() {
            others.fill(1.0);
            for (_, margin) in margins
                .chunks(stride)
                .enumerate()
                .filter(|it| it.0 != block)
            {
                multiply(others, margin);
            }
            if block == 0 {
                total = dot(others, &margins[..stride]);
            }
            let scale = total.recip();
            others.iter_mut().for_each(|it| *it *= scale);
            shares
                .chunks_mut(stride)
                .for_each(|it| multiply(it, others));
        }
        total
    }

    /// After `integrate`: adds `weight` times the derivatives in each item's slopes and intercepts, from its `first` place on.
    /// Gives those in the rows of L that can change.
    pub fn add_scores(&mut self, weight: f64, first: &[usize], scores: &mut [f64]) -> Matrix {
        let (count, among) = (self.nodes, &self.model.correlations.among);
        tiles::vectorised(
            #[inline(always)]
            || {
                self.forces.clear();
                self.forces
                    .resize(self.z.len() * usize::from(!among.is_empty()), 0.0);
                let mut earlier: Option<Term> = None;
                for (term, row) in self.terms.iter().zip(self.misses.chunks_mut(count)) {
                    let item = &self.model.items[term.item];
                    let shares =
                        &self.shares[self.model.tiers.block_of_item[term.item] * count..][..count];
                    let (of_slopes, of_steps) =
                        scores[first[term.item]..].split_at_mut(item.slopes.len());
                    of_steps[term.step] += weight * term.sign * dot(row, shares);
                    if let Some(lower) = earlier.replace(*term).filter(|it| it.item == term.item) {
                        let pull = weight
                            / (item.intercepts[lower.step] - item.intercepts[term.step]).exp_m1();
                        of_steps[lower.step] += pull;
                        of_steps[term.step] -= pull;
                    }
                    row.iter_mut()
                        .zip(shares)
                        .for_each(|(miss, share)| *miss *= share);
                    for (score, &(factor, slope)) in of_slopes.iter_mut().zip(&item.slopes) {
                        *score +=
                            weight * term.sign * dot(row, &self.theta[factor * count..][..count]);
                        if let Some(force) = self.forces.chunks_mut(count).nth(factor) {
                            add_scaled(force, term.sign * slope, row);
                        }
                    }
                }
                let mut of_root = Matrix::default();
                for (row, column) in
                    lower(among.len()).map(|(row, column)| (among[row], among[column]))
                {
                    of_root[row][column] = weight
                        * dot(
                            &self.forces[row * count..][..count],
                            &self.z[column * count..][..count],
                        );
                }
                of_root
            },
        )
    }

    /// After `integrate`: each factor's posterior mean, and then each one's standard deviation.
    pub fn moments(&mut self, moments: &mut [f64]) {
        let (means, deviations) = moments.split_at_mut(moments.len() / 2);
        tiles::vectorised(
            #[inline(always)]
            || {
                let factors =
                    (self.theta.chunks_mut(self.nodes)).zip(&self.model.tiers.block_of_factor);
                for (((theta, block), mean), deviation) in factors.zip(means).zip(deviations) {
                    let shares = &self.shares[block * self.nodes..][..self.nodes];
                    *mean = dot(theta, shares);
                    theta.iter_mut().for_each(|it| *it = (*it - *mean).powi(2));
                    *deviation = dot(theta, shares).sqrt();
                }
            },
        );
    }
}

#[inline(always)]
fn multiply(product: &mut [f64], factors: &[f64]) {
    (product.iter_mut().zip(factors)).for_each(|(product, factor)| *product *= factor);
}

pub fn small_dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter()
        .zip(right)
        .map(|(left, right)| left * right)
        .sum()
}

/// The cells on and below a diagonal, row by row.
pub fn lower(size: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..size).flat_map(|row| (0..=row).map(move |column| (row, column)))
}

/// Cholesky's L from the lower triangle of a small matrix, which may be singular.
pub fn lower_root(matrix: &Matrix, size: usize) -> Matrix {
    let mut root = Matrix::default();
    for (row, column) in lower(size) {
        let rest = matrix[row][column] - small_dot(&root[row][..column], &root[column]);
        root[row][column] = match root[column][column] {
            _ if row == column => rest.max(0.0).sqrt(),
            pivot if pivot > 1e-7 => rest / pivot,
            _ => 0.0,
        };
    }
    root
}

/// The upper triangular C for which CCᵀ inverts a matrix.
fn inverse_root(matrix: &Matrix, size: usize) -> Matrix {
    let (root, mut inverse) = (lower_root(matrix, size), Matrix::default());
    for (row, column) in lower(size) {
        let known = small_dot(&root[row][column..row], &inverse[column][column..]);
        inverse[column][row] = (f64::from(row == column) - known) / root[row][row];
    }
    inverse
}
