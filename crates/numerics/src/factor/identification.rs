//! Whether the data can tell a model's parameters apart.
//!
//! A design with free cells is a search, whose spare columns may end empty, and one with every cell
//! present is meant up to rotation. So only a design with fixed zeros and no free cell must have full rank.

use super::design::{Constraint, Structure};
use super::standardize::Standardized;
use crate::statistics::correlation::pairs;
use crate::statistics::random::stream;
use ndarray::{Array2, ArrayView1, ArrayView2, Axis};
use rand::Rng;

/// The most multiplications that the Jacobian's rank may take. A larger model is checked by counts alone.
const MAX_WORK: f64 = 4e9;
/// A parameter is determined by earlier ones if they leave less than this share of its derivative's square.
const LEAST_PIVOT: f64 = 1e-9;

/// Items and factors are counted from 0, and a general factor comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unidentified {
    FewItems {
        factor: usize,
        items: usize,
        needed: usize,
    },
    FewRows {
        item: usize,
        rows: usize,
        parameters: usize,
    },
    SameItems {
        factors: (usize, usize),
    },
    TooManyParameters {
        parameters: usize,
        moments: usize,
    },
    /// By the design, whatever the data.
    Confounded(Parameter),
    /// Only because some pairs of items were never rated together.
    NeverTogether(Parameter),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    Loading { item: usize, factor: usize },
    Correlation { factors: (usize, usize) },
}

/// Whether each of several factors is present at every item.
pub fn is_unrestricted(constraints: ArrayView2<Constraint>) -> bool {
    constraints.ncols() > 1 && constraints.iter().all(|&it| it == Constraint::Present)
}

/// What can be told before a fit. `constraints` includes any general column.
pub fn check_design(
    scores: &Standardized,
    constraints: ArrayView2<Constraint>,
    structure: Structure,
) -> Result<(), Unidentified> {
    let count =
        |cells: ArrayView1<Constraint>| cells.iter().filter(|&&it| it != Constraint::Zero).count();
    let factors = constraints.ncols();
    // Two items give only the product of their loadings, unless they also correlate through another factor.
    let needed = if structure == Structure::Oblique && factors > 1 {
        2
    } else {
        3
    };
    for (factor, items) in constraints.columns().into_iter().map(count).enumerate() {
        if items < needed {
            return Err(Unidentified::FewItems {
                factor,
                items,
                needed,
            });
        }
    }
    for (item, loadings) in constraints.rows().into_iter().map(count).enumerate() {
        // An item's mean and uniqueness are parameters too.
        let (rows, parameters) = (scores.rows_with(item, item), loadings + 2);
        if rows < parameters {
            return Err(Unidentified::FewRows {
                item,
                rows,
                parameters,
            });
        }
    }
    let is_fixed = |factor| {
        !constraints
            .column(factor)
            .iter()
            .any(|&it| it == Constraint::Free)
    };
    let twins = pairs(factors)
        .find(|&(k, l)| constraints.column(k) == constraints.column(l) && is_fixed(k));
    match twins {
        Some(factors) if !is_unrestricted(constraints) => Err(Unidentified::SameItems { factors }),
        _ => Ok(()),
    }
}

/// What can be told once the cells are selected.
pub fn check_selection(
    scores: &Standardized,
    constraints: ArrayView2<Constraint>,
    selected: ArrayView2<bool>,
    structure: Structure,
) -> Result<(), Unidentified> {
    let (items, factors) = selected.dim();
    let oblique = structure == Structure::Oblique;
    let loadings = selected.indexed_iter().filter(|(_, selected)| **selected);
    let all: Vec<Parameter> = (loadings
        .map(|((item, factor), _)| Parameter::Loading { item, factor }))
    .chain(
        pairs(factors)
            .filter(|_| oblique)
            .map(|factors| Parameter::Correlation { factors }),
    )
    .collect();
    let together = |(one, other)| scores.rows_with(one, other) > 0;
    let known = pairs(items).filter(|&pair| together(pair)).count();
    let unrestricted = is_unrestricted(constraints);
    let rotations = usize::from(unrestricted) * pairs(factors).count() * (1 + usize::from(oblique));
    let parameters = all.len().saturating_sub(rotations);
    if parameters > known {
        return Err(Unidentified::TooManyParameters {
            parameters: parameters + items,
            moments: known + items,
        });
    }
    let confirmatory = !unrestricted && !constraints.iter().any(|&it| it == Constraint::Free);
    let has_gaps = known < pairs(items).count();
    if !confirmatory && !has_gaps {
        return Ok(());
    }
    let jacobian = Jacobian::new(selected, &all);
    let Some(by_design) = jacobian.redundant(|_| true) else {
        return unlinked_factors(selected, together)
            .filter(|_| oblique)
            .map_or(Ok(()), Err);
    };
    if let Some(&parameter) = by_design.first().filter(|_| confirmatory) {
        return Err(Unidentified::Confounded(parameter));
    }
    let by_data = has_gaps.then(|| jacobian.redundant(together)).flatten();
    let by_data = by_data
        .filter(|it| it.len() > by_design.len())
        .unwrap_or_default();
    let lost = by_data.into_iter().find(|it| !by_design.contains(it));
    lost.map_or(Ok(()), |it| Err(Unidentified::NeverTogether(it)))
}

/// Two factors that have items, of which no two were rated together.
fn unlinked_factors(
    selected: ArrayView2<bool>,
    together: impl Fn((usize, usize)) -> bool,
) -> Option<Unidentified> {
    let members = selected.map_axis(Axis(0), |column| {
        Vec::from_iter((0..column.len()).filter(|&it| column[it]))
    });
    let linked = |k: usize, l: usize| {
        (members[k].iter()).any(|&one| members[l].iter().any(|&other| together((one, other))))
    };
    let factors = pairs(members.len())
        .find(|&(k, l)| !members[k].is_empty() && !members[l].is_empty() && !linked(k, l))?;
    Some(Unidentified::NeverTogether(Parameter::Correlation {
        factors,
    }))
}

/// The derivatives of the covariances between items, at random values, where their rank is the design's own.
/// The variances are left out, since each only fixes a uniqueness.
struct Jacobian<'a> {
    parameters: &'a [Parameter],
    /// Each item's factors, with their loadings and their places among the parameters.
    loadings: Vec<Vec<(usize, f64, usize)>>,
    phi: Array2<f64>,
    /// Where each factor correlation is among the parameters.
    places: Array2<Option<usize>>,
}

impl<'a> Jacobian<'a> {
    fn new(selected: ArrayView2<bool>, parameters: &'a [Parameter]) -> Self {
        let (items, factors) = selected.dim();
        let mut random = stream("itemflow identification", 0, 0);
        let (mut loadings, mut phi) = (vec![Vec::new(); items], Array2::eye(factors));
        let mut places = Array2::from_elem((factors, factors), None);
        for (place, parameter) in parameters.iter().enumerate() {
            let value = random.random_range(0.3..1.0) * if random.random() { 1.0 } else { -1.0 };
            match *parameter {
                Parameter::Loading { item, factor } => loadings[item].push((factor, value, place)),
                Parameter::Correlation { factors: (k, l) } => {
                    for cell in [(k, l), (l, k)] {
                        (phi[cell], places[cell]) = (0.5 * value, Some(place));
                    }
                }
            }
        }
        Self {
            parameters,
            loadings,
            phi,
            places,
        }
    }

    /// The parameters whose derivatives at these pairs are sums of earlier ones', by Cholesky's
    /// factorisation of the Jacobian's cross-product. `None` if that is too much work.
    fn redundant(&self, counts: impl Fn((usize, usize)) -> bool) -> Option<Vec<Parameter>> {
        let (size, items) = (self.parameters.len(), self.loadings.len());
        let oblique = self.places.iter().any(Option::is_some);
        let terms = |(one, other): (usize, usize)| {
            let (own, theirs) = (self.loadings[one].len(), self.loadings[other].len());
            ((own + theirs + usize::from(oblique) * own * theirs) as f64).powi(2)
        };
        if (size as f64).powi(3) / 6.0 + pairs(items).map(terms).sum::<f64>() > MAX_WORK {
            return None;
        }
        let (mut gram, mut slopes) = (Array2::<f64>::zeros((size, size)), Vec::new());
        for (one, other) in pairs(items).filter(|&pair| counts(pair)) {
            let (own, theirs) = (&self.loadings[one], &self.loadings[other]);
            slopes.clear();
            for (near, far) in [(own, theirs), (theirs, own)] {
                let slope = |k: usize| {
                    far.iter()
                        .map(|&(l, value, _)| self.phi[(k, l)] * value)
                        .sum::<f64>()
                };
                slopes.extend(near.iter().map(|&(k, _, place)| (place, slope(k))));
            }
            for &(k, left, _) in own {
                let slope = |&(l, right, _): &(usize, f64, usize)| {
                    Some((self.places[(k, l)]?, left * right))
                };
                slopes.extend(theirs.iter().filter_map(slope));
            }
            for &(row, left) in &slopes {
                for &(column, right) in &slopes {
                    gram[(row, column)] += left * right;
                }
            }
        }
        let mut kept: Vec<(usize, Vec<f64>)> = Vec::new();
        let mut redundant = Vec::new();
        for (place, &parameter) in self.parameters.iter().enumerate() {
            let mut row = Vec::with_capacity(kept.len() + 1);
            for (earlier, theirs) in &kept {
                let shared = ArrayView1::from(&row).dot(&ArrayView1::from(&theirs[..row.len()]));
                row.push((gram[(place, *earlier)] - shared) / theirs[row.len()]);
            }
            let pivot = gram[(place, place)] - row.iter().map(|it| it * it).sum::<f64>();
            if pivot > LEAST_PIVOT * gram[(place, place)] {
                row.push(pivot.sqrt());
                kept.push((place, row));
            } else {
                redundant.push(parameter);
            }
        }
        Some(redundant)
    }
}
