//! Places new items among the traits of a bank that stays as it is.

use crate::factor::map::Solution;
use crate::linalg::{inverse_positive_definite, product};
use crate::statistics::moments::Spread;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};
use rayon::prelude::*;

/// How much more a trait's nearer items count. At 0 an affinity would be a plain mean.
const SHARPNESS: f64 = 4.0;
/// An item fits none if its closeness is this many standard deviations below the mean of the bank's own,
const FLOOR_DEVIATIONS: f64 = 2.25;
/// or below this share of that mean.
const FLOOR_SHARE: f64 = 0.53;
/// Of a larger bank every nth item is left out, since each takes time in J².
const MOST_LEFT_OUT: usize = 500;
const TINY: f64 = 1e-12;

pub struct Bank<'a> {
    pub cosines: ArrayView2<'a, f64>,
    /// The items of each trait.
    pub members: &'a [Vec<usize>],
    pub reversed: &'a [bool],
}

pub struct Placement {
    /// For each trait, a soft maximum of the centred cosines c with its items: ln(mean exp 4c) / 4. NaN if it has none.
    pub affinities: Array1<f64>,
    /// The mean of the highest affinity and the highest plain cosine.
    pub closeness: f64,
}

/// The bank's vectors without the direction that parts reversed items from the rest, and then centred.
/// Everything is computed from cosines.
struct Space {
    /// The weights whose sum of the items' vectors is the direction of keying, of length 1 or 0.
    keying: Array1<f64>,
    along_keying: Array1<f64>,
    /// The weights whose sum of the projected vectors is the centre.
    centre: Array1<f64>,
    along_centre: Array1<f64>,
    centre_squared: f64,
    left_out: Option<usize>,
}

/// What restores length 1 to a unit vector that has lost this component.
fn stretch(component: f64) -> f64 {
    (1.0 - component * component).max(TINY).sqrt().recip()
}

impl Bank<'_> {
    /// `cosines` has a row for each new item, and a column for each of the bank's.
    pub fn place(&self, cosines: ArrayView2<f64>) -> Vec<Placement> {
        let space = self.space(None);
        Vec::from_iter(
            cosines
                .rows()
                .into_iter()
                .map(|row| self.place_in(&space, row)),
        )
    }

    /// Places each item that has a trait on the bank without it.
    pub fn leave_one_out(&self) -> Vec<(usize, Placement)> {
        let mut items = self.members.concat();
        items.sort_unstable();
        items.dedup();
        let step = items.len().div_ceil(MOST_LEFT_OUT).max(1);
        let place = |&item: &usize| {
            (
                item,
                self.place_in(&self.space(Some(item)), self.cosines.row(item)),
            )
        };
        items.par_iter().step_by(step).map(place).collect()
    }

    fn others(items: &[usize], left_out: Option<usize>) -> impl Iterator<Item = usize> + Clone {
        items
            .iter()
            .copied()
            .filter(move |&item| Some(item) != left_out)
    }

    fn space(&self, left_out: Option<usize>) -> Space {
        let mut keying = Array1::zeros(self.reversed.len());
        for items in self.members {
            let items = Self::others(items, left_out);
            let share = items.clone().filter(|&item| self.reversed[item]).count() as f64
                / items.clone().count() as f64;
            items.for_each(|item| keying[item] += f64::from(self.reversed[item]) - share);
        }
        let unscaled = self.cosines.dot(&keying);
        let length = unscaled.dot(&keying).max(TINY).sqrt();
        let (keying, along_keying) = (keying / length, unscaled / length);
        let stretches = along_keying.mapv(stretch);
        let mut centre = &stretches / (stretches.len() - usize::from(left_out.is_some())) as f64;
        left_out.iter().for_each(|&item| centre[item] = 0.0);
        let projected = self.cosines.dot(&centre) - &along_keying * along_keying.dot(&centre);
        Space {
            centre_squared: projected.dot(&centre),
            along_centre: projected * stretches,
            keying,
            along_keying,
            centre,
            left_out,
        }
    }

    fn place_in(&self, space: &Space, cosines: ArrayView1<f64>) -> Placement {
        let along_keying = cosines.dot(&space.keying);
        let projected = (&cosines - &space.along_keying * along_keying) * stretch(along_keying);
        let along_centre = projected.dot(&space.centre);
        let length = |along: f64| (1.0 - 2.0 * along + space.centre_squared).max(TINY).sqrt();
        let centred = |item: usize| {
            let (cosine, other) = (
                projected[item] * stretch(space.along_keying[item]),
                space.along_centre[item],
            );
            ((cosine - along_centre - other + space.centre_squared)
                / (length(along_centre) * length(other)))
            .clamp(-1.0, 1.0)
        };
        let affinity = |items: &Vec<usize>| {
            let items = Self::others(items, space.left_out);
            let sum: f64 = items
                .clone()
                .map(|item| libm::exp(SHARPNESS * centred(item)))
                .sum();
            libm::log(sum / items.count() as f64) / SHARPNESS
        };
        let affinities = Array1::from_iter(self.members.iter().map(affinity));
        let members = self
            .members
            .iter()
            .flat_map(|items| Self::others(items, space.left_out));
        let nearest = members.map(|item| cosines[item]).fold(-1.0, f64::max);
        Placement {
            closeness: (affinities.iter().copied().fold(-1.0, f64::max) + nearest) / 2.0,
            affinities,
        }
    }
}

/// The closeness below which an item fits none, from that of the bank's own items when left out.
pub fn closeness_floor(own: impl IntoIterator<Item = f64>) -> Option<f64> {
    let spread = Spread::of(own)?;
    Some((spread.mean - FLOOR_DEVIATIONS * spread.deviation?).max(FLOOR_SHARE * spread.mean))
}

/// The position of the highest value, and its lead over any next. NaN is passed over.
pub fn leader(values: impl IntoIterator<Item = f64>) -> Option<(usize, Option<f64>)> {
    let mut ranked = Vec::from_iter(values.into_iter().enumerate().filter(|it| !it.1.is_nan()));
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    let &(first, highest) = ranked.first()?;
    Some((first, ranked.get(1).map(|next| highest - next.1)))
}

/// Dwyer's extension: the loadings λ for which ΛΦλ is nearest to a new item's correlations with the map's items.
/// A row for each new item; `None` if the factors are collinear.
pub fn extend(solution: &Solution, correlations: ArrayView2<f64>) -> Option<Array2<f64>> {
    let structure = product(solution.loadings.view(), solution.phi.view());
    let inverse = inverse_positive_definite(product(structure.t(), structure.view()).view())?;
    Some(product(
        product(correlations, structure.view()).view(),
        inverse.view(),
    ))
}

/// The correlation of each column of `new` with each of `old`, a row for each of `new`. A constant column has 0.
pub fn cross_correlations(new: ArrayView2<f64>, old: ArrayView2<f64>) -> Array2<f64> {
    let directions = |values: ArrayView2<f64>| {
        let centred = &values - values.sum_axis(Axis(0)) / values.nrows() as f64;
        &centred
            / centred
                .pow2()
                .sum_axis(Axis(0))
                .mapv(|it| it.sqrt().max(f64::MIN_POSITIVE))
    };
    product(directions(new).t(), directions(old).view())
}
