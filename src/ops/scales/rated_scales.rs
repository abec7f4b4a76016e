//! A bank's scales, and its ratings with the reversed items turned round.

use crate::ops::prelude::*;
use crate::ops::shared::bank_inputs::places_in;
use crate::ops::shared::preflight::{check_framework, check_same_items};
use base::memory::Reservation;
use ndarray::{Array2, Axis};
use numerics::scales::keying::{are_keyed, signs};
use numerics::scales::reliability::PairSums;

pub struct Scales {
    pub names: Vec<String>,
    /// The positions in the bank of each one's items.
    pub members: Vec<Vec<usize>>,
}

impl Scales {
    /// Without a framework, all the items are one scale.
    pub fn of(bank: &ItemBank, framework: Option<&str>) -> Result<Self, DataError> {
        let Some(name) = framework else {
            return Ok(Self::single(bank.items.len()));
        };
        let framework = bank.framework(name)?;
        let members = |scale| {
            Vec::from_iter(
                (0..bank.items.len()).filter(|&item| framework.category_of[item] == Some(scale)),
            )
        };
        Ok(Self {
            members: (0..framework.categories.len()).map(members).collect(),
            names: framework.categories,
        })
    }

    pub fn single(items: usize) -> Self {
        Self {
            names: vec!["all items as one scale".into()],
            members: vec![(0..items).collect()],
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &[usize])> {
        self.names
            .iter()
            .zip(self.members.iter().map(Vec::as_slice))
    }
}

/// Refuses early a framework that the bank lacks, a `keying` that cannot be read, and inputs with other items.
pub fn check_bank(
    task: &PreflightTask,
    items: &Input<ItemBank>,
    framework: Option<&str>,
    others: &[Option<(&dyn Handle, &str)>],
) -> Result<()> {
    framework.map_or(Ok(()), |name| check_framework(task, items, name))?;
    let Some(bank) = task.load(items)? else {
        return Ok(());
    };
    bank.reversed().map_err(|error| task.blame(items, error))?;
    others.iter().flatten().try_for_each(|&other| {
        check_same_items(task, (items, "the item bank"), other, |id| {
            !bank.is_dropped(id)
        })
    })
}

pub struct Ratings {
    /// A row per person and a column for each of the bank's items, as they came.
    pub given: Array2<f64>,
    /// Whether they came reverse-scored.
    pub came_keyed: bool,
    pub reversed: Vec<bool>,
    _memory: Reservation,
}

impl Ratings {
    /// Unless `keyed` says whether the ratings are reverse-scored, their correlations within `scales` do.
    pub fn new(
        task: &Task,
        (input, scores): (&impl Handle, &Scores),
        bank: &ItemBank,
        scales: &Scales,
        keyed: Option<bool>,
    ) -> Result<Self> {
        if scores.unit() != Unit::Person {
            let problem = format!(
                "its rows are {}, and `ratings` takes persons' ratings, such as a `responses` stage with a `scale`",
                scores.unit().plural()
            );
            return Err(task.blame(input, problem));
        }
        let places = places_in(task, input, bank, (scores.items(), "the ratings"))?;
        let (persons, items) = (scores.values().nrows(), places.len());
        let bytes = 8 * items as u64 * (7 * persons + 16 * items) as u64;
        let _memory = base::memory::reserve(
            format!("the correlations of {items} items over {persons} persons"),
            bytes,
        )?;
        let (given, reversed) = (scores.values().select(Axis(1), &places), bank.reversed()?);
        let found = || {
            !reversed.contains(&true)
                || are_keyed(
                    PairSums::new(given.view()).correlations().view(),
                    &scales.members,
                    &reversed,
                )
        };
        Ok(Self {
            came_keyed: keyed.unwrap_or_else(found),
            given,
            reversed,
            _memory,
        })
    }

    /// These items' ratings, with the reversed ones pointing as their scale does.
    pub fn keyed(&self, items: &[usize]) -> Array2<f64> {
        self.given.select(Axis(1), items)
            * signs(
                items
                    .iter()
                    .map(|&item| self.reversed[item] && !self.came_keyed),
            )
    }

    /// Every item's ratings, pointing as its text does.
    pub fn raw(&self) -> Array2<f64> {
        &self.given
            * signs(
                self.reversed
                    .iter()
                    .map(|&reversed| reversed && self.came_keyed),
            )
    }
}
