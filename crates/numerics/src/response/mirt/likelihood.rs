//! The model's parameters in one vector, and the whole sample's likelihood in them.
//!
//! Each item has its slopes and then its intercepts. The correlations come last, as the angles of each row of L,
//! so that any values give a correlation matrix.

use std::f64::consts::FRAC_PI_2;

use ndarray::{Array1, Array2};
use rayon::prelude::*;

use super::integral::{Integral, Matrix, lower, small_dot};
use super::rule::Nodes;
use super::{Model, PATTERNS_AT_ONCE};
use crate::response::Patterns;
use crate::response::blocks::{Block, add_at, weighted_product};

pub struct Likelihood<'a> {
    patterns: &'a Patterns,
    /// At the last point that was set.
    pub model: Model,
    /// Each item's first place, and then that of the angles.
    pub first: Vec<usize>,
    /// For each angle: its row of L, and that row's derivative.
    turns: Vec<(usize, Vec<f64>)>,
    /// Each pattern's last mode.
    modes: Vec<f64>,
}

pub struct Evaluation {
    /// The log-likelihood of the patterns that take each set of nodes.
    pub by_set: Array1<f64>,
    pub gradient: Array1<f64>,
}

impl<'a> Likelihood<'a> {
    /// With the point of this model's items and no correlations.
    pub fn new(patterns: &'a Patterns, model: Model) -> (Self, Array1<f64>) {
        let (mut point, mut first) = (Vec::new(), vec![0]);
        for item in &model.items {
            point.extend(
                item.slopes
                    .iter()
                    .map(|it| it.1)
                    .chain(item.intercepts.iter().copied()),
            );
            first.push(point.len());
        }
        point.resize(point.len() + model.correlations.values.len(), 0.0);
        let modes = vec![0.0; patterns.distinct() * model.factors];
        (
            Self {
                patterns,
                model,
                first,
                turns: Vec::new(),
                modes,
            },
            point.into(),
        )
    }

    pub fn set(&mut self, point: &Array1<f64>) {
        let mut values = point.iter().copied();
        for item in &mut self.model.items {
            let own = item
                .slopes
                .iter_mut()
                .map(|it| &mut it.1)
                .chain(&mut item.intercepts);
            own.zip(&mut values).for_each(|(own, value)| *own = value);
        }
        let Model {
            correlations,
            root,
            factors,
            ..
        } = &mut self.model;
        // (sin φ₁, cos φ₁ sin φ₂, …, Π cos φ), in the columns of the correlated factors.
        let direction = |angles: &[f64]| {
            let (mut row, mut rest) = (vec![0.0; *factors], 1.0);
            for (&column, angle) in correlations.among.iter().zip(angles) {
                row[column] = rest * angle.sin();
                rest *= angle.cos();
            }
            row[correlations.among[angles.len()]] = rest;
            row
        };
        self.turns.clear();
        for (place, &factor) in correlations.among.iter().enumerate() {
            let angles = Vec::from_iter(values.by_ref().take(place));
            root[factor][..*factors].copy_from_slice(&direction(&angles));
            for at in 0..place {
                let mut turned = angles.clone();
                turned[at] += FRAC_PI_2;
                let mut derivative = direction(&turned);
                derivative[..correlations.among[at]].fill(0.0);
                self.turns.push((factor, derivative));
            }
        }
        correlations.values = correlations
            .pairs()
            .map(|(one, other)| small_dot(&root[one], &root[other]))
            .collect();
    }

    /// The derivatives of the correlations in the angles, a row for each correlation.
    pub fn correlation_derivatives(&self) -> Array2<f64> {
        let pairs = Vec::from_iter(self.model.correlations.pairs());
        Array2::from_shape_fn((pairs.len(), self.turns.len()), |(pair, angle)| {
            let ((one, other), (row, derivative)) = (pairs[pair], &self.turns[angle]);
            let through = |own: usize, partner: usize| {
                f64::from(own == *row) * small_dot(derivative, &self.model.root[partner])
            };
            through(one, other) + through(other, one)
        })
    }

    /// The places of the constant items, which have no maximum and stay at their start.
    fn held(&self) -> impl Iterator<Item = usize> {
        let items = (0..self.patterns.items()).filter(|&item| self.patterns.is_constant(item));
        items.flat_map(|item| self.first[item]..self.first[item + 1])
    }

    fn size(&self) -> usize {
        self.first[self.patterns.items()] + self.turns.len()
    }

    pub fn evaluate(&mut self, sets: &[Nodes]) -> Evaluation {
        let mut modes = std::mem::take(&mut self.modes);
        let (factors, patterns) = (self.model.factors, self.patterns);
        let zeros = || Evaluation {
            by_set: Array1::zeros(sets.len()),
            gradient: Array1::zeros(self.size()),
        };
        let of_chunk = |(chunk, modes): (usize, &mut [f64])| {
            let (mut integral, mut sums) = (Integral::new(&self.model), zeros());
            for (pattern, mode) in (chunk * PATTERNS_AT_ONCE..).zip(modes.chunks_mut(factors)) {
                let (set, weight) = (pattern % sets.len(), patterns.frequencies()[pattern]);
                sums.by_set[set] +=
                    weight * integral.integrate(patterns.answers(pattern), &sets[set], mode);
                self.add_scores(
                    &mut integral,
                    weight,
                    &self.first,
                    sums.gradient.as_slice_mut().unwrap_or_default(),
                );
            }
            sums
        };
        let chunks: Vec<_> = modes
            .par_chunks_mut(PATTERNS_AT_ONCE * factors)
            .enumerate()
            .map(of_chunk)
            .collect();
        let mut total = chunks.iter().fold(zeros(), |sums, it| Evaluation {
            by_set: sums.by_set + &it.by_set,
            gradient: sums.gradient + &it.gradient,
        });
        self.held().for_each(|place| total.gradient[place] = 0.0);
        modes
            .iter_mut()
            .filter(|it| !it.is_finite())
            .for_each(|it| *it = 0.0);
        self.modes = modes;
        total
    }

    /// The angles' scores are the last of `scores`.
    fn add_scores(
        &self,
        integral: &mut Integral,
        weight: f64,
        first: &[usize],
        scores: &mut [f64],
    ) {
        let of_root: Matrix = integral.add_scores(weight, first, scores);
        let angles = scores.len() - self.turns.len();
        for (score, (row, derivative)) in scores[angles..].iter_mut().zip(&self.turns) {
            *score += small_dot(derivative, &of_root[*row]);
        }
    }

    /// Σ w SᵀS over the patterns' scores S, for each list of the patterns' weights.
    pub fn outer_products(&self, sets: &[Nodes], weights: &[&[f64]]) -> Vec<Array2<f64>> {
        let (patterns, factors, size) = (self.patterns, self.model.factors, self.size());
        let of_block = |block: &Block| {
            let (mut places, mut first) = (Vec::new(), vec![0; patterns.items()]);
            for &item in &block.items {
                first[item] = places.len();
                places.extend(self.first[item]..self.first[item + 1]);
            }
            places.extend(size - self.turns.len()..size);
            let (mut integral, mut scores) = (
                Integral::new(&self.model),
                Array2::zeros((block.patterns.len(), places.len())),
            );
            for (pattern, row) in block.patterns.clone().zip(scores.rows_mut()) {
                let mut mode = self.modes[pattern * factors..][..factors].to_vec();
                integral.integrate(
                    patterns.answers(pattern),
                    &sets[pattern % sets.len()],
                    &mut mode,
                );
                self.add_scores(
                    &mut integral,
                    1.0,
                    &first,
                    row.into_slice().unwrap_or_default(),
                );
            }
            let squares = weights
                .iter()
                .map(|it| weighted_product(&scores, &it[block.patterns.clone()], scores.view()));
            (places, Vec::from_iter(squares))
        };
        let mut sums = vec![Array2::zeros((size, size)); weights.len()];
        let blocks = Vec::from_iter(Block::all(patterns));
        for some in blocks.chunks(rayon::current_num_threads()) {
            for (places, parts) in some.par_iter().map(of_block).collect::<Vec<_>>() {
                sums.iter_mut()
                    .zip(&parts)
                    .for_each(|(sums, part)| add_at(sums, &places, &places, part));
            }
        }
        for sums in &mut sums {
            for place in self.held() {
                sums.row_mut(place).fill(0.0);
                sums.column_mut(place).fill(0.0);
                sums[(place, place)] = 1.0;
            }
        }
        sums
    }
}

/// The pairs of places below a diagonal, row by row.
pub fn pairs(size: usize) -> impl Iterator<Item = (usize, usize)> {
    lower(size).filter(|(row, column)| row != column)
}
