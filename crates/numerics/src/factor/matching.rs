//! Matching the columns of one loading matrix with those of another, and how alike the pairs are.

use ndarray::{ArrayView1, ArrayView2};
use pathfinding::kuhn_munkres::kuhn_munkres;
use pathfinding::matrix::Matrix;
use serde::{Deserialize, Serialize};

/// The assignment solver needs integers: this many steps to a congruence of 1.
const CONGRUENCE_STEPS: f64 = 1e12;

/// How the columns of the narrower of two matrices find their partners.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Matching {
    /// Each takes the nearest on its own, so two may collide.
    #[default]
    Nearest,
    /// Each takes a different one, so that the absolute congruences have the largest sum.
    OneToOne,
}

/// The partner of one column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Match {
    pub column: usize,
    /// Whether the partner is nearer with its sign reversed.
    pub flipped: bool,
    /// The absolute Tucker congruence, and 0 if either column is all zeros.
    pub congruence: f64,
    /// The root mean squared difference, at the better sign.
    pub rmsd: f64,
}

/// How well a set of matches holds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Agreement {
    /// The least congruence.
    pub phi: f64,
    /// The largest RMSD.
    pub rmsd: f64,
    /// Whether two columns took the same partner.
    pub collision: bool,
}

/// A partner in `wider` for each column of `narrower`. The first `paired` columns pair by position. Each
/// other one takes, on its own, the nearest of `wider`'s other columns over both signs, the first on a tie.
/// `None` unless both have the same rows and `wider` has at least as many columns.
pub fn match_columns(
    narrower: ArrayView2<f64>,
    wider: ArrayView2<f64>,
    paired: usize,
) -> Option<Vec<Match>> {
    if narrower.nrows() != wider.nrows() || narrower.ncols() > wider.ncols() {
        return None;
    }
    let nearest = |own: usize| {
        let candidates = if own < paired {
            own..own + 1
        } else {
            paired..wider.ncols()
        };
        candidates
            .map(|column| Match::new(narrower.column(own), wider.column(column), column))
            .min_by(|a, b| a.rmsd.total_cmp(&b.rmsd))
    };
    (0..narrower.ncols()).map(nearest).collect()
}

impl Matching {
    /// `None` unless both have the same rows and `wider` has at least as many columns.
    pub fn of(self, narrower: ArrayView2<f64>, wider: ArrayView2<f64>) -> Option<Vec<Match>> {
        let nearest = match_columns(narrower, wider, 0)?;
        if self == Self::Nearest || nearest.is_empty() {
            return Some(nearest);
        }
        let pair = |(own, column)| Match::new(narrower.column(own), wider.column(column), column);
        let weights = Matrix::from_fn(narrower.ncols(), wider.ncols(), |columns| {
            (pair(columns).congruence * CONGRUENCE_STEPS) as i64
        });
        let (_, partners) = kuhn_munkres(&weights);
        Some(partners.into_iter().enumerate().map(pair).collect())
    }
}

/// Tucker's congruence, and 0 if either column is all zeros.
pub fn congruence(own: ArrayView1<f64>, other: ArrayView1<f64>) -> f64 {
    let lengths = (own.dot(&own) * other.dot(&other)).sqrt();
    if lengths > 0.0 && lengths.is_finite() {
        own.dot(&other) / lengths
    } else {
        0.0
    }
}

impl Match {
    fn new(own: ArrayView1<f64>, partner: ArrayView1<f64>, column: usize) -> Self {
        let dot = own.dot(&partner);
        let squared_distance = (&own - &partner * dot.signum()).pow2().sum();
        Self {
            column,
            flipped: dot < 0.0,
            congruence: congruence(own, partner).abs(),
            rmsd: (squared_distance / own.len() as f64).sqrt(),
        }
    }
}

impl Agreement {
    pub fn of(matches: &[Match]) -> Self {
        let taken_before = |at: usize| {
            matches[..at]
                .iter()
                .any(|other| other.column == matches[at].column)
        };
        Self {
            phi: matches
                .iter()
                .map(|pair| pair.congruence)
                .fold(1.0, f64::min),
            rmsd: matches.iter().map(|pair| pair.rmsd).fold(0.0, f64::max),
            collision: (0..matches.len()).any(taken_before),
        }
    }
}
