//! Seeded random streams that are unrelated between purposes.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

/// Stream number `index` of a seed. Under another `purpose` the same seed gives unrelated numbers.
pub fn stream(purpose: &str, seed: u64, index: usize) -> ChaCha8Rng {
    let mut generator = ChaCha8Rng::from_seed(blake3::derive_key(purpose, &seed.to_le_bytes()));
    generator.set_stream(index as u64);
    generator
}
