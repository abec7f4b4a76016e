//! Random samples of words that do not depend on the words' order.

use std::collections::HashMap;

/// Which of the words a sample of this `fraction`, rounded to a whole number of words, holds.
///
/// Each word draws its place from a hash of itself and the seed, so a word list and the scores of
/// the same words give the same sample. A word that is repeated draws again each time.
pub fn sample_words(words: &[String], fraction: f64, seed: u64) -> Vec<bool> {
    let key = blake3::derive_key("itemflow word sample", &seed.to_le_bytes());
    let mut repeats: HashMap<&str, u64> = HashMap::new();
    let mut places: Vec<([u8; 32], usize)> = Vec::with_capacity(words.len());
    for (position, word) in words.iter().enumerate() {
        let repeat = repeats.entry(word).and_modify(|n| *n += 1).or_default();
        let mut hasher = blake3::Hasher::new_keyed(&key);
        hasher.update(&repeat.to_le_bytes()).update(word.as_bytes());
        places.push((hasher.finalize().into(), position));
    }
    places.sort_unstable();
    let size = (fraction * words.len() as f64).round() as usize;
    let mut drawn = vec![false; words.len()];
    for &(_, position) in places.iter().take(size) {
        drawn[position] = true;
    }
    drawn
}
