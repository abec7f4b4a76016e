//! The estimator's matrices, laid out for vector code, with products and an inverse that allocate nothing.
//!
//! Rows are taken eight at a time. Such a band is stored column after column, so one [`Lanes`] holds
//! one factor's values for eight items. The last band is filled up with rows of zeros.

use super::lanes::{LANES, Lanes};
use ndarray::{Array2, ArrayView2};
use pulp::Simd;

/// The vector registers that hold a product's sums, of AVX2's sixteen.
const SUM_REGISTERS: usize = 12;

#[derive(Clone)]
pub struct Matrix<S> {
    pub cells: Vec<Lanes<S>>,
    rows: usize,
    columns: usize,
    simd: S,
}

pub struct NotPositiveDefinite;

impl<S: Simd> Matrix<S> {
    pub fn zeros(simd: S, rows: usize, columns: usize) -> Self {
        let cells = vec![Lanes::splat(simd, 0.0); rows.div_ceil(LANES) * columns];
        Self {
            cells,
            rows,
            columns,
            simd,
        }
    }

    pub fn new(simd: S, values: ArrayView2<f64>) -> Self {
        let mut matrix = Self::zeros(simd, values.nrows(), values.ncols());
        for ((row, column), &value) in values.indexed_iter() {
            *matrix.at_mut(row, column) = value;
        }
        matrix
    }

    pub fn to_array(&self) -> Array2<f64> {
        Array2::from_shape_fn((self.rows, self.columns), |(row, column)| {
            self.at(row, column)
        })
    }

    #[inline(always)]
    pub fn bands(&self) -> usize {
        self.rows.div_ceil(LANES)
    }

    /// Eight rows, as one [`Lanes`] per column.
    #[inline(always)]
    pub fn band(&self, band: usize) -> &[Lanes<S>] {
        &self.cells[band * self.columns..][..self.columns]
    }

    #[inline(always)]
    pub fn band_mut(&mut self, band: usize) -> &mut [Lanes<S>] {
        &mut self.cells[band * self.columns..][..self.columns]
    }

    #[inline(always)]
    pub fn at(&self, row: usize, column: usize) -> f64 {
        self.cells[row / LANES * self.columns + column].values[row % LANES]
    }

    #[inline(always)]
    pub fn at_mut(&mut self, row: usize, column: usize) -> &mut f64 {
        &mut self.cells[row / LANES * self.columns + column].values[row % LANES]
    }

    /// One row, from the column `first` on.
    #[inline(always)]
    pub fn row_from(&self, row: usize, first: usize) -> impl Iterator<Item = f64> {
        self.band(row / LANES)[first..]
            .iter()
            .map(move |cell| cell.values[row % LANES])
    }

    /// Fills a one-column matrix.
    #[inline(always)]
    pub fn set_column(&mut self, values: &[f64]) {
        let (whole, rest) = values.as_chunks::<LANES>();
        for (cell, values) in self.cells.iter_mut().zip(whole) {
            cell.values = *values;
        }
        for (row, &value) in (whole.len() * LANES..).zip(rest) {
            *self.at_mut(row, 0) = value;
        }
    }

    #[inline(always)]
    pub fn copy_from(&mut self, other: &Self) {
        self.cells.copy_from_slice(&other.cells);
    }

    /// The inner product of one column with the one-column matrix `weights`.
    #[inline(always)]
    pub fn column_dot(&self, column: usize, weights: &Self) -> f64 {
        let mut sum = Lanes::splat(self.simd, 0.0);
        for (band, &weight) in weights.cells.iter().enumerate() {
            sum = sum.plus_product(self.cells[band * self.columns + column], weight);
        }
        sum.sum()
    }

    /// Multiplies each column by its factor.
    #[inline(always)]
    pub fn scale_columns(&mut self, factors: &[f64]) {
        for band in 0..self.bands() {
            for (cell, &factor) in self.band_mut(band).iter_mut().zip(factors) {
                *cell = *cell * factor;
            }
        }
    }

    /// Sets `self` to diag(`factors`) · `other`, where `factors` has one column.
    #[inline(always)]
    pub fn set_scaled_rows(&mut self, factors: &Self, other: &Self) {
        for (band, &factor) in factors.cells.iter().enumerate() {
            for (cell, &source) in self.band_mut(band).iter_mut().zip(other.band(band)) {
                *cell = source * factor;
            }
        }
    }

    /// Multiplies entry (k, l) of a square matrix by `factors[k] · factors[l]`. `factors` fills whole bands.
    #[inline(always)]
    pub fn scale_both_sides(&mut self, factors: &[f64]) {
        for (band, of_rows) in factors.as_chunks::<LANES>().0.iter().enumerate() {
            let mut row_factors = Lanes::splat(self.simd, 0.0);
            row_factors.values = *of_rows;
            for (cell, &factor) in self.band_mut(band).iter_mut().zip(factors) {
                *cell = *cell * (row_factors * factor);
            }
        }
    }

    /// Adds `factor · other`.
    #[inline(always)]
    pub fn add_scaled(&mut self, factor: f64, other: &Self) {
        for (cell, &addend) in self.cells.iter_mut().zip(&other.cells) {
            *cell = cell.plus_product(addend, factor);
        }
    }

    /// Sets `self` to `left · right`.
    #[inline(always)]
    pub fn set_product(&mut self, left: &Self, right: &Self) {
        let widest = SUM_REGISTERS / Lanes::<S>::VECTORS.min(2);
        let tiles = self.columns.div_ceil(widest);
        // Tiles of nearly equal width, since a narrow one has too few sums to keep the CPU busy.
        let (narrow, wider_tiles) = (self.columns / tiles, self.columns % tiles);
        // A band of `left` stays in the CPU's cache for all its tiles.
        for band in 0..self.bands() {
            let mut first = 0;
            for tile in 0..tiles {
                let width = narrow + usize::from(tile < wider_tiles);
                macro_rules! of_width {
                    ($($width:literal)*) => {
                        match width {
                            $($width if $width <= widest => self.set_product_tile::<$width>(band, first, left, right),)*
                            _ => {}
                        }
                    };
                }
                of_width!(1 2 3 4 5 6 7 8 9 10 11 12);
                first += width;
            }
        }
    }

    /// `WIDTH` columns of one band of the product from `first` on, summed in registers.
    #[inline(always)]
    fn set_product_tile<const WIDTH: usize>(
        &mut self,
        band: usize,
        first: usize,
        left: &Self,
        right: &Self,
    ) {
        let mut sums = [Lanes::splat(self.simd, 0.0); WIDTH];
        for (right_band, terms) in left.band(band).chunks(LANES).enumerate() {
            let factors = &right.band(right_band)[first..][..WIDTH];
            for (lane, &term) in terms.iter().enumerate() {
                for column in 0..WIDTH {
                    sums[column] = sums[column].plus_product(term, factors[column].values[lane]);
                }
            }
        }
        for (cell, sum) in self.band_mut(band)[first..][..WIDTH].iter_mut().zip(sums) {
            *cell = sum;
        }
    }

    /// Sets `self` to `leftᵀ · right`, which must be symmetric: only one triangle is computed.
    #[inline(always)]
    pub fn set_symmetric_cross_product(&mut self, left: &Self, right: &Self) {
        let last = self.columns - 1;
        for row_pair in 0..self.columns.div_ceil(2) {
            for column_pair in 0..=row_pair {
                let rows = [2 * row_pair, last.min(2 * row_pair + 1)];
                let columns = [2 * column_pair, last.min(2 * column_pair + 1)];
                let mut sums = [[Lanes::splat(self.simd, 0.0); 2]; 2];
                for band in 0..left.bands() {
                    let (left, right) = (left.band(band), right.band(band));
                    for (i, j) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
                        sums[i][j] = sums[i][j].plus_product(left[rows[i]], right[columns[j]]);
                    }
                }
                for (i, j) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
                    let sum = sums[i][j].sum();
                    *self.at_mut(rows[i], columns[j]) = sum;
                    *self.at_mut(columns[j], rows[i]) = sum;
                }
            }
        }
    }

    /// Replaces a positive definite matrix by `factor` times its inverse, sweeping one pivot after another
    /// (Goodnight, 1979). `identity` and `spare` have its shape.
    #[inline(always)]
    pub fn invert(
        &mut self,
        factor: f64,
        identity: &Self,
        spare: &mut Self,
    ) -> Result<(), NotPositiveDefinite> {
        for pivot in 0..self.columns {
            std::mem::swap(&mut self.cells, &mut spare.cells);
            let (pivot_band, pivot_lane) = (spare.band(pivot / LANES), pivot % LANES);
            let diagonal = pivot_band[pivot].values[pivot_lane];
            if !(diagonal > 0.0 && diagonal.is_finite()) {
                return Err(NotPositiveDefinite);
            }
            let reciprocal = 1.0 / diagonal;
            for band in 0..self.bands() {
                let (before, after) = (spare.band(band), self.band_mut(band));
                let in_pivot_row = identity.band(band)[pivot];
                let column = (before[pivot].minus_product(before[pivot], in_pivot_row)
                    - in_pivot_row)
                    * reciprocal;
                for ((after, &before), in_row) in after.iter_mut().zip(before).zip(pivot_band) {
                    *after = before
                        .minus_product(before, in_pivot_row)
                        .minus_product(column, in_row.values[pivot_lane]);
                }
                after[pivot] = column;
            }
        }
        // Sweeping every pivot leaves the negated inverse.
        for cell in &mut self.cells {
            *cell = *cell * -factor;
        }
        Ok(())
    }
}
