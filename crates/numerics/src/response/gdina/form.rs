//! The forms that an item's success probabilities may be held to, and the M-step under each.

use ndarray::{Array2, Axis};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::link::Link;
use super::{additive, isotonic};
use crate::response::PROBABILITY_FLOOR;

/// A group that expects fewer persons than this gets as many added to its denominator.
pub const LEAST_GROUP: f64 = 0.001;

/// How an item's chance of success depends on the attributes that it requires.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum ItemModel {
    /// Freely, for each combination of them.
    #[default]
    Gdina,
    /// One chance with all of them, and another without.
    Dina,
    /// One chance with any of them, and another with none.
    Dino,
    /// Each adds its own amount: the additive model.
    Acdm,
    /// Each adds to the log-odds: the linear logistic model.
    Llm,
    /// Each multiplies the chance: the reduced reparameterised unified model, with the log link.
    Rrum,
}

impl ItemModel {
    pub fn name(self) -> &'static str {
        match self {
            Self::Gdina => "G-DINA",
            Self::Dina => "DINA",
            Self::Dino => "DINO",
            Self::Acdm => "A-CDM",
            Self::Llm => "LLM",
            Self::Rrum => "R-RUM",
        }
    }

    /// The number of parameters of an item that has this many groups.
    pub fn parameters(self, groups: usize) -> usize {
        match self {
            Self::Gdina => groups,
            Self::Dina | Self::Dino => groups.min(2),
            Self::Acdm | Self::Llm | Self::Rrum => 1 + groups.ilog2() as usize,
        }
    }

    /// Whether it is DINA or DINO.
    pub fn has_two_levels(self) -> bool {
        matches!(self, Self::Dina | Self::Dino)
    }

    pub(super) fn link(self) -> Link {
        match self {
            Self::Llm => Link::Logit,
            Self::Rrum => Link::Log,
            _ => Link::Identity,
        }
    }

    /// Under DINA and DINO, whether a group has the second of the item's two probabilities.
    pub(super) fn is_able(self, group: usize, groups: usize) -> Option<bool> {
        match self {
            Self::Dina => Some(group == groups - 1),
            Self::Dino => Some(group > 0),
            _ => None,
        }
    }

    /// X, groups × effects, where the linked probabilities are Xδ and the first effect is the intercept.
    /// G-DINA has none: its parameters are the probabilities.
    pub(super) fn design(self, groups: usize) -> Option<Array2<f64>> {
        let has = |(group, effect): (usize, usize)| {
            effect == 0 || (self.is_able(group, groups)).unwrap_or(group >> (effect - 1) & 1 == 1)
        };
        let shape = (groups, self.parameters(groups));
        (self != Self::Gdina).then(|| Array2::from_shape_fn(shape, |cell| f64::from(has(cell))))
    }

    /// ∂p/∂δ, groups × parameters. `None` where the parameters are all the groups' probabilities.
    pub(super) fn derivatives(self, success: &[f64], possible: &[bool]) -> Option<Array2<f64>> {
        let Some(mut design) = self.design(success.len()) else {
            let groups = Vec::from_iter((0..success.len()).filter(|&group| possible[group]));
            let own = || {
                Array2::eye(success.len())
                    .select(Axis(1), &groups)
                    .as_standard_layout()
                    .into_owned()
            };
            return (groups.len() < success.len()).then(own);
        };
        for (mut row, &success) in design.rows_mut().into_iter().zip(success) {
            row *= self.link().rate(success);
        }
        Some(design)
    }

    /// δ from an item's probabilities, in the order of the design's columns.
    pub fn effects(self, success: &[f64]) -> Vec<f64> {
        let linked = |group: usize| self.link().of(success[group]);
        let effect = |effect: usize| match effect {
            0 => linked(0),
            _ if self.has_two_levels() => linked(success.len() - 1) - linked(0),
            _ => linked(1 << (effect - 1)) - linked(0),
        };
        match self {
            Self::Gdina => Vec::new(),
            _ => (0..self.parameters(success.len())).map(effect).collect(),
        }
    }
}

/// What an item's success probabilities must satisfy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
pub struct Form {
    pub model: ItemModel,
    /// Whether mastering one more attribute may never lower the probability.
    pub monotone: bool,
}

impl Form {
    pub(super) fn is_free(self) -> bool {
        self == Self::default()
    }

    /// Maximises Σ_g right_g ln p_g + wrong_g ln(1 − p_g) over one item's groups.
    /// `success` comes in holding a guess at the answer.
    pub(super) fn maximise(self, wrong: &[f64], right: &[f64], success: &mut [f64]) {
        let groups = success.len();
        match self.model {
            _ if groups <= 2 => self.maximise_each(wrong, right, success),
            ItemModel::Gdina => self.maximise_each(wrong, right, success),
            ItemModel::Acdm | ItemModel::Llm | ItemModel::Rrum => {
                additive::maximise(wrong, right, self.model.link(), self.monotone, success)
            }
            ItemModel::Dina | ItemModel::Dino => {
                let side = |group| usize::from(self.model.is_able(group, groups) == Some(true));
                let [mut pooled_wrong, mut pooled_right, mut pooled] = [[0.0; 2]; 3];
                for group in 0..groups {
                    pooled_wrong[side(group)] += wrong[group];
                    pooled_right[side(group)] += right[group];
                }
                self.maximise_each(&pooled_wrong, &pooled_right, &mut pooled);
                (0..groups).for_each(|group| success[group] = pooled[side(group)]);
            }
        }
    }

    /// p_g = r_g / n_g, kept off 0 and 1, and pooled where the order requires it.
    fn maximise_each(self, wrong: &[f64], right: &[f64], success: &mut [f64]) {
        let size = |group: usize| match right[group] + wrong[group] {
            size if size < LEAST_GROUP => size + LEAST_GROUP,
            size => size,
        };
        if self.monotone {
            return isotonic::maximise(size, right, success);
        }
        for (group, success) in success.iter_mut().enumerate() {
            *success =
                (right[group] / size(group)).clamp(PROBABILITY_FLOOR, 1.0 - PROBABILITY_FLOOR);
        }
    }
}
