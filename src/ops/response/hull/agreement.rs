//! How far Hull's searches agree, cell by cell.

use super::outputs::Validation;
use crate::ops::prelude::*;

impl Validation<'_> {
    pub fn agreement(&self) -> Table {
        let mut table = Table::new(["item", "attribute", "initial", "share", "agreement"]);
        let count = self.searches.all().len();
        for (item, attribute) in self.cells() {
            let votes = self.searches.votes(item, attribute);
            table.push(row![
                &self.items[item],
                &self.attributes[attribute],
                usize::from(self.search.initial.q.rows()[item].contains(attribute)),
                votes as f64 / count as f64,
                votes.max(count - votes) as f64 / count as f64,
            ]);
        }
        table
    }

    /// The number of cells that some searches have and others lack.
    pub fn disputed_cells(&self) -> usize {
        let votes = (self.cells()).map(|(item, attribute)| self.searches.votes(item, attribute));
        let some = 1..self.searches.all().len();
        votes.filter(|votes| some.contains(votes)).count()
    }

    fn cells(&self) -> impl Iterator<Item = (usize, usize)> {
        let attributes = self.attributes.len();
        (0..self.items.len() * attributes).map(move |cell| (cell / attributes, cell % attributes))
    }
}
