//! Polychoric correlations: those of the normal variables that ratings would be cut from.
//!
//! Each item's thresholds come from its own answers, and then each pair's correlation maximises the likelihood of its table.
//! By Plackett's identity, Φ₂(h, k; sin t) = Φ(h)Φ(k) + ∫₀ᵗ exp(−(h² + k² − 2hk sin u) / (2 cos² u)) / 2π du.

use std::f64::consts::TAU;

use crate::statistics::significance::normal_quantile;
use ndarray::{Array2, ArrayView2, Axis};
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::standardize::Standardized;
use crate::linalg::exp_in_place;
use crate::statistics::correlation::{LEAST_SHARED_ROWS, pairs};

/// The most different ratings of one item.
pub const MAX_RATINGS: usize = 15;
/// The code of a missing rating.
const MISSING: u8 = MAX_RATINGS as u8;
/// The arcsine of the largest correlation, 0.999.
const MOST_ANGLE: f64 = 1.526;
const TOLERANCE: f64 = 1e-6;
/// Gauss and Legendre's five points on [−1, 1], with their weights.
const POINTS: [(f64, f64); 5] = [
    (-0.906_179_845_938_664, 0.236_926_885_056_189),
    (-0.538_469_310_105_683, 0.478_628_670_499_366),
    (0.0, 0.568_888_888_888_889),
    (0.538_469_310_105_683, 0.478_628_670_499_366),
    (0.906_179_845_938_664, 0.236_926_885_056_189),
];

/// Why ratings have no polychoric correlations. Columns are counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotOrdinal {
    TooManyRatings {
        column: usize,
    },
    /// Who rated an item depends on their other ratings, which would bias a pair's table.
    Selected,
}

/// Ratings as the ranks of their categories.
#[derive(Clone)]
pub struct Ordinal {
    /// By item, and then by row.
    codes: Vec<Vec<u8>>,
    margins: Vec<Margin>,
}

/// An item's share in each category, and the thresholds between them.
#[derive(Clone)]
struct Margin {
    shares: Vec<f64>,
    thresholds: Vec<f64>,
}

impl Ordinal {
    pub fn new(scores: &Standardized) -> Result<Self, NotOrdinal> {
        let (mut codes, mut margins) = (Vec::new(), Vec::new());
        for (column, values) in scores.values.columns().into_iter().enumerate() {
            let mut ratings = Vec::from_iter(values.iter().copied().filter(|it| !it.is_nan()));
            ratings.sort_unstable_by(f64::total_cmp);
            let runs = Vec::from_iter(ratings.chunk_by(|one, next| one == next));
            if runs.len() > MAX_RATINGS {
                return Err(NotOrdinal::TooManyRatings { column });
            }
            let code = |value: &f64| {
                runs.iter()
                    .position(|run| run[0] == *value)
                    .map_or(MISSING, |it| it as u8)
            };
            codes.push(values.iter().map(code).collect());
            let shares = Vec::from_iter(
                runs.iter()
                    .map(|run| run.len() as f64 / ratings.len() as f64),
            );
            let thresholds =
                (1..shares.len()).map(|above| normal_quantile(shares[..above].iter().sum()));
            margins.push(Margin {
                thresholds: thresholds.collect(),
                shares,
            });
        }
        match scores.is_selected() {
            true => Err(NotOrdinal::Selected),
            false => Ok(Self { codes, margins }),
        }
    }

    /// Each item's ratings dealt again among its raters, so that the items are independent.
    pub fn shuffled(&self, random: &mut ChaCha8Rng) -> Self {
        let mut shuffled = self.clone();
        for codes in &mut shuffled.codes {
            let mut given = Vec::from_iter(codes.iter().copied().filter(|&it| it != MISSING));
            given.shuffle(random);
            let cells = codes.iter_mut().filter(|it| **it != MISSING);
            cells.zip(given).for_each(|(cell, code)| *cell = code);
        }
        shuffled
    }

    /// Over the rows that have both items, and NaN where those are too few.
    pub fn correlations(&self) -> Array2<f64> {
        let mut correlations = Array2::eye(self.codes.len());
        for (one, other) in pairs(self.codes.len()) {
            let mut counts = [0_u32; 256];
            for (row, column) in self.codes[one].iter().zip(&self.codes[other]) {
                counts[usize::from(row << 4 | column)] += 1;
            }
            let margins = [&self.margins[one], &self.margins[other]];
            let table =
                Array2::from_shape_fn(margins.map(|it| it.shares.len()), |(row, column)| {
                    f64::from(counts[row << 4 | column])
                });
            let correlation = match table.sum() < LEAST_SHARED_ROWS as f64 {
                true => f64::NAN,
                false => maximise(corrected(table).view(), margins),
            };
            (correlations[(one, other)], correlations[(other, one)]) = (correlation, correlation);
        }
        correlations
    }
}

/// An empty cell of a 2 × 2 table would make the correlation ±1. As in lavaan, it gets half a person, and the margins stay.
fn corrected(mut table: Array2<f64>) -> Array2<f64> {
    let empty = Vec::from_iter(
        table
            .indexed_iter()
            .filter(|(_, count)| **count == 0.0)
            .map(|(at, _)| at),
    );
    if let ((2, 2), &[(row, column)]) = (table.dim(), &empty[..]) {
        for (at, count) in table.indexed_iter_mut() {
            *count += if (at.0 == row) == (at.1 == column) {
                0.5
            } else {
                -0.5
            };
        }
    }
    table
}

/// The derivative of each cell's chance in the angle, from that of Φ₂ at its corners.
fn rates([rows, columns]: [&Margin; 2], angle: f64) -> Array2<f64> {
    let (sine, cosine) = angle.sin_cos();
    let shape = (rows.thresholds.len(), columns.thresholds.len());
    let mut corners = Array2::from_shape_fn(shape, |(row, column)| {
        let (h, k) = (rows.thresholds[row], columns.thresholds[column]);
        (h * k * sine - 0.5 * (h * h + k * k)) / (cosine * cosine)
    });
    exp_in_place(corners.as_slice_mut().unwrap_or_default());
    let mut rates = Array2::zeros((shape.0 + 1, shape.1 + 1));
    for ((row, column), corner) in corners.indexed_iter() {
        let rate = corner / TAU;
        rates[(row, column)] += rate;
        rates[(row + 1, column + 1)] += rate;
        rates[(row + 1, column)] -= rate;
        rates[(row, column + 1)] -= rate;
    }
    rates
}

/// Fisher scoring on the angle, bisecting whenever a step would leave the bracket. Each step integrates on from the last.
fn maximise(table: ArrayView2<f64>, margins: [&Margin; 2]) -> f64 {
    let [rows, columns] = margins.map(|it| ndarray::aview1(&it.shares));
    let mut chances = &rows.insert_axis(Axis(1)) * &columns;
    let (mut angle, mut bracket) = (0.0, [-MOST_ANGLE, MOST_ANGLE]);
    for round in 0..100 {
        let (mut score, mut information) = (0.0, 0.0);
        for ((rate, chance), count) in rates(margins, angle).iter().zip(&chances).zip(table) {
            // A far corner's chance is lost in the integral's error.
            let ratio = rate / chance.max(1e-12);
            score += count * ratio;
            information += rate * ratio;
        }
        bracket[usize::from(score < 0.0)] = angle;
        let mut next = angle + score / (information * table.sum());
        if (next - angle).abs() < TOLERANCE {
            return next.sin();
        }
        // Scoring can circle the maximum of a table that is far from normal.
        if !(bracket[0] < next && next < bracket[1]) || round >= 20 {
            next = bracket[0].midpoint(bracket[1]);
        }
        if (next - angle).abs() < TOLERANCE {
            break;
        }
        // The panels shorten toward ±1, where the integrand turns sharply.
        let longest = 0.01 + 0.15 * (MOST_ANGLE - angle.abs().max(next.abs()));
        let panels = ((next - angle).abs() / longest).ceil();
        let half = (next - angle) / panels / 2.0;
        for panel in 0..panels as usize {
            for (point, weight) in POINTS {
                chances.scaled_add(
                    half * weight,
                    &rates(margins, angle + half * (2.0 * panel as f64 + 1.0 + point)),
                );
            }
        }
        angle = next;
    }
    angle.sin()
}
