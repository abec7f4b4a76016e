//! Seeded random streams that are unrelated between purposes.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

/// Stream number `index` of a seed. Under another `purpose` the same seed gives unrelated numbers.
pub fn stream(purpose: &str, seed: u64, index: usize) -> ChaCha8Rng {
    let mut generator = ChaCha8Rng::from_seed(blake3::derive_key(purpose, &seed.to_le_bytes()));
    generator.set_stream(index as u64);
    generator
}

/// The numbers below `count`, in random order.
pub fn permutation(count: usize, mut generator: ChaCha8Rng) -> Vec<usize> {
    let mut order: Vec<usize> = (0..count).collect();
    order.shuffle(&mut generator);
    order
}

/// A random fold, counted from 0, for each of `count` units. The folds' sizes differ by one at most.
pub fn assign_folds(count: usize, folds: usize, generator: ChaCha8Rng) -> Vec<usize> {
    let places = permutation(count, generator).into_iter();
    places.map(|place| place % folds.max(1)).collect()
}
