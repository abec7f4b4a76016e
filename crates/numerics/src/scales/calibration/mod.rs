//! Predicts the signed correlations of items' ratings from their vectors.
//!
//! A cosine says how near two items' topics are, and nothing of their direction. So each item also gets predicted
//! loadings l, and r = slope × the cosine of the vectors × the cosine of the loadings. A product of two such
//! matrices is positive semi-definite, so the predictions are those of a possible set of ratings.

mod descent;
pub mod learn;
pub mod loadings;

use crate::linalg::product;
use loadings::LoadingModel;
use ndarray::{Array2, ArrayView2};

/// The share of observed values that an interval is to hold.
pub const COVERAGE: f64 = 0.9;
/// The most of a silent direction that rounding explains, where a direction at random has 1.
const MOST_IN_SILENCE: f64 = 3e-3;
/// Vectors that lean on the centre less than this share of what the training items did are of another kind.
const LEAST_LEANING: f64 = 1.0 / 3.0;

pub struct Calibration {
    pub loadings: LoadingModel,
    /// A column for each direction in which the encoder never points, as a last layer norm leaves some.
    pub silent: Array2<f64>,
    pub pairs: PairLink,
    pub scales: Option<ScaleLink>,
}

/// From a pair's signed cosine to its correlation.
#[derive(Clone, Copy)]
pub struct PairLink {
    pub slope: f64,
    /// Half the width of an interval: a constant, and the weights of the cosine and of [`smallness`].
    pub reach: [f64; 3],
}

/// From the mean predicted correlation of a scale's items to the observed mean, which is higher: that
/// items were put in one scale says more than their text does.
#[derive(Clone, Copy)]
pub struct ScaleLink {
    pub intercept: f64,
    pub slope: f64,
    /// Half the width of an interval.
    pub reach: f64,
}

/// How vectors stand to those that a calibration learned from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kinship {
    Alike,
    /// The same encoder, on another kind of text.
    OtherText,
    OtherEncoder,
    /// Unlike them, and no silent direction tells why.
    OtherEncoderOrText,
}

/// 1/J − 1/50 for J from 10 to 50. A few items tend to be one instrument, whose items share more than their text shows.
fn smallness(items: usize) -> f64 {
    1.0 / items.clamp(10, 50) as f64 - 1.0 / 50.0
}

impl PairLink {
    /// Half the width of the interval of a pair among so many items.
    pub fn reach_at(&self, cosine: f64, items: usize) -> f64 {
        self.reach[0] + self.reach[1] * cosine.max(0.0) + self.reach[2] * smallness(items)
    }
}

impl ScaleLink {
    /// The mean correlation to expect, and its lower and upper bound.
    pub fn apply(&self, predicted: f64) -> [f64; 3] {
        [0.0, -self.reach, self.reach]
            .map(|it| (self.intercept + self.slope * predicted + it).clamp(0.0, 1.0))
    }
}

impl Calibration {
    /// `directions` has a unit vector of the calibration's dimension in each row.
    pub fn correlations(&self, directions: ArrayView2<f64>) -> Array2<f64> {
        let mut correlations = self.loadings.signed_cosines(directions) * self.pairs.slope;
        correlations.diag_mut().fill(1.0);
        correlations
    }

    pub fn kinship(&self, directions: ArrayView2<f64>) -> Kinship {
        let centre = &self.loadings.centre;
        if directions.ncols() != centre.len() {
            return Kinship::OtherEncoder;
        }
        let in_silence =
            product(directions, self.silent.view()).pow2().sum() / directions.nrows() as f64;
        let leaning = directions.dot(centre).sum() / directions.nrows() as f64;
        match (
            leaning >= LEAST_LEANING * centre.dot(centre),
            self.silent.is_empty(),
        ) {
            _ if in_silence * centre.len() as f64 > MOST_IN_SILENCE => Kinship::OtherEncoder,
            (true, _) => Kinship::Alike,
            (false, false) => Kinship::OtherText,
            (false, true) => Kinship::OtherEncoderOrText,
        }
    }
}
