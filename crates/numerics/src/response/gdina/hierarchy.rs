//! Attributes that can be mastered only after others, and the classes that this leaves.

use serde::{Deserialize, Serialize};

use super::ItemModel;
use crate::response::AttributeSet;

/// Pairs of attributes, of which the first is a prerequisite of the second.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hierarchy(Vec<[usize; 2]>);

impl Hierarchy {
    /// Fails with an attribute that would be its own prerequisite.
    pub fn new(pairs: Vec<[usize; 2]>) -> Result<Self, usize> {
        let hierarchy = Self(pairs);
        let mut pairs = hierarchy.0.iter();
        match pairs.find(|[first, then]| hierarchy.with_prerequisites(1 << first) >> then & 1 == 1)
        {
            Some(&[attribute, _]) => Err(attribute),
            None => Ok(hierarchy),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn fits(&self, attributes: usize) -> bool {
        self.0.iter().flatten().all(|&it| it < attributes)
    }

    fn with_prerequisites(&self, class: usize) -> usize {
        let pairs = self.0.iter();
        match pairs.fold(class, |all, [first, then]| all | (all >> then & 1) << first) {
            wider if wider == class => class,
            wider => self.with_prerequisites(wider),
        }
    }

    pub fn permits(&self, class: usize) -> bool {
        self.with_prerequisites(class) == class
    }

    /// Those that it permits, of the first `classes`.
    pub fn permitted(&self, classes: usize) -> Vec<usize> {
        Vec::from_iter((0..classes).filter(|&class| self.permits(class)))
    }

    /// For each group of an item, whether a permitted class is in it.
    pub fn possible_groups(&self, required: AttributeSet) -> Vec<bool> {
        let is_possible = |group: usize| {
            let members = required.members().enumerate();
            let class = members.map(|(place, it)| (group >> place & 1) << it).sum();
            required.group_of(self.with_prerequisites(class)) == group
        };
        Vec::from_iter((0..1 << required.len()).map(|it| self.is_empty() || is_possible(it)))
    }

    /// The number of an item's parameters. A group that no one can be in has none.
    pub fn parameters(&self, model: ItemModel, required: AttributeSet) -> usize {
        let possible = self.possible_groups(required);
        (model.parameters(possible.len())).min(possible.iter().filter(|&&it| it).count())
    }
}
