//! How far two maps agree on the pairs of their shared items, which takes no matching of factors.

use super::alignment::Map;
use super::statistics::common_covariance;
use crate::statistics::correlation::{pairs, pearson};
use crate::statistics::partitions::CrossTable;
use ndarray::{Array1, Axis, s};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PairAgreement {
    pub pairs: usize,
    /// The correlation between the item correlations ΛΦΛᵀ that the two maps imply.
    pub correlation: Option<f64>,
    /// The share of the pairs that both maps put on one factor or neither does: Rand's index.
    pub placement: Option<f64>,
    /// The same, corrected for chance.
    pub adjusted_rand_index: Option<f64>,
}

impl PairAgreement {
    /// `rows` has each shared item's row in both maps.
    pub fn new(one: Map, other: Map, rows: &[(usize, usize)]) -> Self {
        let (own_rows, their_rows): (Vec<usize>, Vec<usize>) = rows.iter().copied().unzip();
        let homes: Vec<(usize, usize)> = (rows.iter())
            .map(|&(own, theirs)| (primary_factor(one, own), primary_factor(other, theirs)))
            .collect();
        let alike = pairs(rows.len())
            .filter(|&(a, b)| (homes[a].0 == homes[b].0) == (homes[a].1 == homes[b].1));
        let (own, theirs) = (implied(one, &own_rows), implied(other, &their_rows));
        Self {
            pairs: own.len(),
            correlation: pearson(own.view(), theirs.view()),
            placement: (!own.is_empty()).then(|| alike.count() as f64 / own.len() as f64),
            adjusted_rand_index: CrossTable::new(&homes).adjusted_rand_index(),
        }
    }
}

/// The correlation that a map implies for each pair of these rows.
fn implied(map: Map, rows: &[usize]) -> Array1<f64> {
    let loadings = map.solution.loadings.select(Axis(0), rows);
    let implied = common_covariance(loadings.view(), map.solution.phi.view());
    pairs(rows.len()).map(|pair| implied[pair]).collect()
}

/// The group factor on which an item has its largest absolute loading.
fn primary_factor(map: Map, row: usize) -> usize {
    let sizes = (map.solution.loadings.slice(s![row, map.general_columns..])).abs();
    let largest = (0..sizes.len()).min_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
    largest.unwrap_or_default()
}
