//! How well two partitions of the same units agree.

use ndarray::{Array2, Axis};

/// How many units each class of one partition shares with each class of the other.
pub struct CrossTable(Array2<f64>);

impl CrossTable {
    /// From each unit's class in both partitions, counted from 0.
    pub fn new(units: &[(usize, usize)]) -> Self {
        let shape = units.iter().fold((0, 0), |shape, &(row, column)| {
            (shape.0.max(row + 1), shape.1.max(column + 1))
        });
        let mut counts = Array2::zeros(shape);
        units.iter().for_each(|&cell| counts[cell] += 1.0);
        Self(counts)
    }

    /// √(χ² / (n (min(rows, columns) − 1))), over the classes that have a unit and with no correction.
    /// `None` if either partition has one class.
    pub fn cramers_v(&self) -> Option<f64> {
        let (rows, columns) = (self.0.sum_axis(Axis(1)), self.0.sum_axis(Axis(0)));
        let [filled_rows, filled_columns] =
            [&rows, &columns].map(|sums| sums.iter().filter(|&&sum| sum > 0.0).count());
        let filled = self.0.indexed_iter().filter(|&(_, &count)| count > 0.0);
        // χ² / n = Σ count² / (row total · column total) − 1.
        let share: f64 = filled
            .map(|((row, column), count)| count * count / (rows[row] * columns[column]))
            .sum();
        let classes = filled_rows.min(filled_columns);
        (classes > 1).then(|| ((share - 1.0).max(0.0) / (classes - 1) as f64).sqrt())
    }

    /// Hubert and Arabie's index. `None` if both partitions have one class, or both a class per unit.
    pub fn adjusted_rand_index(&self) -> Option<f64> {
        let pairs = |count: f64| count * (count - 1.0) / 2.0;
        let [rows, columns] = [1, 0].map(|axis| self.0.sum_axis(Axis(axis)).mapv(pairs).sum());
        let expected = rows * columns / pairs(self.0.sum());
        let most = rows.midpoint(columns);
        (most > expected).then(|| (self.0.mapv(pairs).sum() - expected) / (most - expected))
    }
}
