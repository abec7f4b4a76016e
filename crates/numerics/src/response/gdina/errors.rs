//! Standard errors of the item parameters and the prevalences, from the outer product of the persons' scores.

use std::ops::Range;

use ndarray::{Array1, Array2, Axis, s};

use super::Fit;
use super::form::LEAST_GROUP;
use super::higher_order::HigherOrder;
use crate::linalg::product;
use crate::response::blocks::{Block, add_squares};
use crate::response::covariance::{Covariance, Efficient, sandwich};
use crate::response::posterior::Posterior;
use crate::response::tiles;

/// The most item parameters whose information matrix is formed; its cost grows with their cube.
pub const MAX_JOINT_PARAMETERS: usize = 5000;
/// The most class proportions in it. Smaller ones are taken as known.
pub const MAX_JOINT_CLASSES: usize = 1024;
/// An estimate is not determined if a step of length 1, as far as a probability can go,
/// moves it by this many standard errors and leaves the likelihood as it was.
const MOST_DRIFT: f64 = 0.1;

/// Under sampling weights they are the sandwich estimator's.
#[derive(Debug, Clone, PartialEq)]
pub struct StandardErrors {
    /// `None` for an item that no one answered.
    pub items: Vec<Option<ItemErrors>>,
    /// By attribute, from the information of all parameters together.
    pub prevalences: Vec<Option<f64>>,
    pub information_rank: usize,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ItemErrors {
    /// From the information of all parameters together. Without monotonicity, which is R's model,
    /// the attribute distribution is taken as known, as in GDINA.
    pub joint: Errors,
    /// From the item's own block.
    pub itemwise: Errors,
    /// Of the groups' probabilities, as `joint` has them.
    pub(super) covariance: Array2<f64>,
}

/// Of each group's success probability, and of each of `ItemModel::effects`; `None` where the answers do not determine it.
#[derive(Debug, Clone, PartialEq)]
pub struct Errors {
    pub groups: Vec<Option<f64>>,
    pub effects: Vec<Option<f64>>,
}

impl Errors {
    fn where_also(mut self, other: &Self) -> Self {
        let own = self.groups.iter_mut().chain(&mut self.effects);
        for (error, other) in own.zip(other.groups.iter().chain(&other.effects)) {
            *error = other.and(*error);
        }
        self
    }
}

/// How the attribute distribution's parameters move the class proportions.
enum Structure {
    /// Each of `classes` gains what `largest` loses.
    Saturated { largest: usize, classes: Vec<usize> },
    /// ∂ ln π_c, parameters × classes.
    HigherOrder(Array2<f64>),
}

impl Structure {
    fn of(fit: &Fit) -> Self {
        let proportions = fit.class_proportions();
        if let Some((slopes, intercepts)) = fit.higher_order() {
            let model = HigherOrder::new(slopes.len(), fit.model.monotone);
            return Self::HigherOrder(model.log_derivatives(slopes, intercepts));
        }
        let mut classes = Vec::from_iter(0..proportions.len());
        classes.sort_by(|&one, &other| proportions[other].total_cmp(&proportions[one]));
        let largest = classes.remove(0);
        // An empty class is on its bound, where it does not vary.
        classes.retain(|&class| proportions[class] * fit.patterns.persons() as f64 >= LEAST_GROUP);
        classes.truncate(MAX_JOINT_CLASSES);
        Self::Saturated { largest, classes }
    }

    fn parameters(&self) -> usize {
        match self {
            Self::Saturated { classes, .. } => classes.len(),
            Self::HigherOrder(derivatives) => derivatives.nrows(),
        }
    }

    /// The derivatives of an attribute's prevalence, Σ π_c ∂ ln π_c over the classes that master it.
    fn prevalence_gradient(&self, proportions: &[f64], attribute: usize) -> Array1<f64> {
        let classes = proportions.iter().enumerate();
        let masters =
            Vec::from_iter(classes.map(|(class, it)| it * (class >> attribute & 1) as f64));
        let mut gradient = vec![0.0; self.parameters()];
        self.scores(&masters, proportions, &mut gradient);
        gradient.into()
    }

    /// Σ_c h_c ∂ ln π_c, for a posterior h.
    fn scores(&self, shares: &[f64], proportions: &[f64], scores: &mut [f64]) {
        match self {
            Self::Saturated { largest, classes } => {
                let ratio = |class: usize| shares[class] / proportions[class];
                for (score, &class) in scores.iter_mut().zip(classes) {
                    *score = ratio(class) - ratio(*largest);
                }
            }
            Self::HigherOrder(derivatives) => {
                tiles::vectorised(
                    #[inline(always)]
                    || {
                        for (score, row) in scores.iter_mut().zip(derivatives.rows()) {
                            *score = tiles::dot(
                                &shares[..row.len()],
                                row.to_slice().unwrap_or_default(),
                            );
                        }
                    },
                );
            }
        }
    }
}

/// An item's place in the information matrix, and its `ItemModel::derivatives`.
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
                design: self
                    .model_of(item)
                    .derivatives(self.success(item), &self.possible_groups(item)),
            }
        };
        let parameters: Vec<Parameters> = (0..self.patterns.items()).map(of_item).collect();
        let structure = Structure::of(self);
        let (information, squares) = self.information(&parameters, &structure);
        let of_block = |places: Range<usize>| {
            let block = s![places.clone(), places];
            let squares = squares.as_ref().map(|squares| squares.slice(block));
            Some(Covariance::of(information.slice(block))?.sandwich(squares))
        };
        let efficient = Efficient::of(&information, end)?;
        let complete = Covariance::of(sandwich(&efficient.transform, information.view()).view())?;
        let prevalence = |attribute| {
            let gradient = structure.prevalence_gradient(self.class_proportions(), attribute);
            let (influence, drift) = efficient.influence(&information, &complete, &gradient)?;
            error(
                influence.dot(&squares.as_ref().unwrap_or(&information).dot(&influence)),
                drift,
            )
        };
        let prevalences = (0..self.q.attributes()).map(prevalence).collect();
        let efficient_squares =
            (squares.as_ref()).map(|it| sandwich(&efficient.transform, it.view()));
        let complete = complete.sandwich(efficient_squares.as_ref().map(|it| it.view()));
        let as_in_r = match self.model.monotone {
            true => None,
            false => Some(of_block(0..end)?),
        };
        let reported = as_in_r.as_ref().unwrap_or(&complete);

        let errors = |item: &Parameters| {
            let own = of_block(item.places.clone())?;
            let of_all = |covariance| item.errors(covariance, item.places.clone());
            let joint = of_all(reported).where_also(&of_all(&complete));
            let itemwise = item.errors(&own, 0..item.places.len()).where_also(&joint);
            let own = reported
                .matrix
                .slice(s![item.places.clone(), item.places.clone()]);
            let covariance = item
                .design
                .as_ref()
                .map_or_else(|| own.to_owned(), |it| sandwich(it, own));
            Some(ItemErrors {
                joint,
                itemwise,
                covariance,
            })
        };
        Some(StandardErrors {
            items: parameters.iter().map(errors).collect(),
            prevalences,
            information_rank: reported.rank(),
        })
    }

    /// Σ_i w_i S_iᵀ S_i, and under sampling weights the same with w_i². The attribute distribution's parameters come last.
    fn information(
        &self,
        parameters: &[Parameters],
        structure: &Structure,
    ) -> (Array2<f64>, Option<Array2<f64>>) {
        let size = self.information_size() + structure.parameters();
        let zeros = || Array2::zeros((size, size));
        let mut information = zeros();
        let mut squares = self.patterns.squared_weights().map(|it| (zeros(), it));
        let mut posterior = self.posterior();
        for block in Block::all(self.patterns) {
            let (places, scores) = self.scores(&block, parameters, structure, &mut posterior);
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
        structure: &Structure,
        posterior: &mut Posterior,
    ) -> (Vec<usize>, Array2<f64>) {
        let (mut places, mut columns) = (Vec::new(), Vec::new());
        for &item in &block.items {
            let first = places.len();
            places.extend(parameters[item].places.clone());
            columns.push(first..places.len());
        }
        let of_items = places.len();
        places.extend((0..structure.parameters()).map(|at| self.information_size() + at));
        let mut scores = Array2::zeros((block.patterns.len(), places.len()));
        let mut by_group = vec![0.0; self.q.classes()];
        for (pattern, row) in block.patterns.clone().zip(scores.rows_mut()) {
            let (answers, row) = (
                self.patterns.answers(pattern),
                row.into_slice().unwrap_or_default(),
            );
            let (shares, _) = posterior.of_pattern(self.patterns, pattern);
            structure.scores(shares, self.class_proportions(), &mut row[of_items..]);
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

/// `drift` is the squared length of the estimate's change along the flat directions.
fn error(variance: f64, drift: f64) -> Option<f64> {
    (variance > 0.0 && drift <= MOST_DRIFT.powi(2) * variance).then(|| variance.sqrt())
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

    /// `places` are the item's own in this covariance.
    fn errors(&self, covariance: &Covariance, places: Range<usize>) -> Errors {
        let flat = covariance.flat.slice(s![places.clone(), ..]);
        let covariance = covariance.matrix.slice(s![places.clone(), places]);
        let error = |(&variance, drift): (&f64, f64)| error(variance, drift);
        let drifts = flat.pow2().sum_axis(Axis(1));
        let own = covariance.diag().iter().zip(drifts).map(error).collect();
        match &self.design {
            None => Errors {
                groups: own,
                effects: Vec::new(),
            },
            Some(design) => {
                let variances = (product(design.view(), covariance) * design).sum_axis(Axis(1));
                let drifts = product(design.view(), flat).pow2().sum_axis(Axis(1));
                Errors {
                    groups: variances.iter().zip(drifts).map(error).collect(),
                    effects: own,
                }
            }
        }
    }
}
