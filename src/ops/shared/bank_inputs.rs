//! Loads an op's inputs in the order of the bank's items.

use crate::ops::prelude::*;
use crate::values::ids::id_order;
use ndarray::{Array2, Axis};
use numerics::linalg::product;

pub const BANK: &str = "the item bank";

/// The bank with its items in id order, so that no seeded result depends on the order of its file.
pub fn load_sorted_bank(task: &Task, input: &Input<ItemBank>) -> Result<ItemBank> {
    let mut bank = ItemBank::clone(&*task.load(input)?);
    bank.items.sort_by_cached_key(|item| id_order(&item.id));
    Ok(bank)
}

/// The position of each of the bank's items among those of an input, which may still hold dropped ones.
pub fn places_in(
    task: &Task,
    input: &impl Handle,
    bank: &ItemBank,
    items: (&[ItemId], &str),
) -> Result<Vec<usize>> {
    let ((ids, name), kept) = (items, bank.kept(items.0));
    let in_use: Vec<ItemId> = kept.iter().map(|&at| ids[at].clone()).collect();
    let places = match_ids((&bank.ids(), BANK), (&in_use, name)).blame(task, input)?;
    Ok(places.into_iter().map(|place| kept[place]).collect())
}

/// A row for each of the bank's items.
pub fn load_item_vectors(
    task: &Task,
    input: &Input<Vectors>,
    bank: &ItemBank,
    normalize: bool,
) -> Result<Array2<f64>> {
    let vectors = task.load(input)?;
    let items: Vec<ItemId> = vectors.labels().iter().map(ItemId::new).collect();
    let places = places_in(task, input, bank, (&items, "the vectors"))?;
    Ok(if normalize {
        let directions = vectors.directions();
        (directions.blame(task, input)?).select(Axis(0), &places)
    } else {
        vectors.values().select(Axis(0), &places)
    })
}

/// The bank's items, or without one the vectors', and the cosines between them.
pub fn load_cosines(
    task: &Task,
    input: &Input<Vectors>,
    bank: Option<&ItemBank>,
) -> Result<(Vec<ItemId>, Array2<f64>)> {
    let (items, directions) = match bank {
        Some(bank) => (bank.ids(), load_item_vectors(task, input, bank, true)?),
        None => {
            let vectors = task.load(input)?;
            let items: Vec<ItemId> = vectors.labels().iter().map(ItemId::new).collect();
            let directions = IdIndex::new(&items).and_then(|_| vectors.directions());
            (items, directions.blame(task, input)?)
        }
    };
    let mut cosines = product(directions.view(), directions.t()).clamp(-1.0, 1.0);
    cosines.diag_mut().fill(1.0);
    Ok((items, cosines))
}

pub fn check_count(
    count: usize,
    parameter: &str,
    least: usize,
    limit: usize,
) -> Result<(), Invalid> {
    Invalid::unless(
        (least..=limit).contains(&count),
        parameter,
        format!("must be from {least} to the limit of {limit}"),
    )
}
