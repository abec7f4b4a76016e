//! A fitted response model's estimates, as they pass between stages.

use super::DataError;
use super::ids::{ItemId, match_ids};
use crate::response::{Patterns, ResponseError, gdina, irt};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResponseModel {
    pub converged: bool,
    pub estimates: Estimates,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Estimates {
    TwoPl(IndexMap<ItemId, TwoPlItem>),
    Gdina {
        items: IndexMap<ItemId, gdina::Item>,
        class_proportions: Vec<f64>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TwoPlItem {
    pub curve: irt::Item,
    pub se_a: Option<f64>,
    pub se_b: Option<f64>,
}

/// Items, with what to call them in a message.
type Named<'a> = (&'a [ItemId], &'a str);

impl ResponseModel {
    /// The 2PL's estimates for these items, which must be its own.
    pub fn two_pl(&self, items: Named) -> Result<Vec<TwoPlItem>, DataError> {
        match &self.estimates {
            Estimates::TwoPl(estimates) => ordered(estimates, items),
            Estimates::Gdina { .. } => Err(DataError::Whole(
                "this is G-DINA, and a 2PL is needed; refer to an `irt` stage".into(),
            )),
        }
    }

    /// The marginal log-likelihood of each pattern of answers to these items.
    pub fn log_likelihoods(
        &self,
        items: Named,
        patterns: &Patterns,
    ) -> Result<Vec<f64>, DataError> {
        let by_pattern = match &self.estimates {
            Estimates::TwoPl(estimates) => {
                irt::log_likelihoods(&curves(&ordered(estimates, items)?), patterns)
            }
            Estimates::Gdina {
                items: estimates,
                class_proportions,
            } => gdina::log_likelihoods(&ordered(estimates, items)?, class_proportions, patterns),
        };
        by_pattern.map_err(|error: ResponseError| {
            DataError::Whole(format!(
                "these are not the estimates of a fit ({error}); refer to a `gdina` or `irt` stage"
            ))
        })
    }
}

pub fn curves(items: &[TwoPlItem]) -> Vec<irt::Item> {
    items.iter().map(|item| item.curve).collect()
}

fn ordered<T: Clone>(estimates: &IndexMap<ItemId, T>, items: Named) -> Result<Vec<T>, DataError> {
    let own: Vec<ItemId> = estimates.keys().cloned().collect();
    let places = match_ids(items, (&own, "the response model"))?;
    Ok(places.into_iter().map(|at| estimates[at].clone()).collect())
}
