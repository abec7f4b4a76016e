//! The names that factors earn: a category's while its items lead the factor, and else a number.

use super::design::unused_name;
use super::prelude::*;
use super::scores::Unit;
use ndarray::ArrayView2;
use numerics::factor::naming::{Signs, leading_categories};

/// Categories that may name factors, and the items of each.
#[derive(Clone, Copy, Default)]
pub struct Categories<'a> {
    pub names: &'a [String],
    pub members: &'a [Vec<ItemId>],
}

impl Categories<'_> {
    /// The category that leads each column, of loadings with a row for each of `items`.
    pub fn leaders(
        self,
        items: &[ItemId],
        loadings: ArrayView2<f64>,
        unit: Option<Unit>,
    ) -> Result<Vec<Option<usize>>, DataError> {
        let index = IdIndex::new(items)?;
        let rows =
            |members: &Vec<ItemId>| members.iter().filter_map(|it| index.position(it)).collect();
        let signs = match unit {
            Some(Unit::Person) => Signs::Mixed,
            _ => Signs::Alike,
        };
        Ok(leading_categories(
            loadings,
            &Vec::from_iter(self.members.iter().map(rows)),
            signs,
        ))
    }

    /// A column without a leader is named by its position, as F3.
    pub fn names_for(self, leaders: &[Option<usize>]) -> Vec<String> {
        let name = |(leader, position): (&Option<usize>, usize)| match leader {
            Some(category) => self.names[*category].clone(),
            None => unused_name(format!("F{position}"), self.names),
        };
        leaders.iter().zip(1..).map(name).collect()
    }
}
