//! Learns a calibration, with its slope and its intervals from banks that the loadings did not see.

use super::loadings::{LoadingModel, Target, principal_axes, stacked};
use super::{COVERAGE, Calibration, PairLink, ScaleLink, smallness};
use crate::linalg::product;
use crate::scales::keying::{block, first_component, keyed_mean_correlation, rescaled};
use crate::statistics::correlation::{pairs, pearson};
use crate::statistics::moments::quantile;
use crate::statistics::random::{assign_folds, stream};
use ndarray::{Array1, Array2, ArrayView2, s};
use rayon::prelude::*;

/// A single bank's items are held out in this many folds.
const FOLDS: usize = 5;
/// The rounds in which the two terms of an interval's width are fitted in turn.
const BACKFITS: usize = 10;
/// Fewer held-out scales give no line and no interval.
const LEAST_SCALES: usize = 10;
/// The correlation that two examples of one trait are taken to have.
const WITHIN_TRAIT: f64 = 0.45;
/// The correlation of examples of two traits, as a share of the product of the traits' profiles.
const BETWEEN_TRAITS: f64 = 0.6;
/// The weight of such a pair, where one within a trait has 1.
const BETWEEN_WEIGHT: f64 = 0.03;

pub struct RatedBank {
    pub target: Target,
    /// The items of each of its scales, if they are known.
    pub scales: Vec<Vec<usize>>,
}

/// How a bank, or a fold of the only one, was predicted from the others.
pub struct Score {
    pub bank: usize,
    pub items: usize,
    /// Of the other banks and the examples, left out with it.
    pub twins: usize,
    pub r: Option<f64>,
    pub cosine_r: Option<f64>,
    pub mean_error: Option<f64>,
    /// Of intervals whose slope and width come from the other banks too.
    pub coverage: Option<f64>,
}

/// A held-out scale's mean keyed correlation.
pub struct ScaleScore {
    pub bank: usize,
    pub scale: usize,
    pub items: usize,
    pub observed: f64,
    /// The items whose predicted keying is the observed one, with the scale pointing the better way.
    pub keyed_alike: usize,
    /// With its bounds, by the line through the other banks' scales.
    pub predicted: Option<[f64; 3]>,
}

pub struct Learned {
    pub calibration: Calibration,
    pub banks: Vec<Score>,
    pub scales: Vec<ScaleScore>,
}

struct HeldOut {
    bank: usize,
    bank_items: usize,
    items: usize,
    twins: usize,
    /// For each pair that has a correlation.
    observed: Array1<f64>,
    signed: Array1<f64>,
    cosines: Array1<f64>,
    scales: Vec<HeldOutScale>,
}

struct HeldOutScale {
    scale: usize,
    /// The mean keyed signed cosine, and the mean keyed correlation.
    signed: f64,
    observed: f64,
    keyed_alike: usize,
}

impl Target {
    /// Of raw ratings. A pair of a large bank weighs less, since its pairs share their items. NaN is a pair without a correlation.
    pub fn rated(directions: Array2<f64>, correlations: ArrayView2<f64>) -> Self {
        let weight = (8.0 / directions.nrows() as f64).sqrt();
        let mut weights = correlations.mapv(|it| if it.is_nan() { 0.0 } else { weight });
        weights.diag_mut().fill(0.0);
        Self {
            directions,
            correlations: correlations.mapv(|it| if it.is_nan() { 0.0 } else { it }),
            weights,
        }
    }

    /// Of items that nobody rated, from each one's trait and sign. `profiles` has a row of loadings for each trait.
    pub fn keyed(
        directions: Array2<f64>,
        traits: &[usize],
        signs: &Array1<f64>,
        profiles: Option<ArrayView2<f64>>,
    ) -> Self {
        let between = profiles
            .map(|it| (product(it, it.t()) * BETWEEN_TRAITS).clamp(-WITHIN_TRAIT, WITHIN_TRAIT));
        let cells = Array2::from_shape_fn([traits.len(); 2], |(one, other)| match &between {
            _ if one == other => (1.0, 0.0),
            _ if traits[one] == traits[other] => (WITHIN_TRAIT, 1.0),
            Some(between) => (between[(traits[one], traits[other])], BETWEEN_WEIGHT),
            None => (0.0, 0.0),
        });
        Self {
            directions,
            correlations: rescaled(cells.map(|it| it.0).view(), signs),
            weights: cells.map(|it| it.1),
        }
    }
}

/// An item whose cosine with a held-out one reaches `twin_cosine` is held out with it.
/// `None` if nothing can be held out and predicted.
pub fn learn(
    banks: Vec<RatedBank>,
    examples: Option<Target>,
    twin_cosine: f64,
    seed: u64,
) -> Option<Learned> {
    let (mut targets, scales): (Vec<_>, Vec<_>) =
        banks.into_iter().map(|it| (it.target, it.scales)).unzip();
    let parts: Vec<(usize, Vec<usize>)> = match &targets[..] {
        [only] => {
            let folds = assign_folds(
                only.directions.nrows(),
                FOLDS,
                stream("itemflow calibration folds", seed, 0),
            );
            (0..FOLDS)
                .map(|fold| {
                    (
                        0,
                        (0..folds.len())
                            .filter(|&item| folds[item] == fold)
                            .collect(),
                    )
                })
                .collect()
        }
        all => (all
            .iter()
            .map(|it| Vec::from_iter(0..it.directions.nrows())))
        .enumerate()
        .collect(),
    };
    targets.extend(examples);
    let hold_out = |(bank, items): &(usize, Vec<usize>)| {
        hold_out(&targets, (*bank, items), &scales[*bank], twin_cosine, seed)
    };
    let held_out: Vec<HeldOut> = parts.par_iter().filter_map(hold_out).collect();

    let (pairs, mut banks, mut scale_scores) =
        (pair_link(held_out.iter())?, Vec::new(), Vec::new());
    for (at, part) in held_out.iter().enumerate() {
        let others = held_out[..at].iter().chain(&held_out[at + 1..]);
        banks.push(part.score(pair_link(others.clone())));
        let link = scale_link(others, 1.0);
        scale_scores.extend(part.scales.iter().map(
            |&HeldOutScale {
                 scale,
                 signed,
                 observed,
                 keyed_alike,
             }| ScaleScore {
                keyed_alike,
                bank: part.bank,
                scale,
                items: scales[part.bank][scale].len(),
                observed,
                predicted: link.map(|it| it.apply(signed)),
            },
        ));
    }
    let calibration = Calibration {
        loadings: LoadingModel::fit(&targets, seed)?,
        silent: silent_directions(stacked(&targets)?.view())?,
        scales: scale_link(held_out.iter(), pairs.slope),
        pairs,
    };
    Some(Learned {
        calibration,
        banks,
        scales: scale_scores,
    })
}

fn hold_out(
    targets: &[Target],
    (bank, items): (usize, &[usize]),
    scales: &[Vec<usize>],
    twin_cosine: f64,
    seed: u64,
) -> Option<HeldOut> {
    let test = targets[bank].only(items);
    let known = Vec::from_iter(pairs(items.len()).filter(|&pair| test.weights[pair] > 0.0));
    let (mut training, mut left_out) = (Vec::new(), 0);
    for (at, target) in targets.iter().enumerate() {
        let cosines = product(target.directions.view(), test.directions.t());
        let is_apart = |item: &usize| {
            !(at == bank && items.contains(item))
                && cosines.row(*item).iter().all(|&it| it < twin_cosine)
        };
        let kept = Vec::from_iter((0..cosines.nrows()).filter(is_apart));
        left_out += cosines.nrows() - kept.len();
        training.extend((kept.len() > 1).then(|| target.only(&kept)));
    }
    let signed = LoadingModel::fit(&training, seed)?.signed_cosines(test.directions.view());
    let cosines = product(test.directions.view(), test.directions.t());
    let of_pairs = |matrix: &Array2<f64>| Array1::from_iter(known.iter().map(|&pair| matrix[pair]));
    let of_scale = |(scale, members): (usize, &Vec<usize>)| {
        let places: Vec<usize> = members
            .iter()
            .map(|it| items.binary_search(it).ok())
            .collect::<Option<_>>()?;
        let is_whole = places.len() > 2
            && pairs(places.len()).all(|(a, b)| test.weights[(places[a], places[b])] > 0.0);
        let keyed = |matrix: &Array2<f64>| {
            let mut own = is_whole.then(|| block(matrix.view(), &places))?;
            own.diag_mut().fill(1.0);
            keyed_mean_correlation(own.view()).zip(first_component(own.view()))
        };
        let ((signed, likely), (observed, found)) = (keyed(&signed)?, keyed(&test.correlations)?);
        let alike = (likely * found).iter().filter(|&&it| it > 0.0).count();
        Some(HeldOutScale {
            scale,
            signed,
            observed,
            keyed_alike: alike.max(places.len() - alike),
        })
    };
    (!known.is_empty()).then(|| HeldOut {
        bank,
        bank_items: targets[bank].directions.nrows(),
        items: items.len(),
        twins: left_out - items.len(),
        observed: of_pairs(&test.correlations),
        signed: of_pairs(&signed),
        cosines: of_pairs(&cosines),
        scales: scales.iter().enumerate().filter_map(of_scale).collect(),
    })
}

impl HeldOut {
    fn score(&self, link: Option<PairLink>) -> Score {
        let errors = link.map(|it| (&self.observed - &self.signed * it.slope).abs());
        let covered = |(link, errors): (PairLink, &Array1<f64>)| {
            (errors - self.cosines.mapv(|it| link.reach_at(it, self.bank_items)))
                .mapv(|it| f64::from(it <= 0.0))
                .mean()
        };
        Score {
            bank: self.bank,
            items: self.items,
            twins: self.twins,
            r: pearson(self.signed.view(), self.observed.view()),
            cosine_r: pearson(self.cosines.view(), self.observed.view()),
            mean_error: errors.as_ref().and_then(|it| it.mean()),
            coverage: link.zip(errors.as_ref()).and_then(covered),
        }
    }
}

/// The weighted least-squares line through points (weight, x, y): its intercept and its slope, which is not negative.
fn line(points: impl Iterator<Item = (f64, f64, f64)> + Clone) -> (f64, f64) {
    let sum = |of: &dyn Fn(f64, f64) -> f64| {
        points
            .clone()
            .map(|(weight, x, y)| weight * of(x, y))
            .sum::<f64>()
    };
    let total = sum(&|_, _| 1.0);
    let (mean_x, mean_y) = (sum(&|x, _| x) / total, sum(&|_, y| y) / total);
    let slope = (sum(&|x, y| (x - mean_x) * (y - mean_y))
        / sum(&|x, _| (x - mean_x).powi(2)).max(1e-12))
    .max(0.0);
    (mean_y - slope * mean_x, slope)
}

/// A bank weighs as the root of its items, so that neither the largest nor the smallest decides.
/// The intervals take their shape from a regression of the absolute errors, and their size from a quantile.
fn pair_link<'a>(parts: impl Iterator<Item = &'a HeldOut>) -> Option<PairLink> {
    let all = Vec::from_iter(parts.flat_map(|part| {
        let weight = (part.items as f64).sqrt() / part.observed.len() as f64;
        (0..part.observed.len()).map(move |at| (weight, part, at))
    }));
    let sum = |of: fn(&HeldOut, usize) -> f64| {
        all.iter()
            .map(|&(weight, part, at)| weight * of(part, at))
            .sum::<f64>()
    };
    let squares = sum(|it, at| it.signed[at].powi(2)).max(f64::MIN_POSITIVE);
    let slope = (sum(|it, at| it.signed[at] * it.observed[at]) / squares).clamp(0.0, 1.0);
    let error = |part: &HeldOut, at: usize| (part.observed[at] - slope * part.signed[at]).abs();
    let (mut reach, cosine) = ([0.0; 3], |part: &HeldOut, at: usize| {
        part.cosines[at].max(0.0)
    });
    for _ in 0..BACKFITS {
        let size = |it: &HeldOut| smallness(it.bank_items);
        reach[1] = line(all.iter().map(|&(weight, it, at)| {
            (weight, cosine(it, at), error(it, at) - reach[2] * size(it))
        }))
        .1;
        (reach[0], reach[2]) = line(all.iter().map(|&(weight, it, at)| {
            (weight, size(it), error(it, at) - reach[1] * cosine(it, at))
        }));
    }
    reach[0] = reach[0].max(0.01);
    let shape = PairLink { slope, reach };
    let ratio = |&(weight, it, at): &(f64, &HeldOut, usize)| {
        (
            error(it, at) / shape.reach_at(it.cosines[at], it.bank_items),
            weight,
        )
    };
    let mut ratios = Vec::from_iter(all.iter().map(ratio));
    ratios.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = COVERAGE * ratios.iter().map(|it| it.1).sum::<f64>();
    let (ratio, _) = ratios.into_iter().find(|it| {
        left -= it.1;
        left <= 0.0
    })?;
    Some(PairLink {
        slope,
        reach: shape.reach.map(|it| it * ratio),
    })
}

/// For predictions that are signed cosines times `pair_slope`.
fn scale_link<'a>(parts: impl Iterator<Item = &'a HeldOut>, pair_slope: f64) -> Option<ScaleLink> {
    let points = Vec::from_iter(
        parts
            .flat_map(|it| &it.scales)
            .map(|it| (1.0, it.signed * pair_slope, it.observed)),
    );
    let (intercept, slope) = line(points.iter().copied());
    let errors = points
        .iter()
        .map(|(_, x, y)| (y - intercept - slope * x).abs());
    let reach = quantile(
        errors.collect(),
        (COVERAGE * (1.0 + 1.0 / points.len() as f64)).min(1.0),
    )?;
    (points.len() >= LEAST_SCALES).then_some(ScaleLink {
        intercept,
        slope,
        reach,
    })
}

/// None are found unless the items clearly outnumber the dimensions, and so would fill any that are in use.
fn silent_directions(directions: ArrayView2<f64>) -> Option<Array2<f64>> {
    let (items, dimensions) = directions.dim();
    let (axes, sums) = principal_axes(directions)?;
    let unused = sums
        .iter()
        .filter(|&&sum| sum * (dimensions as f64) < 1e-7 * items as f64)
        .count();
    // A wide silence comes of repeated items, not of the encoder.
    let silent = if 2 * items >= 3 * dimensions && 20 * unused <= dimensions {
        unused
    } else {
        0
    };
    Some(axes.slice(s![.., dimensions - silent..]).to_owned())
}
