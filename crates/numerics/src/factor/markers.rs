//! Step 2: marker items for the added columns, the design that they give, and the choice between its fits.

use super::design::Constraint;
use ndarray::{Array2, ArrayView2, s};
use pathfinding::kuhn_munkres::kuhn_munkres;
use pathfinding::matrix::Matrix;
use serde::{Deserialize, Serialize};

/// BICs that differ by no more than this are tied, unless the user says otherwise.
pub const TIE_BAND: f64 = 2.0;
/// The assignment solver needs integers. This many steps up to the largest loading are finer than
/// the estimator's own rounding, and leave room to sum 2,000 of them.
const WEIGHT_STEPS: f64 = (1u64 << 48) as f64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum MarkerRule {
    Overlap,
    Disjoint,
}

impl MarkerRule {
    pub fn name(self) -> &'static str {
        match self {
            Self::Overlap => "overlap",
            Self::Disjoint => "disjoint",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the {} rule needs {needed} items to choose markers from, and has {available}", rule.name())]
pub struct TooFewItems {
    pub rule: MarkerRule,
    pub needed: usize,
    pub available: usize,
}

/// The markers of each added column, in the items' order. `backbone` is the design of the columns
/// before them, whose present cells are the anchors; `added` has their loadings.
pub fn choose_markers(
    backbone: ArrayView2<Constraint>,
    added: ArrayView2<f64>,
    per_factor: usize,
    rule: MarkerRule,
) -> Result<Vec<Vec<usize>>, TooFewItems> {
    let mut candidates: Vec<usize> = (0..added.nrows()).collect();
    let needed = match rule {
        MarkerRule::Overlap => per_factor * added.ncols().min(1),
        MarkerRule::Disjoint => {
            candidates.retain(|&item| {
                backbone
                    .row(item)
                    .iter()
                    .all(|&cell| cell != Constraint::Present)
            });
            per_factor.saturating_mul(added.ncols())
        }
    };
    if needed > candidates.len() {
        return Err(TooFewItems {
            rule,
            needed,
            available: candidates.len(),
        });
    }
    let mut markers = match rule {
        _ if needed == 0 => vec![Vec::new(); added.ncols()],
        MarkerRule::Overlap => largest_in_each_column(added, per_factor),
        MarkerRule::Disjoint => best_joint_assignment(added, per_factor, &candidates),
    };
    markers.iter_mut().for_each(|column| column.sort_unstable());
    Ok(markers)
}

/// The earlier item wins a tie.
fn largest_in_each_column(added: ArrayView2<f64>, per_factor: usize) -> Vec<Vec<usize>> {
    let largest = |column: usize| {
        let mut items: Vec<usize> = (0..added.nrows()).collect();
        items.sort_by(|&a, &b| {
            added[(b, column)]
                .abs()
                .total_cmp(&added[(a, column)].abs())
        });
        items.truncate(per_factor);
        items
    };
    (0..added.ncols()).map(largest).collect()
}

/// Gives each column `per_factor` places, and fills them with distinct items so that the sum of the
/// absolute loadings is the largest possible.
fn best_joint_assignment(
    added: ArrayView2<f64>,
    per_factor: usize,
    candidates: &[usize],
) -> Vec<Vec<usize>> {
    let largest = added.fold(f64::MIN_POSITIVE, |largest, loading| {
        largest.max(loading.abs())
    });
    let weights = Matrix::from_fn(
        added.ncols() * per_factor,
        candidates.len(),
        |(place, candidate)| {
            (added[(candidates[candidate], place / per_factor)].abs() / largest * WEIGHT_STEPS)
                as i64
        },
    );
    let (_, chosen) = kuhn_munkres(&weights);
    chosen
        .chunks(per_factor)
        .map(|column| column.iter().map(|&at| candidates[at]).collect())
        .collect()
}

/// The anchors and markers present, and every other cell free, except the backbone's zeros if they are kept.
pub fn marked_design(
    backbone: ArrayView2<Constraint>,
    markers: &[Vec<usize>],
    keep_zeros: bool,
) -> Array2<Constraint> {
    let mut design = super::design::padded(backbone, backbone.ncols() + markers.len());
    let added = super::design::backbone(backbone.nrows(), markers, false);
    design.slice_mut(s![.., backbone.ncols()..]).assign(&added);
    design.mapv_into(|cell| {
        if cell == Constraint::Zero && !keep_zeros {
            Constraint::Free
        } else {
            cell
        }
    })
}

/// Which of one definition's two fits BIC favours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Oblique,
    Bifactor,
    Tie,
}

impl Verdict {
    /// From the oblique fit's BIC less the bifactor fit's.
    pub fn of(difference: f64, tie_band: f64) -> Self {
        if difference.abs() <= tie_band {
            Self::Tie
        } else if difference > 0.0 {
            Self::Bifactor
        } else {
            Self::Oblique
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Oblique => "oblique",
            Self::Bifactor => "bifactor",
            Self::Tie => "tie",
        }
    }
}

/// The position of the fit to adopt, from each one's BIC and marker rule: the lowest BIC, but a
/// disjoint fit before any other that it ties with.
pub fn adopt(fits: &[(f64, Option<MarkerRule>)], tie_band: f64) -> Option<usize> {
    let lowest = fits.iter().map(|&(bic, _)| bic).reduce(f64::min)?;
    let preferred =
        |at: usize| fits[at].1 == Some(MarkerRule::Disjoint) && fits[at].0 - lowest <= tie_band;
    (0..fits.len()).min_by(|&a, &b| {
        preferred(b)
            .cmp(&preferred(a))
            .then(fits[a].0.total_cmp(&fits[b].0))
    })
}
