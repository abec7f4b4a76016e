//! Cuts a stream of documents into shards where their content says, not at fixed counts.
//!
//! A document ends a shard if its hash falls below a bound that grows with its length. So two
//! corpora that share a run of documents share its shards, and an edit moves no distant boundary.

/// The mean bytes of text in a shard, but for the cap.
const MEAN_BYTES: u64 = 40 << 10;
/// A shard ends here whatever the hashes say, to bound its memory and what an interruption loses.
const MOST_BYTES: u64 = 3 * MEAN_BYTES;

#[derive(Default)]
pub struct Boundaries {
    bytes: u64,
}

impl Boundaries {
    /// Takes the next document, and says whether it is the last of its shard.
    pub fn ends_shard(&mut self, text: &str) -> bool {
        let [a, b, c, d, ..] = *blake3::hash(text.as_bytes()).as_bytes();
        let draw = u64::from(u32::from_le_bytes([a, b, c, d])) % MEAN_BYTES;
        self.bytes += text.len() as u64;
        let ends = draw < text.len() as u64 || self.bytes >= MOST_BYTES;
        if ends {
            self.bytes = 0;
        }
        ends
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn shards(texts: &[String]) -> HashSet<&[String]> {
        let mut boundaries = Boundaries::default();
        texts
            .split_inclusive(|text| boundaries.ends_shard(text))
            .collect()
    }

    #[test]
    fn shards_are_bounded_and_survive_an_insertion_before_them() {
        let texts: Vec<String> = (0..40_000).map(|n| format!("{n:0200}")).collect();
        let (whole, without_start) = (shards(&texts), shards(&texts[777..]));
        assert!((160..260).contains(&whole.len()), "{}", whole.len());
        assert!(
            whole
                .iter()
                .all(|shard| shard.len() as u64 * 200 < MOST_BYTES + 200)
        );
        assert!(without_start.difference(&whole).count() <= 2);
    }
}
