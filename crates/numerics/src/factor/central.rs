//! Anchors chosen by the items' vectors: each category's most central items.

use ndarray::{ArrayView2, Axis};
use std::cmp::Reverse;

/// Items are near-duplicates from this cosine on, unless the user says otherwise.
pub const NEAR_DUPLICATE: f64 = 0.9;
/// Centralities are compared in these steps, so that rounding does not decide between equals,
/// as the two items of a pair always are.
const STEPS: f64 = 1e10;

/// For each category, its members in the order in which they become anchors, less any that is a
/// near-duplicate of an earlier one. `directions` has each item's vector, of length 1.
///
/// Items that are in fewer categories come first. Then comes the item with the highest mean cosine
/// to the category's members, and on a tie the one that is listed first.
pub fn central_anchors(
    directions: ArrayView2<f64>,
    categories: &[Vec<usize>],
    near_duplicate: f64,
) -> Vec<Vec<usize>> {
    let mut memberships = vec![0_usize; directions.nrows()];
    for &item in categories.iter().flatten() {
        memberships[item] += 1;
    }
    let anchors = |members: &Vec<usize>| {
        let Some(centre) = directions.select(Axis(0), members).mean_axis(Axis(0)) else {
            return Vec::new();
        };
        let mut ranked = members.clone();
        ranked.sort_by_cached_key(|&item| {
            let centrality = directions.row(item).dot(&centre);
            (
                memberships[item],
                Reverse((centrality * STEPS).round() as i64),
            )
        });
        let mut taken: Vec<usize> = Vec::new();
        for item in ranked {
            let cosine = |&other: &usize| directions.row(item).dot(&directions.row(other));
            if taken.iter().all(|other| cosine(other) < near_duplicate) {
                taken.push(item);
            }
        }
        taken
    };
    categories.iter().map(anchors).collect()
}
