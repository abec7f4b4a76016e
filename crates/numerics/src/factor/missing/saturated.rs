//! The saturated model of incomplete ratings: any means and covariances, by the EM algorithm.

use super::patterns::Patterns;
use crate::linalg::{dot, inverse_positive_definite, invert_in_place, log_determinant, product};
use ndarray::{Array1, Array2, ArrayView1, Axis};
use std::f64::consts::TAU;

/// Of the log-likelihood's gain in an iteration. It leaves χ² right to about a tenth.
const TOLERANCE: f64 = 1e-4;
const MAX_ITERATIONS: usize = 3_000;
/// In multiplications, over all the iterations.
const MAX_WORK: f64 = 5e10;
/// After this many iterations the start no longer shows in the correlations.
const ENOUGH_ITERATIONS: usize = 300;
/// An item that the others predict to within this variance makes Σ singular.
const LEAST_RESIDUAL_VARIANCE: f64 = 1e-4;

#[derive(Clone, Debug, PartialEq)]
pub struct Saturated {
    /// Those of items never rated together are arbitrary.
    pub correlations: Array2<f64>,
    /// `None` if no maximum was reached. With few persons a pair there is none: Σ heads for a singular matrix.
    pub log_likelihood: Option<f64>,
}

struct Normal {
    means: Array1<f64>,
    covariance: Array2<f64>,
}

impl Saturated {
    /// `None` if it would take too much work.
    pub fn new(patterns: &Patterns) -> Option<Self> {
        let items = patterns.items();
        let cubes = (patterns.groups.iter()).map(|it| (it.items.len() as f64).powi(3));
        // A product of large matrices does about eight multiplications in the time of one.
        let products = (3 * patterns.rows.nrows() + 4 * items) as f64 * (items * items) as f64;
        let affordable = (MAX_WORK / (cubes.sum::<f64>() + products / 8.0)) as usize;
        let mut normal = Normal {
            means: Array1::zeros(items),
            covariance: Array2::eye(items),
        };
        // An iteration closes at most the share of the gap that the rarest pair has of the persons.
        let rarest = (patterns.together.iter().filter(|&&count| count > 0.0))
            .fold(patterns.persons, |least, &count| least.min(count));
        let needed = ((5.0 * patterns.persons / rarest) as usize).min(ENOUGH_ITERATIONS);
        if affordable < needed {
            return None;
        }
        let (mut before, mut maximum) = (f64::NEG_INFINITY, None);
        for _ in 0..affordable.min(MAX_ITERATIONS) {
            let Some((log_likelihood, next)) = normal.step(patterns) else {
                break;
            };
            normal = next;
            if log_likelihood - before < TOLERANCE {
                maximum = Some(log_likelihood);
                break;
            }
            before = log_likelihood;
        }
        let deviations = normal.covariance.diag().sqrt();
        Some(Self {
            correlations: normal.covariance / &deviations / deviations.insert_axis(Axis(1)),
            log_likelihood: maximum,
        })
    }
}

impl Normal {
    /// The log-likelihood here, and the next iterate. `None` if Σ is singular.
    ///
    /// With x a person's deviations from the means, o the rated items, m the missing ones and P = Σ⁻¹,
    /// the expected x_m is Σ_mo Σ_oo⁻¹ x_o = −P_mm⁻¹ P_mo x_o, and its covariance Σ_mm − Σ_mo Σ_oo⁻¹ Σ_om = P_mm⁻¹.
    /// Each pattern inverts the smaller of Σ_oo and P_mm.
    fn step(&self, patterns: &Patterns) -> Option<(f64, Self)> {
        let (items, covariance) = (patterns.items(), &self.covariance);
        let precision = inverse_positive_definite(covariance.view())?;
        if (precision.diag().iter()).any(|it| it * LEAST_RESIDUAL_VARIANCE > 1.0) {
            return None;
        }
        let whole = log_determinant(covariance.view())?;
        let (sigma, inverse) = (covariance.as_slice()?, precision.as_slice()?);
        let mut filled = patterns.rows.clone();
        let cells = filled.as_slice_mut()?;
        // Σ_i P_mm⁻¹ and Σ_i Σ_oo⁻¹, each over the patterns that invert it.
        let [mut of_missing, mut of_rated] = [(); 2].map(|()| vec![0.0; items * items]);
        let (mut block, mut given) = (Vec::new(), Vec::new());
        let (mut log_determinants, mut by_rated) = (0.0, 0.0);
        for pattern in &patterns.groups {
            let (listed, size) = (&pattern.items, pattern.items.len());
            let (source, sum) = match pattern.lists_missing {
                true => (inverse, &mut of_missing),
                false => (sigma, &mut of_rated),
            };
            block.clear();
            for &item in listed {
                let row = &source[item * items..][..items];
                block.extend(listed.iter().map(|&other| row[other]));
            }
            given.resize(size, 0.0);
            log_determinants += pattern.persons * invert_in_place(&mut block, &mut given)?;
            match pattern.lists_missing {
                true => log_determinants += pattern.persons * whole,
                false => by_rated += pattern.persons,
            }
            let inverted = || listed.iter().zip(block.chunks_exact(size.max(1)));
            for (&item, values) in inverted() {
                let row = &mut sum[item * items..][..items];
                for (&other, value) in listed.iter().zip(values) {
                    row[other] += pattern.persons * value;
                }
            }
            for row in pattern.rows.clone() {
                let x = &mut cells[row * items..][..items];
                for (x, mean) in x.iter_mut().zip(&self.means) {
                    *x -= patterns.constants[row] * mean;
                }
                if pattern.lists_missing {
                    listed.iter().for_each(|&item| x[item] = 0.0);
                    for (given, &item) in given.iter_mut().zip(listed) {
                        *given = dot(&inverse[item * items..][..items], x);
                    }
                    inverted().for_each(|(&item, values)| x[item] = -dot(values, &given));
                } else {
                    (given.iter_mut().zip(listed)).for_each(|(given, &item)| *given = x[item]);
                    x.fill(0.0);
                    for (&item, values) in inverted() {
                        let weight = dot(values, &given);
                        (x.iter_mut().zip(&sigma[item * items..]))
                            .for_each(|(x, value)| *x += weight * value);
                    }
                }
            }
        }
        let square = |cells| Array2::from_shape_vec((items, items), cells).ok();
        let products = product(filled.t(), filled.view());
        let log_likelihood = -0.5
            * (patterns.raters().sum() * TAU.ln()
                + log_determinants
                + (&products * &precision).sum());
        let mut expected = products + square(of_missing)?;
        if by_rated > 0.0 {
            let half = product(covariance.view(), square(of_rated)?.view());
            expected += &(covariance * by_rated - product(half.view(), covariance.view()));
        }
        let shift = filled.t().dot(&ArrayView1::from(&patterns.constants)) / patterns.persons;
        let next = Self {
            covariance: Array2::from_shape_fn((items, items), |(one, other)| {
                expected[(one.max(other), one.min(other))] / patterns.persons
                    - shift[one] * shift[other]
            }),
            means: shift + &self.means,
        };
        Some((log_likelihood, next))
    }
}
