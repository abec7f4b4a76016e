//! The centre, spread and shape of a list of numbers.

use ndarray::{Array1, ArrayView1};

/// Values that vary by less than this share of their size are constant, apart from rounding.
const CONSTANT_RATIO: f64 = 1e-13;

/// The values less their mean, scaled to length 1. `None` if they are constant or not finite.
pub fn centred_direction(values: ArrayView1<f64>) -> Option<Array1<f64>> {
    // Brought within ±1 first, so that their powers are representable.
    let mut values = &values / values.fold(0.0, |largest, value| value.abs().max(largest));
    values -= values.mean()?;
    let length = values.dot(&values).sqrt();
    (length > CONSTANT_RATIO * (values.len() as f64).sqrt()).then(|| values / length)
}

/// The value below which this share lies, by linear interpolation as in R's `quantile`. `None` if there are no values.
pub fn quantile(mut values: Vec<f64>, share: f64) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let place = share * values.len().checked_sub(1)? as f64;
    let (below, above) = (
        values.get(place as usize)?,
        values.get(place.ceil() as usize)?,
    );
    Some(below + place.fract() * (above - below))
}

/// From the central moments m₂, m₃ and m₄, with no correction for the sample's size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    /// m₃ / m₂^1.5.
    pub skewness: f64,
    /// m₄ / m₂² − 3.
    pub excess_kurtosis: f64,
}

impl Shape {
    /// `None` if the values are constant.
    pub fn of(values: ArrayView1<f64>) -> Option<Self> {
        let standardized = centred_direction(values)? * (values.len() as f64).sqrt();
        Some(Self {
            skewness: standardized.powi(3).mean()?,
            excess_kurtosis: standardized.powi(4).mean()? - 3.0,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    pub mean: f64,
    /// With the divisor n − 1, so one value has none.
    pub deviation: Option<f64>,
    pub min: f64,
    pub median: f64,
    pub max: f64,
}

impl Spread {
    /// `None` if there are no values.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut sorted: Vec<f64> = values.into_iter().collect();
        sorted.sort_by(f64::total_cmp);
        let (sorted, last) = (ArrayView1::from(&sorted), sorted.len().checked_sub(1)?);
        Some(Self {
            mean: sorted.mean()?,
            deviation: (last > 0).then(|| sorted.std(1.0)),
            min: sorted[0],
            median: sorted[last / 2].midpoint(sorted[last.div_ceil(2)]),
            max: sorted[last],
        })
    }

    /// How many standard deviations a value lies above the mean, if the values vary beyond rounding.
    pub fn z(&self, value: f64) -> Option<f64> {
        let rounding = CONSTANT_RATIO * self.mean.abs();
        let deviation = self.deviation.filter(|&deviation| deviation > rounding)?;
        Some((value - self.mean) / deviation)
    }
}
