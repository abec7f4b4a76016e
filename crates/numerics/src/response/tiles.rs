//! Tables over latent classes, laid out in tiles that fit the vector registers.

use std::ops::Range;

use ndarray::Array2;
use pulp::Simd;

/// The classes in one tile.
pub const LANES: usize = 16;

/// Values for `LANES` consecutive classes.
pub type Tile = [f64; LANES];

/// A tile's alignment in bytes: a cache line, so that no vector straddles two.
const ALIGNMENT: usize = 64;

/// Rows of one value per class, each padded to whole tiles.
pub struct ClassTable {
    values: Vec<f64>,
    start: usize,
    rows: usize,
    width: usize,
}

impl ClassTable {
    pub fn zeros(rows: usize, classes: usize) -> Self {
        let width = classes.next_multiple_of(LANES);
        let values = vec![0.0; rows * width + ALIGNMENT / size_of::<f64>()];
        let start = values.as_ptr().addr().wrapping_neg() % ALIGNMENT / size_of::<f64>();
        Self {
            values,
            start,
            rows,
            width,
        }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The length of a row, padding included.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Copies a matrix into these rows, and leaves their padding as it is.
    pub fn set_rows(&mut self, rows: Range<usize>, values: &Array2<f64>) {
        for (row, values) in rows.zip(values.rows()) {
            ndarray::aview_mut1(&mut self.row_mut(row)[..values.len()]).assign(&values);
        }
    }

    #[inline(always)]
    pub fn values(&self) -> &[f64] {
        &self.values[self.start..][..self.rows * self.width]
    }

    #[inline(always)]
    pub fn values_mut(&mut self) -> &mut [f64] {
        &mut self.values[self.start..][..self.rows * self.width]
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f64] {
        &self.values[self.start + row * self.width..][..self.width]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [f64] {
        &mut self.values[self.start + row * self.width..][..self.width]
    }
}

#[inline(always)]
pub fn tiles(values: &[f64]) -> &[Tile] {
    values.as_chunks().0
}

#[inline(always)]
pub fn tiles_mut(values: &mut [f64]) -> &mut [Tile] {
    values.as_chunks_mut().0
}

/// `target += values`, element by element.
#[inline(always)]
pub fn add(target: &mut [f64], values: &[f64]) {
    for (target, value) in target.iter_mut().zip(values) {
        *target += value;
    }
}

/// `target += factor · values`, element by element.
#[inline(always)]
pub fn add_scaled(target: &mut [f64], factor: f64, values: &[f64]) {
    for (target, value) in target.iter_mut().zip(values) {
        *target += factor * value;
    }
}

/// The sum of a tile.
#[inline(always)]
pub fn total<S: Simd>(simd: S, tile: &Tile) -> f64 {
    let vectors = S::as_simd_f64s(tile).0;
    let mut sum = vectors[0];
    for &vector in &vectors[1..] {
        sum = simd.add_f64s(sum, vector);
    }
    simd.reduce_sum_f64s(sum)
}

/// The inner product of two slices of one length.
#[inline(always)]
pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    let (left, left_rest) = left.as_chunks::<LANES>();
    let (right, right_rest) = right.as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for (left, right) in left.iter().zip(right) {
        for lane in 0..LANES {
            sums[lane] += left[lane] * right[lane];
        }
    }
    sums.iter().sum::<f64>()
        + left_rest
            .iter()
            .zip(right_rest)
            .map(|(left, right)| left * right)
            .sum::<f64>()
}

/// Runs `work` with the widest vectors that the CPU has. Only what is inlined into it gains.
#[inline(always)]
pub fn vectorised<Output>(work: impl FnOnce() -> Output) -> Output {
    pulp::Arch::new().dispatch(work)
}
