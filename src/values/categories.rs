//! The ordered categories of items that are scored on more than two points.

use super::responses::Responses;
use super::scale::Scale;
use crate::values::prelude::*;
use indexmap::IndexMap;
use numerics::response::MAX_CATEGORIES;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Categories {
    pub scale: Scale,
    /// Each item's scores that someone got, in rising order.
    pub scores: IndexMap<ItemId, Vec<i16>>,
}

impl Categories {
    /// `None` for binary responses.
    pub fn observed(responses: &Responses) -> Result<Option<Self>, DataError> {
        let scale = responses.scale();
        if scale.is_binary() {
            return Ok(None);
        }
        let mut scores = IndexMap::new();
        for (item, id) in responses.items.iter().enumerate() {
            let mut given = Vec::new();
            for score in (0..responses.persons.len()).filter_map(|it| responses.score(it, item)) {
                if let Err(place) = given.binary_search(&score) {
                    given.insert(place, score);
                }
            }
            if given.len() > MAX_CATEGORIES {
                return Err(DataError::Whole(format!(
                    "the item `{id}` has {} different scores, and the limit is {MAX_CATEGORIES}; merge some, or give the ratings to `factor`",
                    given.len()
                )));
            }
            scores.insert(id.clone(), given);
        }
        Ok(Some(Self { scale, scores }))
    }

    /// The scores of each of these items' categories. An item has at least two, even if no one is in them.
    pub fn of(&self, items: &[ItemId]) -> Vec<Vec<i16>> {
        let known =
            IndexMap::<_, _>::from_iter(self.scores.iter().map(|(id, it)| (id.folded(), it)));
        let of_item = |item: &ItemId| match known.get(&item.folded()).map_or(&[][..], |it| it) {
            [] => vec![self.scale.0, self.scale.1],
            &[only] if only == self.scale.1 => vec![self.scale.0, only],
            &[only] => vec![only, self.scale.1],
            scores => scores.to_vec(),
        };
        items.iter().map(of_item).collect()
    }
}

/// The category whose score is nearest, or the lower of two.
pub fn category_of(score: i16, scores: &[i16]) -> u8 {
    // Most items use every score in a range.
    let place = scores
        .first()
        .and_then(|it| u8::try_from(score.checked_sub(*it)?).ok());
    if let Some(place) = place.filter(|&it| scores.get(usize::from(it)) == Some(&score)) {
        return place;
    }
    let places = (0..=u8::MAX).zip(scores);
    let nearest = places.min_by_key(|(_, own)| own.abs_diff(score));
    nearest.map_or(0, |(category, _)| category)
}
