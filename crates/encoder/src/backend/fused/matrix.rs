//! Matrices whose memory outlives them, because fresh memory costs a page fault per page.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The memory that no matrix is using.
#[derive(Clone, Default)]
pub(super) struct Pool(Arc<Mutex<Vec<Vec<f32>>>>);

/// Dereferences to its rows, one after another.
pub(crate) struct Matrix {
    pub(super) rows: usize,
    pub(super) width: usize,
    memory: Vec<f32>,
    pool: Pool,
}

impl Pool {
    /// A matrix that holds anything.
    pub fn matrix(&self, rows: usize, width: usize) -> Matrix {
        let (size, mut idle) = (rows * width, self.idle());
        let fitting = (0..idle.len()).filter(|&place| idle[place].len() >= size);
        let memory = match fitting.min_by_key(|&place| idle[place].len()) {
            Some(place) => idle.swap_remove(place),
            None => vec![0.0; size.next_power_of_two()],
        };
        let pool = self.clone();
        Matrix {
            rows,
            width,
            memory,
            pool,
        }
    }

    pub fn copy(&self, values: &[f32], width: usize) -> Matrix {
        let mut matrix = self.matrix(values.len() / width, width);
        matrix.copy_from_slice(values);
        matrix
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Vec<f32>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Matrix {
    fn drop(&mut self) {
        self.pool.idle().push(std::mem::take(&mut self.memory));
    }
}

impl Deref for Matrix {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.memory[..self.rows * self.width]
    }
}

impl DerefMut for Matrix {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.memory[..self.rows * self.width]
    }
}
