//! The map that drafts are placed on: its traits' items, and a fit's loadings extended to the drafts.

use super::PlaceItems;
use crate::ops::prelude::*;
use crate::ops::scales::rated_scales::Scales;
use crate::ops::shared::bank_inputs::places_in;
use crate::values::any_fit::AnyFit;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};
use numerics::scales::placement::{cross_correlations, extend};

pub struct FixedMap {
    pub traits: Scales,
    /// Of a fit: its factors, with any general one first, and the drafts' loadings on them.
    pub extension: Option<(Vec<String>, Array2<f64>)>,
}

impl FixedMap {
    /// How strongly a draft with these loadings belongs to each trait. A factor may point either way.
    pub fn strengths(&self, loadings: ArrayView1<f64>) -> Array1<f64> {
        match self.extension {
            Some(_) => loadings
                .slice(s![loadings.len() - self.traits.names.len()..])
                .abs(),
            None => loadings.to_owned(),
        }
    }
}

/// `places` has each of the bank's items' row, of which `is_member` takes one and a trait.
fn traits(names: &[String], places: &[usize], is_member: impl Fn(usize, usize) -> bool) -> Scales {
    let members =
        |column| Vec::from_iter((0..places.len()).filter(|&item| is_member(places[item], column)));
    Scales {
        names: names.to_vec(),
        members: (0..names.len()).map(members).collect(),
    }
}

impl PlaceItems {
    /// `cosines` has a row for each draft, and a column for each of the bank's items.
    pub(super) fn map(
        &self,
        task: &Task,
        bank: &ItemBank,
        drafts: &ItemBank,
        cosines: ArrayView2<f64>,
    ) -> Result<FixedMap> {
        let traits = match (&self.fit, &self.q) {
            (Some(fit), _) => return self.map_of_fit(task, fit, (bank, drafts), cosines),
            (None, Some(input)) => {
                let q = task.load(input)?;
                let places = places_in(task, input, bank, (q.items(), "the Q matrix"))?;
                traits(q.attributes(), &places, |row, column| q.rows()[row][column])
            }
            (None, None) => Scales::of(bank, self.framework.as_deref()).blame(task, &self.items)?,
        };
        Ok(FixedMap {
            traits,
            extension: None,
        })
    }

    fn map_of_fit(
        &self,
        task: &Task,
        input: &Input<AnyFit>,
        (bank, drafts): (&ItemBank, &ItemBank),
        cosines: ArrayView2<f64>,
    ) -> Result<FixedMap> {
        let fit = task.load(input)?;
        let named = fit.usable_map().map_err(TaskError::unavailable)?;
        let places = places_in(task, input, bank, (named.items, "the fit"))?;
        let correlations = match (
            named.rows.map(|it| it.0),
            self.scores.as_ref().zip(self.draft_scores.as_ref()),
        ) {
            (Some(Unit::Person), _) => {
                return Err(task.blame(input, "this is a fit of persons' ratings, which the drafts do not have; give its Q matrix as `q`"));
            }
            (Some(Unit::Word), None) => {
                return Err(task.blame(input, "this is a fit of words' scores; give those as `scores`, and a `scores` stage of the drafts as `draft_scores`"));
            }
            (None, Some(_)) => {
                return Err(task.blame(
                    input,
                    "this is a fit of cosines; leave out `scores` and `draft_scores`",
                ));
            }
            (_, None) => cosines.to_owned(),
            (_, Some((of_bank, of_drafts))) => {
                let (old, new) = (task.load(of_bank)?, task.load(of_drafts)?);
                old.require_words(Self::NAME).blame(task, of_bank)?;
                new.require_words(Self::NAME).blame(task, of_drafts)?;
                if old.words() != new.words() {
                    return Err(task.blame(of_drafts, "its words are not those of `scores`; score the drafts with the same `words` and `vocab`"));
                }
                let old = old.values().select(
                    Axis(1),
                    &places_in(task, of_bank, bank, (old.items(), "the scores"))?,
                );
                let new = new.values().select(
                    Axis(1),
                    &places_in(task, of_drafts, drafts, (new.items(), "the drafts' scores"))?,
                );
                cross_correlations(new.view(), old.view())
            }
        };
        let mut solution = named.map.solution.clone();
        solution.loadings = solution.loadings.select(Axis(0), &places);
        let loadings = extend(&solution, correlations.view()).ok_or_else(|| {
            TaskError::unavailable("the map's factors are collinear, or one has no loadings")
        })?;
        let (selected, general) = (named.map.selected(), named.map.general_columns);
        Ok(FixedMap {
            traits: traits(&named.factors[general..], &places, |row, column| {
                selected[(row, general + column)]
            }),
            extension: Some((named.factors, loadings)),
        })
    }
}
