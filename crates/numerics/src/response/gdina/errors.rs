//! Standard errors of the item parameters, from the outer product of the persons' scores.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, Axis, s};

use super::Fit;
use crate::linalg::{self, product};
use crate::response::blocks::{Block, add_squares, sandwich};
use crate::response::posterior::Posterior;
use crate::response::tiles;

/// The most item parameters whose information matrix is formed; its cost grows with their cube.
pub const MAX_JOINT_PARAMETERS: usize = 5000;
/// The pseudo-inverse discards eigenvalues up to this share of the largest.
const RANK_TOLERANCE: f64 = 1.0 / (1u64 << 26) as f64;

/// Where the rank falls short of the size, some parameters are not identified, and their standard
/// errors look better than they are.
#[derive(Debug, Clone, PartialEq)]
pub struct StandardErrors {
    /// `None` for an item that no one answered.
    pub items: Vec<Option<ItemErrors>>,
    pub information_rank: usize,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ItemErrors {
    /// From the information of all items together.
    pub joint: Errors,
    /// From the item's own block.
    pub itemwise: Errors,
    /// Under sampling weights, the joint ones allowing for the weights' variation.
    pub sandwich: Option<Errors>,
}

/// Of each group's success probability, and of each of `ItemModel::effects`.
#[derive(Debug, Clone, PartialEq)]
pub struct Errors {
    pub groups: Vec<f64>,
    pub effects: Vec<f64>,
}

/// An item's place in the information matrix, and its `ItemModel::design`.
struct Parameters {
    places: Range<usize>,
    design: Option<Array2<f64>>,
}

impl Fit<'_> {
    /// `None` past `MAX_JOINT_PARAMETERS`, or if the information cannot be decomposed.
    pub fn standard_errors(&self) -> Option<StandardErrors> {
        if self.information_size() > MAX_JOINT_PARAMETERS {
            return None;
        }
        let mut end = 0;
        let of_item = |item: usize| {
            let first = end;
            end += self.model.item_parameters(item);
            Parameters {
                places: first..end,
                design: self.model.form.model.design(self.success(item).len()),
            }
        };
        let parameters: Vec<Parameters> = (0..self.patterns.items()).map(of_item).collect();
        let (information, squares) = self.information(&parameters);
        let (covariance, information_rank) = pseudo_inverse(information.view())?;
        let robust = squares.map(|squares| sandwich(&covariance, &squares));

        let errors = |item: &Parameters| {
            let own = s![item.places.clone(), item.places.clone()];
            let (own_covariance, _) = pseudo_inverse(information.slice(own))?;
            Some(ItemErrors {
                joint: item.errors(covariance.slice(own)),
                itemwise: item.errors(own_covariance.view()),
                sandwich: robust.as_ref().map(|robust| item.errors(robust.slice(own))),
            })
        };
        Some(StandardErrors {
            items: parameters.iter().map(errors).collect(),
            information_rank,
        })
    }

    /// Σ_i w_i S_iᵀ S_i, and under sampling weights the same with w_i².
    fn information(&self, parameters: &[Parameters]) -> (Array2<f64>, Option<Array2<f64>>) {
        let zeros = || Array2::zeros((self.information_size(), self.information_size()));
        let mut information = zeros();
        let mut squares = self.patterns.squared_weights().map(|it| (zeros(), it));
        let mut posterior = self.posterior();
        for block in Block::all(self.patterns) {
            let (places, scores) = self.scores(&block, parameters, &mut posterior);
            let rows = block.patterns;
            let frequencies = &self.patterns.frequencies()[rows.clone()];
            add_squares(&mut information, &places, &scores, frequencies);
            if let Some((sums, weights)) = &mut squares {
                add_squares(sums, &places, &scores, &weights[rows]);
            }
        }
        (information, squares.map(|(sums, _)| sums))
    }

    /// S_i,jg = P(group g | answers) (x_ij − p_jg) / (p_jg (1 − p_jg)), times the item's design.
    /// Gives the columns' places in the information, and a row per pattern.
    fn scores(
        &self,
        block: &Block,
        parameters: &[Parameters],
        posterior: &mut Posterior,
    ) -> (Vec<usize>, Array2<f64>) {
        let (mut places, mut columns) = (Vec::new(), Vec::new());
        for &item in &block.items {
            let first = places.len();
            places.extend(parameters[item].places.clone());
            columns.push(first..places.len());
        }
        let mut scores = Array2::zeros((block.patterns.len(), places.len()));
        let mut by_group = vec![0.0; self.q.classes()];
        for (pattern, row) in block.patterns.clone().zip(scores.rows_mut()) {
            let (answers, row) = (
                self.patterns.answers(pattern),
                row.into_slice().unwrap_or_default(),
            );
            let (shares, _) = posterior.given(answers);
            for answer in answers {
                let (item, success) = (answer.item(), self.success(answer.item()));
                let by_group = &mut by_group[..success.len()];
                self.model.groups[item].sum(shares, by_group);
                for (score, success) in by_group.iter_mut().zip(success) {
                    *score /= success - f64::from(!answer.is_correct());
                }
                parameters[item].add_scores(
                    by_group,
                    &mut row[columns[block.place_of_item[item]].clone()],
                );
            }
        }
        (places, scores)
    }
}

impl Parameters {
    fn add_scores(&self, by_group: &[f64], scores: &mut [f64]) {
        let Some(design) = &self.design else {
            return tiles::add(scores, by_group);
        };
        for (effects, &score) in design.rows().into_iter().zip(by_group) {
            tiles::add_scaled(scores, score, effects.to_slice().unwrap_or_default());
        }
    }

    fn errors(&self, covariance: ArrayView2<f64>) -> Errors {
        let root = |variance: &f64| variance.max(0.0).sqrt();
        let own = covariance.diag().iter().map(root).collect();
        match &self.design {
            None => Errors {
                groups: own,
                effects: Vec::new(),
            },
            Some(design) => {
                let variances = (product(design.view(), covariance) * design).sum_axis(Axis(1));
                Errors {
                    groups: variances.iter().map(root).collect(),
                    effects: own,
                }
            }
        }
    }
}

/// The pseudo-inverse, and the rank. Nothing is discarded from a matrix that is well conditioned,
/// and its plain inverse costs far less.
fn pseudo_inverse(information: ArrayView2<f64>) -> Option<(Array2<f64>, usize)> {
    // No eigenvalue is above the largest absolute row sum.
    let norm = |matrix: ArrayView2<f64>| {
        let sums = matrix
            .rows()
            .into_iter()
            .map(|row| row.fold(0.0, |sum, it| sum + it.abs()));
        sums.fold(0.0, f64::max)
    };
    if let Some(inverse) = linalg::inverse_positive_definite(information)
        && norm(information) * norm(inverse.view()) * RANK_TOLERANCE < 1.0
    {
        return Some((inverse, information.nrows()));
    }
    let eigen = linalg::symmetric_eigen(information)?;
    let least = RANK_TOLERANCE * eigen.values.last()?;
    let discarded = eigen.values.iter().take_while(|&&it| it <= least).count();
    let root =
        &eigen.vectors.slice(s![.., discarded..]) / eigen.values.slice(s![discarded..]).sqrt();
    Some((product(root.view(), root.t()), root.ncols()))
}
