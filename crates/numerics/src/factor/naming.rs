//! Which category's items lead a factor, so that the factor may bear the category's name.

use ndarray::{ArrayView1, ArrayView2};

/// Whether the items of one category can load with opposite signs, as reversed items do in raw ratings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Signs {
    Alike,
    Mixed,
}

/// The category, if any, that names each column. `categories` holds each one's rows.
///
/// A category names one column at most: the one at its own position if it leads that, and else the one that it leads most.
pub fn leading_categories(
    loadings: ArrayView2<f64>,
    categories: &[Vec<usize>],
    signs: Signs,
) -> Vec<Option<usize>> {
    let mut claims = Vec::new();
    for (column, loadings) in loadings.columns().into_iter().enumerate() {
        for (category, rows) in categories.iter().enumerate() {
            claims.extend(lead(loadings, rows, signs).map(|size| (column, category, size)));
        }
    }
    claims.sort_by(|a, b| (b.0 == b.1).cmp(&(a.0 == a.1)).then(b.2.total_cmp(&a.2)));
    let mut leaders = vec![None; loadings.ncols()];
    for (column, category, _) in claims {
        if !leaders.contains(&Some(category)) {
            leaders[column].get_or_insert(category);
        }
    }
    leaders
}

/// The rows' sum of squared loadings, if they lead: they hold the largest loading and over half of
/// all the squared loadings, and their mean loading is at least the others'.
fn lead(loadings: ArrayView1<f64>, rows: &[usize], signs: Signs) -> Option<f64> {
    let direction = rows.iter().map(|&row| loadings[row]).sum::<f64>().signum();
    let oriented = match signs {
        Signs::Alike => &loadings * direction,
        Signs::Mixed => loadings.abs(),
    };
    let own = || rows.iter().map(|&row| oriented[row]);
    let squares: f64 = own().map(|it| it.max(0.0).powi(2)).sum();
    let has_largest = own().fold(0.0, f64::max) >= loadings.abs().fold(0.0, |a, &b| b.max(a));
    let is_ahead = rows.len() == loadings.len()
        || own().sum::<f64>() / rows.len() as f64 >= oriented.mean()?;
    (has_largest && is_ahead && 2.0 * squares > loadings.dot(&loadings)).then_some(squares)
}
