//! What a design says about each loading, and the designs of the search.

use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

/// The most columns that a fit may have, a general one included.
pub const MAX_FACTORS: usize = 64;

/// What is assumed of one loading. Files write it as 1, 0 or −1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "i64", try_from = "i64")]
pub enum Constraint {
    /// Estimated, and always kept.
    Present,
    /// Fixed at zero.
    Zero,
    /// Estimated under the spike-and-slab prior, and kept if its inclusion is probable.
    Free,
}

#[derive(Debug, thiserror::Error)]
#[error("a design cell must be 1 (present), 0 (fixed at zero) or -1 (free)")]
pub struct UnknownConstraint;

impl From<Constraint> for i64 {
    fn from(constraint: Constraint) -> Self {
        match constraint {
            Constraint::Present => 1,
            Constraint::Zero => 0,
            Constraint::Free => -1,
        }
    }
}

impl TryFrom<i64> for Constraint {
    type Error = UnknownConstraint;

    fn try_from(code: i64) -> Result<Self, Self::Error> {
        let all = [Self::Present, Self::Zero, Self::Free];
        all.into_iter()
            .find(|&constraint| i64::from(constraint) == code)
            .ok_or(UnknownConstraint)
    }
}

/// How the factors relate to each other.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Structure {
    #[default]
    Oblique,
    Orthogonal,
    Bifactor,
}

impl Structure {
    /// How many columns stand before the design's own: 1 for a bifactor model, else 0.
    pub fn general_columns(self) -> usize {
        usize::from(self == Self::Bifactor)
    }

    /// The constraints of every fitted column: the design's, after any general one.
    pub fn constraints(self, design: ArrayView2<Constraint>) -> Array2<Constraint> {
        let general = self.general_columns();
        Array2::from_shape_fn(
            (design.nrows(), general + design.ncols()),
            |(item, factor)| {
                factor
                    .checked_sub(general)
                    .map_or(Constraint::Present, |group| design[(item, group)])
            },
        )
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Oblique => "oblique",
            Self::Orthogonal => "orthogonal",
            Self::Bifactor => "bifactor",
        }
    }
}

/// One column per list of anchors, present at those items. Every other cell is free, except that
/// with `anchor_zeros` an anchor is fixed at zero in the columns that it does not anchor.
pub fn backbone(items: usize, anchors: &[Vec<usize>], anchor_zeros: bool) -> Array2<Constraint> {
    Array2::from_shape_fn((items, anchors.len()), |(item, factor)| {
        if anchors[factor].contains(&item) {
            Constraint::Present
        } else if anchor_zeros && anchors.iter().any(|column| column.contains(&item)) {
            Constraint::Zero
        } else {
            Constraint::Free
        }
    })
}

/// The design with free columns added on the right, `factors` columns in all.
pub fn padded(design: ArrayView2<Constraint>, factors: usize) -> Array2<Constraint> {
    Array2::from_shape_fn((design.nrows(), factors), |cell| {
        design.get(cell).copied().unwrap_or(Constraint::Free)
    })
}
