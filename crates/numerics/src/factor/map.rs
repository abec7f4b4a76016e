//! A fitted map of items on factors: which cells are selected, and which way each column points.

use super::design::Constraint;
use ndarray::{Array1, Array2};

/// A free cell is selected from this posterior inclusion probability on, unless the user says otherwise.
pub const PIP_THRESHOLD: f64 = 0.5;

#[derive(Clone, Debug, PartialEq)]
pub struct Solution {
    /// Of every fitted column, a general one included.
    pub constraints: Array2<Constraint>,
    pub loadings: Array2<f64>,
    /// Posterior inclusion probabilities, which only free cells have.
    pub pip: Array2<Option<f64>>,
    /// The factors' correlations.
    pub phi: Array2<f64>,
    pub uniqueness: Array1<f64>,
}

impl Solution {
    /// Where a loading is present, or free with a PIP of at least `threshold`.
    pub fn selected(&self, threshold: f64) -> Array2<bool> {
        Array2::from_shape_fn(self.loadings.dim(), |cell| {
            self.constraints[cell] == Constraint::Present
                || self.pip[cell].is_some_and(|pip| pip >= threshold)
        })
    }

    /// The loadings, with zeros where they are not selected.
    pub fn selected_loadings(&self, threshold: f64) -> Array2<f64> {
        &self.loadings * self.selected(threshold).mapv(f64::from)
    }

    /// Reverses one factor, which leaves the model as it is.
    pub fn flip(&mut self, factor: usize) {
        // Unlike negation, subtracting from zero never leaves a negative zero to be printed.
        let reverse = |value: f64| 0.0 - value;
        self.loadings.column_mut(factor).mapv_inplace(reverse);
        self.phi.column_mut(factor).mapv_inplace(reverse);
        self.phi.row_mut(factor).mapv_inplace(reverse);
    }

    /// Gives each column a positive sum over its selected cells or, where that sum is zero, a positive
    /// largest loading. All of a general column is selected, so its mean becomes positive.
    pub fn orient(&mut self, threshold: f64) {
        for (factor, selected) in self
            .selected_loadings(threshold)
            .columns()
            .into_iter()
            .enumerate()
        {
            let larger = |a: f64, &b: &f64| if b.abs() > a.abs() { b } else { a };
            let direction = match selected.sum() {
                0.0 => self.loadings.column(factor).fold(0.0, larger),
                sum => sum,
            };
            if direction < 0.0 {
                self.flip(factor);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::array;

    #[test]
    fn columns_point_where_their_selected_cells_do() {
        let mut solution = Solution {
            constraints: Array2::from_elem((3, 2), Constraint::Free),
            // The first column's mean is positive; nothing of the second is selected.
            loadings: array![[-0.3, 0.1], [0.2, 0.1], [0.2, -0.15]],
            pip: array![[0.5, 0.1], [0.49, 0.1], [0.1, 0.1]].mapv(Some),
            phi: array![[1.0, 0.4], [0.4, 1.0]],
            uniqueness: Array1::ones(3),
        };
        let before = solution.clone();
        solution.orient(PIP_THRESHOLD);
        assert_eq!(solution.loadings, -before.loadings);
        assert_eq!(solution.phi, before.phi);
        solution.flip(0);
        assert_eq!(solution.phi, array![[1.0, -0.4], [-0.4, 1.0]]);
    }
}
