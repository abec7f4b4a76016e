//! Moves values between the latent classes and an item's groups of them.

use std::ops::Range;

use crate::response::tiles::{self, LANES, Tile};
use crate::response::{AttributeSet, Requirements};

/// One item's groups. A class's group is the sum of a part for its tile and a part for its lane.
pub struct Groups {
    /// The item's place among all the item parameters.
    pub cells: Range<usize>,
    of_lane: [usize; LANES],
    /// The tiles that share each part, and that part.
    tiles: Vec<(usize, Vec<usize>)>,
}

impl Groups {
    /// The groups of every item, their cells following each other.
    pub fn of_items(q: &Requirements) -> Vec<Self> {
        let mut first = 0;
        let groups = |&row: &AttributeSet| {
            let cells = first..first + (1 << row.len());
            first = cells.end;
            let mut tiles: Vec<_> = (0..q.classes().div_ceil(LANES))
                .map(|tile| (row.group_of(tile * LANES), tile))
                .collect();
            tiles.sort_unstable();
            let alike = tiles.chunk_by(|one, other| one.0 == other.0);
            Self {
                cells,
                of_lane: std::array::from_fn(|lane| row.group_of(lane)),
                tiles: alike
                    .map(|alike| (alike[0].0, alike.iter().map(|&(_, tile)| tile).collect()))
                    .collect(),
            }
        };
        q.rows().iter().map(groups).collect()
    }

    /// Gives each class `value` of its group's entry.
    pub fn spread(&self, by_group: &[f64], value: impl Fn(f64) -> f64, by_class: &mut [f64]) {
        for (part, members) in &self.tiles {
            let values: Tile = self
                .of_lane
                .map(|lane_part| value(by_group[part + lane_part]));
            for &tile in members {
                tiles::tiles_mut(by_class)[tile] = values;
            }
        }
    }

    /// Sums the classes of each group.
    pub fn sum(&self, by_class: &[f64], by_group: &mut [f64]) {
        by_group.fill(0.0);
        for (part, members) in &self.tiles {
            let mut sums = [0.0; LANES];
            for &tile in members {
                tiles::add(&mut sums, &tiles::tiles(by_class)[tile]);
            }
            for (lane_part, sum) in self.of_lane.iter().zip(sums) {
                by_group[part + lane_part] += sum;
            }
        }
    }
}
