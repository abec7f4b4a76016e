//! A fitted response model's estimates, as they pass between stages.

use super::categories::Categories;
use super::ids::match_ids;
use super::model_summary::{ModelSummary, NOT_A_MODEL};
use super::person_scores::PersonScores;
use crate::values::prelude::*;
use indexmap::IndexMap;
use numerics::response::goodness::{ClassModel, Sequential};
use numerics::response::invariance::Pooled;
use numerics::response::{AttributeSet, Patterns, ResponseError, footprint, gdina, irt, mirt};

/// Chances that differ by no more than this differ by rounding.
const SAME_CHANCE: f64 = 1e-9;

/// The remedy when responses lack items that a model has.
pub const DECLARE_ABSENT: &str = "In a `responses` stage, list items that these persons were never given as `absent = [ids]`, and items that the model lacks in `ignore`";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResponseModel {
    pub converged: bool,
    pub estimates: Estimates,
    /// The items that no one answered, whose estimates mean nothing.
    #[serde(default)]
    pub unanswered: Vec<ItemId>,
    /// 0.2.0 did not write it, nor G-DINA's form and higher-order parameters.
    pub origin: Option<Origin>,
    /// For responses with a scale. G-DINA's items are then their steps.
    pub categories: Option<Categories>,
    /// Those of any 3PL items.
    pub priors: Option<irt::Priors>,
    /// By item, the standard error of each of `ItemEstimates::named`.
    #[serde(default)]
    pub errors: IndexMap<ItemId, Vec<Option<f64>>>,
}

/// Which fit something came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// As in the fit's summary.
    pub responses: String,
    pub model: String,
    pub log_likelihood: f64,
}

impl Origin {
    pub fn of(fit: &ModelSummary) -> Self {
        Self {
            responses: fit.responses.clone(),
            model: fit.name(),
            log_likelihood: fit.log_likelihood,
        }
    }

    pub fn is(&self, fit: &ModelSummary) -> bool {
        // A number can lose its last digit in a file.
        let is_as_likely = (self.log_likelihood / fit.log_likelihood - 1.0).abs() < 1e-14;
        is_as_likely && self.responses == fit.responses && self.model == fit.name()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Estimates {
    #[serde(alias = "two_pl")]
    Irt(IndexMap<ItemId, IrtItem>),
    Gdina {
        /// Numbered, if they are not named.
        attributes: Vec<String>,
        items: IndexMap<ItemId, gdina::Item>,
        class_proportions: Vec<f64>,
        #[serde(default)]
        monotone: bool,
        #[serde(default)]
        hierarchy: gdina::Hierarchy,
        higher_order: Option<gdina::Trait>,
        /// By attribute.
        #[serde(default)]
        prevalence_errors: Vec<Option<f64>>,
    },
    Multidimensional {
        factors: Vec<String>,
        items: IndexMap<ItemId, mirt::Item>,
        correlations: mirt::Correlations,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IrtItem {
    pub curve: irt::Item,
    pub se_a: Option<f64>,
    pub se_b: Option<f64>,
}

/// Items, with what to call them in a message.
type ItemList<'a> = (&'a [ItemId], &'a str);

impl ResponseModel {
    /// The 2PL's estimates for these items, which must be its own.
    pub fn two_pl(&self, items: ItemList) -> Result<Vec<IrtItem>, DataError> {
        match &self.estimates {
            Estimates::Irt(estimates) if estimates.values().all(|it| it.curve.is_two_pl()) => ordered(estimates, items),
            Estimates::Irt(_) => Err(DataError::Whole(
                "some of these items have another model, and a 2PL is needed; refer to an `irt` stage with `model = \"2pl\"`".into(),
            )),
Estimates::Multidimensional { .. } => Err(DataError::Whole(
                "this model has a `design`, and a 2PL is needed; refer to an `irt` stage without one".into(),
            )),
            Estimates::Gdina { .. } => Err(DataError::Whole(
                "this is G-DINA, and a 2PL is needed; refer to an `irt` stage".into(),
            )),
        }
    }

    /// Whether an answer to the item says anything of a person: it does not if everyone has the same chance.
    pub fn tells_apart(&self, item: &ItemId) -> bool {
        match &self.estimates {
            Estimates::Irt(items) => items.get(item).is_some_and(|it| it.curve.slope != 0.0),
            Estimates::Multidimensional { items, .. } => {
                items.get(item).is_some_and(|it| !it.slopes.is_empty())
            }
            Estimates::Gdina { items, .. } => items.get(item).is_some_and(|it| {
                (it.success.windows(2)).any(|pair| (pair[0] - pair[1]).abs() > SAME_CHANCE)
            }),
        }
    }

    /// About the bytes that `score` needs.
    pub fn footprint(&self, patterns: &Patterns) -> u64 {
        match &self.estimates {
            Estimates::Irt(items) => {
                let curves = Vec::from_iter(items.values().map(|item| item.curve.clone()));
                footprint::abilities(patterns, &curves)
            }
            Estimates::Gdina {
                class_proportions, ..
            } => footprint::classification(patterns, class_proportions.len()),
            Estimates::Multidimensional { factors, .. } => {
                footprint::mirt(patterns, factors.len(), 0)
            }
        }
    }

    /// What the model says of each pattern of answers to these items.
    pub fn score(&self, items: ItemList, patterns: &Patterns) -> Result<PersonScores, DataError> {
        let scores = match &self.estimates {
            Estimates::Irt(estimates) => {
                irt::abilities(&curves(&ordered(estimates, items)?), patterns)
                    .map(PersonScores::Theta)
            }
            Estimates::Gdina {
                attributes,
                items: estimates,
                class_proportions,
                ..
            } => {
                let found =
                    gdina::classify(&ordered(estimates, items)?, class_proportions, patterns);
                let name = |at: usize| {
                    attributes
                        .get(at)
                        .cloned()
                        .unwrap_or(format!("A{}", at + 1))
                };
                found.map(|found| {
                    PersonScores::Mastery((0..found.mastery.ncols()).map(name).collect(), found)
                })
            }
            Estimates::Multidimensional {
                factors,
                items: estimates,
                correlations,
            } => mirt::Model::new(
                ordered(estimates, items)?,
                correlations.clone(),
                factors.len(),
                patterns,
            )
            .map(|model| PersonScores::Factors(factors.clone(), model.scores(patterns))),
        };
        let finite = |scores: PersonScores| {
            let is_finite = |pattern| scores.log_likelihood(pattern).is_finite();
            (0..patterns.distinct())
                .all(is_finite)
                .then_some(scores)
                .ok_or(ResponseError::Breakdown)
        };
        scores.and_then(finite).map_err(not_estimates)
    }

    /// The model of these items, as its absolute fit is worked out from.
    /// `whole` are the answers that `patterns` has the steps of, or else the same.
    pub fn class_model(
        &self,
        items: ItemList,
        patterns: &Patterns,
        whole: &Patterns,
    ) -> Result<Box<dyn ClassModel>, DataError> {
        if let Estimates::Multidimensional {
            factors,
            items: estimates,
            correlations,
        } = &self.estimates
        {
            let model = mirt::Model::new(
                ordered(estimates, items)?,
                correlations.clone(),
                factors.len(),
                patterns,
            );
            return Ok(Box::new(model.map_err(not_estimates)?.on_nodes()));
        }
        Ok(match self.pooled(items, patterns)? {
            Pooled::Irt(model) => Box::new(model.into_estimates()),
            Pooled::Gdina(steps) => {
                let steps_of = (0..whole.items())
                    .map(|item| whole.steps_of(item))
                    .collect();
                Box::new(Sequential { steps, steps_of })
            }
        })
    }

    /// The model of these items, as groups are compared from.
    pub fn pooled(&self, items: ItemList, patterns: &Patterns) -> Result<Pooled, DataError> {
        let pooled = match &self.estimates {
            Estimates::Irt(estimates) => {
                let items = curves(&ordered(estimates, items)?);
                irt::Grouped::new(items, self.priors.unwrap_or_default(), patterns).map(Pooled::Irt)
            }
            Estimates::Gdina {
                items: estimates,
                class_proportions,
                monotone,
                hierarchy,
                higher_order,
                ..
            } => {
                let estimates = gdina::Estimates {
                    items: ordered(estimates, items)?,
                    monotone: *monotone,
                    hierarchy: hierarchy.clone(),
                    class_proportions: class_proportions.clone(),
                    higher_order: higher_order.clone(),
                };
                estimates.checked(patterns).map(Pooled::Gdina)
            }
            Estimates::Multidimensional { .. } => {
                return Err(DataError::Whole("groups are compared on one trait or on attributes, and this model has a `design`; refer to a `gdina` stage, or to an `irt` stage without one".into()));
            }
        };
        pooled.map_err(not_estimates)
    }

    pub fn items(&self) -> Vec<ItemId> {
        match &self.estimates {
            Estimates::Irt(items) => items.keys().cloned().collect(),
            Estimates::Gdina { items, .. } => items.keys().cloned().collect(),
            Estimates::Multidimensional { items, .. } => items.keys().cloned().collect(),
        }
    }

    /// Whether the two differ only in their estimates. An IRT item that lacks scores in a sample is a 2PL there.
    pub fn is_same_model(&self, other: &Self) -> bool {
        match (&self.estimates, &other.estimates) {
            (Estimates::Irt(own), Estimates::Irt(theirs)) => {
                let is_alike = |(one, other): (&IrtItem, &IrtItem)| {
                    let (one, other) = (&one.curve, &other.curve);
                    one.model == other.model
                        || one.categories() != other.categories()
                        || one.on_boundary
                        || other.on_boundary
                };
                self.priors == other.priors && own.values().zip(theirs.values()).all(is_alike)
            }
            (
                Estimates::Multidimensional {
                    factors,
                    correlations,
                    ..
                },
                Estimates::Multidimensional {
                    factors: theirs,
                    correlations: between,
                    ..
                },
            ) => factors == theirs && correlations.among == between.among,
            _ => self
                .diagnostic_form()
                .is_some_and(|own| Some(own) == other.diagnostic_form()),
        }
    }

    /// What a diagnostic model was held to, and each item's model and attributes.
    fn diagnostic_form(&self) -> Option<impl PartialEq + '_> {
        let Estimates::Gdina {
            monotone,
            hierarchy,
            higher_order,
            items,
            ..
        } = &self.estimates
        else {
            return None;
        };
        let items = Vec::from_iter(items.values().map(|it| (it.model, it.required)));
        Some((monotone, hierarchy, higher_order.is_some(), items))
    }

    /// The estimates for these items, which must be the model's own.
    pub fn of_items(&self, items: ItemList) -> Result<Vec<ItemEstimates>, DataError> {
        Ok(match &self.estimates {
            Estimates::Irt(all) => Vec::from_iter(
                ordered(all, items)?
                    .into_iter()
                    .map(|it| ItemEstimates::Irt(it.curve)),
            ),
            Estimates::Gdina { items: all, .. } => Vec::from_iter(
                ordered(all, items)?
                    .into_iter()
                    .map(|it| ItemEstimates::Success(it.success)),
            ),
            Estimates::Multidimensional {
                factors,
                items: all,
                ..
            } => {
                let named = |it: mirt::Item| {
                    let name = |factor: usize| {
                        format!("a on {}", factors.get(factor).map_or("", String::as_str))
                    };
                    let slopes = it
                        .slopes
                        .iter()
                        .map(|&(factor, slope)| (name(factor), slope));
                    let intercepts = (1..)
                        .map(|step| format!("d{step}"))
                        .zip(it.intercepts.iter().copied());
                    ItemEstimates::Named(slopes.chain(intercepts).collect())
                };
                ordered(all, items)?.into_iter().map(named).collect()
            }
        })
    }
}

/// One item's estimates under any family.
pub enum ItemEstimates {
    Irt(irt::Item),
    /// By group of classes.
    Success(Vec<f64>),
    Named(Vec<(String, f64)>),
}

impl ItemEstimates {
    /// The same item at other values of its parameters.
    pub fn with(&self, parameters: &[f64]) -> Self {
        match self {
            Self::Irt(item) => Self::Irt(irt::Item::new(item.model, parameters)),
            Self::Success(_) => Self::Success(parameters.to_vec()),
            Self::Named(own) => Self::Named(
                own.iter()
                    .zip(parameters)
                    .map(|(it, &value)| (it.0.clone(), value))
                    .collect(),
            ),
        }
    }

    /// As `a`, `d`, `b` and `g`; as `d1`, `b1` and so on for ordered scores; or as `P(01)`.
    pub fn named(&self) -> Vec<(String, f64)> {
        match self {
            Self::Irt(item) => {
                let mut named = vec![("a".to_owned(), item.slope)];
                for (letter, values) in [("d", item.intercepts()), ("b", item.difficulties())] {
                    let name = |step: usize| match item.categories() {
                        2 => letter.to_owned(),
                        _ => format!("{letter}{step}"),
                    };
                    named.extend((1..).map(name).zip(values));
                }
                named.extend(item.guessing().map(|it| ("g".to_owned(), it)));
                named
            }
            Self::Named(named) => named.clone(),
            Self::Success(success) => {
                let attributes = success.len().checked_ilog2().unwrap_or(0) as usize;
                let named = |set: AttributeSet| {
                    Some((
                        format!("P({})", set.digits(attributes)),
                        *success.get(set.index())?,
                    ))
                };
                AttributeSet::all(attributes)
                    .into_iter()
                    .filter_map(named)
                    .collect()
            }
        }
    }
}

fn not_estimates(error: ResponseError) -> DataError {
    DataError::Whole(format!(
        "these are not the estimates of a fit ({error}); refer to a `gdina` or `irt` stage"
    ))
}

pub fn curves(items: &[IrtItem]) -> Vec<irt::Item> {
    items.iter().map(|item| item.curve.clone()).collect()
}

fn ordered<T: Clone>(
    estimates: &IndexMap<ItemId, T>,
    items: ItemList,
) -> Result<Vec<T>, DataError> {
    let own: Vec<ItemId> = estimates.keys().cloned().collect();
    let places = match_ids(items, (&own, "the response model"))
        .map_err(|error| DataError::Whole(format!("{error}. {DECLARE_ABSENT}")))?;
    Ok(places.into_iter().map(|at| estimates[at].clone()).collect())
}

impl Format for ResponseModel {
    const NAME: &'static str = "response estimates";
    const EXTENSION: &'static str = "json";
    const REVISION: u32 = 2;

    fn read(bytes: &[u8], _: &str) -> Result<Self, AnyError> {
        serde_json::from_slice(bytes).map_err(|_| NOT_A_MODEL.into())
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        Ok(json_bytes(self)?)
    }
}
