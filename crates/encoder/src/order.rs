//! The order in which a causal model takes several requests' passages, so that it computes a common start once.

use super::batch::Passage;

/// Passages that agree in this many tokens are taken together, whichever requests they are of.
const WORTH_SHARING: usize = 6;

/// Sorts the passages, each beside the number of its request, so that those which start alike are neighbours.
/// Each such family comes with the first request that has a part in it. So requests still end one by one, and an
/// interruption does not lose them all.
pub(super) fn by_common_start(passages: &mut Vec<(usize, &Passage)>) {
    passages.sort_by_key(|(_, passage)| &passage.ids);
    let Some((first, last)) = passages.first().zip(passages.last()) else {
        return;
    };
    // What all start with, such as a prompt, makes no family.
    let least = first.1.shared_with(last.1) + WORTH_SHARING;
    let mut families = Vec::from_iter(passages.chunk_by(|a, b| a.1.shared_with(b.1) >= least));
    families.sort_by_cached_key(|family| family.iter().map(|(request, _)| *request).min());
    *passages = families.concat();
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::batch::{Batch, WeightedToken};

    #[test]
    fn a_common_start_takes_rows_once_and_earlier_requests_end_first() {
        let passage = |text: &str| Passage {
            ids: text.chars().map(u32::from).collect(),
            terms: vec![WeightedToken {
                token: 0,
                target: 0,
                weight: 1.0,
            }],
        };
        let texts = [
            "q: a slow train",
            "q: the sum",
            "q: an odd",
            "q: a slow trade",
            "q: a slow train",
        ]
        .map(passage);
        let mut passages = Vec::from_iter([0, 0, 1, 2, 2].into_iter().zip(&texts));
        by_common_start(&mut passages);
        let (requests, passages): (Vec<_>, Vec<_>) = passages.into_iter().unzip();
        assert_eq!(requests, [2, 0, 2, 0, 1]);
        let batch = Batch::pack(&passages, 100, true);
        let rows = String::from_iter(batch.ids.iter().flat_map(|&id| char::from_u32(id)));
        assert_eq!(rows, "q: a slow tradeinthe suman odd");
        for (at, passage) in passages.iter().enumerate() {
            assert!(batch.all.of(at).map(|row| &batch.ids[row]).eq(&passage.ids));
        }
        assert_eq!(Batch::pack(&passages, 100, false).ids.len(), 64);
    }
}
