//! Finds the factors that can be integrated apart (Gibbons and Hedeker, 1992; Cai, 2010).
//!
//! *Specific* factors correlate with none, and share no item. Given the others, which are *primary*, they are
//! independent, so all of them together cost one dimension.

use super::Item;
use super::rule::MOST_GRID_DIMENSIONS;

pub struct Tiers {
    /// The specific factors, and then the primary ones.
    pub order: Vec<usize>,
    /// A block is a specific factor with its items. The first also has the primary factors, and the items of those alone.
    /// With nothing to gain there is one block, which has everything.
    pub blocks: usize,
    pub block_of_factor: Vec<usize>,
    pub block_of_item: Vec<usize>,
}

impl Tiers {
    pub fn new(items: &[Item], correlated: &[usize], factors: usize) -> Self {
        let factors_of = |item: &Item| item.slopes.iter().fold(0, |set, it| set | 1 << it.0);
        let mut shared = Vec::from_iter(items.iter().map(factors_of));
        shared.sort();
        shared.dedup();
        let are_specific = |set: &u32| {
            correlated.iter().all(|factor| set >> factor & 1 == 0)
                && shared.iter().all(|it: &u32| (it & set).count_ones() < 2)
        };
        let specific = (0..1 << factors)
            .filter(are_specific)
            .max_by_key(|set| set.count_ones())
            .filter(|set| set.count_ones() > 1)
            .filter(|set| factors - (set.count_ones() as usize) < MOST_GRID_DIMENSIONS)
            .unwrap_or(1);
        let is_specific = |factor: usize| specific >> factor & 1 == 1;
        let mut order = Vec::from_iter(0..factors);
        order.sort_by_key(|&factor| !is_specific(factor));
        let block = |factor| match is_specific(factor) {
            true => (0..factor).filter(|&it| is_specific(it)).count(),
            false => 0,
        };
        let of_item = |item: &Item| item.slopes.iter().map(|it| block(it.0)).max();
        Self {
            order,
            blocks: specific.count_ones() as usize,
            block_of_factor: (0..factors).map(block).collect(),
            block_of_item: Vec::from_iter(items.iter().map(|it| of_item(it).unwrap_or(0))),
        }
    }

    /// Of the nodes. The first serves every specific factor.
    pub fn dimensions(&self) -> usize {
        self.order.len() + 1 - self.blocks
    }

    /// The nodes' dimension for a place in `order`.
    pub fn dimension_at(&self, place: usize) -> usize {
        (place + 1).saturating_sub(self.blocks)
    }
}
