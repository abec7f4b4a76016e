//! What each factor of a map is made of, and whether its selected cells could serve as a Q matrix.

use super::alignment::Map;
use ndarray::{ArrayView1, ArrayView2};

/// A factor is one of shared context if one stem holds more than this share of its squared
/// loadings, unless the user says otherwise.
pub const CONTEXT_SHARE: f64 = 1.0 / 3.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Composition {
    /// The factor's share of the map's squared loadings, selected or not.
    pub share: f64,
    /// The mean squared loading of its selected cells, over the general factor's.
    pub relative_effect: Option<f64>,
    /// Its selected items, the largest absolute loading first.
    pub mapped: Vec<usize>,
}

/// One for each column of the map.
pub fn compose(map: Map) -> Vec<Composition> {
    let loadings = &map.solution.loadings;
    let (squared, selected) = (loadings.pow2(), map.selected());
    let mapped = |factor: usize| {
        let mut items: Vec<usize> = (0..squared.nrows()).collect();
        items.retain(|&item| selected[(item, factor)]);
        items.sort_by(|&a, &b| squared[(b, factor)].total_cmp(&squared[(a, factor)]));
        items
    };
    let effect = |factor: usize| {
        let items = mapped(factor);
        let sum: f64 = items.iter().map(|&item| squared[(item, factor)]).sum();
        (!items.is_empty()).then(|| sum / items.len() as f64)
    };
    let general = (0..map.general_columns).find_map(effect);
    let total = squared.sum();
    let composition = |factor: usize| Composition {
        share: squared.column(factor).sum() / total,
        relative_effect: effect(factor).zip(general).map(|(own, all)| own / all),
        mapped: mapped(factor),
    };
    (0..loadings.ncols()).map(composition).collect()
}

/// The share of a column's squared loadings, selected or not, that these items hold.
pub fn share_of(items: &[usize], column: ArrayView1<f64>) -> f64 {
    let held: f64 = items.iter().map(|&item| column[item].powi(2)).sum();
    held / column.dot(&column).max(f64::MIN_POSITIVE)
}

/// Of the sets of items, the one that holds most of the column, and its share. The first wins a tie.
pub fn leading_set(sets: &[Vec<usize>], column: ArrayView1<f64>) -> Option<(usize, f64)> {
    let shares = sets.iter().map(|items| share_of(items, column)).enumerate();
    shares.min_by(|a, b| b.1.total_cmp(&a.1))
}

/// What keeps some columns of a map's selected cells from being a complete Q matrix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Screen {
    pub columns: Vec<usize>,
    /// The items that have none of the columns.
    pub zero_rows: Vec<usize>,
    /// The columns for which no item has that column alone.
    pub without_own_item: Vec<usize>,
}

impl Screen {
    pub fn new(selected: ArrayView2<bool>, columns: Vec<usize>) -> Self {
        let (mut zero_rows, mut without_own_item) = (Vec::new(), columns.clone());
        for (item, row) in selected.rows().into_iter().enumerate() {
            let mut own = columns.iter().filter(|&&column| row[column]);
            match (own.next(), own.next()) {
                (None, _) => zero_rows.push(item),
                (Some(only), None) => without_own_item.retain(|column| column != only),
                _ => {}
            }
        }
        Self {
            columns,
            zero_rows,
            without_own_item,
        }
    }

    /// Whether there are columns, and an identity submatrix of them.
    pub fn has_identity(&self) -> bool {
        !self.columns.is_empty() && self.without_own_item.is_empty()
    }

    pub fn passes(&self) -> bool {
        self.zero_rows.is_empty() && self.has_identity()
    }
}
